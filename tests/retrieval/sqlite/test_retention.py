import os
import time
from dataclasses import replace

import streamproc
from streamproc.cases.operations import add_to_case, delete_case
from streamproc.deletion import enforce_retention
from streamproc_retrieval.records import to_local_time
from streamproc_retrieval.sqlite.footage import evict_segments
from tests.support.factories import (
    DOOR,
    LOBBY,
    PHONE,
    add_segment_files,
    list_indexed_ids,
    make_live_source,
    make_stored_track,
)

DAY_S = 86400


def test_retention_by_age_removes_only_older_tracks(store):
    now = time.time()
    store.put_source(make_live_source("first", now - 20 * DAY_S), [make_stored_track("oldest")])
    running = make_live_source("second", now - 10 * DAY_S)
    store.put_source(running, [make_stored_track("old", DAY_S), make_stored_track("recent", 9 * DAY_S)])
    store.put_source(PHONE, [make_stored_track("undated")])
    assert enforce_retention(store) == 0
    assert enforce_retention(store, max_age_s=7 * DAY_S) == 2
    assert store.get_source("first") is None
    assert store.put_source(running, [make_stored_track("old", DAY_S)]) == []
    assert list_indexed_ids(store.directory) == ["recent", "undated"]


def test_retention_by_size_removes_the_oldest_tracks_and_shrinks_the_file(store):
    for source, name in (replace(DOOR, start=to_local_time(time.time())), "new"), (LOBBY, "old"):
        tracks = [make_stored_track(f"{name}{n:02}", n, images={"context": os.urandom(40_000)}) for n in range(50)]
        store.put_source(source, tracks)
    enforce_retention(store, max_bytes=3_000_000)
    assert 2_900_000 < (store.directory / "index.sqlite").stat().st_size <= 3_000_000
    kept_ids = list_indexed_ids(store.directory)
    assert kept_ids == [f"new{n:02}" for n in range(50)] + [f"old{n:02}" for n in range(100 - len(kept_ids), 50)]
    assert enforce_retention(store, max_bytes=1) == len(kept_ids)


def test_corrected_start_lets_expired_tracks_be_stored_again_but_not_forgotten_ones(store):
    tracks = [make_stored_track("forgotten", 10.0), make_stored_track("expired", 100.0)]
    store.put_source(LOBBY, tracks)
    streamproc.forget(before="2026-01-05T09:01+01:00", db=store.directory)
    assert enforce_retention(store, max_age_s=DAY_S) == 1
    assert store.put_source(LOBBY, tracks) == []
    assert store.put_source(replace(LOBBY, start=to_local_time(time.time() - 3600)), tracks) == ["expired"]
    assert enforce_retention(store, max_age_s=DAY_S) == 0


def test_case_protects_its_tracks_and_their_segments_until_it_is_deleted(store):
    source = make_live_source("run", time.time() - 10 * DAY_S)
    paths = add_segment_files(store, source, [0, 10, 20])
    store.put_source(source, [make_stored_track("plain", 2.0), make_stored_track("evidence", 13.0)])
    add_to_case(store, "theft", ["evidence"])
    assert enforce_retention(store, max_age_s=DAY_S, max_bytes=1) == 1
    assert evict_segments(store, 10**9) == 0
    assert store.put_source(source, [make_stored_track("evidence", 13.0, "red")]) == ["evidence"]
    assert [path.exists() for path in paths] == [False, True, False]
    delete_case(store, "theft")
    assert enforce_retention(store, max_age_s=DAY_S) == 1
    assert not paths[1].exists()


def test_size_limit_counts_segments(store):
    paths = add_segment_files(store, make_live_source("run", time.time() - 100), [0, 10, 20, 30], size=1_000_000)
    enforce_retention(store, max_bytes=2_500_000)
    assert [path.exists() for path in paths] == [False, False, True, True]


def test_eviction_deletes_the_oldest_segments_and_keeps_their_tracks(store):
    source = make_live_source("run", time.time() - 100)
    paths = add_segment_files(store, source, [0, 10, 20])
    store.put_source(source, [make_stored_track("t1", 2.0)])
    assert evict_segments(store, 1500) == 2000
    assert [path.exists() for path in paths] == [False, False, True]
    assert list_indexed_ids(store.directory) == ["t1"]
