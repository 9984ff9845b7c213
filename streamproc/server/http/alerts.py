"""Alerts and watch lists over HTTP."""

from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import ConfigDict, Field

from streamproc.alerts.history import AlertHistory, AlertQuery
from streamproc.alerts.watchlists import RuntimeDefinition, WatchList, WatchListRegistry
from streamproc.config.section import Name, Section
from streamproc.errors import NotFoundError, UsageError
from streamproc.server.http.monitoring import LiveStatusProvider
from streamproc.server.http.responses import Json
from streamproc_retrieval.sqlite.store import Store

MAX_LIFETIME_S = 100 * 365 * 86400


class RequestModel(Section):
    model_config = ConfigDict(defer_build=False)  # FastAPI needs the schema when a route is added


class AlertParameters(AlertQuery, RequestModel):
    pass


class NewWatchList(RuntimeDefinition, RequestModel):
    name: Name
    expires_in_s: float | None = Field(None, gt=0, le=MAX_LIFETIME_S)

    def to_definition(self, now: datetime) -> RuntimeDefinition:
        if self.expires_at and self.expires_in_s:
            raise UsageError("give either expires_at or expires_in_s")
        expiry = {"expires_at": now + timedelta(seconds=self.expires_in_s)} if self.expires_in_s else {}
        return RuntimeDefinition(**self.model_dump(include=set(RuntimeDefinition.model_fields)) | expiry)


class WatchListUpdate(RequestModel):
    paused: bool


class AcknowledgedRange(RequestModel):
    through: str = Field(description="The id of the newest alert to acknowledge.")


def create_router(store: Store, live: LiveStatusProvider | None) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["alerts"])
    _add_alert_routes(router, live.alerts if live else AlertHistory(store))
    _add_watchlist_routes(router, live.watchlists if live else WatchListRegistry(store))
    return router


def _add_alert_routes(router: APIRouter, history: AlertHistory) -> None:
    @router.get("/alerts")
    def list_alerts(query: Annotated[AlertParameters, Query()]) -> Response:
        """Alerts, newest first; with `after`, oldest first."""
        return Json({"ok": True, **history.list_alerts(query).to_dict()})

    @router.post("/alerts/acknowledge")
    def acknowledge_alerts(acknowledged: AcknowledgedRange) -> Response:
        """Acknowledge an alert and all before it."""
        return Json({"ok": True, "acknowledged": history.acknowledge_through(acknowledged.through)})

    @router.get("/alerts/{id}")
    def get_alert(id: str) -> Response:
        """An alert with its track's current record."""
        return Json({"ok": True, "alert": history.get_alert(id).to_dict()})

    @router.get("/alerts/{id}/image", response_class=Response)
    def get_alert_image(id: str) -> Response:
        """The track's thumbnail as JPEG. It is available even if the alert could not be stored."""
        if not (thumbnail := history.get_thumbnail(history.get_alert(id))):
            raise NotFoundError(f"the track of the alert {id!r} has no thumbnail")
        return Response(thumbnail, media_type="image/jpeg")

    @router.post("/alerts/{id}/acknowledge")
    def acknowledge_alert(id: str) -> Response:
        """Acknowledge one alert."""
        return Json({"ok": True, "alert": history.acknowledge(id).to_dict()})


def _add_watchlist_routes(router: APIRouter, registry: WatchListRegistry) -> None:
    @router.get("/watchlists")
    def list_watchlists() -> Response:
        """All watch lists, by name."""
        now = datetime.now().astimezone()
        return Json({"ok": True, "watchlists": [watchlist.to_dict(now) for watchlist in registry.list_watchlists()]})

    @router.post("/watchlists", status_code=201)
    def add_watchlist(request: NewWatchList) -> Response:
        """Add a watch list from words (`text`), from a track's appearance (`like`), or from both."""
        definition = request.to_definition(datetime.now().astimezone())
        return _make_watchlist_response(registry.add(request.name.strip(), definition), 201)

    @router.patch("/watchlists/{name:path}")
    def update_watchlist(name: str, update: WatchListUpdate) -> Response:
        """Pause or resume a watch list."""
        return _make_watchlist_response(registry.set_paused(name, update.paused))

    @router.delete("/watchlists/{name:path}")
    def remove_watchlist(name: str) -> Response:
        """Remove a watch list. Its alerts are kept."""
        registry.remove(name)
        return Json({"ok": True})


def _make_watchlist_response(watchlist: WatchList, status: int = 200) -> Response:
    return Json({"ok": True, "watchlist": watchlist.to_dict(datetime.now().astimezone())}, status)
