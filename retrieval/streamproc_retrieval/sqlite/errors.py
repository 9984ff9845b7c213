"""The index's errors, and their translation from those of SQLite and the operating system."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class StoreError(OSError):
    """The index could not be read or written."""


class NoIndexError(StoreError):
    """The directory holds no index that this version can use."""


class StoreBusyError(StoreError):
    """Another connection holds a lock."""


class NotWritableError(StoreError):
    """The disk or the file permissions refuse a write."""


class DiskFullError(NotWritableError):
    """The disk has no space for a write."""


DAMAGED_MESSAGE = "index.sqlite is damaged; restore a backup, or index into a new directory"
ERRORS_BY_CODE: dict[int, tuple[type[StoreError], str]] = {
    sqlite3.SQLITE_FULL: (DiskFullError, "the disk is full; the index is intact, so free some space and try again"),
    sqlite3.SQLITE_IOERR: (
        DiskFullError,
        "the disk is full or failing; the index is intact, so free some space or check the disk",
    ),
    sqlite3.SQLITE_BUSY: (StoreBusyError, "another process keeps it locked; try again later"),
    sqlite3.SQLITE_CANTOPEN: (NotWritableError, "it cannot be opened; check the directory's owner and permissions"),
    sqlite3.SQLITE_READONLY: (NotWritableError, "it is read-only; check its permissions, or copy it to another disk"),
    sqlite3.SQLITE_CORRUPT: (StoreError, DAMAGED_MESSAGE),
    sqlite3.SQLITE_NOTADB: (StoreError, DAMAGED_MESSAGE),
}
CODES_BY_ERRNO: dict[int | None, int] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), sqlite3.SQLITE_FULL),
    **dict.fromkeys((errno.EROFS, errno.EACCES), sqlite3.SQLITE_READONLY),
    errno.EWOULDBLOCK: sqlite3.SQLITE_BUSY,
}


def get_primary_code(error: sqlite3.DatabaseError) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def make_store_error(directory: Path, code: int) -> StoreError:
    error_type, message = ERRORS_BY_CODE[code]
    return error_type(f"index {directory}: {message}")


@contextmanager
def translate_os_errors(directory: Path) -> Iterator[None]:
    """Raise a StoreError if an operation on a file in `directory` fails as one on the database could."""
    try:
        yield
    except OSError as error:
        if error.errno in CODES_BY_ERRNO:
            raise make_store_error(directory, CODES_BY_ERRNO[error.errno]) from error
        raise
