"""Lists and acknowledges alerts, for every interface."""

import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field

from streamproc.audit import record_event
from streamproc.config.loader import validate_section
from streamproc.config.section import Section
from streamproc.errors import NotFoundError, UsageError
from streamproc.search.time_parser import parse_span
from streamproc_retrieval.alert_records import ALERT_ID, FIRST_CURSOR, Alert, AlertFilter, AlertPage
from streamproc_retrieval.records import to_local_time
from streamproc_retrieval.sqlite import alerts as alert_table
from streamproc_retrieval.sqlite.store import Store

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000


class AlertQuery(Section):
    since: str | datetime | None = None
    until: str | datetime | None = None
    watchlist: str | None = None
    camera: str | None = None
    track: str | None = Field(None, description="A track's id.")
    acknowledged: bool | None = None
    before: str | None = Field(None, description="The `next` of a reply: continue with older alerts.")
    after: str | None = Field(None, description="A `cursor`, an alert's id or 0: list later alerts, oldest first.")
    limit: int = Field(DEFAULT_LIMIT, ge=1, le=MAX_LIMIT)

    def to_filter(self) -> AlertFilter:
        return AlertFilter(
            after_id=_parse_cursor("after", self.after),
            before_id=_parse_cursor("before", self.before),
            since=parse_span(self.since).start.timestamp() if self.since else None,
            until=parse_span(self.until).end.timestamp() if self.until else None,
            watchlist=self.watchlist,
            camera=self.camera,
            track_id=self.track,
            acknowledged=self.acknowledged,
        )


class UnstoredAlert(NamedTuple):
    alert: Alert
    thumbnail: bytes | None


class AlertHistory:
    """The alerts in the index, and those that `watch` holds in memory while the index cannot be written."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._unstored: dict[str, UnstoredAlert] = {}
        self._unstored_lock = threading.Lock()

    def handle_request(self, message: Mapping[str, Any]) -> dict[str, Any]:
        """Answer a JSON request whose keys are those of AlertQuery."""
        return self.list_alerts(validate_section(AlertQuery, dict(message))).to_dict()

    def list_alerts(self, query: AlertQuery) -> AlertPage:
        selection = query.to_filter()
        # Read first, so that an alert that is raised during this call sorts after the cursor.
        last_id = self.get_last_id()
        alerts = self.select(selection, query.limit + 1)
        has_more, alerts = len(alerts) > query.limit, alerts[: query.limit]
        next_id = alerts[-1].id if has_more else None
        if next_id and selection.after_id:
            cursor = next_id
        else:
            cursor = max(last_id, selection.after_id or FIRST_CURSOR, *(alert.id for alert in alerts))
        unstored_count = sum(not alert.acknowledged for alert in self._list_unstored())
        return AlertPage(alerts, next_id, cursor, alert_table.count_unacknowledged(self.store) + unstored_count)

    def select(self, selection: AlertFilter, limit: int) -> list[Alert]:
        # An alert leaves memory only after it is stored, so reading in this order misses none.
        alerts = {alert.id: alert for alert in self._list_unstored() if selection.accepts(alert)}
        alerts |= {alert.id: alert for alert in alert_table.select_alerts(self.store, selection, limit)}
        return [alerts[alert_id] for alert_id in sorted(alerts, reverse=selection.after_id is None)[:limit]]

    def get_last_id(self) -> str:
        unstored_ids = [alert.id for alert in self._list_unstored()]
        return max([*unstored_ids, alert_table.get_last_alert_id(self.store)])

    def get_alert(self, alert_id: str) -> Alert:
        if ALERT_ID.fullmatch(alert_id) and (alerts := self.select(AlertFilter(alert_id=alert_id), 1)):
            return alerts[0]
        raise NotFoundError(f"the index has no alert {alert_id!r}; take an id from the list of alerts")

    def get_thumbnail(self, alert: Alert) -> bytes | None:
        """Return the JPEG image of the head."""
        if unstored := self._unstored.get(alert.id):
            return unstored.thumbnail
        image = self.store.get_image(alert.track.id, "thumbnail")
        return image.data if image else None

    def acknowledge(self, alert_id: str) -> Alert:
        """Acknowledge an alert and return it. Repeating the call changes nothing."""
        if not self.get_alert(alert_id).acknowledged:
            self._mark_acknowledged([alert_id])
        return self.get_alert(alert_id)

    def acknowledge_through(self, last_id: str) -> int:
        """Acknowledge the alert `last_id` and all before it. Returns how many were unacknowledged."""
        _parse_cursor("through", last_id)
        alert_ids = {alert.id for alert in self._list_unstored() if alert.id <= last_id and not alert.acknowledged}
        alert_ids.update(alert_table.list_unacknowledged_ids(self.store, last_id))
        if alert_ids:
            self._mark_acknowledged(sorted(alert_ids))
        return len(alert_ids)

    def hold_unstored(self, alert: Alert, thumbnail: bytes | None) -> None:
        """Add or update an alert that could not be stored. It keeps its acknowledgement."""
        with self._unstored_lock:
            alert = replace(self.copy_acknowledgement(alert), stored=False)
            self._unstored[alert.id] = UnstoredAlert(alert, thumbnail)

    def copy_acknowledgement(self, alert: Alert) -> Alert:
        """Return `alert` with the acknowledgement that it received while it was not stored."""
        unstored = self._unstored.get(alert.id)
        return replace(alert, acknowledged_at=unstored.alert.acknowledged_at) if unstored else alert

    def release_unstored(self, alert_ids: Iterable[str]) -> None:
        with self._unstored_lock:
            for alert_id in alert_ids:
                self._unstored.pop(alert_id, None)

    def _list_unstored(self) -> list[Alert]:
        with self._unstored_lock:
            return [unstored.alert for unstored in self._unstored.values()]

    def _mark_acknowledged(self, alert_ids: list[str]) -> None:
        now = time.time()
        with self._unstored_lock:
            unstored_ids = self._unstored.keys() & alert_ids
            for alert_id in unstored_ids:
                alert, thumbnail = self._unstored[alert_id]
                self._unstored[alert_id] = UnstoredAlert(replace(alert, acknowledged_at=to_local_time(now)), thumbnail)
        if stored_ids := set(alert_ids) - unstored_ids:
            alert_table.mark_acknowledged(self.store, stored_ids, now)
        record_event(self.store, "acknowledge", {"first": alert_ids[0], "last": alert_ids[-1], "count": len(alert_ids)})


def _parse_cursor(key: str, cursor: str | None) -> str | None:
    if cursor in ("", "0"):
        return FIRST_CURSOR
    if cursor is not None and not ALERT_ID.fullmatch(cursor):
        raise UsageError(f"{key} must be an alert's id or a reply's cursor, got {cursor[:40]!r}")
    return cursor
