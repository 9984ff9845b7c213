"""Alerts, and how far each destination of notifications has received them."""

import json
from collections.abc import Iterable

from streamproc_retrieval.alert_records import FIRST_CURSOR, Alert, AlertFilter
from streamproc_retrieval.records import to_local_time
from streamproc_retrieval.sqlite.store import Store

ALERTS = """alerts a CROSS JOIN tracks t ON t.number = a.track
    CROSS JOIN sources s ON s.number = t.source CROSS JOIN cameras c ON c.number = s.camera"""
CONDITIONS = {  # by the field of AlertFilter
    "alert_id": "a.id = ?",
    "after_id": "a.id > ?",
    "before_id": "a.id < ?",
    "since": "raised_at >= ?",
    "until": "raised_at <= ?",
    "watchlist": "watchlist = ?",
    "camera": "c.name = ?",
    "track_id": "a.track = (SELECT number FROM tracks WHERE id = ?)",
    "acknowledged": "(acknowledged_at IS NOT NULL) = ?",
}


def put_alerts(store: Store, alerts: Iterable[Alert]) -> None:
    """Add alerts, or update `overturned` of those that exist. An alert whose track is not stored is skipped."""
    with store.database.write() as connection:
        for alert in alerts:
            acknowledged_at = alert.acknowledged_at.timestamp() if alert.acknowledged_at else None
            values = alert.watchlist, alert.at.timestamp(), alert.score, acknowledged_at, alert.overturned
            connection.execute(
                """INSERT INTO alerts SELECT ?, number, ?, ?, ?, ?, ? FROM tracks WHERE id = ?
                ON CONFLICT (id) DO UPDATE SET overturned = excluded.overturned""",
                [alert.id, *values, alert.track.id],
            )


def select_alerts(store: Store, selection: AlertFilter, limit: int | None = None) -> list[Alert]:
    """Return the first `limit` alerts in the order that `selection` implies."""
    values = {name: value for name, value in vars(selection).items() if value is not None}
    query = f"""SELECT track, a.id, watchlist, raised_at, score, acknowledged_at, overturned FROM {ALERTS}
        WHERE {" AND ".join(CONDITIONS[name] for name in values) or "TRUE"}
        ORDER BY a.id {"DESC" if selection.after_id is None else "ASC"} LIMIT ?"""
    with store.database.read():
        rows = store.database.fetch_all(query, *values.values(), -1 if limit is None else limit)
        tracks = store.get_tracks([row[0] for row in rows]) if rows else []
    return [
        Alert(
            id=alert_id,
            watchlist=watchlist,
            at=to_local_time(raised_at),
            score=score,
            track=track,
            acknowledged_at=None if acknowledged_at is None else to_local_time(acknowledged_at),
            overturned=bool(overturned),
        )
        for (_, alert_id, watchlist, raised_at, score, acknowledged_at, overturned), track in zip(
            rows, tracks, strict=True
        )
    ]


def list_track_alerts(store: Store, track_id: str) -> list[Alert]:
    """Return a track's alerts, oldest first."""
    return select_alerts(store, AlertFilter(track_id=track_id, after_id=FIRST_CURSOR))


def get_last_alert_id(store: Store) -> str:
    """Return the id of the newest alert, or FIRST_CURSOR."""
    return store.database.fetch_all("SELECT max(id) FROM alerts")[0][0] or FIRST_CURSOR


def get_last_alert_times(store: Store) -> dict[tuple[str, str], float]:
    """Return the POSIX time of the newest alert, by watch list and camera."""
    rows = store.database.fetch_all(f"SELECT watchlist, c.name, max(raised_at) FROM {ALERTS} GROUP BY 1, 2")
    return {(watchlist, camera): raised_at for watchlist, camera, raised_at in rows}


def list_unacknowledged_ids(store: Store, through_id: str) -> list[str]:
    rows = store.database.fetch_all("SELECT id FROM alerts WHERE acknowledged_at IS NULL AND id <= ?", through_id)
    return [alert_id for (alert_id,) in rows]


def count_unacknowledged(store: Store) -> int:
    return store.database.fetch_all("SELECT count(*) FROM alerts WHERE acknowledged_at IS NULL")[0][0]


def mark_acknowledged(store: Store, alert_ids: Iterable[str], timestamp: float) -> None:
    """An alert that is already acknowledged keeps its time."""
    with store.database.write() as connection:
        connection.execute(
            """UPDATE alerts SET acknowledged_at = ?
            WHERE acknowledged_at IS NULL AND id IN (SELECT value FROM json_each(?))""",
            [timestamp, json.dumps(list(alert_ids))],
        )


def get_delivery_cursor(store: Store, destination: str) -> str | None:
    """Return the id of the last alert that `destination` accepted, or None for a new destination."""
    return store.database.fetch_all("SELECT max(last_alert) FROM deliveries WHERE destination = ?", destination)[0][0]


def put_delivery_cursor(store: Store, destination: str, alert_id: str) -> None:
    """Raises StoreBusyError at once if another writer is active."""
    with store.database.try_write() as connection:
        connection.execute("INSERT OR REPLACE INTO deliveries VALUES (?, ?)", [destination, alert_id])
