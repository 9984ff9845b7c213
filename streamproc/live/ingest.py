"""Turns the workers' reports into stored tracks, alerts, camera states and events."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from streamproc.alerts.history import AlertHistory
from streamproc.alerts.watchlists import WatchListRegistry
from streamproc.live.alerting import AlertEvaluator
from streamproc.live.events import Event, make_alert_event, make_camera_event, make_track_event
from streamproc.live.health import CameraHealth, StallDetector
from streamproc.live.messages import CameraJob, WorkerReport
from streamproc.live.reasons import NOT_WATCHED
from streamproc.live.storage import IndexWriter
from streamproc.live.tracks import CameraTracks, LiveTrack
from streamproc.output.status import ServiceStatus
from streamproc_retrieval.sqlite.store import Store

PERIODIC_INTERVAL_S = 1.0  # of checkpoints, heartbeats and reloading the watch lists
RECENT_TRACK_COUNT = 24
STALL_MESSAGE = "the server has stalled, so the state of the cameras is unknown; check its disk and load"

log = logging.getLogger(__name__)


class PendingEvent(NamedTuple):
    """An event that is published after its track is stored."""

    event: Event
    track: LiveTrack | None = None  # if this turns out to be forgotten, the event is dropped


class ReportIngestor:
    """One thread calls `ingest_reports` and `close`. Any thread may call the other methods."""

    def __init__(
        self,
        store: Store,
        jobs: Sequence[CameraJob],
        alerts: AlertHistory,
        watchlists: WatchListRegistry,
        get_recording_problem: Callable[[], str | None] = lambda: None,
    ) -> None:
        """`alerts` and `watchlists` should have another connection than `store`, so that reading never waits."""
        now = time.time()
        self.alerts, self.watchlists = alerts, watchlists
        self._get_recording_problem = get_recording_problem
        self._health = {job.camera: CameraHealth(job, now) for job in jobs}
        self._tracks = {job.camera: CameraTracks() for job in jobs}
        self._evaluator = AlertEvaluator(store, watchlists)
        self._writer = IndexWriter(store, alerts)
        self._stall_detector = StallDetector()
        self._recent_track_ids: deque[str] = deque(maxlen=RECENT_TRACK_COUNT)
        self._periodic_run_at = -math.inf

    def ingest_reports(self, reports: Sequence[WorkerReport], now: float) -> list[Event]:
        """Store reports in one transaction, and return the events to publish.

        Call it several times a second, with or without reports. `now` is the POSIX time.
        """
        self._stall_detector.record_run(now)
        if is_periodic_run := abs(now - self._periodic_run_at) >= PERIODIC_INTERVAL_S:
            self._periodic_run_at = now
            self._evaluator.refresh_watchlists(now)
        pending_events = [pending for report in reports for pending in self._apply_report(report, now)]
        if is_periodic_run:
            self._queue_periodic_writes(now)
        self._writer.flush(now, retry=is_periodic_run)
        return [event for event, track in pending_events if not (track and track.is_forgotten)]

    def close(self, now: float) -> list[Event]:
        """End the active tracks, and record that the cameras are no longer watched."""
        self._writer.flush(now, retry=True)
        events = self.ingest_reports([WorkerReport(camera, disconnect=NOT_WATCHED) for camera in self._health], now)
        while self._writer.has_backlog and not self._writer.error:
            self._writer.flush(now, retry=True)
        return events

    def get_status(self) -> ServiceStatus:
        now = time.time()
        is_stalled = self._stall_detector.is_stalled(now)
        return ServiceStatus(
            cameras=[health.get_status(now) for health in self._health.values()],
            problem=STALL_MESSAGE if is_stalled else self._writer.error or self._get_recording_problem(),
            is_stalled=is_stalled,
            recent_track_ids=list(self._recent_track_ids),
        )

    def get_preview(self, camera: str) -> bytes | None:
        return self._health[camera].preview if camera in self._health else None

    def is_in_view(self, camera: str, track_id: str) -> bool:
        return camera in self._tracks and track_id in self._tracks[camera]

    def _apply_report(self, report: WorkerReport, now: float) -> list[PendingEvent]:
        health = self._health[report.camera]
        previous_reason = health.reason
        changes = health.update(report, now, after_stall=self._stall_detector.has_recently_stalled(now))
        self._writer.queue_changes(report.camera, changes)

        changed_tracks = self._tracks[report.camera].apply_report(report)
        events = [event for track in changed_tracks for event in self._apply_track(track, now)]
        if health.reason != previous_reason:
            log.info("%s: %s", report.camera, f"down: {health.reason.message}" if health.reason else "up")
            # A camera is up before its tracks start, and down after they end.
            camera_event = PendingEvent(make_camera_event(report.camera, health.reason, now))
            events.insert(len(events) if health.reason else 0, camera_event)
        return events

    def _apply_track(self, track: LiveTrack, now: float) -> list[PendingEvent]:
        camera, events = track.source.camera, []
        if not track.is_announced:
            track.is_announced = True
            self._health[camera].track_count += 1
            self._recent_track_ids.appendleft(track.id)
            events.append(PendingEvent(make_track_event("new", track.to_track()), track))
        previous_names = set(track.alerts)
        for alert in self._evaluator.evaluate_track(track, now):
            revision = "overturned" if alert.overturned else "reinstated"
            kind = revision if alert.watchlist in previous_names else "alert"
            log.info("%s: %s %s, track %s", camera, kind, alert.watchlist, track.id)
            events.append(PendingEvent(make_alert_event(kind, alert, track.to_track()), track))
        if track.has_ended:
            events.append(PendingEvent(make_track_event("end", track.to_track())))
        self._writer.queue_track(track, is_urgent=bool(events))
        return events

    def _queue_periodic_writes(self, now: float) -> None:
        self._writer.queue_checkpoints()
        for camera, health in self._health.items():
            if heartbeat := health.get_heartbeat(now):
                self._writer.queue_changes(camera, [heartbeat])
