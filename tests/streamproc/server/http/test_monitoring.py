from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamproc.live.messages import WorkerReport
from tests.support.camera_servers import wait_until
from tests.support.factories import make_stored_track
from tests.support.live_service import SimulatedService

UNUSUAL_NAME = '<b>"gate"\\\n'


@pytest.fixture
def service(tmp_path):
    with closing(SimulatedService(tmp_path / "live", ["lobby", UNUSUAL_NAME], {"blond": "blond hair"})) as service:
        service.set_up("lobby")
        service.set_down(UNUSUAL_NAME, "wrong password")
        yield service


@pytest.fixture
def live_http(serve, service):
    return serve(service.store.directory, service.status)


def test_health_fails_while_a_camera_is_down(live_http, service):
    response = live_http.get("/health")
    assert (response.status_code, response.json()["cameras"][1]["reason"]) == (503, "wrong password")
    service.set_up(UNUSUAL_NAME)
    wait_until(lambda: live_http.get("/health").status_code == 200)


def test_stalled_ingest_loop_fails_health_without_marking_a_camera_down(live_http, service):
    service.set_up(UNUSUAL_NAME)
    service.is_stalled = True
    wait_until(lambda: live_http.get("/api/live").json()["stalled"])
    response = live_http.get("/health")
    assert response.status_code == 503
    assert "the server has stalled" in response.json()["problem"]
    assert all(camera["up"] for camera in response.json()["cameras"])


def test_server_without_cameras_is_healthy(http):
    assert http.get("/health").json() == {"ok": True, "cameras": []}
    assert http.get("/api/live").json()["watching"] is False


def test_prometheus_reads_each_cameras_metrics(live_http, service):
    service.ingest(WorkerReport("lobby", dropped_frame_count=4))
    service.show("lobby", make_stored_track("t1"))
    families = text_string_to_metric_families(live_http.get("/metrics").text)
    values = {
        (sample.labels.get("camera"), sample.name): sample.value for family in families for sample in family.samples
    }
    assert (values["lobby", "streamproc_camera_up"], values[UNUSUAL_NAME, "streamproc_camera_up"]) == (1, 0)
    assert values["lobby", "streamproc_frames_analysed_total"] >= 1
    assert values["lobby", "streamproc_frames_dropped_total"] == 4
    assert values["lobby", "streamproc_tracks_total"] == values[None, "streamproc_service_up"] == 1
    assert values["lobby", "streamproc_reconnects_total"] == values[UNUSUAL_NAME, "streamproc_lag_seconds"] == 0


def test_live_status_lists_recent_alerts_and_tracks_and_which_are_in_view(live_http, service):
    service.show("lobby", make_stored_track("ended", color="blond"))
    service.end_tracks("lobby")
    service.show("lobby", make_stored_track("active"))
    status = live_http.get("/api/live").json()
    assert [(alert["topic"], alert["track"]["id"]) for alert in status["alerts"]] == [("alert/blond", "ended")]
    assert [arrival["track"]["id"] for arrival in status["arrivals"]] == ["active", "ended"]
    assert (status["in_view"], status["unacknowledged"]) == (["active"], 1)
    assert [watchlist["state"] for watchlist in status["watchlists"]] == ["active"]


def test_camera_has_an_image_after_its_first_frame(live_http):
    assert live_http.get("/api/live/image", params={"camera": "lobby"}).headers["content-type"] == "image/jpeg"
    assert live_http.get("/api/live/image", params={"camera": UNUSUAL_NAME}).status_code == 404
