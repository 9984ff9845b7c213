"""`watch`: a worker for each camera, one ingest loop, and the servers and notifications around it."""

import gc
import logging
import math
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import zmq

from streamproc.alerts.history import AlertHistory
from streamproc.alerts.watchlists import WatchListRegistry
from streamproc.config.loader import Config
from streamproc.deletion import enforce_retention
from streamproc.errors import UsageError
from streamproc.live.archive import SegmentArchive
from streamproc.live.events import publish_events
from streamproc.live.ingest import ReportIngestor
from streamproc.live.messages import CameraJob, WorkerReport
from streamproc.live.supervisor import WorkerHost, open_worker_host, supervise_worker
from streamproc.notifications.service import send_notifications
from streamproc.search.searcher import Searcher
from streamproc.server.zeromq.keys import get_server_keys
from streamproc.server.zeromq.server import serve_zeromq
from streamproc.server.zeromq.sockets import bind_socket
from streamproc.store import open_store
from streamproc_retrieval.sqlite.coverage import HEARTBEAT_TIMEOUT_S, retire_cameras
from streamproc_retrieval.sqlite.store import Store

REPORT_QUEUE_SIZE = 1000
BATCH_INTERVAL_S = 0.05  # the reports that arrive within this time share a transaction
STOP_TIMEOUT_S = 10.0  # for the workers' last reports
RETENTION_INTERVAL_S = 60.0
GC_THRESHOLD = 50_000  # allocations; with the default of 2,000, collecting takes 15% of a busy ingest loop

log = logging.getLogger(__name__)


def watch_cameras(
    jobs: Sequence[CameraJob],
    config: Config,
    stop: threading.Event,
    duration_s: float | None = None,
    ray_address: str | None = None,
) -> None:
    """Run until `stop` is set or `duration_s` has passed, then store the active tracks."""
    if ray_address and (devices := [job.camera for job in jobs if job.url.is_device]):
        raise UsageError(f"{devices[0]} is a local camera, which a Ray node cannot reach; serve it over RTSP")
    known_cameras = list(dict.fromkeys([*(job.camera for job in jobs), *config.cameras]))
    keys = get_server_keys(config.key, config.clients)
    with ExitStack() as stack:
        host = stack.enter_context(open_worker_host(ray_address))
        publisher = stack.enter_context(bind_socket(zmq.PUB, config.events, keys, config.allowed_users))
        # Each job has its own connection, so that none waits for another's reads.
        ingest_store, alert_store, archive_store = (
            stack.enter_context(open_store(config.db, create=True)) for _ in range(3)
        )
        alerts = AlertHistory(alert_store)
        watchlists = WatchListRegistry(alert_store, config.watchlists, known_cameras)
        archive = SegmentArchive(archive_store, config.retention)
        archive.recover_staged_files(job.camera for job in jobs)
        ingestor = ReportIngestor(ingest_store, jobs, alerts, watchlists, archive.get_problem)

        searcher = stack.enter_context(Searcher(ingest_store.directory, config=config))
        stack.enter_context(serve_zeromq(searcher, config.bind, keys, config.allowed_users, alerts))
        if config.http:
            from streamproc.server.http.server import serve_http

            stack.enter_context(serve_http(searcher, config.http, ingestor, config.allowed_users, config.servers))
        stack.enter_context(send_notifications(config, alerts, ingestor.get_status))
        stack.enter_context(_maintain_index(config, known_cameras, archive.retention_due))
        log.info("publishing events on %s; the index is %s", publisher.endpoint, ingest_store.directory)

        gc.set_threshold(GC_THRESHOLD)
        stack.callback(stop.set)
        for reports in _collect_reports(host, jobs, archive, stop, time.monotonic() + (duration_s or math.inf)):
            publish_events(publisher, ingestor.ingest_reports(reports, time.time()))
        publish_events(publisher, ingestor.close(time.time()))


def _collect_reports(
    host: WorkerHost, jobs: Sequence[CameraJob], archive: SegmentArchive, stop: threading.Event, deadline_s: float
) -> Iterator[list[WorkerReport]]:
    """Yield batches of reports, possibly empty, until the workers have stopped. `deadline_s` is monotonic."""
    inbox: queue.Queue[WorkerReport | Exception] = queue.Queue(REPORT_QUEUE_SIZE)

    def relay_reports(job: CameraJob) -> None:
        try:
            for report in supervise_worker(host, job, stop):
                inbox.put(report)
                archive.save_segments(report)
        except Exception as error:  # the service must not go on with a camera that only appears to be up
            inbox.put(error)

    threads = [threading.Thread(target=relay_reports, args=[job], name=job.camera, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    is_running = True
    while is_running:
        started_s = time.monotonic()
        if stop.is_set() or started_s >= deadline_s:
            deadline_s = min(deadline_s, started_s)
            stop.set()
            is_running = started_s < deadline_s + STOP_TIMEOUT_S and any(thread.is_alive() for thread in threads)
        reports = []
        for _ in range(inbox.qsize()):
            if isinstance(message := inbox.get(), Exception):
                raise message
            reports.append(message)
        yield reports
        time.sleep(max(started_s + BATCH_INTERVAL_S - time.monotonic(), 0))


@contextmanager
def _maintain_index(config: Config, cameras: Sequence[str], retention_due: threading.Event) -> Iterator[None]:
    """In a thread: retire the cameras that are no longer configured, and enforce retention periodically."""
    retention, stop = config.retention, threading.Event()
    max_age_s = retention.days and retention.days * 86400
    max_bytes = int(retention.gigabytes * 1e9) if retention.gigabytes else None

    def retire_other_cameras(store: Store) -> None:
        with suppress(OSError):  # the ingestor reports an index that cannot be written
            retire_cameras(store, cameras, time.time())

    def run_maintenance(store: Store) -> None:
        # A killed process's cameras are told from a running one's only after HEARTBEAT_TIMEOUT_S.
        second_retirement_s = time.monotonic() + HEARTBEAT_TIMEOUT_S
        while not stop.is_set():
            if time.monotonic() > second_retirement_s:
                retire_other_cameras(store)
                second_retirement_s = math.inf
            retention_due.clear()
            try:
                if track_count := enforce_retention(store, max_age_s=max_age_s, max_bytes=max_bytes):
                    log.info("retention removed %d tracks", track_count)
            except OSError as error:
                log.error("error: retention: %s", error)
            if not stop.is_set():
                retention_due.wait(min(RETENTION_INTERVAL_S, second_retirement_s - time.monotonic()))

    with open_store(config.db) as store:
        retire_other_cameras(store)
        thread = threading.Thread(target=run_maintenance, args=[store], name="maintenance")
        thread.start()
        try:
            yield
        finally:
            stop.set()
            retention_due.set()
            thread.join()
