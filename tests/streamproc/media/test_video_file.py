import http.server
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import av
import cv2
import numpy as np
import pytest
from av.codec.hwaccel import hwdevices_available

from streamproc import InputError, UsageError
from streamproc.media.decoder import Decoder
from streamproc.media.errors import NotVideoError
from streamproc.media.video_file import open_file
from tests.support.clips import FPS, SIZE, Walk, read_frames, render_frame, write_clip, write_video
from tests.support.recorder_formats import add_hikvision_header, encode_access_units, write_dhav
from tests.support.video_variants import VARIANTS, WALKS

NINE = datetime(2027, 1, 4, 9)


def read_packets(path):
    with open_file(path) as video:
        return list(video.packets)


@pytest.mark.parametrize("name", VARIANTS)
def test_every_frame_shows_the_scene_at_its_time(get_variant, name):
    frames = read_frames(get_variant(name))
    indices = [round(frame.seconds * FPS) for frame in frames]
    assert [frame.seconds for frame in frames] == pytest.approx([index / FPS for index in indices], abs=0.002)
    assert indices == sorted(set(indices))
    assert (indices[0], indices[-1], len(frames)) == (0, 39, 29 if name.startswith("variable") else 40)
    max_error = 3.5 if name.startswith("palette") else 2.5
    for frame, index in zip(frames, indices, strict=True):
        assert frame.size == pytest.approx(SIZE, abs=2)
        if index % 3 == 0:  # the person moves 14 px a frame, so a frame at the wrong time has twice this error
            assert cv2.absdiff(frame.to_rgb()[:270, :480], render_frame(index / FPS, WALKS)).mean() < max_error


@pytest.mark.parametrize("name", ["h264.mov", "rotated-90.mp4", "rotated-and-mirrored.mp4", "wide-pixels.mp4"])
def test_extracted_region_is_in_display_coordinates(get_variant, name):
    [frame] = read_frames(get_variant(name), 1.95, 2.05)
    region = frame.to_rgb()[51:151, 201:281]
    for size in (80, 100), (160, 200), (40, 50):
        assert cv2.absdiff(frame.extract_rgb((201, 51, 281, 151), size), cv2.resize(region, size)).mean() < 3


@pytest.mark.parametrize("name", ["h264.mov", "rotated-90.mp4", "rotated-and-mirrored.mp4"])
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_turns_the_displayed_frame_clockwise(get_variant, name, degrees):
    [frame] = read_frames(get_variant(name), 1.95, 2.05, rotate=degrees)
    expected = np.rot90(render_frame(2, WALKS), -degrees // 90)
    assert frame.size == expected.shape[1::-1]
    assert cv2.absdiff(frame.to_rgb(), expected).mean() < 2.5


@pytest.mark.parametrize("name", ["h264.mov", "elementary.h264", "jump-back.ts", "palette.avi"])
def test_span_has_the_same_frames_as_the_whole_file(get_variant, name):
    expected, span = read_frames(get_variant(name))[25:33], read_frames(get_variant(name), 2.45, 3.25)
    assert [frame.seconds for frame in span] == [frame.seconds for frame in expected]
    assert np.array_equal(span[0].to_rgb(), expected[0].to_rgb())


@pytest.mark.parametrize("first_timestamp_s", [0, 5000])
def test_seeking_in_an_mp4_gives_the_same_frames_as_reading(tmp_path, first_timestamp_s):
    path = write_clip(
        tmp_path / "a.mp4", 20, [Walk(0, 20)], (160, 90), times=lambda index: first_timestamp_s + index / FPS
    )
    expected, span = read_frames(path)[165:173], read_frames(path, 16.45, 17.25)
    assert [frame.seconds for frame in span] == [frame.seconds for frame in expected]
    assert np.array_equal(span[0].to_rgb(), expected[0].to_rgb())


def test_every_video_stream_can_be_opened_and_the_largest_is_the_default(tmp_path):
    with av.open(path := tmp_path / "two.mp4", "w") as container:
        streams = {level: container.add_stream("libx264", FPS, width=level, height=level) for level in (64, 128)}
        for level, stream in streams.items():
            frames = [av.VideoFrame.from_ndarray(np.full((level, level, 3), level, np.uint8)) for _ in range(3)]
            container.mux([packet for frame in [*frames, None] for packet in stream.encode(frame)])
    with open_file(path) as video:
        assert (video.stream_index, video.stream_indices) == (1, [1, 0])
    for index, level in enumerate(streams):
        frames = read_frames(path, stream_index=index)
        assert [frame.to_rgb().mean() for frame in frames] == pytest.approx([level] * 3, abs=2)
    with pytest.raises(InputError, match=r"no video stream 2; its video streams are \[1, 0\]"):
        read_frames(path, stream_index=2)


@pytest.mark.parametrize("resume_index", [20, 25], ids=["at a key frame", "between key frames"])
def test_dhav_keeps_a_pause_and_gives_its_clock(tmp_path, resume_index):
    times_s = [index / FPS + 300 * (index >= resume_index) for index in range(40)]
    path = write_dhav(tmp_path / "a.dav", encode_access_units(4, WALKS), NINE, times_s)
    with open_file(path) as video:
        assert video.clock_start == NINE
        packets = list(video.packets)
    assert [packet.seconds for packet in packets[30:]] == pytest.approx(times_s[30:])
    assert sum(packet.paused_s for packet in packets) == pytest.approx(300, abs=1)  # dates have whole seconds


def test_dhav_with_an_unset_clock_has_none(tmp_path):
    path = write_dhav(tmp_path / "a.dav", encode_access_units(1, []), datetime(2000, 1, 1), np.arange(10) / FPS)
    with open_file(path) as video:
        assert video.clock_start is None


def test_one_corrupt_dhav_date_does_not_shift_later_frames(tmp_path):
    times_s = [index / FPS + 3600 * (index == 15) for index in range(40)]
    packets = read_packets(write_dhav(tmp_path / "a.dav", encode_access_units(4, WALKS), NINE, times_s))
    assert [packet.seconds for packet in packets[20:]] == pytest.approx(times_s[20:])


def test_program_stream_keeps_a_pause_and_gives_the_hikvision_clock(tmp_path):
    def get_time(index):
        return index / FPS + 300 * (index >= 20)

    path = write_clip(tmp_path / "a.mp4", container_format="vob", times=get_time, max_b_frames=0)
    with open_file(add_hikvision_header(path, bytes.fromhex("134ed23d63"))) as video:
        assert video.clock_start == datetime(2019, 4, 29, 20, 35, 53)
        packets = list(video.packets)
    assert [packet.seconds for packet in packets[21:]] == pytest.approx([get_time(index) for index in range(21, 40)])
    assert [packet.paused_s for packet in packets if packet.paused_s or packet.lost_s] == pytest.approx([300])


def test_constant_low_frame_rate_is_not_a_pause(tmp_path):
    packets = read_packets(write_clip(tmp_path / "a.mkv", 1, times=lambda index: 8 * index, max_b_frames=0))
    assert not any(packet.paused_s for packet in packets[2:])


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile {}\n", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"],
    ids=["concat", "hls"],
)
def test_playlist_opens_neither_a_url_nor_another_file(tmp_path, monkeypatch, playlist, name):
    requested_paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)

    monkeypatch.chdir(tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for target in f"http://127.0.0.1:{server.server_port}/a.ts", write_clip(tmp_path / "other.ts", 1).name:
            (tmp_path / name).write_text(playlist.format(target))
            with pytest.raises(NotVideoError, match="playlist"):
                read_frames(name)
        server.shutdown()
    assert requested_paths == []


@pytest.mark.parametrize(
    ("name", "codec", "width", "height"),
    [("a.mp4", "libx264", 6080, 6080), ("a.h264", "libx264", 6080, 6080), ("a.mkv", "ffv1", 20000, 2)],
)
def test_frames_above_the_size_limit_are_refused_on_opening(tmp_path, name, codec, width, height):
    options = {"preset": "ultrafast"} if codec == "libx264" else {}
    path = write_video(tmp_path / name, [np.zeros((height, width, 3), np.uint8)], codec=codec, options=options)
    with pytest.raises(InputError, match=f"{width}x{height} are above the limit of 36 megapixels") as caught:
        read_frames(path)
    assert not isinstance(caught.value, NotVideoError)


@pytest.mark.parametrize(
    "name", ["h264.mov", "h264.mkv", "h264.avi", "h264.ts", "h264.mpg", "h265.mp4", "elementary.264", "palette-rle.avi"]
)
def test_randomly_corrupted_file_raises_only_input_errors(get_variant, tmp_path, name):
    original, rng, frame_count = get_variant(name).read_bytes(), np.random.default_rng(0), 0
    for _ in range(10):
        content = np.frombuffer(original, np.uint8).copy()
        for region in content[:1500], content[-1500:], content:  # headers and indexes are at the ends
            region[rng.integers(len(region), size=4)] = rng.integers(256, size=4)
        (tmp_path / name).write_bytes(content)
        with suppress(InputError):
            frame_count += len(
                [frame.extract_rgb((0, 0, *frame.size), (8, 8)) for frame in read_frames(tmp_path / name, 3)]
            )
    assert frame_count > 0


@pytest.mark.parametrize("hwaccel", ["abacus", *hwdevices_available()])
def test_unusable_hardware_decoder_is_a_usage_error(get_variant, hwaccel):
    with open_file(get_variant("rgb.mkv")) as video, pytest.raises(UsageError, match=f"hwaccel: .*{hwaccel}"):
        Decoder(replace(video.codec, name="huffyuv"), hwaccel)  # which no hardware decodes
