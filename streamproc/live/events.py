"""The events that `watch` publishes."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import zmq

from streamproc.live.reasons import DisconnectReason
from streamproc_retrieval.alert_records import Alert
from streamproc_retrieval.records import Track, format_iso, to_local_time


class Event(NamedTuple):
    topic: str
    record: dict[str, Any]


def make_track_event(kind: str, track: Track) -> Event:
    """`kind` is "new" or "end"."""
    return Event(f"track.{kind}/{track.camera}", track.to_dict())


def make_alert_event(kind: str, alert: Alert, track: Track) -> Event:
    """`kind` is "alert", "overturned" or "reinstated"."""
    return Event(f"{kind}/{alert.watchlist}", track.to_dict() | {"score": alert.score, "alert_id": alert.id})


def make_camera_event(camera: str, reason: DisconnectReason | None, now: float) -> Event:
    state = {"up": reason is None, "reason": reason.message if reason else None}
    return Event(f"camera/{camera}", {"camera": camera, **state, "at": format_iso(to_local_time(now))})


def publish_events(socket: zmq.Socket, events: Iterable[Event]) -> None:
    """A PUB socket never blocks: a subscriber whose queue is full misses the event."""
    for topic, record in events:
        socket.send_multipart([topic.encode(errors="replace"), json.dumps(record).encode()])
