"""Publishes alerts, and the state of the cameras, to an MQTT broker."""

import json
import logging
import secrets
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from streamproc.alerts.history import AlertHistory
from streamproc.config.live import Mqtt, expand_variables
from streamproc.errors import UsageError
from streamproc.notifications.delivery import MAX_RETRY_DELAY_S, DeliveryError
from streamproc.notifications.home_assistant import OFFLINE, RetainedMessages
from streamproc.output.status import ServiceStatus
from streamproc_retrieval.alert_records import Alert, AlertFilter
from streamproc_retrieval.sqlite.errors import StoreError

PLAIN_PORT, TLS_PORT = 1883, 8883
KEEPALIVE_S = 15
ACKNOWLEDGEMENT_TIMEOUT_S = 5.0
STATE_INTERVAL_S = 0.5
AT_LEAST_ONCE = 1  # quality of service

log = logging.getLogger(__name__)


class MqttDestination:
    """Paho's thread connects and reconnects."""

    label = "mqtt"

    def __init__(self, mqtt: Mqtt, history: AlertHistory, get_status: Callable[[], ServiceStatus]) -> None:
        """Raises UsageError, which quotes no secret."""
        self.identity = json.dumps(["mqtt", mqtt.topic_prefix])
        self._history, self._get_status = history, get_status
        self._alert_topic = f"{mqtt.topic_prefix}/alerts"
        self._messages = RetainedMessages(mqtt)
        self._discovery = self._messages.build_discovery(camera.camera for camera in get_status().cameras)
        self._current_topics = {*self._discovery, *self._messages.build_state(get_status(), None, None)}
        self._published: dict[str, bytes] = {}  # the retained messages of this connection
        self._unacknowledged: tuple[str, MQTTMessageInfo] | None = None  # an alert's id, and its message
        self._last_error: str | None = None
        self._client = self._create_client(mqtt)
        self._client.loop_start()

    def send_alert(self, alert: Alert) -> None:
        if not self._client.is_connected():
            raise DeliveryError("not connected to the broker")
        # Paho resends a message after reconnecting, so it is published only once.
        if not self._unacknowledged or self._unacknowledged[0] != alert.id or self._unacknowledged[1].rc:
            message = self._client.publish(self._alert_topic, json.dumps(alert.to_dict()), AT_LEAST_ONCE)
            self._unacknowledged = alert.id, message
        if not _wait_for_acknowledgement(self._unacknowledged[1]):
            raise DeliveryError("the broker did not acknowledge an alert")

    def publish_state(self, stop: threading.Event) -> None:
        """Keep the retained messages current until `stop` is set. Thus a forgotten person's image is removed."""
        while not stop.wait(STATE_INTERVAL_S):
            if self._client.is_connected():
                with suppress(StoreError):
                    self._publish_changes()

    def close(self) -> None:
        if self._client.is_connected():
            topic = self._messages.availability_topic
            _wait_for_acknowledgement(self._client.publish(topic, OFFLINE, AT_LEAST_ONCE, retain=True))
        self._client.disconnect()

    def _publish_changes(self) -> None:
        last_alert = next(iter(self._history.select(AlertFilter(), 1)), None)
        thumbnail = self._history.get_thumbnail(last_alert) if last_alert else None
        messages = self._discovery | self._messages.build_state(self._get_status(), last_alert, thumbnail)
        published = self._published  # a new connection replaces it
        for topic, payload in messages.items():
            if published.get(topic) != payload:
                self._client.publish(topic, payload, retain=True)
                published[topic] = payload

    def _create_client(self, mqtt: Mqtt) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, f"streamproc-{secrets.token_hex(6)}")
        if mqtt.password is not None and mqtt.username is None:
            raise UsageError("a password needs a username")
        if mqtt.username is not None:
            client.username_pw_set(expand_variables(mqtt.username), mqtt.password and expand_variables(mqtt.password))
        if uses_tls := mqtt.tls or mqtt.certificate is not None:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=mqtt.certificate))
            except OSError:
                raise UsageError(f"certificate: {mqtt.certificate} is not a readable PEM file") from None
        host = expand_variables(mqtt.host).strip()
        if not host or host.count(":") == 1 or {"/", "@"} & set(host):
            raise UsageError("host must be a host name or address; give the rest as port, username and password")
        client.will_set(self._messages.availability_topic, OFFLINE, AT_LEAST_ONCE, retain=True)
        client.reconnect_delay_set(1, round(MAX_RETRY_DELAY_S))
        client.on_connect = self._handle_connect
        client.on_connect_fail = lambda *_: self._log_error("cannot connect; check the host, port and TLS settings")
        client.on_message = self._delete_stale_message
        client.connect_async(host, mqtt.port or (TLS_PORT if uses_tls else PLAIN_PORT), KEEPALIVE_S)
        return client

    def _handle_connect(self, client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, *_: Any) -> None:
        if reason.is_failure:
            self._log_error(f"the broker refused the connection ({reason}); check the username and password")
            return
        log.info("mqtt: connected")
        self._published, self._last_error = {}, None
        client.subscribe([(topic_filter, 0) for topic_filter in self._messages.topic_filters])

    def _delete_stale_message(self, client: Client, _userdata: Any, message: MQTTMessage) -> None:
        """Remove a camera that is no longer watched from Home Assistant."""
        if message.retain and message.topic not in self._current_topics:
            client.publish(message.topic, b"", retain=True)

    def _log_error(self, message: str) -> None:
        if message != self._last_error:
            log.warning("mqtt: %s", message)
        self._last_error = message


def _wait_for_acknowledgement(message: MQTTMessageInfo) -> bool:
    try:
        message.wait_for_publish(ACKNOWLEDGEMENT_TIMEOUT_S)
        return message.is_published()
    except RuntimeError, ValueError:  # the message was not queued
        return False
