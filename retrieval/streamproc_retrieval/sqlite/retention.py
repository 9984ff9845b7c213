"""Expiring tracks and recorded segments by age and by size. The tracks of cases, and their segments, are exempt."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing

from streamproc_retrieval.sqlite.batches import delete_in_batches
from streamproc_retrieval.sqlite.deletion import TIME_RESOLUTION_S
from streamproc_retrieval.sqlite.erasure import (
    NOT_IN_CASE,
    SOURCE_TRACKS,
    announce_erasure,
    delete_marked_rows,
    finish_erasure,
    get_pending_erasure_count,
)
from streamproc_retrieval.sqlite.footage import get_segment_bytes
from streamproc_retrieval.sqlite.state import mark_erasure_pending
from streamproc_retrieval.sqlite.store import Store

CHECKPOINT_TIMEOUT_S = 1
MAX_EVICTED_PER_STEP = 100_000  # bounds the memory of the sort
ROW_OVERHEAD_BYTES = 200  # of a track or an image: its numeric columns and index entries
AGE_ORIGIN = "coalesce(origin, added_at)"  # an undated recording's age counts from its indexing
EXPIRING_SOURCES_QUERY = f"""
    SELECT number, ? - {AGE_ORIGIN} AS cutoff_s FROM sources s
    WHERE EXISTS (SELECT 1 FROM tracks t WHERE source = s.number AND start_s < cutoff_s AND {NOT_IN_CASE})
        OR live AND EXISTS (SELECT 1 FROM segments WHERE source = s.number AND end_s <= cutoff_s)"""
# The time at which each track and segment expires, with a track's row id or a segment's size.
EXPIRY_ORDER_QUERY = f"""
    SELECT {AGE_ORIGIN} + start_s, t.number, NULL FROM {SOURCE_TRACKS} WHERE {NOT_IN_CASE}
    UNION ALL SELECT {AGE_ORIGIN} + end_s, NULL, size FROM sources s CROSS JOIN segments ON source = s.number
        WHERE end_s > coalesce(expired_s, -9e999)
    ORDER BY 1 LIMIT {MAX_EVICTED_PER_STEP}"""
TRACK_BYTES_QUERY = f"""
    SELECT length(spacer) + length(probabilities) + length(vector) + coalesce(length(clothing_vector), 0)
        + length(details) + {ROW_OVERHEAD_BYTES}
        + (SELECT total(length(p.spacer) + length(data) + {ROW_OVERHEAD_BYTES}) FROM pictures p WHERE track = number)
    FROM tracks WHERE number = ?"""
UNUSED_LIVE_SOURCES_QUERY = """
    SELECT number FROM sources s WHERE live AND origin < ?
        AND number NOT IN (SELECT max(number) FROM sources WHERE live GROUP BY camera)
        AND NOT EXISTS (SELECT 1 FROM tracks WHERE source = s.number)
        AND NOT EXISTS (SELECT 1 FROM segments WHERE source = s.number)"""


def apply_retention(store: Store, *, max_age_s: float | None = None, max_bytes: int | None = None) -> int:
    """Erase what is older than `max_age_s`, then the oldest until the database and the segments fit `max_bytes`.

    It also finishes any pending erasure. Returns the number of tracks that expired.
    """
    track_count = 0
    with announce_erasure(store):
        if max_age_s is not None:
            track_count += _expire_before(store, time.time() - max_age_s)
        while max_bytes is not None and (cutoff := _find_eviction_cutoff(store, max_bytes)) is not None:
            track_count += _expire_before(store, cutoff)
        if get_pending_erasure_count(store):
            finish_erasure(store, CHECKPOINT_TIMEOUT_S)
    return track_count


def _find_eviction_cutoff(store: Store, max_bytes: int) -> float | None:
    """Return the POSIX time before which the excess over `max_bytes` lies, or None if nothing need or can expire."""
    cutoff = None
    with store.database.read() as connection:
        excess_bytes = store.get_used_bytes() + get_segment_bytes(store) - max_bytes
        if excess_bytes <= 0:
            return None
        with closing(connection.execute(EXPIRY_ORDER_QUERY)) as oldest_first:
            while excess_bytes > 0 and (row := oldest_first.fetchone()):
                timestamp, track_row_id, segment_bytes = row
                cutoff = timestamp + TIME_RESOLUTION_S
                if track_row_id is None:
                    excess_bytes -= segment_bytes
                else:
                    excess_bytes -= connection.execute(TRACK_BYTES_QUERY, [track_row_id]).fetchone()[0]
    return cutoff


def _expire_before(store: Store, cutoff: float) -> int:
    def mark_sources(connection: sqlite3.Connection, batch: Sequence[tuple[int, float]]) -> None:
        statement = "UPDATE sources SET expired_s = max(coalesce(expired_s, ?2), ?2) WHERE number = ?1"
        connection.executemany(statement, batch)
        mark_erasure_pending(connection)

    def expire_outages(connection: sqlite3.Connection, camera_ids: Sequence[int]) -> None:
        rows = [(camera_id, cutoff) for camera_id in camera_ids]
        statement = "UPDATE cameras SET expired_before = max(coalesce(expired_before, ?2), ?2) WHERE number = ?1"
        connection.executemany(statement, rows)
        connection.executemany("DELETE FROM outages WHERE camera = ? AND ended < ?", rows)

    def delete_sources(connection: sqlite3.Connection, rows: Sequence[tuple[int]]) -> None:
        connection.executemany("DELETE FROM sources WHERE number = ?", rows)

    database = store.database
    track_count = 0
    if expiring_sources := database.fetch_all(EXPIRING_SOURCES_QUERY, cutoff):
        delete_in_batches(database, expiring_sources, mark_sources)
        track_count = delete_marked_rows(store)
    delete_in_batches(database, [camera.id for camera in store.list_cameras() if camera.is_live], expire_outages)
    delete_in_batches(database, database.fetch_all(UNUSED_LIVE_SOURCES_QUERY, cutoff), delete_sources)
    return track_count
