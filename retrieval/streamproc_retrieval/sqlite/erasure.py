"""The second phase of every deletion: removing what the first phase marked, and every copy of it.

The marks are stored, and `state.pending_erasures` stays above 0 until the end, so any process can finish the work.
"""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from streamproc_retrieval.sqlite import images
from streamproc_retrieval.sqlite.batches import delete_in_batches, free_working_space, run_deletion_step
from streamproc_retrieval.sqlite.connection import BUSY_TIMEOUT_S, Database
from streamproc_retrieval.sqlite.errors import DiskFullError, StoreError, translate_os_errors
from streamproc_retrieval.sqlite.file_lock import lock_file
from streamproc_retrieval.sqlite.footage import delete_marked_segments
from streamproc_retrieval.sqlite.rows import STORED_TRACK_COLUMNS, decode_stored_track
from streamproc_retrieval.sqlite.store import Store
from streamproc_retrieval.sqlite.tombstones import add_tombstone
from streamproc_retrieval.sqlite.tracks import overlaps_kept_period

ERASURE_LOCK_NAME = "erasure.lock"
RESUME_BUSY_TIMEOUT_S = 1
CHECKPOINT_INTERVAL_S = 0.05

SOURCE_TRACKS = "sources s CROSS JOIN tracks t ON t.source = s.number"
NOT_IN_CASE = "t.number NOT IN (SELECT track FROM case_tracks)"
FORGOTTEN_TRACKS_QUERY = f"""
    SELECT t.number FROM {SOURCE_TRACKS} AND t.start_s < forgotten_s
    UNION SELECT t.number FROM tombstone_paths CROSS JOIN tracks t USING (id)"""
EXPIRED_TRACKS_QUERY = f"SELECT t.number FROM {SOURCE_TRACKS} AND t.start_s < expired_s WHERE {NOT_IN_CASE}"


@contextmanager
def announce_erasure(store: Store) -> Iterator[None]:
    """Tell other processes that a pending erasure is in progress, not interrupted."""
    with ExitStack() as stack:
        with translate_os_errors(store.directory):
            stack.enter_context(lock_file(store.directory / ERASURE_LOCK_NAME, BUSY_TIMEOUT_S, shared=True))
        yield


def get_pending_erasure_count(store: Store) -> int:
    return store.database.fetch_all("SELECT pending_erasures FROM state")[0][0]


def resume_erasure(store: Store) -> None:
    """Finish an interrupted erasure, unless the index is read-only or busy."""
    if not get_pending_erasure_count(store):
        return
    with suppress(OSError):
        with lock_file(store.directory / ERASURE_LOCK_NAME, timeout_s=0):
            pass  # no other process is erasing
        with announce_erasure(store), store.database.use_busy_timeout(RESUME_BUSY_TIMEOUT_S):
            finish_erasure(store, checkpoint_timeout_s=0)


def finish_erasure(store: Store, checkpoint_timeout_s: float) -> bool:
    """Delete everything that is marked, blank the images that show forgotten people, and empty the WAL.

    Returns:
        False if a reader kept the WAL from being emptied for `checkpoint_timeout_s`. The erasure then stays pending.
    """
    pending_count = get_pending_erasure_count(store)
    delete_marked_rows(store)
    is_wal_empty = _wait_for_empty_wal(store.database, checkpoint_timeout_s)
    if is_wal_empty and pending_count:
        # If the count has changed, another process has marked more in the meantime.
        statement = "UPDATE state SET pending_erasures = 0 WHERE pending_erasures = ?"
        run_deletion_step(store.database, lambda connection: connection.execute(statement, [pending_count]))
    with suppress(StoreError):
        store.database.restore_reserve()
    return is_wal_empty


def delete_marked_rows(store: Store) -> int:
    """Delete the marked tracks and segments, and apply new redactions. Returns the number of expired tracks."""
    database = store.database
    forgotten_row_ids = [row_id for (row_id,) in database.fetch_all(FORGOTTEN_TRACKS_QUERY)]
    delete_in_batches(database, forgotten_row_ids, partial(_delete_forgotten_tracks, store))
    expired_row_ids = [row_id for (row_id,) in database.fetch_all(EXPIRED_TRACKS_QUERY)]
    delete_in_batches(database, expired_row_ids, partial(_delete_expired_tracks, store))
    _apply_redactions(store)
    return len(expired_row_ids)


def _apply_redactions(store: Store) -> None:
    """Blank the stored images and delete the marked segments, then mark the new redactions as applied."""
    database = store.database
    # A redaction whose track still exists was added during this erasure; the process that added it will apply it.
    redactions = database.fetch_all(
        """SELECT number, source, path FROM redactions WHERE NOT is_applied
        AND NOT EXISTS (SELECT 1 FROM tombstone_paths JOIN tracks USING (id) WHERE id = track_id)"""
    )
    delete_marked_segments(store)
    people_by_source = defaultdict(list)
    for _, source_row_id, path in redactions:
        people_by_source[source_row_id].append(images.decode_path(path))
    for source_row_id, people in people_by_source.items():
        with database.read() as connection:
            jobs = images.list_blanking_jobs(connection, source_row_id, people)
        for job in jobs:  # one transaction each, because encoding an image would keep other writers waiting
            run_deletion_step(database, partial(images.run_blanking_job, job=job))
    delete_in_batches(database, [row_id for row_id, _, _ in redactions], _mark_redactions_applied)


def _delete_forgotten_tracks(store: Store, connection: sqlite3.Connection, row_ids: Sequence[int]) -> None:
    query = f"""SELECT s.number, coalesce(forgotten_s, -9e999), {STORED_TRACK_COLUMNS}
        FROM tracks t JOIN sources s ON s.number = source WHERE t.number IN (SELECT value FROM json_each(?))"""
    track_ids = []
    for source_row_id, forgotten_s, *columns in connection.execute(query, [json.dumps(row_ids)]).fetchall():
        track = decode_stored_track(*columns)
        if track.trajectory.start_s < forgotten_s and overlaps_kept_period(track, forgotten_s):
            add_tombstone(connection, source_row_id, track)  # its later part would return with a linked source
            images.add_redaction(connection, source_row_id, track)
        track_ids.append(track.id)
    store.drop_tracks(track_ids)


def _delete_expired_tracks(store: Store, connection: sqlite3.Connection, row_ids: Sequence[int]) -> None:
    """A track may have been added to a case since it was listed."""
    query = f"SELECT id FROM tracks t WHERE number IN (SELECT value FROM json_each(?)) AND {NOT_IN_CASE}"
    store.drop_tracks([track_id for (track_id,) in connection.execute(query, [json.dumps(row_ids)])])


def _mark_redactions_applied(connection: sqlite3.Connection, row_ids: Sequence[int]) -> None:
    connection.executemany("UPDATE redactions SET is_applied = TRUE WHERE number = ?", zip(row_ids))


def _wait_for_empty_wal(database: Database, timeout_s: float) -> bool:
    """SQLite has overwritten the deleted rows, but the WAL and the database file still hold their earlier pages."""
    deadline = time.monotonic() + timeout_s
    while not _truncate_wal(database):
        if time.monotonic() >= deadline:
            return False
        time.sleep(CHECKPOINT_INTERVAL_S)
    return True


def _truncate_wal(database: Database) -> bool:
    with database.lock_writers():
        try:
            return database.truncate_wal()
        except DiskFullError:
            free_working_space(database)
            return database.truncate_wal()
