"""A consistent copy of an index that may be in use."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from streamproc.audit import AUDIT_LOG_NAME, record_event
from streamproc.config.loader import StrPath
from streamproc.errors import UsageError
from streamproc.store import open_store
from streamproc_retrieval.sqlite.backup import copy_database, list_segment_paths
from streamproc_retrieval.sqlite.connection import DATABASE_NAME


def create_backup(out: StrPath, *, db: StrPath | None = None, config: StrPath | None = None) -> Path:
    """Copy the database, the audit log and the recorded segments to `out`, which is then an index itself.

    Args:
        out: A new or empty directory. Only its owner can read the copy.
        db: The index directory.
        config: A YAML configuration file, whose `db` is used if `db` is not given.
    """
    output_directory = Path(out)
    if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.iterdir())):
        raise UsageError(f"{output_directory} already exists, and a backup replaces nothing; choose a new directory")
    with open_store(db, config=config) as store:
        output_directory.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(PermissionError):
            output_directory.chmod(0o700)
        with TemporaryDirectory(prefix=".partial-", dir=output_directory) as staging:
            with store.read_transaction():
                copy_database(store, Path(staging))
                relative_paths = [AUDIT_LOG_NAME, *list_segment_paths(store)]
            for relative_path in relative_paths:
                with suppress(FileNotFoundError):  # a segment may have expired since
                    _copy_private_file(store.directory / relative_path, Path(staging, relative_path))
            # The database moves last, so that an interrupted backup is not taken for an index.
            for path in sorted(Path(staging).iterdir(), key=lambda path: path.name == DATABASE_NAME):
                path.move_into(output_directory)
        record_event(store, "backup", {"path": str(output_directory.absolute())})
    return output_directory


def _copy_private_file(source_path: Path, target_path: Path) -> None:
    with source_path.open("rb") as source:
        target_path.parent.mkdir(0o700, parents=True, exist_ok=True)
        target_path.touch(0o600)
        with target_path.open("wb") as target:
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
