import shutil
from datetime import datetime

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import streamproc
from streamproc import InputError
from tests.support.clips import FPS, Walk, render_frames, render_room, write_clip, write_video
from tests.support.indexing import assert_tracks_match, query_all_tracks
from tests.support.recorder_formats import encode_access_units, write_dhav, write_hxvs
from tests.support.video_variants import VARIANTS, WALKS, overwrite_bytes, render_scene, truncate_file

# The same figure walks all three, so the second takes another route, or they would be relinked.
THREE_WALKS = Walk(0.4, 2.6), Walk(3.4, 6.6, y=0.7), Walk(7.4, 9.8)
FAST_START = {"muxing": {"movflags": "faststart"}}
DAMAGEABLE_FORMATS = {
    "a.mp4": FAST_START,
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {},
    "a.avi": {},
    "a.ts": {},
    "a.mpg": {"container_format": "vob"},
    "h265.mp4": {"codec": "libx265", "options": {"x265-params": "open-gop=0:log-level=0"}, **FAST_START},
    "mjpeg.avi": {"codec": "mjpeg"},
}


@pytest.fixture(scope="module")
def reference_tracks(tmp_path_factory):
    """The tracks of the default scene in an ordinary MP4."""
    directory = tmp_path_factory.mktemp("reference")
    streamproc.index(write_clip(directory / "reference.mp4"), db=directory / "db")
    return query_all_tracks(directory / "db")


def parse_hair_rgb(track):
    return list(bytes.fromhex(track.hair.rgb[1:]))


def index_damaged_file(path):
    """Return the gaps that the error names, which queries must repeat, and the tracks."""
    with pytest.raises(InputError, match=rf"{path.name}: could not read \d+\.\d s to .*the rest is indexed") as caught:
        streamproc.index(path, db=path.parent / "db", workers=1)
    result, gaps = query_all_tracks(path.parent / "db"), caught.value.outcomes[0].gaps
    assert [(gap["start_s"], gap["end_s"]) for gap in result.gaps] == [(gap.start_s, gap.end_s) for gap in gaps]
    assert any(path.name in note for note in result.notes)
    return gaps, result


def test_track_has_the_times_and_positions_of_the_walk(reference_tracks):
    [track] = reference_tracks
    assert (track.start_s, track.end_s) == pytest.approx((1, 2.8), abs=0.25)
    for seconds, x1, y1, x2, y2 in track.path:
        assert ((x1 + x2) / 2, (y1 + y2) / 2) == pytest.approx(WALKS[0].get_center(seconds), abs=15)


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_gives_the_reference_tracks(get_variant, index_and_get_tracks, reference_tracks, name):
    tracks = index_and_get_tracks(get_variant(name))
    assert_tracks_match(tracks, reference_tracks)
    assert parse_hair_rgb(tracks[0]) == pytest.approx(parse_hair_rgb(reference_tracks[0]), abs=20)
    assert tracks[0].source.endswith(name)


def test_4k_gives_the_reference_tracks_in_its_own_pixels(tmp_path, index_and_get_tracks, reference_tracks):
    frames = (cv2.resize(rgb, (3840, 2160)) for rgb in list(render_scene())[:30:2])
    path = write_video(tmp_path / "4k.mp4", frames, fps=5, options={"preset": "ultrafast"})
    assert_tracks_match(index_and_get_tracks(path), reference_tracks, scale=8)


@pytest.mark.parametrize("playback_fps", [1, 30], ids=["real time", "time-lapse"])
def test_one_frame_a_second_finds_each_person(tmp_path, index_and_get_tracks, playback_fps):
    walks = Walk(7, 16, (0.15, 0.85)), Walk(32, 41, (0.85, 0.15))
    path = write_video(tmp_path / "a.mp4", render_frames(50, walks, fps=1), fps=playback_fps, gop_size=25)
    spans = [(track.start_s * playback_fps, track.end_s * playback_fps) for track in index_and_get_tracks(path)]
    assert np.array(spans) == pytest.approx(np.array([(7, 15), (32, 40)]), abs=1.1)


@pytest.mark.parametrize("pause_s", [20, 300], ids=["inside a chunk", "between chunks"])
def test_recorder_pause_ends_tracks_and_keeps_the_wall_clock(tmp_path, index_and_get_tracks, pause_s):
    times_s = [index / FPS + pause_s * (index >= 30) for index in range(70)]
    access_units = encode_access_units(7, [Walk(0.4, 6.6)])  # the same position before and after the pause
    path = write_dhav(tmp_path / "a.dav", access_units, datetime(2027, 1, 4, 9), times_s)
    tracks = index_and_get_tracks(path)
    assert [track.start_s for track in tracks] == pytest.approx([0.4, 3 + pause_s], abs=0.25)
    assert f"{tracks[1].started_at:%F %T}" == f"2027-01-04 09:{pause_s // 60:02}:{3 + pause_s % 60:02}"


def test_trailing_vendor_index_is_not_damage(tmp_path, index_and_get_tracks, reference_tracks):
    tracks = index_and_get_tracks(write_hxvs(tmp_path / "a.264", encode_access_units(4, WALKS)))
    assert_tracks_match(tracks, reference_tracks)
    assert tracks.gaps == []


@pytest.mark.parametrize(
    "name", ["h264.mov", "h264.mkv", "h264.avi", "h264.ts", "h264.mpg", "elementary.264", "elementary.h265"]
)
def test_unknown_trailer_is_not_damage(tmp_path, get_variant, index_and_get_tracks, reference_tracks, name):
    index_entries = np.arange(200, dtype="<u4") * 1234
    (tmp_path / name).write_bytes(
        get_variant(name).read_bytes() + (b"VIDX" + index_entries.tobytes()).ljust(9999, b"\0")
    )
    tracks = index_and_get_tracks(tmp_path / name)
    assert_tracks_match(tracks, reference_tracks)
    assert tracks.gaps == []


@pytest.mark.parametrize("name", [*DAMAGEABLE_FORMATS, "a.h264"])
def test_truncated_file_is_indexed_up_to_its_end(tmp_path, name):
    path = write_clip(tmp_path / name, 10, THREE_WALKS, **DAMAGEABLE_FORMATS.get(name, {}))
    size = round(0.53 * path.stat().st_size)
    if path.suffix == ".ts":  # cut inside a frame, because a transport stream that ends between two looks complete
        with av.open(path) as container:
            keyframe = next(packet for packet in container.demux() if packet.is_keyframe and packet.pos > 0.9 * size)
        size = keyframe.pos + keyframe.size // 2
    path.write_bytes(path.read_bytes()[:size])
    [gap], tracks = index_damaged_file(path)
    assert 3.8 < gap.start_s < 6.5
    assert gap.end_s == (None if path.suffix in (".ts", ".mpg", ".h264") else 10) or name == "fragments.mp4"
    assert (tracks[0].start_s, tracks[0].end_s) == pytest.approx((0.4, 2.4), abs=0.25)


@pytest.mark.parametrize(
    ("name", "noise"), [(name, False) for name in DAMAGEABLE_FORMATS] + [("a.mp4", True), ("a.ts", True)]
)
def test_tracks_after_corrupt_bytes_keep_their_times(tmp_path, name, noise):
    path = overwrite_bytes(write_clip(tmp_path / name, 10, THREE_WALKS, **DAMAGEABLE_FORMATS[name]), 0.42, 0.52, noise)
    gaps, tracks = index_damaged_file(path)
    assert 2 < gaps[0].start_s < 5 <= gaps[-1].end_s <= 7.01
    rows = np.array(max(tracks, key=lambda track: track.end_s).path)
    for seconds in 7.8, 9.4:
        center_x = np.interp(seconds, rows[:, 0], (rows[:, 1] + rows[:, 3]) / 2)
        assert center_x == pytest.approx(THREE_WALKS[2].get_center(seconds)[0], abs=15)


def test_long_loss_in_a_transport_stream_is_not_a_clock_change(tmp_path):
    path = write_clip(tmp_path / "a.ts", 30, [Walk(27, 29)])
    data, packet_bytes = path.read_bytes(), 188
    path.write_bytes(data[: 60 * packet_bytes] + data[len(data) // packet_bytes // 2 * packet_bytes :])
    [gap], [track] = index_damaged_file(path)
    assert gap.end_s - gap.start_s > 10
    assert track.start_s == pytest.approx(27, abs=0.25)


def test_frames_after_a_corrupt_timestamp_are_reported(tmp_path):
    path = write_clip(tmp_path / "a.mkv", 10, THREE_WALKS, max_b_frames=0)
    with av.open(path) as container:
        position = [packet.pos for packet in container.demux()][45]
    data = bytearray(path.read_bytes())
    data[position + 1] = 0x70  # the high byte of the block's time: half a minute later
    path.write_bytes(data)
    gaps, _ = index_damaged_file(path)
    assert (gaps[0].start_s < 5, gaps[-1].end_s) == (True, None)


def test_file_that_ends_cleanly_before_its_declared_duration_has_a_gap(tmp_path):
    path = write_clip(tmp_path / "a.mp4", 10, THREE_WALKS, **FAST_START)
    with av.open(path) as container:
        position = container.streams.video[0].index_entries[70].pos
    path.write_bytes(path.read_bytes()[:position])
    [gap], tracks = index_damaged_file(path)
    assert (gap.start_s, gap.end_s, len(tracks)) == (pytest.approx(7, abs=0.35), 10, 2)


def test_mp4_without_an_index_is_reported_until_it_is_complete(tmp_path, index_and_get_tracks, reference_tracks):
    with pytest.raises(InputError, match=r"a\.mp4: the MP4 has no index"):
        index_and_get_tracks(truncate_file(write_clip(tmp_path / "a.mp4"), 0.8), db=tmp_path / "db")
    assert "no index" in query_all_tracks(tmp_path / "db").gaps[0]["reason"]
    tracks = index_and_get_tracks(write_clip(tmp_path / "a.mp4"), db=tmp_path / "db")
    assert_tracks_match(tracks, reference_tracks)
    assert tracks.gaps == []


def test_other_files_of_a_recorder_export_are_skipped_and_counted(tmp_path, get_variant, cli):
    (directory := tmp_path / "export" / "[red]side door").mkdir(parents=True)
    shutil.copy(get_variant("h264.ts"), directory / "0900.unknown")
    (directory / "player.exe").write_bytes(b"MZ" + bytes(range(256)) * 99)
    (directory / "log.txt").write_text("recording started\n" * 999)
    (directory / "._0900.mp4").write_bytes(b"\0\5\26\7Mac OS X")
    (directory / "empty").touch()
    (directory / "loop").symlink_to(directory.parent)
    image = Image.fromarray(render_room())
    for suffix in "jpg", "png", "ico", "thm":
        image.save(directory / f"thumbnail.{suffix}", "JPEG" if suffix == "thm" else None)
    image.save(directory / "preview.gif", save_all=True, append_images=[Image.new("RGB", image.size)])
    result = cli("index", directory.parent, "--db", directory / "db")
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "Files: 1 indexed, 9 skipped as not video.")
    assert "100%" in result.stderr and "x real time" in result.stderr
    assert [track.camera for track in query_all_tracks(directory / "db")] == ["[red]side door"]


def test_unreadable_files_are_named_and_the_others_are_indexed(tmp_path, get_variant, cli):
    (directory := tmp_path / "lobby").mkdir()
    (directory / "empty.MP4").touch()
    (directory / "text.avi").write_text("not a video\n" * 99)
    Image.fromarray(render_room()).save(tmp_path / "photo.jpg")
    paths = "missing.mp4", directory, tmp_path / "photo.jpg", get_variant("h264.mkv")
    result = cli("index", *paths, "--db", tmp_path / "db")
    assert result.returncode == 1
    errors = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    causes = "missing.mp4: No such", "empty.MP4: the file is empty", "text.avi: FFmpeg finds no", "photo.jpg: it is an"
    assert len(errors) == len(causes)
    assert all(any(cause in error for error in errors) for cause in causes)
    assert len(query_all_tracks(tmp_path / "db")) == 1


def test_camera_url_is_refused_without_repeating_its_password(tmp_path, cli):
    result = cli("index", "rtsp://admin:hunter2@127.0.0.1:1/a", "--db", tmp_path / "db")
    assert (result.returncode, "hunter2" in result.stderr, "streamproc watch" in result.stderr) == (2, False, True)
