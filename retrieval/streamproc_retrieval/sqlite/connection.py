"""The index's SQLite file: creating and opening it, transactions, and checkpoints."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from streamproc_retrieval.sqlite import reserve
from streamproc_retrieval.sqlite.errors import (
    ERRORS_BY_CODE,
    NoIndexError,
    NotWritableError,
    StoreError,
    get_primary_code,
    make_store_error,
    translate_os_errors,
)
from streamproc_retrieval.sqlite.file_lock import lock_file
from streamproc_retrieval.sqlite.schema import FORMAT, PAGE_BYTES, apply_migrations, emulate_migrations, get_format

DATABASE_NAME = "index.sqlite"
WRITE_LOCK_NAME = "write.lock"
BUSY_TIMEOUT_S = 60.0
RETRY_INTERVAL_S = 0.02
CONNECTION_PRAGMAS = """
    PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 16000000"""
FILE_PRAGMAS = f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"


class Database:
    """One connection, which threads may share. Any number of processes may open the same directory.

    If the disk is full or read-only, the connection is read-only, and each operation first tries to reconnect.
    """

    def __init__(self, directory: Path, *, create: bool = False) -> None:
        self.directory = directory
        self._path = directory / DATABASE_NAME
        self._wal_path = directory / f"{DATABASE_NAME}-wal"
        self._thread_lock = threading.RLock()
        self._busy_timeout_s = BUSY_TIMEOUT_S
        self._holds_write_lock = False
        self._borrower_count = 0
        self._write_error: NotWritableError | None = None  # why the connection is read-only
        if create:
            create_private_database_file(directory)
        elif not self._path.is_file():
            raise self._make_no_index_error()
        self._connection = self._connect(create=create)

    def close(self) -> None:
        with self._thread_lock:
            self._connection.close()
            with suppress(OSError):
                reserve.trim_reserve(self.directory, self._wal_path)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """Start a transaction that sees one state of the index, or join the current transaction."""
        with self.borrow_connection() as connection, _transaction(connection, "BEGIN"):
            yield connection

    @contextmanager
    def write(self, *, is_deletion: bool = False) -> Iterator[sqlite3.Connection]:
        """Start a transaction that is stored whole or not at all, or join the current one. Other writers wait.

        Args:
            is_deletion: Whether the transaction may proceed without the reserve of disk space.
        """
        with self.borrow_connection() as connection:
            if self._holds_write_lock and connection.in_transaction:
                yield connection
                return
            if connection.in_transaction:
                raise RuntimeError("a write transaction cannot start inside a read transaction")
            if self._write_error:
                raise self._write_error
            with self.lock_writers(), _transaction(connection, "BEGIN IMMEDIATE"):
                if not is_deletion:
                    self.restore_reserve()
                yield connection

    @contextmanager
    def try_write(self) -> Iterator[sqlite3.Connection]:
        """Like `write`, but raise StoreBusyError at once if another writer is active."""
        with self.use_busy_timeout(0), self.write() as connection:
            yield connection

    def fetch_all(self, query: str, *values: Any) -> list[Any]:
        """Run one query, inside the current transaction if there is one."""
        with self.borrow_connection() as connection:
            return connection.execute(query, values).fetchall()

    def truncate_wal(self) -> bool:
        """Checkpoint and empty the WAL. Returns False if a reader prevents it; waiting would block all writers."""
        with self.lock_writers(), self.use_busy_timeout(0):
            [(is_blocked, _, _)] = self.fetch_all("PRAGMA wal_checkpoint(TRUNCATE)")
        return not is_blocked

    def restore_reserve(self) -> None:
        """Reserve disk space for deletions, or raise DiskFullError."""
        with translate_os_errors(self.directory):
            reserve.resize_reserve(self.directory, self._wal_path)

    @contextmanager
    def lock_writers(self) -> Iterator[None]:
        """Exclude every other commit and checkpoint. The lock is reentrant.

        SQLite's own locks let a checkpoint start during another connection's commit. Before 3.51.3 (except 3.50.7 and
        3.44.6) that can corrupt the database: the "WAL-reset bug". This lock rules the overlap out on every version.
        """
        with self._thread_lock, ExitStack() as stack:
            if not self._holds_write_lock:
                with translate_os_errors(self.directory):
                    stack.enter_context(lock_file(self.directory / WRITE_LOCK_NAME, self._busy_timeout_s))
                self._holds_write_lock = True
                stack.callback(setattr, self, "_holds_write_lock", False)
            yield

    @contextmanager
    def use_busy_timeout(self, timeout_s: float) -> Iterator[None]:
        """Make the enclosed operations raise StoreBusyError after waiting `timeout_s` for a lock."""
        with self._thread_lock:
            previous_timeout_s = self._busy_timeout_s
            self._set_busy_timeout(timeout_s)
            try:
                yield
            finally:
                self._set_busy_timeout(previous_timeout_s)

    @contextmanager
    def borrow_connection(self) -> Iterator[sqlite3.Connection]:
        """Give this thread the connection, without starting a transaction, and translate SQLite's errors."""
        with self._thread_lock:
            needs_reconnect = self._write_error and not self._borrower_count
            with self._reconnect() if needs_reconnect else nullcontext():
                self._borrower_count += 1
                try:
                    yield self._connection
                except sqlite3.DatabaseError as error:
                    raise self._translate_error(error) from error
                finally:
                    self._borrower_count -= 1

    @contextmanager
    def _reconnect(self) -> Iterator[None]:
        """Replace a read-only connection. If the new one is read-only too, keep writers out while it is in use."""
        self._connection.close()
        self._connection = self._connect(create=False)
        with ExitStack() as stack:
            if self._write_error and not self._holds_write_lock:
                # Such a connection may take no SQLite lock, and a deletion can start on a full disk.
                with suppress(OSError):
                    stack.enter_context(lock_file(self.directory / WRITE_LOCK_NAME, self._busy_timeout_s, shared=True))
            yield

    def _set_busy_timeout(self, timeout_s: float) -> None:
        self._busy_timeout_s = timeout_s
        self.fetch_all(f"PRAGMA busy_timeout = {round(timeout_s * 1000)}")

    def _connect(self, *, create: bool) -> sqlite3.Connection:
        try:
            connection = self._open_connection("mode=rw", create=create, is_writable=True)
        except NotWritableError as error:
            if not self._path.stat().st_size:
                raise
            self._write_error = error
            # SQLite reads a WAL through a shared memory file, which it cannot create or extend now.
            has_wal_frames = self._wal_path.is_file() and self._wal_path.stat().st_size > 0
            parameter = "readonly_shm=1" if has_wal_frames else "immutable=1"
            return self._open_connection(f"mode=ro&{parameter}", create=False, is_writable=False)
        self._write_error = None
        return connection

    def _open_connection(self, parameters: str, *, create: bool, is_writable: bool) -> sqlite3.Connection:
        uri = f"file://{quote(bytes(self._path.absolute()))}?{parameters}"  # Path.as_uri has a slow import
        try:
            with ExitStack() as cleanup:
                connection = sqlite3.connect(
                    uri, uri=True, timeout=self._busy_timeout_s, autocommit=True, check_same_thread=False
                )
                cleanup.callback(connection.close)
                self._prepare_connection(connection, create=create, is_writable=is_writable)
                cleanup.pop_all()
        except sqlite3.DatabaseError as error:
            raise self._translate_error(error) from error
        return connection

    def _prepare_connection(self, connection: sqlite3.Connection, *, create: bool, is_writable: bool) -> None:
        stored_format = get_format(connection)
        if stored_format > FORMAT:
            raise NoIndexError(
                f"index {self.directory} has format {stored_format}, newer than {FORMAT}; upgrade streamproc"
            )
        if not stored_format:
            if not create:
                raise self._make_no_index_error()
            _set_file_layout(connection)
        connection.executescript(CONNECTION_PRAGMAS)
        if stored_format == FORMAT:
            return
        if not is_writable:
            emulate_migrations(connection)
            return
        with self.lock_writers(), _transaction(connection, "BEGIN IMMEDIATE"):
            apply_migrations(connection)
        with suppress(NotWritableError):
            self.restore_reserve()

    def _translate_error(self, error: sqlite3.DatabaseError) -> StoreError:
        code = get_primary_code(error)
        if code not in ERRORS_BY_CODE:
            raise error
        return make_store_error(self.directory, code)

    def _make_no_index_error(self) -> NoIndexError:
        return NoIndexError(f"{self.directory} holds no index; check --db, or make one with `streamproc index`")


def create_private_database_file(directory: Path) -> None:
    """Create the directory and an empty database file for their owner alone. SQLite's other files copy that mode."""
    if directory.is_file():
        raise NoIndexError(f"{directory} is a file; an index is a directory")
    directory.mkdir(0o700, parents=True, exist_ok=True)
    if not any(directory.iterdir()):  # a directory with other content keeps its mode
        with suppress(PermissionError):
            directory.chmod(0o700)
    with suppress(FileExistsError):
        (directory / DATABASE_NAME).touch(0o600, exist_ok=False)


@contextmanager
def _transaction(connection: sqlite3.Connection, begin_statement: str) -> Iterator[None]:
    if connection.in_transaction:
        yield
        return
    connection.execute(begin_statement)
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def _set_file_layout(connection: sqlite3.Connection) -> None:
    """The busy timeout does not apply to a change of journal mode, and two indexers may start at once."""
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            connection.executescript(FILE_PRAGMAS)
            return
        except sqlite3.OperationalError as error:
            if get_primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(RETRY_INTERVAL_S)
