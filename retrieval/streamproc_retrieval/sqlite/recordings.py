"""The indexer's operations on sources and their tracks."""

import json
import math
import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple

from streamproc_retrieval.records import Source, StoredTrack, Track
from streamproc_retrieval.sqlite.rows import (
    SOURCE_COLUMNS,
    SOURCES,
    STORED_TRACK_COLUMNS,
    decode_source,
    decode_stored_track,
)
from streamproc_retrieval.sqlite.store import Store
from streamproc_retrieval.sqlite.tombstones import Tombstone, insert_tombstone, select_tombstones

KEY_PREFIX_LENGTH = 16  # as in the index sources_by_key_prefix
MAX_SOURCES_WITH_PREFIX = 20
IS_DEFAULT_STREAM = "json_extract(s.details, '$.stream_index') IS NULL"
SOURCE_ROW_ID = "(SELECT number FROM sources WHERE key = ?1)"


class FrameDigest(NamedTuple):
    seconds: float
    digest: int  # 64 bits, signed
    shows_head: bool


class SharedFrame(NamedTuple):
    """A frame of another source that shows a head."""

    digest: int
    source_key: str
    seconds: float  # on that source's time axis
    is_forgotten: bool  # it lies in a period that was forgotten


# Sources


def find_sources_by_path(store: Store, path: str) -> list[Source]:
    """Return the default stream of each recording that was last indexed at `path`, newest first."""
    condition = f"json_extract(s.details, '$.path') = json_extract(?, '$') AND {IS_DEFAULT_STREAM}"
    return _select_sources(store, f"{condition} ORDER BY s.number DESC", json.dumps(path))  # JSON admits surrogates


def find_source_by_sha256(store: Store, sha256: str) -> Source | None:
    """Return the default stream of the recording with this content."""
    sources = _select_sources(store, f"json_extract(s.details, '$.sha256') = ? AND {IS_DEFAULT_STREAM}", sha256)
    return sources[0] if sources else None


def find_sources_by_key_prefix(store: Store, prefix: str) -> list[Source]:
    """Return the default streams of the newest MAX_SOURCES_WITH_PREFIX recordings whose keys have this prefix."""
    condition = f"substr(s.key, 1, {KEY_PREFIX_LENGTH}) = ? AND {IS_DEFAULT_STREAM}"
    return _select_sources(store, f"{condition} ORDER BY s.number DESC LIMIT {MAX_SOURCES_WITH_PREFIX}", prefix)


def find_neighboring_source(store: Store, source: Source, *, is_earlier: bool) -> Source | None:
    """Return the recording of the same camera and stream that starts closest before, or after, `source`."""
    if source.start is None:
        return None
    comparison, order = ("<", "DESC") if is_earlier else (">", "ASC")
    sources = _select_sources(
        store,
        f"""s.camera = (SELECT camera FROM sources WHERE key = ?1) AND s.origin {comparison} ?2 AND NOT s.live
        AND json_extract(s.details, '$.stream_index') IS ?3 ORDER BY s.origin {order} LIMIT 1""",
        *(source.key, source.start.timestamp(), source.stream_index),
    )
    return sources[0] if sources else None


def list_source_keys(store: Store) -> list[str]:
    """Return the keys of all sources, in the order in which they were added."""
    return [key for (key,) in store.database.fetch_all("SELECT key FROM sources ORDER BY number")]


def get_forgotten_s(store: Store, key: str) -> float:
    """Return the second before which a source's tracks were forgotten, or -inf."""
    (forgotten_s,) = store.database.fetch_all("SELECT max(forgotten_s) FROM sources WHERE key = ?", key)[0]
    return -math.inf if forgotten_s is None else forgotten_s


def remove_empty_source(store: Store, key: str) -> None:
    """Delete a source and its gaps, unless it has tracks."""
    with store.database.write() as connection:
        statement = (
            f"DELETE FROM sources WHERE key = ?1 AND NOT EXISTS (SELECT 1 FROM tracks WHERE source = {SOURCE_ROW_ID})"
        )
        if connection.execute(statement, [key]).rowcount:
            connection.execute(
                "DELETE FROM cameras WHERE reported_at IS NULL AND number NOT IN (SELECT camera FROM sources)"
            )


def get_earlier_links(store: Store, key: str) -> dict[str, float]:
    """Return, by the key of each earlier source linked to this one, this one's start on that time axis."""
    query = f"SELECT key, offset_s FROM source_links JOIN sources ON number = earlier WHERE later = {SOURCE_ROW_ID}"
    return dict(store.database.fetch_all(query, key))


def get_later_links(store: Store, key: str) -> dict[str, float]:
    """Return, by the key of each later source linked to this one, its start on this one's time axis."""
    query = f"SELECT key, offset_s FROM source_links JOIN sources ON number = later WHERE earlier = {SOURCE_ROW_ID}"
    return dict(store.database.fetch_all(query, key))


# Tracks


def count_source_tracks(store: Store, key: str) -> int:
    return store.database.fetch_all(f"SELECT count(*) FROM tracks WHERE source = {SOURCE_ROW_ID}", key)[0][0]


def list_source_tracks(store: Store, key: str, since_s: float = -math.inf) -> list[Track]:
    """Return the tracks of a source that end at `since_s` or later, in the order of their starts."""
    with store.read_transaction():
        return [track for track_id in store.list_track_ids(key, since_s) if (track := store.get_track(track_id))]


def list_overlapping_tracks(store: Store, key: str, start_s: float, end_s: float) -> list[StoredTrack]:
    """Return the tracks that overlap a span of a source, without images, in the order of their starts."""
    query = f"""SELECT {STORED_TRACK_COLUMNS} FROM tracks t
        WHERE source = {SOURCE_ROW_ID} AND end_s >= ?2 AND start_s <= ?3 ORDER BY start_s, id"""
    return [decode_stored_track(*row) for row in store.database.fetch_all(query, key, start_s, end_s)]


def is_referenced(store: Store, track_id: str) -> bool:
    """Whether a case, an alert or a watch list refers to a track."""
    query = """SELECT 1 FROM tracks t WHERE id = ? AND (
        EXISTS (SELECT 1 FROM case_tracks WHERE track = t.number)
        OR EXISTS (SELECT 1 FROM alerts WHERE track = t.number)
        OR EXISTS (SELECT 1 FROM watchlists WHERE example_track = t.number))"""
    return bool(store.database.fetch_all(query, track_id))


# Tombstones


def has_forgotten_anything(store: Store) -> bool:
    query = """SELECT EXISTS (SELECT 1 FROM tombstone_paths) OR EXISTS (SELECT 1 FROM tombstones)
        OR EXISTS (SELECT 1 FROM sources WHERE forgotten_s IS NOT NULL)"""
    return bool(store.database.fetch_all(query)[0][0])


def list_tombstones(store: Store, key: str, start_s: float = -math.inf, end_s: float = math.inf) -> list[Tombstone]:
    """Return the tombstones that overlap a span of a source, on that source's time axis."""
    with store.database.read() as connection:
        return select_tombstones(connection, _get_source_row_id(connection, key), start_s, end_s)


def put_tombstone(store: Store, key: str, tombstone: Tombstone) -> None:
    with store.database.write() as connection:
        insert_tombstone(connection, _get_source_row_id(connection, key), tombstone)


# Frame digests


def list_frame_digests(store: Store, key: str) -> list[FrameDigest]:
    query = f"SELECT seconds, digest, shows_head FROM frame_digests WHERE source = {SOURCE_ROW_ID}"
    return [FrameDigest(*row) for row in store.database.fetch_all(query, key)]


def put_frame_digests(store: Store, key: str, digests: Iterable[FrameDigest]) -> None:
    with store.database.write() as connection:
        statement = f"INSERT OR IGNORE INTO frame_digests VALUES ({SOURCE_ROW_ID}, ?2, ?3, ?4)"
        connection.executemany(statement, [(key, *digest) for digest in digests])


def prune_frame_digests(store: Store, key: str, start_s: float, end_s: float, valid_digests: Collection[int]) -> None:
    """Delete the digests in [start_s, end_s) that are not among `valid_digests`, as after a file's repair."""
    with store.database.write() as connection:
        span = f"source = {SOURCE_ROW_ID} AND seconds >= ?2 AND seconds < ?3"
        rows = connection.execute(f"SELECT digest FROM frame_digests WHERE {span}", [key, start_s, end_s]).fetchall()
        outdated_rows = [(key, start_s, end_s, digest) for (digest,) in rows if digest not in valid_digests]
        connection.executemany(f"DELETE FROM frame_digests WHERE {span} AND digest = ?4", outdated_rows)


def find_shared_frames(store: Store, key: str, digests: Iterable[int]) -> list[SharedFrame]:
    """Return the frames that show a head in other sources and have one of these digests."""
    query = """SELECT digest, s.key, seconds, coalesce(seconds < forgotten_s, FALSE)
        FROM json_each(?2) CROSS JOIN frame_digests ON digest = value AND shows_head
        JOIN sources s ON s.number = source WHERE s.key != ?1"""
    return [SharedFrame(*row) for row in store.database.fetch_all(query, key, json.dumps(list(digests)))]


def list_tombstoned_sources_without_digests(store: Store) -> list[Source]:
    """Return the recordings that were indexed in format 1, which has no frame digests, and have tombstones."""
    return _select_sources(
        store,
        """s.number IN (SELECT source FROM tombstones UNION SELECT source FROM tombstone_paths) AND NOT s.live
        AND NOT EXISTS (SELECT 1 FROM frame_digests WHERE source = s.number)""",
    )


def _select_sources(store: Store, condition: str, *values: object) -> list[Source]:
    query = f"SELECT {SOURCE_COLUMNS}, s.progress FROM {SOURCES} WHERE {condition}"
    return [decode_source(*row) for row in store.database.fetch_all(query, *values)]


def _get_source_row_id(connection: sqlite3.Connection, key: str) -> int:
    return connection.execute(f"SELECT {SOURCE_ROW_ID}", [key]).fetchone()[0]
