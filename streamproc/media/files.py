"""File hashing and atomic writing."""

import hashlib
import math
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BLOCK_BYTES = 1 << 18


def hash_file(path: Path, size: int | None = None) -> str:
    """Return the hexadecimal SHA-256 of the first `size` bytes of `path`, or of the whole file. Raises OSError."""
    digest = hashlib.sha256()
    end = math.inf if size is None else size
    with path.open("rb") as file:
        while block := file.read(int(min(BLOCK_BYTES, end - file.tell()))):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the directory and suffix of `path`, which replaces `path` if the block succeeds."""
    temporary_path = path.with_name(f".partial-{secrets.token_hex(8)}{path.suffix}")
    try:
        yield temporary_path
        with temporary_path.open("rb") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
