"""Alerts in the Python API."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from streamproc.alerts.history import MAX_LIMIT, AlertHistory, AlertQuery
from streamproc.config.loader import StrPath, validate_section
from streamproc.errors import UsageError
from streamproc.store import open_store
from streamproc_retrieval.alert_records import Alert, AlertPage


def list_alerts(
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    watchlist: str | None = None,
    camera: str | None = None,
    track: str | None = None,
    acknowledged: bool | None = None,
    after: str | None = None,
    limit: int = 0,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> AlertPage:
    """Return the stored alerts, newest first.

    Args:
        since: A time, as in `query`. So is `until`.
        watchlist: A watch list's exact name.
        camera: A camera's exact name.
        track: A track's id.
        acknowledged: Only the alerts that are, or are not, acknowledged.
        after: The `cursor` of an earlier result, or an alert's id. Only later alerts are returned, oldest first.
        limit: The maximum number of alerts; 0 means all.
        db: The index directory.
        config: A YAML configuration file, whose `db` is used if `db` is not given.
    """
    filters = {"watchlist": watchlist, "camera": camera, "track": track, "acknowledged": acknowledged}
    with open_store(db, config=config) as store:
        history = AlertHistory(store)
        return fetch_all_pages(
            lambda **keys: history.list_alerts(validate_section(AlertQuery, keys)),
            limit,
            since=since,
            until=until,
            after=after,
            **filters,
        )


def acknowledge_alerts(
    ids: str | Sequence[str], *, db: StrPath | None = None, config: StrPath | None = None
) -> list[Alert]:
    """Acknowledge alerts and return them. If an id is unknown, raise UsageError and acknowledge none."""
    with open_store(db, config=config) as store:
        history = AlertHistory(store)
        alerts = [history.get_alert(alert_id) for alert_id in ([ids] if isinstance(ids, str) else ids)]
        return [history.acknowledge(alert.id) for alert in alerts]


def fetch_all_pages(fetch_page: Callable[..., AlertPage], limit: int, **filters: Any) -> AlertPage:
    """Call `fetch_page` with the keys of AlertQuery until `limit` alerts are fetched, or all if `limit` is 0."""
    if limit < 0:
        raise UsageError(f"limit must be 0 or more, got {limit}")
    cursor_key = "before" if filters.get("after") is None else "after"
    alerts: list[Alert] = []
    pages: list[AlertPage] = []
    while not pages or (pages[-1].next and len(alerts) != limit):
        page_size = min(limit - len(alerts), MAX_LIMIT) if limit else MAX_LIMIT
        pages.append(fetch_page(**filters, limit=page_size))
        alerts += pages[-1]
        filters[cursor_key] = pages[-1].next
    cursor = pages[0].cursor if cursor_key == "before" else pages[-1].cursor
    return replace(pages[-1], alerts=alerts, cursor=cursor)
