"""From packets to segments, and from segments to files within their bounds."""

import shutil
import stat
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from streamproc.config.live import Recording, Retention
from streamproc.config.loader import Config
from streamproc.live.archive import SegmentArchive
from streamproc.live.messages import RecordedSegment, WorkerReport
from streamproc.live.recorder import Recorder
from streamproc.live.stream_reader import ReceivedPacket
from streamproc.media.video_file import open_file
from streamproc.store import open_store
from tests.support.clips import FPS, read_frames, write_clip
from tests.support.factories import make_live_source

DURATION_S = 40
ENCODINGS = {
    "h264.ts": {"codec": "libx264"},
    "h265.ts": {"codec": "libx265", "options": {"x265-params": "log-level=0:open-gop=0"}},  # closed, as in cameras
    "mjpeg.avi": {"codec": "mjpeg"},
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recording")
    return {
        name: write_clip(directory / name, DURATION_S, size=(96, 64), noise=3.0, **encoding)
        for name, encoding in ENCODINGS.items()
    }


def read_packets(path):
    with open_file(path) as video:
        return [
            ReceivedPacket(packet, video.codec, index + 1, index / FPS, 0) for index, packet in enumerate(video.packets)
        ]


def record_packets(packets, recording, spans_by_time=None):
    """`spans_by_time` maps the time at which a track is reported to its start and end."""
    recorder, segments = Recorder(recording), []
    for received in packets:
        recorder.add_packet(received)
        if span := (spans_by_time or {}).get(received.arrival_s):
            recorder.keep_span(*span)
        segments += recorder.pop_segments(origin_s=0)
    recorder.close_segment()
    return segments + recorder.pop_segments(origin_s=0)


@pytest.mark.parametrize("name", ENCODINGS)
def test_continuous_recording_decodes_to_exactly_the_cameras_frames(clips, name, tmp_path):
    segments = record_packets(read_packets(clips[name]), Recording(mode="continuous"))
    assert all(earlier.end_s == later.start_s for earlier, later in pairwise(segments))
    assert (segments[0].start_s, segments[-1].end_s) == pytest.approx((0, DURATION_S), abs=0.05)

    expected_frames = iter(read_frames(clips[name]))
    for segment in segments:
        (tmp_path / "segment.mkv").write_bytes(segment.data)
        for frame in read_frames(tmp_path / "segment.mkv"):
            expected = next(expected_frames)
            assert segment.start_s + frame.seconds == pytest.approx(expected.seconds, abs=0.002)
            assert np.array_equal(frame.to_rgb(), expected.to_rgb())
    assert next(expected_frames, None) is None


def test_tracks_mode_keeps_each_track_with_its_margins_and_little_else(clips):
    spans_by_time = {20: (18, 20), 22: (22, 22)}  # confirmed 2 s after it starts
    segments = record_packets(read_packets(clips["h264.ts"]), Recording(mode="tracks"), spans_by_time)
    assert all(earlier.end_s == later.start_s for earlier, later in pairwise(segments))
    assert 18 - 3 - 4 < segments[0].start_s <= 18 - 3
    assert 22 + 3 <= segments[-1].end_s < 22 + 3 + 4


def test_tracks_mode_keeps_nothing_without_a_track(clips):
    assert record_packets(read_packets(clips["h264.ts"]), Recording(mode="tracks")) == []


def test_lost_packets_end_the_segment_and_the_next_starts_at_a_key_frame(clips):
    packets = read_packets(clips["h264.ts"])
    first, second, *_ = record_packets(packets[:25] + packets[28:], Recording(mode="continuous"))
    assert first.end_s < 2.9
    assert second.start_s == pytest.approx(3)


def test_camera_overrides_single_keys_of_the_top_level_recording():
    config = Config(record={"mode": "Tracks", "after_s": 9}, cameras={"a": {"url": "0", "record": "off"}, "b": "1"})
    assert config.resolve_recording("a") == Recording(mode="off", after_s=9)
    assert config.resolve_recording("b") == config.resolve_recording("unlisted") == Recording(mode="tracks", after_s=9)
    assert Config().resolve_recording("a").mode == "off"


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "index", create=True) as store:
        yield store


SOURCE = make_live_source("session", time.time() - 100, camera="../side door")


def save_segment(archive, start_s):
    segment = RecordedSegment(bytes(1000), start_s, start_s + 4)
    archive.save_segments(WorkerReport(SOURCE.camera, SOURCE, segments=[segment]))


def list_files(store):
    return sorted(path for path in (store.directory / "recordings").rglob("*") if path.is_file())


def test_saved_segment_is_listed_and_private(store):
    save_segment(SegmentArchive(store, Retention(min_free_gigabytes=0)), 0)
    [segment] = store.list_segments(SOURCE.key)
    assert list_files(store) == [Path(segment.path)]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (Path(segment.path), Path(segment.path).parent)] == [
        0o600,
        0o700,
    ]


def test_oldest_segments_are_evicted_to_keep_the_reserve_free(store, monkeypatch):
    capacity, usage = 10**9 + 3500, shutil.disk_usage(store.directory)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=capacity - 1000 * len(list_files(store))))
    archive = SegmentArchive(store, Retention())
    for start_s in range(0, 20, 4):
        save_segment(archive, start_s)
    assert [segment.start_s for segment in store.list_segments(SOURCE.key)] == [8, 12, 16]
    assert archive.get_problem() is None

    capacity = 10**8  # other programs have filled the disk, so that no eviction can restore the reserve
    save_segment(archive, 20)
    assert [segment.start_s for segment in store.list_segments(SOURCE.key)] == [8, 12, 16]
    assert "less than 1 GB free" in archive.get_problem()


def test_recovery_finishes_a_listed_save_and_removes_an_unlisted_one(store):
    archive = SegmentArchive(store, Retention(min_free_gigabytes=0))
    save_segment(archive, 0)
    [path] = list_files(store)
    path.rename(path.parent.with_name(f"{path.name}.partial"))
    path.parent.with_name("2026-01-05T09-00-00Z_00000000.mkv.partial").write_bytes(b"cut off")
    archive.recover_staged_files([SOURCE.camera])
    assert list_files(store) == [path]
