"""Forgetting tracks on request. This module marks them, and `erasure` removes what is marked."""

import math
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from streamproc_retrieval.sqlite.batches import delete_in_batches
from streamproc_retrieval.sqlite.erasure import SOURCE_TRACKS, announce_erasure, finish_erasure
from streamproc_retrieval.sqlite.errors import StoreError
from streamproc_retrieval.sqlite.footage import CLIP_MARGIN_S
from streamproc_retrieval.sqlite.images import add_redaction
from streamproc_retrieval.sqlite.rows import STORED_TRACK_COLUMNS, decode_stored_track
from streamproc_retrieval.sqlite.state import mark_erasure_pending
from streamproc_retrieval.sqlite.store import Store
from streamproc_retrieval.sqlite.tombstones import add_tombstone, has_tombstone

CHECKPOINT_TIMEOUT_S = 10
TIME_RESOLUTION_S = 0.001
# How far each source reaches now. What a camera sees later, or a finished file gains later, is not forgotten.
SOURCE_EXTENT_S = f"""max(
    iif(live, coalesce(:now - origin, 0), iif(done, coalesce(json_extract(details, '$.duration_s'), 0), 9e999)),
    coalesce((SELECT max(start_s) + {TIME_RESOLUTION_S} FROM tracks WHERE source = s.number), 0))"""
CUTOFFS_QUERY = f"""
    SELECT number, key, live,
        iif(:before IS NULL, {SOURCE_EXTENT_S}, min({SOURCE_EXTENT_S}, :before - origin)) AS cutoff_s
    FROM sources s WHERE camera = coalesce(:camera, camera) AND cutoff_s > coalesce(forgotten_s, -1)"""


@dataclass(frozen=True)
class DeletionResult:
    track_count: int
    deleted_footage: list[str]  # the paths of live segments that were deleted
    remaining_footage: list[str]  # the paths of files that still show the forgotten people


class SourceCutoff(NamedTuple):
    """A row of CUTOFFS_QUERY: the source's tracks that start before `seconds` are to be forgotten."""

    source_row_id: int
    source_key: str
    is_live: bool
    seconds: float


def forget_tracks(store: Store, track_ids: Sequence[str]) -> DeletionResult:
    """Erase these tracks, leaving a tombstone and a redaction of each. Unknown ids are ignored."""

    def mark_batch(connection: sqlite3.Connection, batch: Sequence[str]) -> None:
        for track_id in batch:
            query = f"SELECT source, {STORED_TRACK_COLUMNS} FROM tracks t WHERE id = ?"
            for source_row_id, *columns in connection.execute(query, [track_id]).fetchall():
                track = decode_stored_track(*columns)
                add_tombstone(connection, source_row_id, track)
                add_redaction(connection, source_row_id, track)
        mark_erasure_pending(connection)

    stored_ids, footage_paths = [], []
    with store.read_transaction():
        for track_id in dict.fromkeys(track_ids):
            if (track := store.get_track(track_id)) and (source := store.get_track_source(track_id)):
                stored_ids.append(track_id)
                margin_s = CLIP_MARGIN_S if source.live else 0
                footage_paths += _list_footage(store, source.key, track.start_s - margin_s, track.end_s + margin_s)
    with announce_erasure(store):
        delete_in_batches(store.database, stored_ids, mark_batch)
        return _finish_deletion(store, len(stored_ids), footage_paths)


def forget_period(store: Store, camera_id: int | None, before: float | None) -> DeletionResult:
    """Erase the tracks of a camera (None: of all) that began before a POSIX time (None: at any time)."""
    parameters = {"camera": camera_id, "before": before, "now": time.time()}

    def mark_batch(connection: sqlite3.Connection, batch: Sequence[SourceCutoff]) -> None:
        rows = [(cutoff.seconds, cutoff.source_row_id) for cutoff in batch]
        connection.executemany("UPDATE sources SET forgotten_s = ? WHERE number = ?", rows)
        mark_erasure_pending(connection)

    def forget_outages(connection: sqlite3.Connection, camera_ids: Sequence[int]) -> None:
        rows = [parameters | {"camera": row_id} for row_id in camera_ids]
        connection.executemany(
            "DELETE FROM outages WHERE camera = :camera AND (:before IS NULL OR ended <= :before)", rows
        )
        connection.executemany(
            """UPDATE cameras SET is_retired = is_retired OR :before IS NULL,
                forgotten_before = max(coalesce(forgotten_before, -9e999), min(coalesce(:before, :now), :now))
            WHERE number = :camera""",
            rows,
        )

    with store.database.read() as connection:
        cutoffs = [SourceCutoff(*row) for row in connection.execute(CUTOFFS_QUERY, parameters)]
        track_count, footage_paths = _list_content_before(store, cutoffs)
    live_camera_ids = [
        camera.id for camera in store.list_cameras() if camera.is_live and camera_id in (None, camera.id)
    ]
    with announce_erasure(store):
        delete_in_batches(store.database, cutoffs, mark_batch)
        delete_in_batches(store.database, live_camera_ids, forget_outages)
        return _finish_deletion(store, track_count, footage_paths)


def was_forgotten(store: Store, track_id: str) -> bool:
    """Return whether the track was forgotten by its id."""
    with store.database.read() as connection:
        return has_tombstone(connection, track_id)


def count_undated_tracks(store: Store, camera_id: int | None) -> int:
    """Count the tracks of a camera (None: of all) that have no wall-clock time."""
    query = f"SELECT count(*) FROM {SOURCE_TRACKS} WHERE origin IS NULL AND camera = coalesce(?, camera)"
    return store.database.fetch_all(query, camera_id)[0][0]


def _list_content_before(store: Store, cutoffs: Sequence[SourceCutoff]) -> tuple[int, list[str]]:
    """Return the number of tracks before the cutoffs, and the paths of their footage and of all live segments there."""
    track_count, footage_paths = 0, []
    for cutoff in cutoffs:
        query = "SELECT count(*), coalesce(max(end_s), 0) FROM tracks WHERE source = ? AND start_s < ?"
        [(source_track_count, end_s)] = store.database.fetch_all(query, cutoff.source_row_id, cutoff.seconds)
        track_count += source_track_count
        if cutoff.is_live:
            footage_paths += _list_footage(store, cutoff.source_key, -math.inf, max(end_s, cutoff.seconds))
        elif source_track_count:
            footage_paths += _list_footage(store, cutoff.source_key, 0, end_s)
    return track_count, footage_paths


def _list_footage(store: Store, source_key: str, start_s: float, end_s: float) -> list[str]:
    return [segment.path for segment in store.list_segments(source_key, start_s, end_s) if Path(segment.path).exists()]


def _finish_deletion(store: Store, track_count: int, footage_paths: list[str]) -> DeletionResult:
    if not finish_erasure(store, CHECKPOINT_TIMEOUT_S):
        raise StoreError(
            f"index {store.directory}: the tracks are deleted, but their bytes remain in the index's files, because "
            f"another process has been reading for over {CHECKPOINT_TIMEOUT_S} s. The first command that opens the "
            "index after that process has finished will overwrite them"
        )
    remaining_paths = {path for path in footage_paths if Path(path).exists()}
    return DeletionResult(track_count, sorted(set(footage_paths) - remaining_paths), sorted(remaining_paths))
