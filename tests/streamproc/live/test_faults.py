"""One `streamproc watch` against real RTSP servers. Each test gives the camera `faulty` one fault."""

import os
import signal
import time
from contextlib import ExitStack, closing
from datetime import datetime
from types import SimpleNamespace

import pytest

from tests.support.camera_servers import Publisher, RtspServer, wait_until
from tests.support.clips import write_clip
from tests.support.watch_process import WatchProcess


@pytest.fixture(scope="module")
def running_site(mediamtx, tmp_path_factory, pacing_clip):
    directory = tmp_path_factory.mktemp("site")
    empty_clip = write_clip(directory / "empty.ts", 2, [], size=(160, 96))
    with ExitStack() as stack:
        server, steady_server = (stack.enter_context(closing(RtspServer(directory))) for _ in range(2))
        cameras = {"faulty": server.make_url("a"), "steady": steady_server.make_url("a")}
        stack.enter_context(closing(Publisher(cameras["steady"], empty_clip)))
        publisher = stack.enter_context(closing(Publisher(cameras["faulty"], pacing_clip)))
        config = {"cameras": cameras, "record": {"mode": "continuous"}, "retention": {"min_free_gigabytes": 0}}
        watch = stack.enter_context(closing(WatchProcess(directory, config=config)))
        watch.wait_for_event("camera/steady", up=True)
        yield SimpleNamespace(watch=watch, server=server, publisher=publisher)

        assert watch.terminate() == 0
        assert "Traceback" not in watch.read_log()
        stored_ids = sorted(track.id for track in watch.query_tracks())
        for kind in "new", "end":
            assert sorted(event["id"] for event in watch.get_events(f"track.{kind}/faulty")) == stored_ids


@pytest.fixture
def site(running_site):
    """Starts with a person in view, and checks afterwards that the other camera stayed up."""
    watch = running_site.watch
    wait_until(lambda: len(watch.get_events("track.new/faulty")) > len(watch.get_events("track.end/faulty")))
    running_site.began = time.time()
    yield running_site
    assert watch.get_events("camera/steady", running_site.began) == []


def wait_for_outage(site, text):
    """Wait until the camera goes down for a reason that contains `text`, and return the time."""
    event = site.watch.wait_for_event("camera/faulty", site.began, up=False)
    assert text in event["reason"]
    return event["received_at"]


def assert_recovers(site, down_at, text):
    site.watch.wait_for_event("track.new/faulty", down_at)
    since = datetime.fromtimestamp(site.began).astimezone().isoformat()
    outages = site.watch.http.get("api/outages", params={"camera": "faulty", "since": since}).json()["outages"]
    assert any(text in outage["reason"] for outage in outages)
    assert all(outage["ended_at"] for outage in outages)


def test_camera_that_stops_sending_is_reconnected(site):
    reconnect_count = site.watch.get_camera_status("faulty")["reconnects"]
    site.publisher.close()
    down_at = wait_for_outage(site, "the stream ended")
    site.watch.wait_for_event(
        "camera/faulty",
        site.began,
        reason="the server has no stream at this path; check the URL, and that the camera is sending",
    )
    assert site.watch.http.get("health").status_code == 503
    site.publisher.start()
    assert_recovers(site, down_at, "no stream at this path")
    metric = f'streamproc_reconnects_total{{camera="faulty"}} {reconnect_count + 1}.0'
    assert metric in site.watch.http.get("metrics").text


def test_server_that_restarts_is_reconnected(site):
    site.server.close()
    down_at = wait_for_outage(site, "")
    wait_until(lambda: site.watch.get_camera_status("faulty")["cause"] == "refused")
    site.server.start()
    assert_recovers(site, down_at, "connection refused")


def test_frozen_camera_times_out(site):
    site.publisher.is_frozen = True
    down_at = wait_for_outage(site, "timed out")
    site.publisher.is_frozen = False
    assert_recovers(site, down_at, "timed out")


def test_dead_worker_is_replaced(site):
    os.kill(site.watch.get_worker_pid("faulty"), signal.SIGKILL)
    assert_recovers(site, wait_for_outage(site, "its worker died"), "its worker died")


def test_hung_worker_is_replaced(site):
    os.kill(site.watch.get_worker_pid("faulty"), signal.SIGSTOP)
    assert_recovers(site, wait_for_outage(site, "its worker hung"), "its worker hung")


def test_suspension_of_the_service_is_not_blamed_on_a_camera(site):
    worker_pid = site.watch.get_worker_pid("faulty")
    os.killpg(site.watch.process.pid, signal.SIGSTOP)
    time.sleep(9)  # the fault: longer than the timeouts of a stream and of a worker
    os.killpg(site.watch.process.pid, signal.SIGCONT)
    since, until = (datetime.fromtimestamp(site.began + seconds).astimezone().isoformat() for seconds in (4, 5))

    def list_reasons():
        outages = site.watch.http.get("api/outages", params={"since": since, "until": until}).json()["outages"]
        return len(outages) == 2 and [outage["reason"] for outage in outages]

    assert wait_until(list_reasons) == ["the server stalled"] * 2
    assert site.watch.get_worker_pid("faulty") == worker_pid


def test_change_of_resolution_starts_new_tracks(site, tmp_path, pacing_walks):
    site.publisher.clip = write_clip(tmp_path / "larger.ts", 5, pacing_walks, size=(640, 360))
    track_id = site.watch.wait_for_event("track.new/faulty", frame_size=[640, 360])["id"]
    assert site.watch.get_events("camera/faulty", site.began) == []
    wait_until(lambda: site.watch.http.get(f"api/tracks/{track_id}/clip").status_code == 200)
