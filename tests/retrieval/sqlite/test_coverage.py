import math
import time
from dataclasses import replace
from datetime import timedelta

import pytest

import streamproc
from streamproc.deletion import enforce_retention
from streamproc.store import open_store
from streamproc_retrieval.coverage_records import EXPIRED, FORGOTTEN, NEVER_WATCHED, NOT_RECORDED
from streamproc_retrieval.records import Gap
from streamproc_retrieval.sqlite.coverage import get_coverage, record_heartbeat, retire_cameras
from tests.support.factories import DOOR, LOBBY, NINE, PHONE, make_stored_track

ORIGIN = NINE.timestamp()
NOW_S = 86400


def get_relative_coverage(store, since_s=-math.inf, until_s=math.inf, cameras=()):
    """Times count from 09:00."""
    camera_ids = [store.get_camera_ids()[name] for name in cameras]
    return get_coverage(store, camera_ids, ORIGIN + since_s, ORIGIN + until_s, ORIGIN + NOW_S)


def list_spans(entries):
    """Return the start, end and reason of outages or uncovered periods, oldest first."""
    return [
        (round(entry.began - ORIGIN), entry.ended and round(entry.ended - ORIGIN), entry.reason)
        for entry in reversed(entries)
    ]


def make_recording(start_s, duration_s):
    return replace(LOBBY, key=f"{start_s}", start=NINE + timedelta(seconds=start_s), duration_s=duration_s)


@pytest.fixture
def watched_store(store):
    """From 09:00 the gate is down for 600 s, works for 10 s, and is not watched until its last report at 3600 s."""
    store.put_source(LOBBY)
    for seconds, problem in (0, "timed out"), (300, "timed out"), (600, None), (610, None), (3600, None):
        record_heartbeat(store, "gate", ORIGIN + seconds, problem)
    return store


def test_outages_have_start_end_and_cause_and_are_totaled_inside_the_period(watched_store):
    coverage = get_relative_coverage(watched_store, 300, 1200)
    assert list_spans(coverage.outages) == [(0, 600, "timed out"), (610, 3600, "not watched")]
    assert [outage["seconds"] for outage in coverage.to_dict()["outages"]] == [590, 300]
    assert coverage.blind_s == {"gate": 890}


@pytest.mark.parametrize("selection", [{"cameras": ["lobby"]}, {"since_s": 600, "until_s": 610}])
def test_outages_of_other_cameras_and_times_are_omitted(watched_store, selection):
    coverage = get_relative_coverage(watched_store, **selection)
    assert (coverage.outages, coverage.blind_s) == ([], {})


def test_camera_of_a_killed_watcher_is_down_until_now(watched_store):
    coverage = get_relative_coverage(watched_store, NOW_S - 3600)
    assert list_spans(coverage.outages) == [(3600, None, "not watched")]
    assert coverage.blind_s == {"gate": 3600}


def test_working_camera_is_covered_from_its_first_report(store):
    for seconds in NOW_S - 12, NOW_S - 2:
        record_heartbeat(store, "gate", ORIGIN + seconds)
    coverage = get_relative_coverage(store, 0, NOW_S + 500)
    assert (coverage.outages, list_spans(coverage.uncovered)) == ([], [(0, NOW_S - 12, NEVER_WATCHED)])


@pytest.mark.parametrize("last_problem", [None, "timed out", "not watched"])
def test_camera_removed_from_the_configuration_is_unwatched_not_down(watched_store, last_problem):
    record_heartbeat(watched_store, "gate", ORIGIN + 3605, last_problem)
    assert get_relative_coverage(watched_store, 4000).blind_s
    retire_cameras(watched_store, ["yard"], ORIGIN + 3700)
    coverage = get_relative_coverage(watched_store, 4000, cameras=["gate"])
    assert (coverage.outages, list_spans(coverage.uncovered)) == ([], [(4000, NOW_S, NEVER_WATCHED)])

    record_heartbeat(watched_store, "gate", ORIGIN + NOW_S)
    coverage = get_relative_coverage(watched_store, 4000, cameras=["gate"])
    assert (list_spans(coverage.outages), coverage.uncovered) == ([(3605, NOW_S, "not watched")], [])


def test_camera_that_another_watcher_reports_on_is_not_retired(watched_store):
    retire_cameras(watched_store, ["yard"], ORIGIN + 3601)
    assert get_relative_coverage(watched_store, 4000, cameras=["gate"]).uncovered == []


@pytest.mark.parametrize(
    ("period_s", "expected"),
    [
        ((-100, 5000), [(-100, 0), (1200, 2000), (2100, 2200), (2600, 5000)]),
        ((10, 1190), []),
        ((-math.inf, 2050), [(1200, 2000)]),
        ((-math.inf, -500), [(-86900, -500)]),
        ((3000, math.inf), [(3000, NOW_S)]),
        ((2500, math.inf), [(2600, NOW_S)]),
        ((NOW_S + 10, NOW_S + 20), []),
        ((-math.inf, math.inf), []),
    ],
)
def test_time_between_recordings_and_in_pauses_is_not_recorded(store, period_s, expected):
    for start_s, duration_s in (0, 599.2), (600, 600), (100, 50):
        store.put_source(make_recording(start_s, duration_s))
    store.put_source(make_recording(2000, 600), gaps=[Gap(100, 200, NOT_RECORDED)])
    store.put_source(PHONE)
    coverage = get_relative_coverage(store, *period_s)
    assert list_spans(coverage.uncovered) == [(*span, NOT_RECORDED) for span in expected]
    total_s = sum(ended - began for began, ended in expected)
    assert coverage.uncovered_s == ({NOT_RECORDED: {"lobby": total_s}} if expected else {})
    assert coverage.gaps == []


def test_cached_coverage_follows_the_writes_of_another_connection(store):
    store.put_source(make_recording(0, 600))
    assert list_spans(get_relative_coverage(store, 0, 1200).uncovered) == [(600, 1200, NOT_RECORDED)]
    with open_store(store.directory) as writer:
        writer.put_source(make_recording(600, 600), gaps=[Gap(5, 6, "damaged")])
    coverage = get_relative_coverage(store, 0, 1200)
    assert (coverage.uncovered, coverage.gap_count) == ([], 1)


def test_removed_periods_of_a_recording_name_forget_or_retention(store):
    store.put_source(LOBBY, [make_stored_track("a", 10.0), make_stored_track("b", 1000.0)])
    streamproc.forget(before=NINE + timedelta(seconds=600), db=store.directory)
    enforce_retention(store, max_age_s=1)
    assert list_spans(get_relative_coverage(store, 0, 3600).uncovered) == [(0, 600, FORGOTTEN), (600, 3600, EXPIRED)]


def test_expired_period_of_a_live_camera_replaces_its_outages(watched_store):
    enforce_retention(watched_store, max_age_s=time.time() - (ORIGIN + 50_000))
    coverage = get_relative_coverage(watched_store, 0, 3000, ["gate"])
    assert (coverage.outages, list_spans(coverage.uncovered)) == ([], [(0, 3000, EXPIRED)])


@pytest.mark.parametrize(
    ("selection", "expected_count"),
    [
        ({}, 1),
        ({"cameras": ["lobby"]}, 0),
        ({"since_s": 360, "until_s": 1800}, 1),
        ({"since_s": 480}, 0),
        ({"until_s": 240}, 0),
    ],
)
def test_gaps_that_touch_the_period_are_listed(store, selection, expected_count):
    store.put_source(LOBBY)
    store.put_source(DOOR, gaps=[Gap(300, 420, "damaged")])
    expected_gap = {
        "camera": "side-door",
        "source": "side-door/0900.mp4",
        "start_s": 300,
        "end_s": 420,
        "started_at": "2026-01-05T09:05:00.000+01:00",
        "ended_at": "2026-01-05T09:07:00.000+01:00",
        "reason": "damaged",
    }
    assert get_relative_coverage(store, **selection).to_dict()["gaps"] == [expected_gap] * expected_count


def test_unfinished_and_undated_recordings_are_gaps(store):
    store.put_source(replace(LOBBY, done=False))
    store.put_source(PHONE, gaps=[Gap(n, n + 0.5, "damaged") for n in range(150)])
    coverage = get_relative_coverage(store, 1800)
    assert (coverage.gap_count, len(coverage.gaps)) == (151, 100)
    assert coverage.gaps[0].gap.reason == "indexing has not finished"
    assert get_relative_coverage(store, 5400, cameras=["lobby"]).gaps == []
