"""Copying the database while other processes write to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from streamproc_retrieval.sqlite.connection import DATABASE_NAME, create_private_database_file
from streamproc_retrieval.sqlite.errors import StoreError
from streamproc_retrieval.sqlite.store import Store


def copy_database(store: Store, directory: Path) -> None:
    """Copy one state of the database into `directory`.

    A backup in several steps restarts at every write, and may never finish. This one is a single read transaction.
    """
    create_private_database_file(directory)
    with store.database.read() as source, closing(sqlite3.connect(directory / DATABASE_NAME)) as target:
        source.execute("SELECT 1 FROM state").fetchall()  # the first read fixes the transaction's state
        try:
            source.backup(target, pages=-1)
        except sqlite3.OperationalError as error:
            raise StoreError(f"index {store.directory} could not be copied to {directory.parent}: {error}") from error


def list_segment_paths(store: Store) -> list[str]:
    """Return the relative paths of the recorded segments that lie in the index directory."""
    paths = [path for (path,) in store.database.fetch_all("SELECT path FROM segments")]
    return [path for path in paths if not Path(path).is_absolute()]
