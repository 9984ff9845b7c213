import math
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

import streamproc
from streamproc.errors import UsageError
from streamproc.search.searcher import Searcher
from streamproc.store import open_store
from streamproc_retrieval.records import Gap, Segment, Source, StoredImage
from streamproc_retrieval.sqlite import changes
from streamproc_retrieval.sqlite.errors import DiskFullError, StoreBusyError, StoreError
from streamproc_retrieval.sqlite.schema import FORMAT
from tests.support.factories import LOBBY, NINE, make_stored_track, make_unit_vector, populate_index, search_ids

ROOT = Path(__file__).parents[3]
FORMAT_1_DIRECTORY = Path(__file__).with_name("format1")
WRITER_SCRIPT = """
import os, sys
from dataclasses import replace
from tests.support.factories import LOBBY, make_stored_track, open_store
db, name = sys.argv[1:]
with open_store(db, create=True) as store:
    for n in range(150):
        pair = [make_stored_track(f"{name}{n}{part}", n, images={"thumbnail": os.urandom(9000)}) for part in "ab"]
        store.put_source(replace(LOBBY, key=name), pair)
        print(n, flush=True)
"""


def start_writer(db, name):
    command = [sys.executable, "-c", WRITER_SCRIPT, db, name]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def fetch_rows(db, query):
    with closing(sqlite3.connect(db / "index.sqlite")) as connection:
        return connection.execute(query).fetchall()


def test_track_and_source_round_trip(store):
    images = {"body": StoredImage(13, b"jpeg", (-10, 20.5, 300, 400))}
    track = make_stored_track(
        "t1", 12.5, None, "long", upper_color="red", clothing_vector=make_unit_vector(3, 4, size=48), images=images
    )
    source = replace(LOBBY, progress={"done_s": 20}, stream_index=2, rotate=90)
    store.put_source(source, [track], [Gap(3, None, "truncated")])
    stored = store.get_stored_track("t1")
    assert (stored.to_details(), stored.images, stored.model) == (track.to_details(), images, track.model)
    assert np.array_equal(stored.hair_vector, track.hair_vector)
    assert np.array_equal(stored.clothing_vector, track.clothing_vector)
    assert "color" not in stored.probabilities
    assert stored.probabilities["upper_color"] == pytest.approx(track.probabilities["upper_color"])
    assert store.get_track("t1") == track.to_track(LOBBY)
    assert store.get_track("t1").to_dict()["started_at"] == "2026-01-05T09:00:12.500+01:00"
    assert store.get_source(LOBBY.key) == source
    assert store.list_gaps(LOBBY.key) == [Gap(3, None, "truncated")]


def test_put_source_replaces_a_track_with_all_of_its_images(store):
    store.put_source(LOBBY, [make_stored_track("t1", images={"thumbnail": b"old", "crop1": b"old"})])
    store.put_source(LOBBY, [make_stored_track("t1", color="red", images={"thumbnail": b"new"})])
    assert store.get_stored_track("t1").images == {"thumbnail": StoredImage(2, b"new")}
    assert [track.hair.color for track in streamproc.query(db=store.directory)] == ["red"]


def test_update_tracks_keeps_the_images_that_it_is_not_given(store):
    store.update_tracks(LOBBY, [make_stored_track("t1", images={"thumbnail": b"old", "context": b"old"})])
    store.update_tracks(LOBBY, [make_stored_track("t1", color="red", images={"thumbnail": b"new"})])
    stored = store.get_stored_track("t1")
    assert {name: image.data for name, image in stored.images.items()} == {"thumbnail": b"new", "context": b"old"}
    assert stored.hair.color == "red"


def test_failed_transaction_stores_nothing(store):
    with pytest.raises(KeyboardInterrupt), store.write_transaction():
        store.put_source(LOBBY, [make_stored_track("t1")])
        raise KeyboardInterrupt
    assert (store.get_source(LOBBY.key), store.get_track("t1"), store.get_camera_ids()) == (None, None, {})


def test_new_camera_and_start_apply_to_stored_tracks_in_a_running_server(tmp_path):
    with Searcher(populate_index(tmp_path)) as searcher:
        searcher.warm_up()
        searcher.store.put_source(replace(LOBBY, camera="hall", start=NINE + timedelta(days=1)))
        assert search_ids(searcher, camera="hall", since="2026-01-06T00:00Z") == ["t4", "t3", "t2", "t1"]
        assert "lobby" not in searcher.store.get_camera_ids()


def test_changes_separate_new_tracks_from_updated_ones(store):
    store.put_source(LOBBY, [make_stored_track("a"), make_stored_track("b"), make_stored_track("c")])
    revision, last_row_id = changes.get_revisions(store).latest, store.get_row_id("c")
    store.put_source(LOBBY, [make_stored_track("b", stationary=True), make_stored_track("d", 7.0)])
    store.drop_tracks(["a"])
    [updated], [added] = (
        changes.iter_updated_tracks(store, revision, last_row_id),
        changes.iter_new_tracks(store, last_row_id),
    )
    assert (updated.ids, updated.stationary.tolist()) == (("b",), [True])
    assert (added.ids, added.start_s.tolist(), added.origins.tolist()) == (("d",), [7], [NINE.timestamp()])
    assert sorted(changes.list_row_ids(store)) == [store.get_row_id(track_id) for track_id in "bcd"]
    assert changes.get_revisions(store).last_removal > revision


@pytest.mark.parametrize(
    ("key", "span_s", "expected"),
    [
        ("a", (10, 20), [("/a.mp4", 0)]),
        ("a", (50, 130), [("/a.mp4", 0), ("/moved/b.mp4", 60), ("/c.mp4", 120)]),
        ("b", (-1, 5), [("/a.mp4", -60), ("/moved/b.mp4", 0)]),
        ("c", (70, math.inf), []),
        ("unknown", (0, 1), []),
    ],
)
def test_segments_of_a_recording_include_its_linked_files(store, key, span_s, expected):
    for name in "abc":
        store.put_source(replace(LOBBY, key=name, path=f"/{name}.mp4", duration_s=60))
    for link in ("a", "b", 60), ("a", "c", 120), ("b", "c", 60):
        store.link_sources(*link)
    store.put_source(replace(store.get_source("b"), path="/moved/b.mp4"))
    assert [(segment.path, segment.start_s) for segment in store.list_segments(key, *span_s)] == expected


def test_segments_of_a_live_source_are_relative_to_the_index(store):
    source = Source("run", "gate", "rtsp://gate", start=NINE)
    for start_s in 0, 4, 8:
        store.add_segment(source, Segment(f"recordings/{start_s}.mp4", start_s, start_s + 4, 100, None))
    assert store.list_segments("run", 5, 7) == [Segment(str(store.directory / "recordings/4.mp4"), 4, 8, 100, None)]


@pytest.mark.parametrize("directory_exists", [False, True])
def test_index_directory_and_its_files_are_private(tmp_path, directory_exists):
    db = tmp_path / "people"
    if directory_exists:
        db.mkdir(0o755)
    with Searcher(populate_index(db)) as searcher:
        searcher.warm_up()
        streamproc.forget("t1", db=db)
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in db.iterdir()}
    assert stat.S_IMODE(db.stat().st_mode) == 0o700
    assert set(modes) >= {"index.sqlite", "index.sqlite-wal", "audit.jsonl", "reserve"}
    assert set(modes.values()) == {0o600}


def test_directory_name_may_contain_uri_syntax(tmp_path):
    db = populate_index(tmp_path / "a?mode=ro#%41 é\udce9")
    assert streamproc.query(db=db).total == 7
    assert list(tmp_path.iterdir()) == [db]


@pytest.mark.parametrize("name", ["empty", "absent"])
def test_directory_without_an_index_is_an_error_and_is_unchanged(tmp_path, name):
    (tmp_path / "empty").mkdir()
    with pytest.raises(UsageError, match="holds no index"):
        streamproc.query(db=tmp_path / name)
    assert list(tmp_path.rglob("*")) == [tmp_path / "empty"]


@pytest.mark.parametrize("create", [False, True])
def test_newer_format_is_refused_and_unchanged(tmp_path, create):
    fetch_rows(populate_index(tmp_path), "PRAGMA user_version = 99")
    files_before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.iterdir()}
    with pytest.raises(UsageError, match=r"format 99.*upgrade"):
        open_store(tmp_path, create=create)
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.iterdir()} == files_before


def test_damaged_database_is_named(tmp_path):
    (tmp_path / "index.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"index\.sqlite is damaged"):
        open_store(tmp_path, create=True)


def test_format_1_index_is_searchable_after_migration(tmp_path):
    """The committed file is never regenerated: every later format must read it."""
    db = shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "db")
    result = streamproc.query("long blond hair", db=db)
    assert [track.id for track in result][:2] == ["t1", "t5"]
    assert (result[0].started_at, result[0].hair.style) == (NINE + timedelta(seconds=10), "wavy")
    assert [(gap["start_s"], gap["end_s"]) for gap in result.gaps] == [(300, 420)]
    assert [outage["seconds"] for outage in result.outages if outage["reason"] == "timed out"] == [90]
    assert streamproc.query(like="t1", db=db)[0].id == "t5"
    with open_store(db) as store:
        assert store.get_image("t1", "thumbnail").data.startswith(b"\xff\xd8")
        forgotten_track, new_track = make_stored_track("t3", 1200.0), make_stored_track("t8", 1.0)
        assert store.put_source(LOBBY, [forgotten_track, new_track]) == ["t8"]


def test_migration_keeps_every_value_and_gives_the_schema_of_a_new_index(tmp_path):
    db = shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "migrated")
    tables = [name for (name,) in fetch_rows(db, "SELECT name FROM sqlite_schema WHERE type = 'table'")]
    rows_before = {table: fetch_rows(db, f"SELECT * FROM {table}") for table in tables}
    open_store(db).close()
    for table, rows in rows_before.items():
        migrated_rows = fetch_rows(db, f"SELECT * FROM {table}")
        assert [migrated[: len(row)] for migrated, row in zip(migrated_rows, rows, strict=True)] == rows
    schema_query = """SELECT s.type, s.name, c.name, c.type, c.dflt_value
        FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) c ORDER BY 2, 3"""
    assert fetch_rows(db, schema_query) == fetch_rows(populate_index(tmp_path / "new"), schema_query)
    assert fetch_rows(db, "PRAGMA user_version") == [(FORMAT,)]


def test_full_database_is_a_clear_error_and_works_again_with_more_space(store):
    large_track = make_stored_track("large", images={"context": bytes(200_000)})
    store.database.fetch_all("PRAGMA max_page_count = 1")
    with pytest.raises(DiskFullError, match="the disk is full; the index is intact"):
        store.put_source(LOBBY, [make_stored_track("small"), large_track])
    assert store.get_track("small") is None
    store.database.fetch_all("PRAGMA max_page_count = 1000")
    assert store.put_source(LOBBY, [large_track]) == ["large"]


def test_checkpoint_and_commit_of_two_connections_exclude_each_other(store):
    """Their overlap is the precondition of SQLite's WAL-reset bug."""
    with open_store(store.directory) as other, other.database.use_busy_timeout(0):
        with store.write_transaction(), pytest.raises(StoreBusyError):
            other.database.truncate_wal()
        with store.database.lock_writers(), pytest.raises(StoreBusyError):
            other.put_source(LOBBY)
        assert other.database.truncate_wal()


def test_disk_overhead_of_a_track_is_under_7_kb(store):
    rng = np.random.default_rng(0)
    image_bytes = 0
    for number in range(200):
        images = {
            name: rng.bytes(rng.integers(300, 9000)) for name in ("thumbnail", "mask", "context", "body", "crop1")
        }
        image_bytes += sum(map(len, images.values()))
        store.put_source(LOBBY, [make_stored_track(f"t{number:016}", number, images=images)])
    assert store.get_used_bytes() - image_bytes < 200 * 7000


def test_two_writers_and_a_reader_share_an_index_from_its_creation(tmp_path):
    writers = [start_writer(tmp_path, name) for name in "xy"]
    writers[0].stdout.readline()
    with Searcher(tmp_path) as searcher:
        searcher.warm_up()
        track_counts = [len(search_ids(searcher)) for _ in iter(writers[0].stdout.readline, "")]
        assert [process.communicate()[1] for process in writers] == ["", ""]
        assert track_counts == sorted(track_counts)
        assert all(count % 2 == 0 for count in track_counts)  # each transaction stores a pair
        assert len(search_ids(searcher, like="x0a")) == 599
    assert fetch_rows(tmp_path, "PRAGMA integrity_check") == [("ok",)]


def test_source_search_ignores_case_and_unicode_form_and_follows_a_move(store):
    store.put_source(replace(LOBBY, name="Entre\u0301e/0900.mp4"))
    [row_id] = store.find_source_ids("ENTR\u00c9E/")
    assert store.find_source_ids("archive") == []
    store.put_source(replace(LOBBY, path="/archive/0900.mp4"))
    assert store.find_source_ids("archive") == [row_id]
