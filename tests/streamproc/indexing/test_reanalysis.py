import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import streamproc
from streamproc import InputError, UsageError
from streamproc.cases.operations import add_to_case, get_case
from streamproc.config.settings import Settings
from streamproc.indexing.checkpoint import IndexingCheckpoint
from streamproc.store import open_store
from streamproc_retrieval.records import Segment, Source
from streamproc_retrieval.sqlite.recordings import list_source_keys
from tests.support.clips import FPS, Walk, render_frames, write_clip, write_video
from tests.support.factories import NINE, make_stored_track
from tests.support.indexing import query_all_tracks, remux
from tests.support.recorder_formats import encode_access_units, write_dhav

RELEASE = Path(__file__).parents[2] / "compatibility" / "release_0_1"
RELEASED_IDS = [json.loads(line)["id"] for line in (RELEASE / "tracks.jsonl").read_text().splitlines()]


@pytest.fixture
def format_1_index(tmp_path):
    """An index of release 0.1 with walk.mp4, the second of whose three tracks is forgotten."""
    (tmp_path / "db").mkdir()
    (RELEASE / "index.sqlite").copy_into(tmp_path / "db")
    [outcome] = streamproc.index((RELEASE / "walk.mp4").copy_into(tmp_path), db=tmp_path / "db")
    assert outcome.status == "already indexed"
    return tmp_path / "db"


def mark_models_as_outdated(db):
    with open_store(db) as store:
        for source in map(store.get_source, list_source_keys(store)):
            store.put_source(replace(source, progress=source.progress | {"analysis_id": "older"}))


def test_reanalysis_of_format_1_keeps_ids_deletions_and_cases(format_1_index, cli):
    first_id, _, last_id = RELEASED_IDS
    with open_store(format_1_index) as store:
        add_to_case(store, "theft", [last_id], note="suspect")
    old_model = query_all_tracks(format_1_index)[0].model

    result = cli("index", "--reanalyze", "--db", format_1_index, "--json", "--workers", 1)
    assert (result.returncode, json.loads(result.stdout)["status"]) == (0, "indexed"), result.stderr
    tracks = query_all_tracks(format_1_index)
    assert [track.id for track in tracks] == [first_id, last_id]
    assert old_model not in {track.model for track in tracks}
    with open_store(format_1_index) as store:
        assert [(entry.track.id, entry.note) for entry in get_case(store, "theft").tracks] == [(last_id, "suspect")]
    assert [outcome.status for outcome in streamproc.index(db=format_1_index, reanalyze=True)] == ["already indexed"]


@pytest.mark.parametrize("forgotten_by", ["format 1 point", "trajectory", "period"])
def test_deletion_after_a_pause_that_format_1_omitted_survives_reanalysis(tmp_path, forgotten_by):
    db, walks = tmp_path / "db", [Walk(0.5, 2.5), Walk(5, 7, y=0.6)]
    times_s = [index / FPS + 300 * (index >= 4 * FPS) for index in range(8 * FPS)]
    streamproc.index(write_dhav(tmp_path / "a.dav", encode_access_units(8, walks), NINE, times_s), db=db, workers=1)
    first, second = sorted(query_all_tracks(db), key=lambda track: track.start_s)
    assert second.start_s > 300
    with open_store(db) as store:  # give the index the times that format 1 stored
        [key], track = list_source_keys(store), store.get_stored_track(second.id)
        trajectory = replace(track.trajectory, times_s=track.trajectory.times_s - 300)
        store.put_source(store.get_source(key), [replace(track, trajectory=trajectory, best_s=track.best_s - 300)])
        store.database.fetch_all("UPDATE sources SET pauses_omitted_from_s = 0")
        if forgotten_by == "format 1 point":
            store.drop_tracks([second.id])
            store.database.fetch_all(
                "INSERT INTO tombstones VALUES (?, 1, 6, ?, ?)", second.id, *walks[1].get_center(6)
            )
        elif forgotten_by == "period":
            store.drop_tracks([first.id, second.id])
            store.database.fetch_all("UPDATE sources SET forgotten_s = 8")
    if forgotten_by == "trajectory":
        streamproc.forget(second.id, db=db)

    for _ in range(2):
        mark_models_as_outdated(db)
        assert [outcome.status for outcome in streamproc.index(db=db, reanalyze=True, workers=1)] == ["indexed"]
        assert [track.id for track in query_all_tracks(db)] == ([] if forgotten_by == "period" else [first.id])


def test_format_1_tombstone_applies_to_a_remuxed_copy(format_1_index, tmp_path):
    [outcome] = streamproc.index(remux(RELEASE / "walk.mp4", tmp_path / "copy.ts"), db=format_1_index, workers=1)
    assert (outcome.status, outcome.tracks) == ("indexed", 2)


def test_missing_recording_is_reported_and_keeps_its_tracks(format_1_index, tmp_path):
    tracks = query_all_tracks(format_1_index)
    (tmp_path / "walk.mp4").unlink()
    with pytest.raises(InputError, match=r"walk\.mp4: the recording was moved, deleted or overwritten"):
        streamproc.index(db=format_1_index, reanalyze=True)
    assert list(query_all_tracks(format_1_index)) == list(tracks)


def test_reanalysis_without_a_configuration_keeps_the_settings(tmp_path, recording, index_and_get_tracks):
    db, config = tmp_path / "db", tmp_path / "config.yaml"
    config.write_text("ignore: [[[0, 0], [0.25, 0], [0.25, 1], [0, 1]]]")
    tracks = index_and_get_tracks(recording, db=db, config=config)
    mark_models_as_outdated(db)
    assert [outcome.status for outcome in streamproc.index(recording, db=db, config=config)] == ["already indexed"]
    assert [outcome.status for outcome in streamproc.index(db=db, reanalyze=True, workers=1)] == ["indexed"]
    assert (len(tracks), list(query_all_tracks(db))) == (2, list(tracks))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "at least one file"),
        ({"reanalyze": True, "camera": "door"}, "every recording"),
        ({"reanalyze": True}, "no index"),
    ],
)
def test_invalid_call_without_paths_is_rejected(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        streamproc.index(db=tmp_path / "db", **options)


def test_recorded_live_track_is_reanalyzed_and_an_unrecorded_one_stays(tmp_path):
    walk = Walk(1, 5)
    frames = list(render_frames(6, [walk]))
    checkpoint = replace(IndexingCheckpoint.from_settings(Settings()), analysis_id="older")
    source = Source("live-door", "door", "door", start=NINE, progress=checkpoint.to_progress())
    path = [[100 + seconds, *np.add(np.tile(walk.get_center(seconds), 2), [-27, -30, 27, 30])] for seconds in (1, 4.8)]
    tracks = [make_stored_track("unrecorded", 20), make_stored_track("recorded", path=path)]
    with open_store(tmp_path / "db", create=True) as store:
        store.put_source(source, tracks)
        for start_s in 0, 3:
            file = write_video(tmp_path / f"{start_s}.mkv", frames[start_s * FPS : (start_s + 3) * FPS])
            store.add_segment(source, Segment(str(file), 100 + start_s, 103 + start_s, file.stat().st_size, None))

    for expected_status in "indexed", "already indexed":
        [outcome] = streamproc.index(db=tmp_path / "db", reanalyze=True, workers=1)
        assert outcome.status == expected_status
    unrecorded, recorded = query_all_tracks(tmp_path / "db")
    assert (unrecorded.id, unrecorded.model) == ("unrecorded", "synthetic")
    assert (recorded.id, recorded.live) == ("recorded", True)
    assert recorded.model != "synthetic"
    assert (recorded.start_s, recorded.end_s) == pytest.approx((101, 104.8), abs=0.25)


def test_changed_minimum_head_size_retires_an_id_and_never_reassigns_it(tmp_path, index_and_get_tracks):
    path = write_clip(tmp_path / "a.mp4", 6, [Walk(0.4, 2.4, head_px=40), Walk(3.6, 5.6, head_px=90)])
    small, large = index_and_get_tracks(path, db=tmp_path / "db")
    assert [track.id for track in index_and_get_tracks(path, db=tmp_path / "db", min_head_px=80)] == [large.id]
    streamproc.forget(large.id, db=tmp_path / "db")
    assert [track.id for track in index_and_get_tracks(path, db=tmp_path / "db")] == [small.id]
