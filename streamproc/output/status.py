"""The state of a running `watch`, as HTTP and MQTT report it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from streamproc_retrieval.records import format_iso


@dataclass(frozen=True, kw_only=True)
class CameraStatus:
    """The fields are the JSON keys."""

    camera: str
    up: bool
    reason: str | None  # why it is down, or a warning while it is up
    cause: str | None  # the code of the reason for which it is down
    since: datetime  # when `up` last changed
    frames_analysed: int
    frames_dropped: int
    reconnects: int
    tracks: int
    lag_s: float
    image_at: datetime | None
    recording: str  # the mode

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"since": format_iso(self.since), "image_at": format_iso(self.image_at)}


@dataclass(frozen=True, kw_only=True)
class ServiceStatus:
    cameras: list[CameraStatus] = field(default_factory=list)
    problem: str | None = None  # a fault of the service, not of a camera
    is_stalled: bool = False  # if so, `cameras` is out of date
    recent_track_ids: list[str] = field(default_factory=list)  # newest first

    @property
    def is_healthy(self) -> bool:
        return not self.problem and all(camera.up for camera in self.cameras)
