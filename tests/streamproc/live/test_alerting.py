"""When a watch list raises an alert."""

from datetime import datetime

import pytest

import streamproc
from streamproc.alerts.watchlists import RuntimeDefinition
from streamproc.errors import UsageError
from streamproc_retrieval.sqlite.deletion import forget_tracks
from tests.support.factories import make_stored_track, make_unit_vector

MONDAY_NOON = datetime(2026, 1, 5, 12).timestamp()
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def make_blond(track_id="t1", **options):
    return make_stored_track(track_id, color="blond", **options)


def list_alert_topics(events):
    return [topic for topic, _ in events if not topic.startswith(("track.", "camera/"))]


def test_alert_waits_for_a_settled_description_and_is_raised_once(simulate, tmp_path):
    service = simulate(blond="blond hair", red="red hair")
    assert list_alert_topics(service.show("door", make_blond(), is_settled=False)) == []
    [(topic, record)] = service.show("door", make_blond())
    assert list_alert_topics(service.show("door", make_blond(p=0.95)) + service.end_tracks("door")) == []

    [alert] = streamproc.list_alerts(db=tmp_path)
    assert (topic, record["hair"]["color"]) == ("alert/blond", "blond")
    assert (record["id"], record["alert_id"], record["score"]) == (alert.track.id, alert.id, alert.score)


def test_wrong_first_impression_raises_no_alert(simulate):
    service = simulate(blond="blond hair")
    service.show("door", make_blond(), is_settled=False)
    service.show("door", make_stored_track("t1", color="brown", p=0.55))
    service.end_tracks("door")
    assert list_alert_topics(service.events) == []


def test_stationary_track_raises_an_alert_only_after_it_moves(simulate):
    service = simulate(blond="blond hair")
    assert list_alert_topics(service.show("door", make_blond(stationary=True))) == []
    assert list_alert_topics(service.show("door", make_blond())) == ["alert/blond"]


def test_later_frames_overturn_and_reinstate_an_alert(simulate, tmp_path):
    service = simulate(blond="blond hair")
    service.show("door", make_blond())
    assert list_alert_topics(service.show("door", make_stored_track("t1", color="brown"))) == ["overturned/blond"]
    [alert] = streamproc.list_alerts(db=tmp_path)
    assert (alert.overturned, alert.track.hair.color) == (True, "brown")

    assert list_alert_topics(service.show("door", make_blond())) == ["reinstated/blond"]
    assert [alert.overturned for alert in streamproc.list_alerts(db=tmp_path)] == [False]


def test_each_list_has_its_own_threshold(simulate):
    service = simulate(strict={"text": "blond", "threshold": 0.9}, lenient={"text": "blond", "threshold": 0.6})
    assert list_alert_topics(service.show("door", make_blond(p=0.7))) == ["alert/lenient"]


@pytest.mark.parametrize("definition", ["blond hair, yard", {"text": "blond hair", "cameras": "Yard"}])
def test_list_applies_only_to_its_cameras(simulate, definition):
    service = simulate(blond=definition)
    assert list_alert_topics(service.show("door", make_blond("t1"))) == []
    assert list_alert_topics(service.show("yard", make_blond("t2"))) == ["alert/blond"]


def test_alert_is_raised_when_the_head_enters_the_zone(simulate):
    service = simulate(blond={"text": "blond hair", "zones": [RIGHT_HALF]})
    assert list_alert_topics(service.show("door", make_blond())) == []
    assert list_alert_topics(service.move("door", "t1", (5, 1000, 50, 1040, 100))) == ["alert/blond"]


def test_list_is_active_only_during_its_schedule(simulate):
    service = simulate(MONDAY_NOON - 5, blond={"text": "blond hair", "schedule": "mon-fri 12:00-13:00"})
    assert list_alert_topics(service.show("door", make_blond("t1")) + service.end_tracks("door")) == []
    service.advance(6)
    assert list_alert_topics(service.show("door", make_blond("t2"))) == ["alert/blond"]


def test_cooldown_applies_to_each_camera_and_survives_a_restart(simulate, tmp_path):
    definition = {"text": "blond hair", "cooldown_s": 30}
    service = simulate(blond=definition)
    for camera, track_id in ("door", "first"), ("door", "suppressed"), ("yard", "other camera"):
        service.show(camera, make_blond(track_id))
    service = simulate(service.now + 10, blond=definition)
    service.show("door", make_blond("after restart"))
    service.end_tracks("door")
    service.advance(21)
    service.show("door", make_blond("later"))
    assert [alert.track.id for alert in streamproc.list_alerts(db=tmp_path)] == ["later", "other camera", "first"]


def test_list_is_added_paused_resumed_and_removed_while_running(simulate):
    service = simulate()

    def raises_alert(track_id):
        service.advance(1)
        return bool(list_alert_topics(service.show("door", make_blond(track_id)) + service.end_tracks("door")))

    service.watchlists.add("blond", RuntimeDefinition(text="blond hair"))
    assert raises_alert("added")
    service.watchlists.set_paused("blond", True)
    assert not raises_alert("paused")
    service.watchlists.set_paused("blond", False)
    assert raises_alert("resumed")
    service.watchlists.remove("blond")
    assert not raises_alert("removed")


def test_added_list_and_pause_of_a_configured_list_survive_a_restart(simulate):
    service = simulate(configured="blond hair")
    service.watchlists.add("added", RuntimeDefinition(text="blond hair"))
    service.watchlists.set_paused("configured", True)
    assert list_alert_topics(simulate(configured="blond hair").show("door", make_blond())) == ["alert/added"]


def test_expired_list_raises_no_alert(simulate):
    service = simulate(MONDAY_NOON - 5, blond={"text": "blond hair", "expires_at": "2026-01-05T12:00"})
    assert list_alert_topics(service.show("door", make_blond("t1"))) == ["alert/blond"]
    service.advance(6)
    assert list_alert_topics(service.show("door", make_blond("t2"))) == []


def test_list_from_a_track_matches_its_appearance_and_is_forgotten_with_it(simulate):
    def make_person(track_id, *values):
        vectors = {"vector": make_unit_vector(*values), "clothing_vector": make_unit_vector(*values, size=64)}
        return make_stored_track(track_id, **vectors)

    service = simulate()
    service.show("door", make_person("example", 1, 0))
    service.end_tracks("door")
    service.watchlists.add("suspect", RuntimeDefinition(like="example"))
    service.advance(1)
    assert list_alert_topics(service.show("yard", make_person("different", 0, 1))) == []
    assert list_alert_topics(service.show("yard", make_person("similar", 1, 0.05))) == ["alert/suspect"]

    forget_tracks(service.store, ["example"])
    assert service.watchlists.list_watchlists() == []


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        (" ", "must not be empty"),
        ({"cameras": "door"}, "must not be empty"),
        ("blond hair, xylophone", "xylophone"),
        ("blond hair yesterday", "no time"),
        ({"text": "blond hair", "cameras": ["attic"]}, "attic"),
    ],
)
def test_invalid_configured_list_is_refused_by_name(simulate, definition, message):
    with pytest.raises(UsageError, match=rf"watchlists\.wrong: .*{message}"):
        simulate(wrong=definition)
