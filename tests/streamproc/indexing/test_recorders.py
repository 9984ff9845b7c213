"""Recorders' output as it is: directory trees, segment files, several streams, and cameras mounted sideways."""

import hashlib
import json
import shutil
import sqlite3
import subprocess
from collections import Counter
from datetime import timedelta
from functools import partial

import av
import numpy as np
import pytest

import streamproc
from streamproc import UsageError
from streamproc.media.video_file import open_file
from streamproc.output.footage import find_footage
from streamproc.store import open_store
from streamproc_retrieval.records import Source
from tests.support.clips import FPS, Walk, render_frames, write_clip, write_video
from tests.support.factories import NINE, make_stored_track
from tests.support.indexing import assert_tracks_match, query_all_tracks

FRIGATE_NAMES = {"name_time": "%Y-%m-%d/%H/*/%M.%S", "name_zone": "UTC"}


def write_segments(directory, names):
    """Write one person's walk from 1 s to 8 s as three files of 3 s."""
    directory.mkdir(parents=True)
    frames = list(render_frames(9, [Walk(1, 8)]))
    for number, name in enumerate(names):
        write_video(directory / f"{name}.mp4", frames[3 * FPS * number : 3 * FPS * (number + 1)])


def test_person_across_segment_files_is_one_track_with_one_clip(tmp_path, index_and_get_tracks):
    write_segments(tmp_path / "recordings/2026-01-04/09/door", ["00.00", "00.03", "00.06"])
    [track] = index_and_get_tracks(tmp_path / "recordings", db=tmp_path / "db", **FRIGATE_NAMES)
    assert (track.camera, track.started_at.timestamp()) == ("door", pytest.approx(1767517201, abs=0.25))
    assert (track.start_s, track.end_s) == pytest.approx((1, 7.8), abs=0.25)
    with open_store(tmp_path / "db") as store:
        find_footage(store, track.id).write_clip(tmp_path / "clip.mp4")
    with av.open(tmp_path / "clip.mp4") as container:
        assert sum(1 for _ in container.decode(video=0)) == pytest.approx(9 * FPS, abs=4)


def test_segments_are_joined_once_their_starts_are_known_but_not_across_a_pause(tmp_path, index_and_get_tracks):
    write_segments(tmp_path / "recordings/2026-01-04/09/door", ["00.00", "00.03", "00.16"])
    assert len(index_and_get_tracks(tmp_path / "recordings", db=tmp_path / "db")) == 3
    tracks = index_and_get_tracks(tmp_path / "recordings", db=tmp_path / "db", **FRIGATE_NAMES)
    assert sorted(round(track.end_s - track.start_s) for track in tracks) == [2, 5]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_every_video_stream_is_indexed_and_annotated(tmp_path, index_and_get_tracks):
    inputs = write_clip(tmp_path / "a.mp4", walks=[Walk(0, 2)]), write_clip(tmp_path / "b.mp4", walks=[Walk(2, 4)])
    path, db = tmp_path / "both.mkv", tmp_path / "db"
    command = ["ffmpeg", "-v", "error", "-i", inputs[0], "-i", inputs[1], "-map", "0", "-map", "1", "-c", "copy", path]
    subprocess.run(command, check=True)
    [outcome] = streamproc.index(path, db=db, workers=1, annotate=tmp_path / "out")
    assert (outcome.status, outcome.tracks) == ("indexed", 2)
    assert_tracks_match(query_all_tracks(db), index_and_get_tracks(inputs))
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"both.annotated.mp4", "both.stream1.annotated.mp4"}
    assert [outcome.status for outcome in streamproc.index(path, db=db)] == ["already indexed"]


def test_sideways_clip_is_reported_and_keeps_its_rotation(tmp_path, cli, index_and_get_tracks):
    frames = [np.rot90(frame) for frame in render_frames(4, [Walk(0.4, 3.6)])]
    path, db = write_video(tmp_path / "sideways.mp4", frames), tmp_path / "db"
    result = cli("index", path, "--db", db, "--json")
    assert result.returncode == 0
    assert "--rotate 90" in json.loads(result.stdout)["warning"]
    assert "--rotate 90" in result.stderr

    upright_tracks = index_and_get_tracks(write_clip(tmp_path / "upright.mp4", 4, [Walk(0.4, 3.6)]))
    assert_tracks_match(index_and_get_tracks(path, db=db, rotate=90), upright_tracks)
    [outcome] = streamproc.index(path, db=db)
    assert (outcome.status, outcome.tracks, outcome.warning) == ("already indexed", 1, None)


def test_heads_that_are_all_too_small_are_reported(tmp_path):
    path = write_clip(tmp_path / "a.mp4", walks=[Walk(0.4, 3.6, head_px=40)])
    [outcome] = streamproc.index(path, db=tmp_path / "db", min_head_px=100, workers=1)
    assert outcome.tracks == 0
    assert "--min-head-px" in outcome.warning


@pytest.mark.parametrize("options", [{"rotate": 45}, {"min_head_px": 2}])
def test_invalid_setting_is_rejected_before_an_index_is_created(tmp_path, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        streamproc.index(tmp_path, db=tmp_path / "db", **options)
    assert not (tmp_path / "db").exists()


def test_database_work_per_file_does_not_grow_with_the_index(tmp_path, monkeypatch):
    """Counts SQLite's instructions. The other recordings share the new one's camera and first packet."""
    path = write_clip(tmp_path / "a.mp4", 1, [Walk(0, 1, (0.4, 0.5))])
    with open_file(path) as video:
        key_prefix = hashlib.sha256(video.first_packet).hexdigest()[:16]
    instruction_counts = Counter()

    def connect_and_count(source_count, *arguments, connect=sqlite3.connect, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: instruction_counts.update([source_count]), 10)
        return connection

    for source_count in 30, 1000:
        db = tmp_path / f"db{source_count}"
        with open_store(db, create=True) as store, store.write_transaction():
            for number in range(source_count):
                key, start = f"{key_prefix}-{number}", NINE - timedelta(seconds=number + 1)
                source = Source(key, "door", key, f"/{key}", start, sha256=key, duration_s=1, done=True)
                store.put_source(source, [make_stored_track(key, images={})])
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", partial(connect_and_count, source_count))
            streamproc.index(path, db=db, camera="door", start=NINE, workers=1)
    assert 0 < instruction_counts[1000] < 1.2 * instruction_counts[30]
