"""What passes between the service and a camera's worker."""

from dataclasses import dataclass, field
from typing import NamedTuple

from streamproc.config.live import Recording
from streamproc.config.settings import Settings
from streamproc.live.camera_url import CameraUrl
from streamproc.live.reasons import DisconnectReason
from streamproc_retrieval.records import Source, StoredTrack

Position = tuple[float, ...]  # seconds, x1, y1, x2, y2: one row of a trajectory


@dataclass(frozen=True)
class CameraJob:
    camera: str
    url: CameraUrl
    settings: Settings
    recording: Recording


class TrackUpdate(NamedTuple):
    track: StoredTrack  # with only the images that changed since the previous update
    is_settled: bool
    has_ended: bool


class RecordedSegment(NamedTuple):
    data: bytes  # a Matroska file
    start_s: float  # on the source's time axis
    end_s: float


@dataclass
class WorkerReport:
    """What happened since the previous report, all within one session."""

    camera: str
    source: Source | None = None  # the session; None if nothing was analyzed or recorded
    updates: list[TrackUpdate] = field(default_factory=list)  # new, ended and newly described tracks
    positions: dict[str, Position] = field(default_factory=dict)  # of the active tracks, by id
    frame_times: list[float] = field(default_factory=list)  # the POSIX time of each analyzed frame
    frame_interval_s: float = 0.0  # between the frames that the camera sends
    dropped_frame_count: int = 0  # frames that were due while the worker was behind
    preview: bytes | None = None  # JPEG
    segments: list[RecordedSegment] = field(default_factory=list)
    recording_error: str | None = None
    disconnect: DisconnectReason | None = None
