"""The derived files, which let a new process skip reading every track from SQLite.

SQLite holds their checksums. A file that is missing, damaged or from another index is ignored, and written again.
"""

import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamproc_retrieval.sqlite.changes import get_revisions
from streamproc_retrieval.sqlite.store import Store


class Snapshot(NamedTuple):
    revision: int
    files: Mapping[str, Sequence[np.ndarray]]  # by file name: contiguous arrays; a file is read as one array of bytes


def read_snapshot(store: Store, layout_version: int, file_names: Iterable[str]) -> Snapshot | None:
    """Return the named files, or None unless all of them are intact and have the given layout."""
    [(manifest_json,)] = store.database.fetch_all("SELECT snapshot FROM state")
    manifest = json.loads(manifest_json or "{}")
    if manifest.get("layout") != layout_version:
        return None
    try:
        contents = {name: np.fromfile(store.directory / name, np.uint8) for name in file_names}
    except OSError:
        return None
    if any(zlib.crc32(data.data) != manifest["checksums"][name] for name, data in contents.items()):
        return None
    return Snapshot(manifest["revision"], {name: [data] for name, data in contents.items()})


def write_snapshot(store: Store, layout_version: int, snapshot: Snapshot) -> None:
    """Write the files unless the disk is read-only or full, or another process is writing: a query needs none."""
    # The write lock excludes a concurrent deletion, whose tracks would otherwise remain in these files.
    with suppress(OSError), store.database.try_write() as connection:
        if get_revisions(store).last_removal > snapshot.revision:
            return
        store.discard_derived()
        try:
            checksums = {name: _write_file(store.directory / name, parts) for name, parts in snapshot.files.items()}
        except OSError:
            store.discard_derived()
            return
        manifest = {"layout": layout_version, "revision": snapshot.revision, "checksums": checksums}
        connection.execute("UPDATE state SET snapshot = ?", [json.dumps(manifest)])


def _write_file(path: Path, parts: Iterable[np.ndarray]) -> int:
    """Write a file that only its owner can read, and return its CRC-32."""
    checksum = 0
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        for part in parts:
            file.write(part.data)
            checksum = zlib.crc32(part.data, checksum)
    return checksum
