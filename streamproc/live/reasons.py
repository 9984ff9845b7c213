"""Why a camera is not being analyzed."""

from dataclasses import dataclass
from enum import StrEnum, auto

from streamproc.media.errors import DisconnectCause
from streamproc_retrieval.sqlite import coverage


class ServiceCause(StrEnum):
    """The causes that the service detects, besides the DisconnectCause of a stream."""

    CONNECTING = auto()
    ENDED = auto()
    NO_KEYFRAME = auto()
    WORKER_DIED = auto()
    WORKER_HUNG = auto()
    WORKER_FAILED = auto()
    STALLED = auto()
    NOT_WATCHED = auto()


@dataclass(frozen=True)
class DisconnectReason:
    cause: DisconnectCause | ServiceCause
    message: str  # for events, health and stored outages; never contains a URL


CONNECTING = DisconnectReason(ServiceCause.CONNECTING, "connecting")
STREAM_ENDED = DisconnectReason(ServiceCause.ENDED, "the stream ended")
NO_KEYFRAME = DisconnectReason(
    ServiceCause.NO_KEYFRAME, "no key frame has come; set the camera's key frame interval to 2 s or less"
)
WORKER_DIED = DisconnectReason(ServiceCause.WORKER_DIED, "its worker died")
WORKER_HUNG = DisconnectReason(ServiceCause.WORKER_HUNG, "its worker hung")
SERVICE_STALLED = DisconnectReason(ServiceCause.STALLED, "the server stalled")
NOT_WATCHED = DisconnectReason(ServiceCause.NOT_WATCHED, coverage.NOT_WATCHED)
