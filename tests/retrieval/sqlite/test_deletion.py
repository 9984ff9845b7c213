import random
import re
import subprocess
import threading
import time
from dataclasses import replace
from unittest.mock import Mock

import pytest

import streamproc
from streamproc.cases.operations import add_to_case, get_case
from streamproc.deletion import enforce_retention, forget_ids
from streamproc.errors import InputError, UsageError
from streamproc.search.searcher import Searcher
from streamproc.store import open_store
from streamproc_retrieval.sqlite import batches, deletion, erasure
from streamproc_retrieval.sqlite.coverage import record_heartbeat
from streamproc_retrieval.sqlite.errors import StoreError
from tests.support.factories import (
    DOOR,
    LOBBY,
    add_segment_files,
    list_indexed_ids,
    make_live_source,
    make_stored_track,
    make_unit_vector,
    populate_index,
    search_ids,
)

SECRET = b"<pixels of the forgotten person>"


def read_index_files(db):
    """Another process reads the files, because closing one in this process would drop SQLite's locks on it."""
    return subprocess.check_output(["cat", *db.iterdir()])


def test_no_file_keeps_any_content_of_a_forgotten_track_while_a_server_runs(store):
    db, rng, patterns_by_id = store.directory, random.Random(0), {}
    with Searcher(db) as searcher:
        for number in [*range(60), *range(0, 60, 2)]:  # some are rewritten, as a live track is
            pattern, vector = rng.randbytes(12), make_unit_vector(*(rng.random() for _ in range(8)))
            rgb, note = f"#{rng.randbytes(3).hex()}", rng.randbytes(12).hex()
            images = {name: pattern * rng.randint(5, 900) for name in ("thumbnail", "mask", "context")}
            track = make_stored_track(
                f"t{number}", number * 10.0, rgb=rgb, vector=vector, clothing_vector=vector[::-1], images=images
            )
            store.put_source(LOBBY, [track])
            add_to_case(store, "theft", [track.id], note=note)
            patterns = [pattern, vector[:8].tobytes(), vector[7::-1].tobytes(), rgb.encode(), note.encode()]
            patterns_by_id.setdefault(track.id, []).extend(patterns)
        searcher.warm_up()

        def find_ids_on_disk():
            data = read_index_files(db)
            return {track_id for track_id, patterns in patterns_by_id.items() if any(map(data.__contains__, patterns))}

        assert find_ids_on_disk() == set(patterns_by_id)
        forgotten_ids = rng.sample(sorted(patterns_by_id), 30)
        assert streamproc.forget(forgotten_ids, db=db) == 30
        assert find_ids_on_disk() == set(search_ids(searcher)) == set(patterns_by_id) - set(forgotten_ids)
        assert streamproc.forget(camera="lobby", db=db) == 30
        assert find_ids_on_disk() == set(search_ids(searcher)) == set()
    assert get_case(store, "theft").tracks == []


def test_no_copy_remains_where_sqlite_moved_a_row_between_pages(store):
    rng = random.Random(0)
    with store.write_transaction():
        for newest in range(1500):
            for number in rng.randint(max(0, newest - 20), newest), newest:
                tag = b"<%04d>" % number
                images = {name: tag * rng.randint(1, 900) for name in ("thumbnail", "mask")}
                store.put_source(LOBBY, [make_stored_track(f"t{number}", number * 10.0, images=images)])
    forgotten_numbers = rng.sample(range(1500), 750)
    for offset in range(10):
        forget_ids(store, [f"t{number}" for number in forgotten_numbers[offset::10]])
    tags = re.findall(rb"<(\d{4})>", read_index_files(store.directory))
    assert set(map(int, tags)) == set(range(1500)) - set(forgotten_numbers)


def test_forgotten_id_is_refused_but_other_tracks_are_stored(tmp_path):
    streamproc.forget("t1", db=populate_index(tmp_path))
    tracks = [
        make_stored_track("t1", 10.0),
        make_stored_track("beside", 10.0, x=900.0),
        make_stored_track("later", 20.0),
    ]
    with open_store(tmp_path) as store:
        assert store.put_source(LOBBY, tracks) == ["beside", "later"]
        assert store.put_source(DOOR, [make_stored_track("elsewhere", 10.0)]) == ["elsewhere"]


def test_forget_before_keeps_later_and_undated_tracks_and_counts_the_undated(tmp_path, caplog):
    assert streamproc.forget(before="2026-01-05T09:15+01:00", db=populate_index(tmp_path)) == 3
    assert list_indexed_ids(tmp_path) == ["t3", "t4", "t6", "t7"]
    assert "kept 1 " in caplog.text
    with open_store(tmp_path) as store:
        assert store.put_source(LOBBY, [make_stored_track("early", 800.0), make_stored_track("late", 901.0)]) == [
            "late"
        ]


def test_camera_and_time_narrow_each_other(tmp_path):
    assert streamproc.forget(camera="Side Door", before="2026-01-05T09:15+01:00", db=populate_index(tmp_path)) == 1
    assert list_indexed_ids(tmp_path) == ["t1", "t2", "t3", "t4", "t6", "t7"]


def test_forget_command_uses_the_index_of_the_configuration(cli, tmp_path):
    populate_index(tmp_path / "site-index")
    (tmp_path / "site.yaml").write_text("db: site-index")
    assert cli("forget", "t1", "t2", "--config", tmp_path / "site.yaml").stdout == "forgot 2 tracks\n"
    assert list_indexed_ids(tmp_path / "site-index") == ["t3", "t4", "t5", "t6", "t7"]


@pytest.mark.parametrize("selection", [{"ids": ["a", "b"]}, {"camera": "lobby"}])
@pytest.mark.parametrize("step", ["_delete_forgotten_tracks", "delete_marked_segments", "_wait_for_empty_wal"])
def test_interrupted_erasure_is_finished_when_the_index_is_next_opened(store, monkeypatch, selection, step):
    store.put_source(LOBBY, [make_stored_track("a", images={"context": SECRET * 99}), make_stored_track("b", 50.0)])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasure, step, Mock(side_effect=KeyboardInterrupt))
        streamproc.forget(**selection, db=store.directory)
    assert SECRET in read_index_files(store.directory)
    assert not streamproc.query(db=store.directory)
    assert SECRET not in read_index_files(store.directory)


def test_long_reader_delays_an_erasure_but_not_a_writer(store, monkeypatch):
    store.put_source(LOBBY, [make_stored_track("t1", images={"context": SECRET * 99})])
    is_waiting = threading.Event()
    can_continue = threading.Event()

    def pause_between_checkpoints(_):
        is_waiting.set()
        can_continue.wait()

    monkeypatch.setattr(erasure, "time", Mock(monotonic=lambda: 0, sleep=pause_between_checkpoints))
    thread = threading.Thread(target=streamproc.forget, args=["t1"], kwargs={"db": store.directory}, daemon=True)
    with open_store(store.directory) as reader, reader.read_transaction():
        assert reader.get_track("t1")
        thread.start()
        assert is_waiting.wait(30)
        with store.database.use_busy_timeout(0):
            assert store.put_source(LOBBY, [make_stored_track("t2", 50.0)]) == ["t2"]
    can_continue.set()
    thread.join()
    assert SECRET not in read_index_files(store.directory)


def test_erasure_that_a_reader_blocks_is_an_error_and_is_finished_later(store, monkeypatch):
    store.put_source(LOBBY, [make_stored_track("t1", images={"context": SECRET * 99})])
    monkeypatch.setattr(deletion, "CHECKPOINT_TIMEOUT_S", 0)
    with open_store(store.directory) as reader, reader.read_transaction():
        assert reader.get_track("t1")
        with pytest.raises(StoreError, match="their bytes remain"):
            forget_ids(store, ["t1"])
    enforce_retention(store)
    assert SECRET not in read_index_files(store.directory)


def test_deletion_in_several_batches_removes_every_track(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_SIZE", 2)
    assert streamproc.forget(before="2026-01-06T00:00Z", db=populate_index(tmp_path)) == 6
    assert list_indexed_ids(tmp_path) == ["t7"]


@pytest.mark.parametrize("before", [None, "2999-01-01"])
def test_live_camera_stores_new_tracks_after_it_is_forgotten(store, before):
    source = make_live_source("run", time.time() - 1000)
    store.put_source(source, [make_stored_track("active", 990.0)])
    record_heartbeat(store, "gate", time.time() - 50, "timed out")
    record_heartbeat(store, "gate", time.time())
    assert streamproc.forget(camera="gate", before=before, db=store.directory) == 1
    assert store.put_source(source, [make_stored_track("active", 990.0), make_stored_track("next", 3600.0)]) == ["next"]
    assert "timed out" not in str(streamproc.query(db=store.directory).outages)


@pytest.mark.parametrize(
    "selection", [{}, {"ids": ["t1"], "camera": "lobby"}, {"camera": "loby"}, {"camera": ""}, {"before": ""}]
)
def test_ambiguous_request_forgets_nothing(tmp_path, selection):
    with pytest.raises(UsageError):
        streamproc.forget(**selection, db=populate_index(tmp_path))
    assert len(list_indexed_ids(tmp_path)) == 7


def test_unknown_id_is_named_and_the_others_are_forgotten(tmp_path):
    with pytest.raises(InputError, match="'t99'"):
        streamproc.forget(["t1", "t99"], db=populate_index(tmp_path))
    assert "t1" not in list_indexed_ids(tmp_path)
    assert streamproc.forget("t1", db=tmp_path) == 0


def test_forget_names_the_recording_and_leaves_it_unchanged(store, caplog):
    recording = store.directory / "lobby.mp4"
    recording.write_bytes(b"video")
    store.put_source(replace(LOBBY, path=str(recording)), [make_stored_track("t1")])
    streamproc.forget("t1", db=store.directory)
    assert f"{str(recording)!r} still shows a forgotten person" in caplog.text
    assert recording.read_bytes() == b"video"


def test_forget_deletes_the_segments_of_a_track_and_names_those_that_show_another(store):
    source = make_live_source("run", time.time() - 1000)
    paths = add_segment_files(store, source, [0, 10, 20, 30])
    store.put_source(source, [make_stored_track("forgotten", 18.0), make_stored_track("other", 24.0)])
    result = forget_ids(store, ["forgotten"])
    assert (result.deleted_footage, result.remaining_footage) == ([str(paths[1])], [str(paths[2])])
    assert [path.exists() for path in paths] == [True, False, True, True]
    assert [segment.start_s for segment in store.list_segments("run")] == [0, 20, 30]


def test_forget_camera_deletes_all_of_its_segments(store, caplog):
    caplog.set_level("INFO")
    gate, yard = (make_live_source(camera, time.time() - 1000, camera) for camera in ("gate", "yard"))
    paths = add_segment_files(store, gate, [0, 10]) + add_segment_files(store, yard, [0])
    assert streamproc.forget(camera="gate", db=store.directory) == 0
    assert [path.exists() for path in paths] == [False, False, True]
    assert "deleted 2 recorded video files" in caplog.text


def test_segment_that_ends_after_a_person_in_it_was_forgotten_is_deleted_too(store):
    source = make_live_source("run", time.time() - 1000)
    store.put_source(source, [make_stored_track("t1", 3.0)])
    forget_ids(store, ["t1"])
    paths = add_segment_files(store, source, [0, 10])
    enforce_retention(store)
    assert [path.exists() for path in paths] == [False, True]
