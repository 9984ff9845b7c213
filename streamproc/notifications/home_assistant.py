"""The retained MQTT messages: the current state, and the Home Assistant discovery messages that describe it."""

import json
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from streamproc.config.live import Mqtt
from streamproc.output.slug import make_slug
from streamproc.output.status import ServiceStatus
from streamproc.output.text import format_clothing, format_hair
from streamproc_retrieval.alert_records import Alert

ONLINE, OFFLINE = "online", "offline"
SWITCH_PAYLOADS = {True: b"ON", False: b"OFF"}


class RetainedMessages:
    """Builds payloads by topic. An empty payload deletes a retained message."""

    def __init__(self, mqtt: Mqtt) -> None:
        self._prefix, self._discovery_prefix = mqtt.topic_prefix, mqtt.discovery_prefix
        self.node_id = make_slug(mqtt.topic_prefix)
        self.availability_topic = f"{self._prefix}/status"
        self.topic_filters = [f"{self._discovery_prefix}/+/{self.node_id}/+/config", f"{self._prefix}/cameras/+/state"]

    def build_discovery(self, cameras: Iterable[str]) -> dict[str, bytes]:
        alert_topic = f"{self._prefix}/last_alert"
        entities: dict[tuple[str, str], dict[str, Any]] = {
            ("sensor", "last_alert"): {
                "name": "Last alert",
                "state_topic": alert_topic,
                "value_template": "{{ value_json.watchlist }}",
                "json_attributes_topic": alert_topic,
                "icon": "mdi:account-alert",
            },
            ("image", "last_alert_image"): {
                "name": "Last alert image",
                "image_topic": f"{alert_topic}/image",
                "content_type": "image/jpeg",
            },
            ("binary_sensor", "problem"): {
                "name": "Problem",
                "state_topic": f"{self._prefix}/problem",
                "device_class": "problem",
            },
        }
        for camera in cameras:
            state = {"name": camera, "state_topic": self._get_camera_topic(camera), "device_class": "connectivity"}
            entities["binary_sensor", f"camera_{make_slug(camera)}"] = state

        device = {"identifiers": [self.node_id], "name": self._prefix, "sw_version": version("streamproc")}
        messages = {}
        for (component, object_id), entity in entities.items():
            entity |= {"unique_id": f"{self.node_id}_{object_id}", "availability_topic": self.availability_topic}
            topic = f"{self._discovery_prefix}/{component}/{self.node_id}/{object_id}/config"
            messages[topic] = json.dumps(entity | {"device": device}).encode()
        return messages

    def build_state(self, status: ServiceStatus, last_alert: Alert | None, thumbnail: bytes | None) -> dict[str, bytes]:
        return {
            self.availability_topic: (OFFLINE if status.is_stalled else ONLINE).encode(),
            f"{self._prefix}/problem": SWITCH_PAYLOADS[status.problem is not None],
            **{self._get_camera_topic(camera.camera): SWITCH_PAYLOADS[camera.up] for camera in status.cameras},
            # The image goes first, so that an automation that the alert triggers finds it.
            f"{self._prefix}/last_alert/image": thumbnail or b"",
            f"{self._prefix}/last_alert": json.dumps(_summarize_alert(last_alert)).encode() if last_alert else b"",
        }

    def _get_camera_topic(self, camera: str) -> str:
        return f"{self._prefix}/cameras/{make_slug(camera)}/state"


def _summarize_alert(alert: Alert) -> dict[str, Any]:
    """Leave out the path, which changes every second while the person is in view."""
    track = alert.track
    description = {"hair": format_hair(track.hair), "clothing": format_clothing(track.clothing)}
    return alert.to_dict(include_track=False) | {"camera": track.camera, "track_id": track.id} | description
