"""From reports to the index, the camera states and the events, on a simulated clock."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

import streamproc
from streamproc.alerts.history import AlertQuery
from streamproc.live import storage
from streamproc.live.messages import WorkerReport
from streamproc.live.reasons import WORKER_DIED
from streamproc.media.errors import DisconnectCause
from streamproc_retrieval.sqlite.deletion import forget_tracks
from tests.support.factories import make_stored_track

LARGE_IMAGES = {"thumbnail": b"t" * 50_000, "mask": b"m", "context": b"c"}  # more than the index has free pages for


@contextmanager
def fill_disk(store):
    store.database.fetch_all("PRAGMA max_page_count = 1")  # SQLite raises it to the current count
    yield
    store.database.fetch_all("PRAGMA max_page_count = 1000000")


def list_outages(db):
    """Return the camera, reason and length of the outages that have ended."""
    outages = streamproc.query(db=db).outages
    return sorted((outage["camera"], outage["reason"], outage["seconds"]) for outage in outages if outage["ended_at"])


def test_open_alert_follows_the_person_in_view(simulate, tmp_path):
    service = simulate(blond="blond hair")
    service.show("door", make_stored_track("t1", color="blond"))
    for seconds in range(5, 19):
        service.move("door", "t1", (seconds, 300, 50, 340, 100))
        service.advance(1)
        assert streamproc.list_alerts(db=tmp_path)[0].track.end_s == seconds


def test_checkpoints_take_turns_within_their_budget(simulate, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_CHECKPOINTS_PER_S", 2)
    service, track_ids = simulate(), [f"t{index}" for index in range(6)]
    for track_id in track_ids:
        service.show("door", make_stored_track(track_id))
    for seconds in 5, 6, 7:
        for track_id in track_ids:
            service.move("door", track_id, (seconds, 300, 50, 340, 100))
        service.advance(1)
    assert sorted(track.end_s for track in streamproc.query(db=tmp_path)) == [5, 5, 6, 6, 7, 7]

    service.show("yard", make_stored_track("new"))
    assert service.store.list_image_names("new") == ["mask", "thumbnail"]
    service.set_down("yard", "the stream ended")
    assert service.store.list_image_names("new") == ["context", "mask", "thumbnail"]


def test_tracks_of_a_lost_worker_end_at_their_last_position(simulate, tmp_path):
    service = simulate()
    service.show("door", make_stored_track("t1"))
    service.move("door", "t1", (5, 300, 50, 340, 100))
    (_, ended), (topic, state) = service.ingest(WorkerReport("door", disconnect=WORKER_DIED))
    assert ended == service.store.get_track("t1").to_dict()
    assert ended["end_s"] == 5
    assert (topic, state["up"], state["reason"]) == ("camera/door", False, "its worker died")
    assert service.ingest(WorkerReport("door", disconnect=WORKER_DIED)) == []


def test_track_forgotten_while_in_view_is_not_stored_again_and_raises_no_alert(simulate, tmp_path):
    service = simulate(blond="blond hair")
    service.show("door", make_stored_track("t1", color="blond"), is_settled=False)
    forget_tracks(service.store, ["t1"])
    assert service.show("door", make_stored_track("t1", color="blond")) == []
    service.end_tracks("door")
    assert not streamproc.query(db=tmp_path)
    assert not streamproc.list_alerts(db=tmp_path)


def test_overload_is_reported_and_a_long_gap_is_an_outage(simulate, tmp_path, caplog):
    service = simulate(cameras=["door"])
    for _ in range(5):
        service.now += 1
        service.ingest()
    service.ingest(WorkerReport("door", frame_times=[service.now], dropped_frame_count=24))
    [status] = service.status.get_status().cameras
    assert (status.up, status.frames_analysed, status.frames_dropped) == (True, 2, 24)
    assert "door: overloaded" in caplog.text
    assert list_outages(tmp_path) == [("door", "overloaded", 5)]


def test_slow_camera_has_no_outage_between_its_frames(simulate, tmp_path):
    service = simulate(cameras=["door"])
    for seconds in range(1, 40):
        service.now += 1
        service.ingest(WorkerReport("door", frame_times=[service.now] * (seconds % 6 == 0), frame_interval_s=6))
    assert list_outages(tmp_path) == []


def test_outage_has_its_start_end_and_cause(simulate, tmp_path):
    service = simulate()
    service.advance(3)
    down_at = service.now
    service.set_down("door", "connection refused", DisconnectCause.REFUSED)
    service.advance(20)
    door, yard = service.status.get_status().cameras
    assert (door.up, door.cause, yard.up) == (False, "refused", True)
    assert door.since.timestamp() == pytest.approx(down_at, abs=0.01)
    service.set_up("door")
    assert list_outages(tmp_path) == [("door", "connection refused", 20)]


def test_stall_of_the_service_is_not_blamed_on_a_camera(simulate, tmp_path):
    service = simulate()
    assert service.status.get_status().is_stalled  # the simulated clock is behind the real one
    service.now += 20
    service.set_down("door", "timed out", DisconnectCause.TIMEOUT)
    service.set_up("door")
    service.ingest(WorkerReport("yard", frame_times=[service.now], dropped_frame_count=100))
    assert list_outages(tmp_path) == [("door", "the server stalled", 20), ("yard", "the server stalled", 20)]


def test_full_disk_loses_no_alert_and_is_not_blamed_on_a_camera(simulate, tmp_path):
    service = simulate(blond="blond hair")
    with fill_disk(service.store):
        events = service.show("door", make_stored_track("t1", color="blond", images=LARGE_IMAGES))
        service.end_tracks("door")
        service.advance(5)
        assert [topic for topic, _ in events] == ["track.new/door", "alert/blond"]
        assert not streamproc.query(db=tmp_path)
        [alert] = service.alerts.list_alerts(AlertQuery())
        assert not alert.stored
        assert service.alerts.get_thumbnail(alert) == LARGE_IMAGES["thumbnail"]
        assert service.alerts.acknowledge(alert.id).acknowledged
        assert all(camera.up for camera in service.status.get_status().cameras)
    service.advance(2)

    [stored_alert] = streamproc.list_alerts(db=tmp_path)
    assert (stored_alert.id, stored_alert.stored, stored_alert.acknowledged) == (alert.id, True, True)
    assert list(service.alerts.list_alerts(AlertQuery())) == [stored_alert]
    assert service.store.get_image("t1", "thumbnail").data == LARGE_IMAGES["thumbnail"]
    assert {reason for _, reason, _ in list_outages(tmp_path)} == {storage.NOT_STORED}


def test_backlog_is_bounded_and_keeps_alerts_longest(simulate, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BACKLOG_TRACKS", 3)
    service = simulate(blond="blond hair")
    with fill_disk(service.store):
        for index, color in enumerate(["blond", "black", "black", "black", "black"]):
            service.show("door", make_stored_track(f"t{index}", color=color, images=LARGE_IMAGES))
            service.end_tracks("door")
    service.advance(1)
    assert sorted(track.id for track in streamproc.query(db=tmp_path)) == ["t0", "t3", "t4"]


def test_manual_shows_every_event_as_it_is(simulate):
    service = simulate(cameras=["door"], blond="blond hair")
    for color in "blond", "black", "blond":
        service.show("door", make_stored_track("t1", color=color))
    service.ingest(WorkerReport("door", disconnect=WORKER_DIED))
    events = dict(service.events)
    manual = (Path(__file__).parents[3] / "docs" / "live.md").read_text()
    for topics, example in re.findall(r"^(`.*):\n\n```json\n((?s:.*?))```", manual, re.MULTILINE):
        for topic in re.findall(r"`(\S+/\w+)`", topics):
            actual, shown = events.pop(topic), json.loads(example)
            assert {key: "..." if shown.get(key) == "..." else value for key, value in actual.items()} == shown
    assert not events
