import io
import shutil
from dataclasses import replace

import numpy as np
import pytest

from streamproc.media.muxer import PacketWriter
from streamproc.media.video_file import open_file
from tests.support.clips import read_frames


@pytest.mark.parametrize("suffix", [".mkv", ".mp4"])
@pytest.mark.parametrize("name", ["h264.mov", "h264.ts", "elementary.264", "h265.mp4", "h265.ts", "mjpeg.avi"])
def test_copied_packets_decode_to_the_same_frames_at_the_same_times(get_variant, tmp_path, name, suffix):
    path = (tmp_path / "copy").with_suffix(suffix)
    with open_file(get_variant(name)) as video, PacketWriter(path, video.codec) as writer:
        for packet in video.packets:
            writer.write(packet.shift(100))
    assert (writer.start_s, writer.end_s) == pytest.approx((100, 104))
    for frame, expected in zip(read_frames(path), read_frames(get_variant(name)), strict=True):
        assert frame.seconds == pytest.approx(expected.seconds, abs=0.001)
        assert np.array_equal(frame.to_rgb(), expected.to_rgb())


@pytest.mark.parametrize("name", ["mjpeg.avi", "h264.ts"])
def test_size_is_taken_from_the_first_key_frame_if_probing_missed_it(get_variant, tmp_path, name):
    buffer = io.BytesIO()
    with open_file(get_variant(name)) as video, PacketWriter(buffer, replace(video.codec, attributes={})) as writer:
        for packet in video.packets:
            writer.write(packet)
    (tmp_path / "copy.mkv").write_bytes(buffer.getvalue())
    assert [frame.size for frame in read_frames(tmp_path / "copy.mkv")] == [(480, 270)] * 40


def test_matroska_is_readable_before_it_is_closed(get_variant, tmp_path):
    with open_file(get_variant("elementary.264")) as video, PacketWriter(tmp_path / "open.mkv", video.codec) as writer:
        for packet in video.packets:
            writer.write(packet)
        shutil.copy(tmp_path / "open.mkv", tmp_path / "killed.mkv")
    assert len(read_frames(tmp_path / "killed.mkv")) >= 25
