"""Listing and acknowledging stored alerts, in Python, on the command line and over ZeroMQ."""

import json
import time
from contextlib import closing
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamproc
from streamproc.alerts import api
from streamproc.alerts.history import AlertHistory
from streamproc.search.searcher import Searcher
from streamproc.server.zeromq.server import serve_zeromq
from streamproc.store import open_store
from streamproc_retrieval.alert_records import FIRST_CURSOR, AlertFilter, make_alert_id
from streamproc_retrieval.sqlite.alerts import select_alerts
from tests.support.factories import make_stored_track
from tests.support.live_service import SimulatedService

ALERT_COUNT = 120
STARTED_AT = time.time() - 1000


def raise_alerts(db, count=ALERT_COUNT):
    """Raise one alert a second. Tracks with an even number are blond at the door, and the others red in the yard."""
    watchlists = {"blond": "blond hair", "red": "red hair"}
    with closing(SimulatedService(db, ["door", "yard"], watchlists, STARTED_AT)) as service:
        for index in range(count):
            camera, color = ("yard", "red") if index % 2 else ("door", "blond")
            service.show(camera, make_stored_track(f"t{index}", index, color))
            service.end_tracks(camera)
            service.advance(1)
    return db


@pytest.fixture(scope="module")
def shared_db(tmp_path_factory):
    return raise_alerts(tmp_path_factory.mktemp("alerts"))


def list_track_numbers(alerts):
    return [int(alert.track.id[1:]) for alert in alerts]


def test_all_alerts_are_listed_newest_first_across_pages(shared_db, monkeypatch):
    monkeypatch.setattr(api, "MAX_LIMIT", 50)
    assert list_track_numbers(streamproc.list_alerts(db=shared_db)) == list(reversed(range(ALERT_COUNT)))
    assert list_track_numbers(streamproc.list_alerts(db=shared_db, limit=70)) == list(range(119, 49, -1))


def test_filters_select_by_time_list_camera_and_track(shared_db):
    since, until = (datetime.fromtimestamp(STARTED_AT + seconds).astimezone() for seconds in (9.5, 14.5))
    assert list_track_numbers(streamproc.list_alerts(db=shared_db, since=since, until=until)) == [14, 13, 12, 11, 10]
    assert list_track_numbers(streamproc.list_alerts(db=shared_db, watchlist="red", limit=2)) == [119, 117]
    assert list_track_numbers(streamproc.list_alerts(db=shared_db, camera="door", limit=2)) == [118, 116]
    assert list_track_numbers(streamproc.list_alerts(db=shared_db, track="t7")) == [7]


def test_client_catches_up_from_a_cursor_without_loss_or_repetition(shared_db):
    numbers, cursor = [], "0"
    while page := streamproc.list_alerts(db=shared_db, after=cursor, watchlist="blond", limit=7):
        numbers += list_track_numbers(page)
        cursor = page.cursor
    assert numbers == list(range(0, ALERT_COUNT, 2))
    assert page.cursor == cursor


@given(
    after_index=st.none() | st.integers(0, ALERT_COUNT - 1),
    before_index=st.none() | st.integers(0, ALERT_COUNT - 1),
    since=st.none() | st.integers(0, ALERT_COUNT).map(lambda seconds: STARTED_AT + seconds + 0.5),
    watchlist=st.sampled_from([None, "red", "absent"]),
    camera=st.sampled_from([None, "door", "yard"]),
    acknowledged=st.none() | st.booleans(),
)
def test_filter_selects_the_same_alerts_in_memory_and_in_the_index(shared_db, after_index, before_index, **fields):
    with open_store(shared_db) as store:
        alerts = select_alerts(store, AlertFilter(after_id=FIRST_CURSOR))
        after_id, before_id = (None if index is None else alerts[index].id for index in (after_index, before_index))
        selection = AlertFilter(after_id=after_id, before_id=before_id, **fields)
        assert {alert.id for alert in select_alerts(store, selection)} == {a.id for a in alerts if selection.accepts(a)}


def test_ids_increase_when_the_clock_is_set_back():
    first_id = make_alert_id(STARTED_AT, FIRST_CURSOR)
    assert make_alert_id(STARTED_AT - 3600, first_id) > first_id


def test_acknowledging_is_idempotent_and_refuses_an_unknown_id_whole(tmp_path):
    newest, oldest = streamproc.list_alerts(db=raise_alerts(tmp_path, 2))
    with pytest.raises(streamproc.UsageError, match="no alert 'absent'"):
        streamproc.acknowledge_alerts([newest.id, "absent"], db=tmp_path)
    first = streamproc.acknowledge_alerts(oldest.id, db=tmp_path)
    assert streamproc.acknowledge_alerts(oldest.id, db=tmp_path) == first
    unacknowledged = streamproc.list_alerts(db=tmp_path, acknowledged=False)
    assert (list(unacknowledged), unacknowledged.unacknowledged) == ([newest], 1)


def test_alert_is_in_its_tracks_export_and_is_forgotten_with_the_track(tmp_path):
    [alert] = streamproc.list_alerts(db=raise_alerts(tmp_path / "index", 1))
    [directory] = streamproc.export("t0", tmp_path / "export", db=tmp_path / "index")
    assert json.loads((directory / "record.json").read_text())["alerts"] == [alert.to_dict(include_track=False)]
    streamproc.forget("t0", db=tmp_path / "index")
    assert not streamproc.list_alerts(db=tmp_path / "index")


@pytest.mark.parametrize(
    ("request_keys", "message"),
    [
        ({"after": "yesterday"}, "after must be an alert's id"),
        ({"limit": 10**6}, "limit"),
        ({"watchlst": "a"}, "did you mean watchlist"),
        ({"since": "the ides"}, "the ides"),
        ({"camera": ["a"]}, "camera"),
    ],
)
def test_invalid_request_is_refused(shared_db, request_keys, message):
    with open_store(shared_db) as store, pytest.raises(streamproc.UsageError, match=message):
        AlertHistory(store).handle_request(request_keys)


def test_command_prints_the_same_alerts_from_the_index_and_from_a_server(shared_db, cli):
    arguments = "alerts", "--watchlist", "red", "--since", "1h ago", "--json"
    lines = cli(*arguments, "--db", shared_db).stdout.splitlines()
    assert len(lines) == ALERT_COUNT / 2
    assert json.loads(lines[0]).items() >= {"watchlist": "red", "acknowledged": False}.items()
    with Searcher(shared_db) as searcher, serve_zeromq(searcher, "tcp://127.0.0.1:*") as endpoint:
        assert cli(*arguments, "--connect", endpoint).stdout.splitlines() == lines


def test_command_prints_a_table(shared_db, cli):
    header, row = cli("alerts", "--limit", 1, "--db", shared_db).stdout.splitlines()
    assert "watch list" in header.lower()
    assert row.split()[3:8] == ["red", "yard", "0.90", "new", "t119"]
