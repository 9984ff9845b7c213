import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from streamproc import InputError
from streamproc.media.encoder import VideoWriter
from tests.support.clips import read_frames, write_video

PATCHES = np.array([[90, 61, 43], [170, 60, 25], [220, 190, 120], [20, 18, 16], [235, 235, 235], [40, 90, 200]])
CHART = PATCHES[None].astype(np.uint8).repeat(32, 0).repeat(32, 1)
BT2020_COLORSPACE = 9
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])
REFERENCE_WHITE_NITS = 203


def read_patches(path):
    return read_frames(path)[0].to_rgb()[16, 16::32]


def encode_pq(nits):
    """ITU-R BT.2100, table 4."""
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def encode_hlg(nits):
    """ITU-R BT.2100, table 5, for a display of 1,000 cd/m2."""
    luminance = (nits / 1000 @ BT2020_LUMA)[..., None]
    scene = nits / 1000 * luminance ** (1 / 1.2 - 1)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le", "yuv422p"])
@pytest.mark.parametrize("colorspace", [1, 6], ids=["bt709", "bt601"])
@pytest.mark.parametrize("color_range", [1, 2], ids=["limited", "full"])
def test_sdr_colors_survive_decoding_and_reencoding(tmp_path, pix_fmt, colorspace, color_range):
    encoding = {"pix_fmt": pix_fmt, "colorspace": colorspace, "color_range": color_range, "options": {"qp": "4"}}
    path = write_video(tmp_path / "a.mp4", [CHART] * 2, **encoding)
    assert np.abs(read_patches(path) - PATCHES).max() <= 3
    with VideoWriter(tmp_path / "copy.mp4") as writer:
        for frame in read_frames(path):
            writer.write_yuv(frame.extract_yuv(frame.size), frame.seconds)
    assert np.abs(read_patches(tmp_path / "copy.mp4") - PATCHES).max() <= 5


@pytest.mark.parametrize(("transfer", "encode"), [(ColorTrc.SMPTE2084, encode_pq), (ColorTrc.ARIB_STD_B67, encode_hlg)])
def test_hdr_has_the_colors_of_the_sdr_original(tmp_path, transfer, encode):
    nits = REFERENCE_WHITE_NITS * (CHART / 255) ** 2.4 @ BT709_TO_BT2020.T
    rgb = av.VideoFrame.from_ndarray((encode(nits) * 65535).round().astype(np.uint16), "rgb48le")
    yuv = rgb.reformat(format="yuv420p10le", dst_colorspace="bt2020", dst_color_range=ColorRange.MPEG)
    with av.open(path := tmp_path / "hdr.mov", "w") as container:
        stream = container.add_stream("libx264", 10, {"qp": "4"}, width=yuv.width, height=yuv.height)
        context = stream.codec_context
        context.pix_fmt, context.colorspace = "yuv420p10le", BT2020_COLORSPACE
        context.color_trc, context.color_primaries = transfer, ColorPrimaries.BT2020
        container.mux(stream.encode(yuv) + stream.encode(None))
    assert np.abs(read_patches(path) - PATCHES).max() <= 8


def test_unconvertible_color_space_is_an_input_error(tmp_path):
    path = write_video(tmp_path / "a.mp4", [CHART] * 2, color_trc=ColorTrc.LOG, color_primaries=ColorPrimaries.BT2020)
    with pytest.raises(InputError, match=r"cannot convert its colors \(yuv420p, matrix \d, transfer 9, primaries 9\)"):
        read_patches(path)


def test_writer_keeps_times_and_colors_at_an_odd_size(tmp_path):
    with VideoWriter(path := tmp_path / "a: 1%.mp4") as writer:
        for seconds in 0, 0.1, 0.7:
            writer.write(np.full((51, 71, 3), PATCHES[1], np.uint8), seconds)
    frames = read_frames(path)
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.1, 0.7])
    assert np.abs(frames[-1].to_rgb() - PATCHES[1]).max() <= 3
