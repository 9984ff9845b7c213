"""The real ingestor, fed with synthetic reports instead of cameras."""

import threading
import time
from contextlib import ExitStack

from streamproc.alerts.history import AlertHistory
from streamproc.alerts.watchlists import WatchListRegistry
from streamproc.config.loader import Config
from streamproc.live.cameras import build_camera_jobs
from streamproc.live.ingest import ReportIngestor
from streamproc.live.messages import TrackUpdate, WorkerReport
from streamproc.live.reasons import DisconnectReason
from streamproc.media.errors import DisconnectCause
from streamproc.store import open_store
from streamproc_retrieval.records import Source, to_local_time
from tests.support.factories import make_image


class SimulatedService:
    """Pass `status` to the HTTP server as `live`. Methods return the events that they cause, and add them to `events`.

    With `now`, a POSIX time, the clock is simulated: it moves only with `advance`. Otherwise a thread runs the ingest
    loop while `is_stalled` is false.
    """

    def __init__(self, db, cameras, watchlists=None, now=None):
        config = Config(cameras=dict.fromkeys(cameras, "0"), watchlists=watchlists or {})
        self._stack = ExitStack()
        self.store, reader = (self._stack.enter_context(open_store(db, create=True)) for _ in range(2))
        self.alerts, self.watchlists = AlertHistory(reader), WatchListRegistry(reader, config.watchlists, cameras)
        self.status = ReportIngestor(self.store, build_camera_jobs([], config), self.alerts, self.watchlists)
        self.now, self.is_stalled, self.events = now, False, []
        started_at = to_local_time(now or time.time())
        self._sources = {name: Source(f"{name} {started_at}", name, "0", start=started_at) for name in cameras}
        self._updates = {name: {} for name in cameras}
        self._up_cameras = set()
        self._lock, self._stop = threading.Lock(), threading.Event()
        if now is None:
            thread = threading.Thread(target=self._run_loop, daemon=True)
            thread.start()
            self._stack.callback(thread.join)

    def ingest(self, *reports):
        with self._lock:
            events = self.status.ingest_reports(reports, self.now or time.time())
            self.events += events
            return events

    def advance(self, seconds):
        """Move the simulated clock, in steps in which each camera that is up delivers a frame."""
        events = []
        for _ in range(seconds):
            self.now += 1
            events += self._deliver_frames()
        return events

    def set_up(self, camera):
        events = self.ingest(WorkerReport(camera, frame_times=[self.now or time.time()], preview=make_image("gray")))
        self._up_cameras.add(camera)
        return events

    def set_down(self, camera, message, cause=DisconnectCause.OTHER):
        self._up_cameras.discard(camera)
        self._updates[camera].clear()
        return self.ingest(WorkerReport(camera, disconnect=DisconnectReason(cause, message)))

    def show(self, camera, track, is_settled=True):
        """Report a StoredTrack as in view. Call it again with the same id to change the track."""
        self._updates[camera][track.id] = update = TrackUpdate(track, is_settled, has_ended=False)
        return self.ingest(WorkerReport(camera, self._sources[camera], [update]))

    def move(self, camera, track_id, position):
        """Report the row (seconds, x1, y1, x2, y2) of a track that is in view."""
        return self.ingest(WorkerReport(camera, positions={track_id: position}))

    def end_tracks(self, camera):
        updates = [update._replace(is_settled=True, has_ended=True) for update in self._updates[camera].values()]
        self._updates[camera].clear()
        return self.ingest(WorkerReport(camera, self._sources[camera], updates))

    def close(self):
        self._stop.set()
        self._stack.close()

    def _deliver_frames(self):
        now = self.now or time.time()
        return self.ingest(*(WorkerReport(camera, frame_times=[now]) for camera in self._up_cameras.copy()))

    def _run_loop(self):
        while not self._stop.wait(0.1):
            if not self.is_stalled:
                self._deliver_frames()
