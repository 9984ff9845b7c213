from contextlib import closing
from urllib.parse import quote

import pytest

from tests.support.camera_servers import wait_until
from tests.support.factories import make_stored_track
from tests.support.live_service import SimulatedService


@pytest.fixture
def service(tmp_path):
    with closing(SimulatedService(tmp_path / "live", ["door"], {"blond": "blond hair"})) as service:
        for track_id in "t1", "t2", "t3":
            service.show("door", make_stored_track(track_id, color="blond"))
        service.end_tracks("door")
        yield service


@pytest.fixture
def live_http(serve, service):
    return serve(service.store.directory, service.status)


def list_tracks(http, **parameters):
    return [alert["track"]["id"] for alert in http.get("/api/alerts", params=parameters).json()["alerts"]]


def test_alerts_are_paged_and_acknowledged_singly_or_through_an_id(live_http):
    page = live_http.get("/api/alerts", params={"limit": 2}).json()
    newest, middle = page["alerts"]
    assert list_tracks(live_http, before=page["next"]) == ["t1"]
    assert list_tracks(live_http, after=middle["id"]) == ["t3"]
    assert live_http.post(f"/api/alerts/{middle['id']}/acknowledge").json()["alert"]["acknowledged"] is True
    assert list_tracks(live_http, acknowledged=False) == ["t3", "t1"]
    assert live_http.post("/api/alerts/acknowledge", json={"through": middle["id"]}).json()["acknowledged"] == 1
    assert list_tracks(live_http, acknowledged=False) == ["t3"]
    assert live_http.get(f"/api/alerts/{newest['id']}/image").content.startswith(b"\xff\xd8")
    assert live_http.post("/api/alerts/absent/acknowledge").status_code == 404


def test_list_added_through_another_server_reaches_the_running_service(serve, service):
    http, name = serve(service.store.directory), "red/<i>ü?"
    response = http.post("/api/watchlists", json={"name": name, "text": "red hair", "expires_in_s": 3600})
    assert (response.status_code, response.json()["watchlist"]["state"]) == (201, "active")
    wait_until(lambda: f"alert/{name}" in dict(service.show("door", make_stored_track("t4", color="red"))))

    path = f"/api/watchlists/{quote(name, safe='')}"
    assert http.patch(path, json={"paused": True}).json()["watchlist"]["state"] == "paused"
    assert [http.delete(path).status_code for _ in range(2)] == [200, 404]
    assert list_tracks(http, watchlist=name) == ["t4"]


def test_invalid_watch_lists_are_refused(live_http):
    bodies_and_messages = [
        ({"name": "empty"}, "must not be empty"),
        ({"name": "blond", "text": "red hair"}, "exists"),
        ({"name": " ", "text": "red hair"}, "blank"),
        ({"name": "a", "text": "red hair and a xylophone"}, "xylophone"),
        ({"name": "a", "like": "absent"}, "no track 'absent'"),
        ({"name": "a", "text": "red hair", "threshold": 2}, "threshold"),
        ({"name": "a", "text": "red hair", "schedule": "nights"}, "mon-fri"),
        ({"name": "a", "text": "red hair", "expires_at": "2001-01-01T00:00Z"}, "in the future"),
        ({"name": "a", "text": "red hair", "expires_at": "31.01.2030"}, "ISO 8601"),
        ({"name": "a", "text": "red hair", "colour": "red"}, "unknown key"),
    ]
    for body, message in bodies_and_messages:
        assert message in live_http.post("/api/watchlists", json=body).json()["error"]["message"]
    assert [watchlist["name"] for watchlist in live_http.get("/api/watchlists").json()["watchlists"]] == ["blond"]
