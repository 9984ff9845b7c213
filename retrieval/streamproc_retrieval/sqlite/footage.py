"""Deleting the segments that were recorded from live cameras."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from streamproc_retrieval.sqlite.batches import delete_in_batches
from streamproc_retrieval.sqlite.store import Store

CLIP_MARGIN_S = 1  # a track's clip includes this much before and after it
# Conditions on a segment `g`, and a track or redaction `t`.
OVERLAP = f"t.source = g.source AND t.start_s <= g.end_s + {CLIP_MARGIN_S} AND t.end_s >= g.start_s - {CLIP_MARGIN_S}"
SHOWS_NO_TRACK = f"(SELECT 1 FROM tracks t WHERE {OVERLAP} ORDER BY t.start_s DESC LIMIT 1) IS NULL"
SHOWS_CASE_TRACK = f"EXISTS (SELECT 1 FROM case_tracks CROSS JOIN tracks t ON t.number = track WHERE {OVERLAP})"
SOURCE_SEGMENTS = "sources s CROSS JOIN segments g ON g.source = s.number"
MARKED_SEGMENTS_QUERY = f"""
    SELECT number FROM segments g WHERE {SHOWS_NO_TRACK} AND number IN (
        SELECT g.number FROM {SOURCE_SEGMENTS} WHERE live AND g.end_s <= expired_s
        UNION SELECT g.number FROM {SOURCE_SEGMENTS} WHERE live AND forgotten_s IS NOT NULL AND g.start_s < forgotten_s
        UNION SELECT g.number FROM redactions t CROSS JOIN segments g ON {OVERLAP} WHERE NOT is_applied)"""


def delete_marked_segments(store: Store) -> None:
    """Delete the segments that have expired or show a forgotten person, unless they show a track that is kept."""
    _delete_segments(store, [row_id for (row_id,) in store.database.fetch_all(MARKED_SEGMENTS_QUERY)])


def evict_segments(store: Store, byte_count: int) -> int:
    """Delete the oldest segments that no case needs, until `byte_count` bytes are freed. Returns the freed bytes."""
    query = f"SELECT number, size FROM segments g WHERE NOT {SHOWS_CASE_TRACK} ORDER BY number"
    row_ids, freed_bytes = [], 0
    with store.database.read() as connection, closing(connection.execute(query)) as segments:
        while freed_bytes < byte_count and (row := segments.fetchone()):
            row_ids.append(row[0])
            freed_bytes += row[1]
    _delete_segments(store, row_ids)
    return freed_bytes


def get_segment_bytes(store: Store) -> int:
    """Return the total size of the recorded segments."""
    return int(store.database.fetch_all("SELECT total(size) FROM segments")[0][0])


def _delete_segments(store: Store, row_ids: Sequence[int]) -> None:
    def delete_batch(connection: sqlite3.Connection, batch: Sequence[int]) -> None:
        statement = "DELETE FROM segments WHERE number IN (SELECT value FROM json_each(?)) RETURNING path"
        # The files go before the commit: an interruption then leaves rows to retry, not files that nothing lists.
        for (path,) in connection.execute(statement, [json.dumps(batch)]).fetchall():
            Path(store.directory, path).unlink(missing_ok=True)

    delete_in_batches(store.database, row_ids, delete_batch)
