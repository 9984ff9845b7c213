"""Runs a deletion as short transactions, so that other writers get their turn and a full disk has room for each."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from streamproc_retrieval.sqlite.connection import Database
from streamproc_retrieval.sqlite.errors import DiskFullError
from streamproc_retrieval.sqlite.file_lock import POLL_INTERVAL_S
from streamproc_retrieval.sqlite.reserve import release_reserve

MAX_BATCH_SIZE = 200


def delete_in_batches[Item](
    database: Database, items: Sequence[Item], delete_batch: Callable[[sqlite3.Connection, Sequence[Item]], object]
) -> None:
    """Call `delete_batch` on consecutive slices of `items`, each in a transaction that returns the space it frees.

    On a full disk, the reserve is released and the slices restart at one item, then grow with the freed space.
    """

    def commit_batch(batch: Sequence[Item]) -> None:
        with database.write(is_deletion=True) as connection:
            delete_batch(connection, batch)
            connection.executescript("PRAGMA incremental_vacuum")

    position, batch_size, is_disk_full = 0, MAX_BATCH_SIZE, False
    while batch := items[position : position + batch_size]:
        if position:
            time.sleep(2 * POLL_INTERVAL_S)  # lets a waiting writer take the lock
        try:
            with database.lock_writers():
                if is_disk_full:
                    free_working_space(database)
                commit_batch(batch)
        except DiskFullError:
            if is_disk_full and len(batch) == 1:
                raise
            batch_size, is_disk_full = 1, True
        else:
            position += len(batch)
            batch_size = min(2 * batch_size, MAX_BATCH_SIZE)


def run_deletion_step(database: Database, step: Callable[[sqlite3.Connection], object]) -> None:
    """Run one small transaction of a deletion, even on a full disk."""
    delete_in_batches(database, [step], lambda connection, _: step(connection))


def free_working_space(database: Database) -> None:
    """Free the reserve and the WAL. Hold `lock_writers`, or another writer may take the space."""
    release_reserve(database.directory)
    with suppress(DiskFullError):  # a deletion that shrinks the database may still fit
        database.truncate_wal()
