"""The state of each camera, from its worker's reports, and stalls of the service itself."""

import logging
import math
from typing import NamedTuple

from streamproc.live.messages import CameraJob, WorkerReport
from streamproc.live.reasons import CONNECTING, SERVICE_STALLED, DisconnectReason, ServiceCause
from streamproc.media.errors import DisconnectCause
from streamproc.output.status import CameraStatus
from streamproc_retrieval.records import to_local_time

MAX_FRAME_GAP_S = 3.0  # between analyzed frames: long enough for a person to pass undetected
MAX_GAP_FRAME_INTERVALS = 2.5  # the limit for a slow camera
OVERLOAD_DURATION_S = 10.0  # a camera counts as overloaded for this long after a dropped frame
OVERLOAD_LOG_INTERVAL_S = 600.0
OVERLOAD_MESSAGE = "overloaded, so analyzing fewer frames; lower fps, use a smaller stream, or add cores"
STALL_TIMEOUT_S = 3.0
STALL_RECOVERY_S = 10.0  # the effects of a stall can surface for this long after it
# A stall of the service can cause these.
STALL_SYMPTOMS = {
    DisconnectCause.TIMEOUT,
    DisconnectCause.OTHER,
    ServiceCause.ENDED,
    ServiceCause.NO_KEYFRAME,
    ServiceCause.WORKER_HUNG,
}

log = logging.getLogger(__name__)


class StatusChange(NamedTuple):
    at: float  # POSIX time
    problem: str | None  # why the camera is not analyzed from then on


class StallDetector:
    """Notices that the ingest loop does not run, as when the process is suspended or waits for the disk."""

    def __init__(self) -> None:
        self._last_run_at = math.inf
        self._stall_ended_at = -math.inf

    def record_run(self, now: float) -> None:
        if self.is_stalled(now):
            log.warning("the server stalled for %.0f s", now - self._last_run_at)
            self._stall_ended_at = now
        self._last_run_at = now

    def is_stalled(self, now: float) -> bool:
        return now - self._last_run_at > STALL_TIMEOUT_S

    def has_recently_stalled(self, now: float) -> bool:
        return now - self._stall_ended_at < STALL_RECOVERY_S


class CameraHealth:
    def __init__(self, job: CameraJob, now: float) -> None:
        self.camera = job.camera
        self.reason: DisconnectReason | None = CONNECTING  # None while it is up
        self.track_count = 0
        self.preview: bytes | None = None
        self._recording_mode = job.recording.mode
        self._changed_at = self._last_frame_at = now
        self._preview_at: float | None = None
        self._analyzed_count = self._dropped_count = self._reconnect_count = 0
        self._lag_s = 0.0
        self._dropped_at = self._overload_logged_at = -math.inf

    def update(self, report: WorkerReport, now: float, *, after_stall: bool) -> list[StatusChange]:
        """Apply a report, and return the starts and ends of outages that it implies.

        Args:
            after_stall: Whether the service has just stalled, so that lost frames are not the camera's fault.
        """
        self._dropped_count += report.dropped_frame_count
        if report.dropped_frame_count and not after_stall:
            self._record_overload(now)
        if report.preview:
            self.preview, self._preview_at = report.preview, now

        changes = []
        max_gap_s = max(MAX_FRAME_GAP_S, MAX_GAP_FRAME_INTERVALS * report.frame_interval_s)
        for frame_at in report.frame_times:
            if self.reason:
                self._reconnect_count += self._analyzed_count > 0
                self.reason, self._changed_at = None, frame_at
                changes.append(StatusChange(frame_at, None))
            elif frame_at - self._last_frame_at > max_gap_s:
                changes.append(StatusChange(self._last_frame_at, self._explain_gap(now, after_stall)))
                changes.append(StatusChange(frame_at, None))
            self._analyzed_count += 1
            self._last_frame_at, self._lag_s = frame_at, max(now - frame_at, 0)

        if (reason := report.disconnect) and reason != self.reason:
            if not self.reason:
                self._changed_at = self._last_frame_at
                reason = SERVICE_STALLED if after_stall and reason.cause in STALL_SYMPTOMS else reason
            changes.append(StatusChange(self._changed_at if self.reason in (None, CONNECTING) else now, reason.message))
            self.reason, self._lag_s = reason, 0.0
        return changes

    def get_heartbeat(self, now: float) -> StatusChange | None:
        """Return the latest time for which the state is known, and that state. None before the first connection."""
        if self.reason == CONNECTING:
            return None
        return StatusChange(now, self.reason.message) if self.reason else StatusChange(self._last_frame_at, None)

    def get_status(self, now: float) -> CameraStatus:
        reason = self.reason  # read once: another thread updates it
        warning = OVERLOAD_MESSAGE if self._is_overloaded(now) else None
        return CameraStatus(
            camera=self.camera,
            up=reason is None,
            reason=reason.message if reason else warning,
            cause=reason.cause if reason else None,
            since=to_local_time(self._changed_at),
            frames_analysed=self._analyzed_count,
            frames_dropped=self._dropped_count,
            reconnects=self._reconnect_count,
            tracks=self.track_count,
            lag_s=round(self._lag_s, 3),
            image_at=None if self._preview_at is None else to_local_time(self._preview_at),
            recording=self._recording_mode,
        )

    def _explain_gap(self, now: float, after_stall: bool) -> str:
        if after_stall:
            return SERVICE_STALLED.message
        return "overloaded" if self._is_overloaded(now) else "the stream paused"

    def _is_overloaded(self, now: float) -> bool:
        return now - self._dropped_at < OVERLOAD_DURATION_S

    def _record_overload(self, now: float) -> None:
        self._dropped_at = now
        if not self.reason and now - self._overload_logged_at > OVERLOAD_LOG_INTERVAL_S:
            self._overload_logged_at = now
            log.warning("%s: %s", self.camera, OVERLOAD_MESSAGE)
