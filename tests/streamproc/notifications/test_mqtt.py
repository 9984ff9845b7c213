"""Against a real Mosquitto."""

import json
import logging
from contextlib import closing

import pytest

import streamproc
from tests.support.camera_servers import wait_until
from tests.support.certificates import create_certificate
from tests.support.notification_servers import MOSQUITTO, MQTT_PASSWORD, MQTT_USERNAME, MqttBroker, MqttSubscriber

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")


@pytest.fixture
def broker(tmp_path):
    with closing(MqttBroker(tmp_path, create_certificate(tmp_path, "broker", "127.0.0.1"))) as broker:
        yield broker


@pytest.fixture
def subscriber(broker):
    with closing(MqttSubscriber(broker)) as subscriber:
        yield subscriber


@pytest.fixture
def mqtt(broker, monkeypatch):
    monkeypatch.setenv("MQTT_PASSWORD", MQTT_PASSWORD)
    return {"host": "127.0.0.1", "port": broker.port, "username": MQTT_USERNAME, "password": "${MQTT_PASSWORD}"}


def list_alerted_tracks(subscriber):
    return [json.loads(payload)["track"]["id"] for payload in subscriber.list_payloads("streamproc/alerts")]


def get_discovered_entities(subscriber):
    payloads = {message.topic: message.payload for message in subscriber.messages if message.topic.endswith("/config")}
    return {entity["name"]: entity for entity in map(json.loads, filter(None, payloads.values()))}


def test_home_assistant_discovers_camera_state_last_alert_and_its_image(service, broker, subscriber, mqtt):
    with service.notify(mqtt=mqtt):
        service.set_up("door")
        service.raise_alert("t1")
        subscriber.wait_for_payload("streamproc/last_alert")
        with closing(MqttSubscriber(broker, "late")) as late:  # gets only what is retained
            wait_until(lambda: len(get_discovered_entities(late)) == 5)
            entities = get_discovered_entities(late)
            assert len({entity["unique_id"] for entity in entities.values()}) == 5
            late.wait_for_payload(entities["door"]["availability_topic"], b"online")
            late.wait_for_payload(entities["door"]["state_topic"], b"ON")
            late.wait_for_payload(entities["Side/Gate #2"]["state_topic"], b"OFF")
            last_alert = json.loads(late.wait_for_payload(entities["Last alert"]["state_topic"]))
            assert (last_alert["watchlist"], last_alert["camera"]) == ("blond", "door")
            thumbnail = service.store.get_image("t1", "thumbnail").data
            late.wait_for_payload(entities["Last alert image"]["image_topic"], thumbnail)

        service.set_down("door", "timed out")
        subscriber.wait_for_payload("streamproc/cameras/door/state", b"OFF")
    subscriber.wait_for_payload("streamproc/status", b"offline")


def test_alerts_raised_while_the_broker_is_down_arrive_in_order(service, broker, subscriber, mqtt, caplog):
    with service.notify(mqtt=mqtt):
        subscriber.wait_for_payload("streamproc/status", b"online")
        broker.close()
        wait_until(lambda: "mqtt: cannot connect" in caplog.text)
        for track_id in "t1", "t2":
            service.raise_alert(track_id)
        broker.start()
        wait_until(lambda: "t2" in list_alerted_tracks(subscriber))
    assert list_alerted_tracks(subscriber) == ["t1", "t2"]


def test_forgetting_a_track_removes_its_retained_image(service, subscriber, mqtt):
    with service.notify(mqtt=mqtt):
        service.raise_alert("t1")
        subscriber.wait_for_payload("streamproc/last_alert/image")
        streamproc.forget("t1", db=service.store.directory)
        subscriber.wait_for_payload("streamproc/last_alert/image", b"")
        subscriber.wait_for_payload("streamproc/last_alert", b"")


def test_camera_that_is_no_longer_watched_is_removed_from_home_assistant(service, subscriber, mqtt):
    with service.notify(mqtt=mqtt):
        wait_until(lambda: "Side/Gate #2" in get_discovered_entities(subscriber))
    with closing(type(service)(service.store.directory, ["door"])) as restarted, restarted.notify(mqtt=mqtt):
        wait_until(lambda: "Side/Gate #2" not in get_discovered_entities(subscriber))
    assert "door" in get_discovered_entities(subscriber)


def test_tls_with_the_brokers_certificate(service, broker, subscriber, mqtt, tmp_path):
    with service.notify(mqtt=mqtt | {"port": broker.tls_port, "certificate": tmp_path / "broker.pem"}):
        service.raise_alert("t1")
        assert wait_until(lambda: list_alerted_tracks(subscriber)) == ["t1"]


def test_wrong_password_is_reported_without_quoting_it(service, mqtt, caplog):
    caplog.set_level(logging.DEBUG)
    with service.notify(mqtt=mqtt | {"password": "wr0ng"}):
        wait_until(lambda: "the broker refused the connection" in caplog.text)
    assert "wr0ng" not in caplog.text
