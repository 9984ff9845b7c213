"""Writes tracks, alerts and outages to the index, and holds them in memory while it cannot be written."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from streamproc.alerts.history import AlertHistory
from streamproc.live.health import StatusChange
from streamproc.live.tracks import LiveTrack
from streamproc_retrieval.records import StoredImage
from streamproc_retrieval.sqlite.alerts import put_alerts
from streamproc_retrieval.sqlite.coverage import record_heartbeat
from streamproc_retrieval.sqlite.errors import StoreError
from streamproc_retrieval.sqlite.store import Store

MAX_CHECKPOINTS_PER_S = 50  # of tracks in view, for all cameras together; they take turns if there are more
MAX_BACKLOG_TRACKS = 2000
BACKLOG_BATCH_TRACKS = 20  # in one transaction, so that a little free space is enough to make progress
INITIAL_IMAGES = "thumbnail", "mask"  # all that a new track is stored with when checkpoints are behind
NOT_STORED = "the index could not be written"

log = logging.getLogger(__name__)


class IndexWriter:
    """A track is stored when it starts, raises an alert or ends. In between, checkpoints bound what a crash loses."""

    def __init__(self, store: Store, history: AlertHistory) -> None:
        self.error: str | None = None  # why the last transaction failed
        self._store, self._history = store, history
        self._urgent: dict[LiveTrack, None] = {}  # these dicts are ordered sets
        self._outdated: dict[LiveTrack, None] = {}
        self._backlog: dict[LiveTrack, None] = {}
        self._changes: list[tuple[str, StatusChange]] = []
        self._reported_cameras: set[str] = set()
        self._is_overloaded = False

    def queue_track(self, track: LiveTrack, *, is_urgent: bool) -> None:
        """Have the next `flush` store the track if `is_urgent`, and otherwise a later checkpoint."""
        (self._urgent if is_urgent else self._outdated)[track] = None

    def queue_changes(self, camera: str, changes: Iterable[StatusChange]) -> None:
        if not self.error:  # the whole time of an error is recorded as one outage
            self._changes += [(camera, change) for change in changes]

    def queue_checkpoints(self) -> None:
        """Call this once a second. Tracks with an alert have their own budget, because they are on display."""
        self._is_overloaded = len(self._outdated) > MAX_CHECKPOINTS_PER_S
        self._urgent |= dict.fromkeys(islice(self._outdated, MAX_CHECKPOINTS_PER_S))
        alerted_tracks = (track for track in self._outdated if track.alerts)
        self._urgent |= dict.fromkeys(islice(alerted_tracks, MAX_CHECKPOINTS_PER_S))

    def flush(self, now: float, *, retry: bool) -> None:
        """Store what is queued in one transaction. After a failure, nothing is attempted until `retry` is true."""
        tracks, self._urgent = list(self._urgent), {}
        for track in tracks:
            self._outdated.pop(track, None)
        if self.error and not retry:
            self._defer_tracks(tracks)
            return
        tracks = list(dict.fromkeys([*tracks, *islice(self._backlog, BACKLOG_BATCH_TRACKS)]))
        if not tracks and not self._changes:
            return
        try:
            self._write_transaction(tracks)
        except StoreError as error:
            if not self.error:
                log.error("error: %s", error)
                self._changes += [(camera, StatusChange(now, NOT_STORED)) for camera in self._reported_cameras]
            self.error = str(error)
            self._defer_tracks(tracks)
        else:
            if self.error:
                log.info("the index can be written again")
            self.error = None

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog)

    def _write_transaction(self, tracks: list[LiveTrack]) -> None:
        stored_tracks = {track: track.to_stored_track(self._select_images(track)) for track in tracks}
        tracks_by_source = defaultdict(list)
        for track in tracks:
            tracks_by_source[track.source.key].append(track)
        alerts = [self._history.copy_acknowledgement(alert) for track in tracks for alert in track.alerts.values()]

        reported_cameras, stored_ids = set(self._reported_cameras), set()
        with self._store.write_transaction():
            for camera, (timestamp, problem) in self._changes:
                # Any time between another process's last report and this one's first was not watched.
                record_heartbeat(self._store, camera, timestamp, problem, math.inf if camera in reported_cameras else 0)
                reported_cameras.add(camera)
            for group in tracks_by_source.values():
                stored_ids.update(self._store.update_tracks(group[0].source, map(stored_tracks.__getitem__, group)))
            if alerts:
                put_alerts(self._store, alerts)

        self._changes, self._reported_cameras = [], reported_cameras
        self._history.release_unstored(alert.id for alert in alerts)
        for track, stored_track in stored_tracks.items():
            track.is_stored, track.is_forgotten = True, track.id not in stored_ids
            track.stored_alert_ids = {alert.id for alert in track.alerts.values()}
            self._backlog.pop(track, None)
            for name in stored_track.images:
                del track.unstored_images[name]
            if track.unstored_images:
                self._outdated[track] = None

    def _select_images(self, track: LiveTrack) -> dict[str, StoredImage]:
        """Most of a new track's images are replaced before it ends, so a busy writer stores only INITIAL_IMAGES."""
        is_initial = self._is_overloaded and not (track.is_stored or track.has_ended or track.alerts)
        return {
            name: image for name, image in track.unstored_images.items() if not is_initial or name in INITIAL_IMAGES
        }

    def _defer_tracks(self, tracks: list[LiveTrack]) -> None:
        """Keep tracks for a later transaction, and make their alerts available meanwhile."""
        for track in tracks:
            self._backlog[track] = None
            for alert in track.alerts.values():
                if alert.id in track.stored_alert_ids or track.is_forgotten:
                    continue
                self._history.hold_unstored(replace(alert, track=track.to_track()), track.thumbnail)
        while len(self._backlog) > MAX_BACKLOG_TRACKS:
            evicted = min(self._backlog, key=lambda track: bool(track.alerts))  # the oldest, preferably with no alert
            del self._backlog[evicted]
            self._history.release_unstored(alert.id for alert in evicted.alerts.values())
