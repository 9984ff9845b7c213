import json
from datetime import UTC, datetime, timedelta

import pytest

import streamproc
from streamproc.audit import AUDIT_LOG_NAME, read_audit_log, record_event
from streamproc.deletion import enforce_retention
from streamproc.interface import current_interface
from streamproc.store import open_store
from tests.support.factories import populate_index


@pytest.fixture
def store(tmp_path):
    with open_store(populate_index(tmp_path)) as populated_store:
        yield populated_store


def test_event_has_time_and_interface_and_no_image(store):
    with current_interface.set("http"):
        record_event(store, "search", {"photo": b"\xff\xd8pixels", "text": "red\nhair"})
    record_event(store, "export", {"track": "t1"})
    search, export = read_audit_log(db=store.directory)
    assert (search.interface, search.details) == ("http", {"photo": "<8 bytes>", "text": "red\nhair"})
    assert (export.interface, export.action) == ("python", "export")
    assert abs(search.at - datetime.now(UTC)) < timedelta(minutes=10)
    assert "\n" not in str(search)


def test_deletions_are_recorded(store):
    streamproc.forget("t1", db=store.directory)
    streamproc.forget(camera="phone", db=store.directory)
    enforce_retention(store, max_age_s=1)
    assert [(event.action, event.details) for event in read_audit_log(db=store.directory)] == [
        ("forget", {"ids": ["t1"], "track_count": 1}),
        ("forget", {"camera": "phone", "before": None, "track_count": 1}),
        ("expire", {"track_count": 5, "max_age_s": 1, "max_bytes": None}),
    ]


def test_search_is_recorded_while_a_writer_holds_the_index(store):
    with store.write_transaction():
        streamproc.query("blond hair", db=store.directory)
    [event] = read_audit_log(db=store.directory)
    assert event.action == "search"
    assert "blond hair" in str(event)


def test_unwritable_log_is_a_warning(store, caplog):
    (store.directory / AUDIT_LOG_NAME).mkdir()
    assert streamproc.query(db=store.directory).total == 7
    assert "this search is not in the audit log" in caplog.text


def test_truncated_line_does_not_hide_the_next_event(store):
    (store.directory / AUDIT_LOG_NAME).write_text('{"at": "2026-')
    record_event(store, "export", {})
    assert [event.action for event in read_audit_log(db=store.directory)] == ["export"]


def test_audit_command_filters_by_action_and_time(cli, store):
    record_event(store, "export", {})
    cli("forget", "t1", "--db", store.directory)
    event = json.loads(
        cli("audit", "--action", "forget", "--since", "1h ago", "--json", "--db", store.directory).stdout
    )
    assert (event["interface"], event["details"]["ids"]) == ("cli", ["t1"])
    assert cli("audit", "--until", "1h ago", "--db", store.directory).stdout == ""
