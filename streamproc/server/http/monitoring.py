"""The state of the watched cameras: for the page, for health checks and for Prometheus."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamproc.alerts.history import AlertHistory, AlertQuery
from streamproc.alerts.watchlists import WatchListRegistry
from streamproc.errors import NotFoundError
from streamproc.output.status import ServiceStatus
from streamproc.search.resolver import find_cameras
from streamproc.search.time_parser import parse_span
from streamproc.server.http.responses import Json
from streamproc_retrieval.records import format_iso, to_local_time
from streamproc_retrieval.sqlite.coverage import get_coverage
from streamproc_retrieval.sqlite.store import Store

RECENT_ALERT_COUNT = 24
CAMERA_METRICS = {  # by the field of CameraStatus
    "up": (GaugeMetricFamily, "camera_up", "1 while the camera delivers frames."),
    "lag_s": (GaugeMetricFamily, "lag_seconds", "From the last frame's arrival to the end of its analysis."),
    "frames_analysed": (CounterMetricFamily, "frames_analysed", "Frames analyzed."),
    "frames_dropped": (CounterMetricFamily, "frames_dropped", "Frames dropped to bound the lag."),
    "reconnects": (CounterMetricFamily, "reconnects", "Times that the camera came back up."),
    "tracks": (CounterMetricFamily, "tracks", "Tracks started."),
}


class LiveStatusProvider(Protocol):
    """What the HTTP server reads from a running `watch`. The methods are called from any thread."""

    alerts: AlertHistory
    watchlists: WatchListRegistry

    def get_status(self) -> ServiceStatus: ...

    def get_preview(self, camera: str) -> bytes | None:
        """Return the camera's latest JPEG image, with its zones and boxes."""

    def is_in_view(self, camera: str, track_id: str) -> bool: ...


@dataclass
class StatusCollector(Collector):
    status: ServiceStatus

    def collect(self) -> Iterator[Metric]:
        for field_name, (family, name, documentation) in CAMERA_METRICS.items():
            metric = family(f"streamproc_{name}", documentation, labels=["camera"])
            for camera in self.status.cameras:
                metric.add_metric([camera.camera], getattr(camera, field_name))
            yield metric
        yield GaugeMetricFamily("streamproc_service_up", "1 while the service has no problem.", not self.status.problem)


def create_router(store: Store, live: LiveStatusProvider | None) -> APIRouter:
    router = APIRouter(tags=["monitoring"])
    history = live.alerts if live else AlertHistory(store)
    registry = live.watchlists if live else WatchListRegistry(store)

    def get_status() -> ServiceStatus:
        return live.get_status() if live else ServiceStatus()

    @router.get("/health")
    def get_health() -> Response:
        """Each camera's state and counters. The status is 503 while a camera is down or the service has a problem."""
        status = get_status()
        reply: dict[str, Any] = {"ok": status.is_healthy, "cameras": [camera.to_dict() for camera in status.cameras]}
        if status.problem:
            reply["problem"] = status.problem
        return Json(reply, 200 if status.is_healthy else 503)

    @router.get("/metrics", response_class=PlainTextResponse)
    def get_metrics() -> Response:
        """The cameras' state for Prometheus."""
        return Response(generate_latest(StatusCollector(get_status())), media_type="text/plain; version=0.0.4")

    @router.get("/api/live")
    def get_live_status() -> Response:
        """The state of the service and its cameras, the watch lists, and the latest alerts and tracks."""
        status, now = get_status(), to_local_time(time.time())
        alerts = history.list_alerts(AlertQuery(limit=RECENT_ALERT_COUNT))
        # The index has each track's current record, and no longer has a forgotten one.
        arrivals = list(filter(None, map(history.store.get_track, status.recent_track_ids)))
        tracks = [*arrivals, *(alert.track for alert in alerts)]
        reply = {
            "ok": True,
            "now": format_iso(now),
            "watching": live is not None,
            "problem": status.problem,
            "stalled": status.is_stalled,
            "cameras": [camera.to_dict() for camera in status.cameras],
            "unacknowledged": alerts.unacknowledged,
            "in_view": sorted({track.id for track in tracks if live and live.is_in_view(track.camera, track.id)}),
            "alerts": [alert.to_dict() | {"topic": f"alert/{alert.watchlist}"} for alert in alerts],
            "arrivals": [{"topic": f"track.new/{track.camera}", "track": track.to_dict()} for track in arrivals],
            "watchlists": [watchlist.to_dict(now) for watchlist in registry.list_watchlists()],
        }
        return Json(reply)

    @router.get("/api/live/image", response_class=Response)
    def get_camera_image(camera: str) -> Response:
        """The camera's latest frame as JPEG, with its zones and the tracked heads drawn in."""
        if not (preview := live and live.get_preview(camera)):
            raise NotFoundError(f"there is no image of the camera {camera!r}; it is not watched, or has sent no frame")
        return Response(preview, media_type="image/jpeg")

    @router.get("/api/outages")
    def list_outages(camera: str | None = None, since: str | None = None, until: str | None = None) -> Response:
        """The latest outages, newest first."""
        ids_by_name = store.get_camera_ids()
        camera_ids = [ids_by_name[name] for name in find_cameras(camera, tuple(ids_by_name))] if camera else []
        start = parse_span(since).start.timestamp() if since else -math.inf
        end = parse_span(until).end.timestamp() if until else math.inf
        coverage = get_coverage(store, camera_ids, start, end, time.time())
        return Json({"ok": True, "outages": [outage.to_dict() for outage in coverage.outages]})

    return router
