import logging
import socket
from contextlib import closing

import pytest

import streamproc
from tests.support.camera_servers import wait_until
from tests.support.notification_servers import WebhookReceiver


@pytest.fixture
def receiver():
    with closing(WebhookReceiver()) as receiver:
        yield receiver


def test_each_new_alert_is_posted_once_as_it_is_listed(service, receiver):
    service.raise_alert("before the webhook was configured")
    with service.notify(webhooks=[receiver.url]):
        service.raise_alert("t1")
        wait_until(lambda: receiver.alerts)
    assert receiver.alerts == [streamproc.list_alerts(db=service.store.directory)[0].to_dict()]
    assert receiver.requests[0][1]["Idempotency-Key"] == receiver.alerts[0]["id"]


def test_webhook_gets_only_its_watch_lists(service, receiver):
    with service.notify(webhooks=[{"url": receiver.url, "watchlists": "red"}]):
        service.raise_alert("t1", "blond")
        service.raise_alert("t2", "red")
        wait_until(lambda: receiver.alerts)
    assert receiver.list_track_ids() == ["t2"]


def test_failing_receiver_gets_every_alert_in_order_except_the_forgotten(service, receiver):
    receiver.status = 503
    with service.notify(webhooks=[receiver.url]):
        for track_id in "t1", "t2", "t3":
            service.raise_alert(track_id)
        streamproc.forget("t2", db=service.store.directory)
        wait_until(lambda: len(receiver.requests) >= 2)
        receiver.status = 200
        wait_until(lambda: "t3" in receiver.list_track_ids())
    assert receiver.list_track_ids() == ["t1", "t3"]


def test_delivery_resumes_after_a_restart(service, receiver):
    with service.notify(webhooks=[receiver.url]):
        pass
    service.raise_alert("t1")
    with service.notify(webhooks=[receiver.url]):
        wait_until(lambda: receiver.alerts)
    assert receiver.list_track_ids() == ["t1"]


def test_receiver_that_never_answers_delays_no_other(service, receiver):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        service.notify(webhooks=[f"http://127.0.0.1:{silent.getsockname()[1]}", receiver.url]),
    ):
        for index in range(20):  # waiting for the timeout of each would exceed that of `wait_until`
            service.raise_alert(f"t{index}")
        wait_until(lambda: len(receiver.alerts) == 20)


def test_alert_is_delivered_while_the_disk_is_full(service, receiver):
    with service.notify(webhooks=[receiver.url]):
        service.store.database.fetch_all("PRAGMA max_page_count = 1")
        service.raise_alert("t1", images={"thumbnail": bytes(50_000)})
        assert wait_until(lambda: receiver.alerts)[0]["stored"] is False
        assert "the disk is full" in service.status.get_status().problem


def test_secrets_come_from_the_environment_and_reach_no_log_or_file(service, receiver, monkeypatch, caplog):
    monkeypatch.setenv("HOOK", "s3cret")
    caplog.set_level(logging.DEBUG)
    receiver.status = 401
    webhook = {"url": f"{receiver.url}/${{HOOK}}", "headers": {"Authorization": "Bearer ${HOOK}"}}
    with service.notify(webhooks=[webhook]):
        service.raise_alert("t1")
        wait_until(lambda: "webhooks.0: it answered with HTTP status 401" in caplog.text)
    path, headers = receiver.requests[0]
    assert (path, headers["Authorization"]) == ("/s3cret", "Bearer s3cret")
    assert "s3cret" not in caplog.text
    assert not any(b"s3cret" in path.read_bytes() for path in service.store.directory.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "webhook",
    ["ftp://s3cret", "s3cret", "http://127.0.0.1:s3cret", {"url": "http://127.0.0.1", "headers": {"A": "s3cret\nB"}}],
)
def test_invalid_webhook_is_refused_without_quoting_it(service, webhook):
    with pytest.raises(streamproc.UsageError, match=r"webhooks\.0") as raised, service.notify(webhooks=[webhook]):
        pass
    assert "s3cret" not in str(raised.value)
