import hashlib
import io
import json
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from streamproc import InputError, UsageError
from streamproc.audit import read_audit_log
from streamproc.media.muxer import PacketWriter
from streamproc.media.video_file import open_file
from streamproc.output.export import export, export_track
from streamproc.output.footage import MARK_COLOR, find_footage
from streamproc.store import open_store
from streamproc_retrieval.alert_records import Alert
from streamproc_retrieval.records import Segment, Source
from streamproc_retrieval.sqlite.alerts import put_alerts
from tests.support.browser import launch_chromium
from tests.support.clips import FPS, SIZE, Walk, read_frames, render_frame, render_frames, write_clip, write_video
from tests.support.factories import NINE, make_stored_track
from tests.support.recorder_formats import encode_access_units, write_dhav
from tests.support.video_variants import WALKS as VARIANT_WALKS

WALKS = [Walk(3.3, 7.3)]  # the clip starts and ends between key frames


def compute_sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def make_track(walk=WALKS[0]):
    rows = [[s, *(np.tile(walk.get_center(s), 2) + np.array([-26, -30, 26, 30]))] for s in (walk.start_s, walk.end_s)]
    return replace(make_stored_track("t1", path=rows), frame_size=SIZE)


def make_source(path, duration_s, **fields):
    size, sha256 = path.stat().st_size, compute_sha256(path)
    return Source(path.stem, "gate", path.name, str(path), NINE, size, sha256, duration_s, done=True, **fields)


def find_scene_time(rgb, near_s, walks=WALKS):
    """Return which of the frames around `near_s` is most like `rgb`."""
    candidates_s = near_s + np.array([0, -1, 1]) / FPS
    errors = [np.abs(np.asarray(rgb, int) - render_frame(round(s, 3), walks)).mean() for s in candidates_s]
    assert min(errors) < 4
    return candidates_s[np.argmin(errors)]


def assert_clip_shows(path, start_s, end_s, walks=WALKS):
    """B-frames at the end of a copied clip need up to three later frames."""
    frames = read_frames(path)
    frame_count = round((end_s - start_s) * FPS) + 1
    assert frame_count <= len(frames) <= frame_count + 3
    for index, frame in enumerate(frames[:frame_count]):
        assert frame.seconds == pytest.approx(index / FPS, abs=0.002)
        if walks[0].start_s + 0.1 < (seconds := start_s + frame.seconds) < walks[0].end_s - 0.2:
            assert find_scene_time(frame.to_rgb(), seconds, walks) == seconds


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("footage") / "gate.mp4", 10, WALKS, options={"sc_threshold": "0"})


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "db", create=True) as store:
        yield store


@pytest.fixture
def recording(original, store, tmp_path):
    """A file with the track t1 in `store`."""
    path = original.copy_into(tmp_path)
    store.put_source(make_source(path, 10), [make_track()])
    return path


def test_command_writes_the_clip_the_best_frame_and_the_record(store, recording, tmp_path, cli):
    (tmp_path / "config.yaml").write_text("db: db")
    result = cli("export", "t99", "t1", "--out", tmp_path / "out", "--config", tmp_path / "config.yaml")
    directory = tmp_path / "out" / "t1"
    assert (result.returncode, "'t99'" in result.stderr, result.stdout) == (1, True, f"{directory}\n")
    assert list(directory.parent.iterdir()) == [directory]
    record = json.loads((directory / "record.json").read_text())
    assert (record["source_sha256"], record["clip_start_s"]) == (compute_sha256(recording), 2.3)
    assert_clip_shows(directory / "clip.mp4", 2.3, 8.3)
    assert find_scene_time(Image.open(directory / "frame.jpg"), 5.3) == 5.3
    assert [(event.action, event.details["track"]) for event in read_audit_log(db=store.directory)] == [
        ("export", "t1")
    ]


def test_h264_is_copied_without_reencoding(store, recording, tmp_path):
    find_footage(store, "t1").write_clip(tmp_path / "clip.mp4")
    for frame, expected in zip(read_frames(tmp_path / "clip.mp4"), read_frames(recording, 2.29, 8.31), strict=False):
        assert np.array_equal(frame.to_rgb(), expected.to_rgb())


@pytest.mark.parametrize(
    "name",
    [
        *("h264.mkv", "h264.avi", "h264.ts", "elementary.264", "h265.mp4", "mjpeg.avi", "open-gops.mp4", "10-bit.mp4"),
        *("intra-refresh.ts", "rotated-90.mp4", "rotated-and-mirrored.mp4", "wide-pixels.mp4", "larger-halfway.ts"),
    ],
)
def test_clip_of_any_format_is_8_bit_h264_with_the_right_frames(store, get_variant, tmp_path, name):
    store.put_source(make_source(get_variant(name), 4), [make_track(VARIANT_WALKS[0])])
    start_s = find_footage(store, "t1").write_clip(path := tmp_path / "clip.mp4", start_s=1.25, end_s=2.7)
    assert start_s == pytest.approx(1.3)
    assert_clip_shows(path, 1.3, 2.7, VARIANT_WALKS)
    with av.open(path) as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt.replace("j", "")) == ("h264", "yuv420p")


def test_clip_and_frame_follow_the_rotate_setting(store, tmp_path):
    path = write_video(tmp_path / "sideways.mp4", map(np.rot90, render_frames(10, WALKS)))
    store.put_source(make_source(path, 10, rotate=90), [make_track()])
    export_track(store, "t1", tmp_path)
    assert_clip_shows(tmp_path / "t1" / "clip.mp4", 2.3, 8.3)
    assert find_scene_time(Image.open(tmp_path / "t1" / "frame.jpg"), 5.3) == 5.3


@pytest.mark.parametrize("second_codec", ["libx264", "mpeg4"], ids=["copied", "re-encoded"])
def test_track_across_consecutive_files_has_one_clip(store, tmp_path, second_codec):
    frames = list(render_frames(10, WALKS))
    paths = (
        write_video(tmp_path / "a.mp4", frames[:50]),
        write_video(tmp_path / "b.mp4", frames[50:], codec=second_codec),
    )
    store.put_source(make_source(paths[0], 5), [make_track()])
    store.put_source(make_source(paths[1], 5))
    store.link_sources("a", "b", 5)
    record = export_track(store, "t1", tmp_path)
    assert [segment["sha256"] for segment in record["segments"]] == list(map(compute_sha256, paths))
    assert_clip_shows(tmp_path / "t1" / "clip.mp4", 2.3, 8.3)
    assert find_scene_time(Image.open(tmp_path / "t1" / "frame.jpg"), 5.3) == 5.3


def test_live_track_is_cut_from_its_recorded_segments(store, original, tmp_path):
    source = Source("session", "gate", "rtsp://gate", start=NINE)
    store.put_source(source, [make_track()])
    with open_file(original) as video:
        packets = list(video.packets)
    for start in range(0, 100, 20):
        with PacketWriter(path := tmp_path / f"{start}.mkv", video.codec) as writer:
            for packet in packets[start : start + 20]:
                writer.write(packet)
        store.add_segment(source, Segment(str(path), writer.start_s, writer.end_s, path.stat().st_size, None))
    assert export_track(store, "t1", tmp_path)["no_clip"] is None
    assert_clip_shows(tmp_path / "t1" / "clip.mp4", 2.3, 8.3)


@pytest.mark.parametrize(("model", "offset_s"), [("person-1", 300), ("hair-1", 0)], ids=["current format", "format 1"])
def test_track_after_a_recorder_pause_has_the_right_frames(store, tmp_path, model, offset_s):
    times_s = [index / FPS + 300 * (index >= 20) for index in range(100)]
    path = write_dhav(tmp_path / "a.dav", encode_access_units(10, WALKS), NINE, times_s)
    track = make_track(Walk(WALKS[0].start_s + offset_s, WALKS[0].end_s + offset_s))
    store.put_source(make_source(path, 10 + offset_s), [replace(track, model=model)])
    export_track(store, "t1", tmp_path)
    assert_clip_shows(tmp_path / "t1" / "clip.mp4", 2.3, 8.3)


def test_copied_clip_starts_at_its_first_frame_in_a_browser(store, recording, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    start_s = find_footage(store, "t1").write_clip(tmp_path / "clip.mp4", start_s=4.5)
    (tmp_path / "page.html").write_text('<video src="clip.mp4" preload="auto"></video>')
    with launch_chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        page.wait_for_function("document.querySelector('video').readyState == 4")
        screenshot = Image.open(io.BytesIO(page.locator("video").screenshot())).convert("RGB")
    assert find_scene_time(screenshot, 4.5) == start_s == 4.5


def test_marked_files_outline_the_head_only_while_it_is_tracked(store, recording, tmp_path):
    def find_mark(rgb):
        points = np.argwhere(np.abs(np.asarray(rgb, int) - MARK_COLOR).sum(2) < 230)[:, ::-1]
        return (points.min(0) + points.max(0)) / 2 if len(points) > 100 else None

    [directory] = export("t1", tmp_path / "out", db=store.directory, marked=True)
    frames = read_frames(directory / "clip.marked.mp4")
    assert find_mark(frames[20].to_rgb()) == pytest.approx(WALKS[0].get_center(4.3), abs=4)
    assert find_mark(Image.open(directory / "frame.marked.jpg")) == pytest.approx(WALKS[0].get_center(5.3), abs=4)
    assert find_mark(frames[5].to_rgb()) is None
    assert find_mark(Image.open(directory / "frame.jpg")) is None


def test_reencoded_clip_can_be_downscaled(store, recording, tmp_path):
    find_footage(store, "t1").write_clip(tmp_path / "part.mp4", start_s=4, end_s=5, max_side_px=160, marked=True)
    assert [frame.size for frame in read_frames(tmp_path / "part.mp4")] == [(160, 90)] * 11


def test_different_content_replaces_an_export_only_with_overwrite(store, recording, tmp_path):
    def read_files():
        return {path.name: path.read_bytes() for path in directory.iterdir()}

    export("t1", tmp_path / "out", db=store.directory)
    [directory] = export("t1", tmp_path / "out", db=store.directory, marked=True)  # it only adds files
    (directory / "notes.txt").write_text("seen at the gate")
    original_files = read_files()
    recording.unlink()
    with pytest.raises(InputError, match=r"different record\.json, and is unchanged.*--overwrite"):
        export("t1", tmp_path / "out", db=store.directory)
    assert read_files() == original_files
    export("t1", tmp_path / "out", db=store.directory, overwrite=True)
    assert set(read_files()) == {"record.json", "thumbnail.jpg", "mask.png", "context.jpg", "notes.txt"}


def test_output_path_that_is_a_file_is_a_usage_error(store, recording):
    with pytest.raises(UsageError, match=r"gate\.mp4 is a file"):
        export("t1", recording, db=store.directory)


def test_record_lists_the_alerts_of_the_track(store, recording, tmp_path):
    put_alerts(store, [Alert(id="a1", watchlist="brown hair", at=NINE, score=0.9, track=store.get_track("t1"))])
    alerts = export_track(store, "t1", tmp_path)["alerts"]
    assert [(alert["id"], alert["watchlist"]) for alert in alerts] == [("a1", "brown hair")]


def test_grown_file_gives_a_clip_and_its_current_hash(store, recording, tmp_path):
    recording.write_bytes(recording.read_bytes() + bytes(100))
    record = export_track(store, "t1", tmp_path)
    assert (record["no_clip"], record["source_sha256"]) == (None, compute_sha256(recording))


@pytest.mark.parametrize("reason", ["moved", "changed", "live"])
def test_track_without_footage_gives_its_stored_images_and_the_reason(store, recording, tmp_path, reason):
    indexed_sha256 = compute_sha256(recording)
    if reason == "live":
        store.put_source(Source("session", "gate", "rtsp://gate", start=NINE), [make_stored_track("t2")])
    elif reason == "moved":
        recording.rename(tmp_path / "elsewhere.mp4")
    else:
        write_clip(recording, 1, [])
    record = export_track(store, "t2" if reason == "live" else "t1", tmp_path)
    assert reason in record["no_clip"].removeprefix(str(recording))
    assert record["source_sha256"] == (None if reason == "live" else indexed_sha256)
    names = {path.name for path in (tmp_path / record["id"]).iterdir()}
    assert names == {"record.json", "thumbnail.jpg", "mask.png", "context.jpg"}
