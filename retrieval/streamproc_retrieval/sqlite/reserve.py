"""A file that holds disk space for deletions, which must write to the WAL before they free anything."""

import os
from pathlib import Path

RESERVE_NAME = "reserve"
MIN_RESERVE_BYTES = 256 * 1024  # enough for SQLite's shared memory and the deletion of one track
MAX_RESERVE_BYTES = 64 * 1024 * 1024


def resize_reserve(directory: Path, wal_path: Path) -> None:
    """Give the reserve its required size. Raises OSError if the disk has no room for it."""
    path = directory / RESERVE_NAME
    missing_bytes = _compute_required_bytes(wal_path) - _get_size(path)
    if missing_bytes > 0:
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(os.urandom(missing_bytes))  # zeros would occupy nothing on a compressing file system
    elif missing_bytes < 0:
        trim_reserve(directory, wal_path)


def trim_reserve(directory: Path, wal_path: Path) -> None:
    """Shrink the reserve to its required size, if it is larger."""
    path = directory / RESERVE_NAME
    required_bytes = _compute_required_bytes(wal_path)
    if _get_size(path) > required_bytes:
        os.truncate(path, required_bytes)


def release_reserve(directory: Path) -> None:
    """Free the reserve, and the derived files, which are only a cache."""
    for path in directory / RESERVE_NAME, *directory.glob("derived.*"):
        path.unlink(missing_ok=True)


def _compute_required_bytes(wal_path: Path) -> int:
    """A deletion may first need a checkpoint, which enlarges the database by at most the size of the WAL."""
    return min(MIN_RESERVE_BYTES + _get_size(wal_path), MAX_RESERVE_BYTES)


def _get_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
