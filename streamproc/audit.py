"""The audit log: one JSON line for each search, export and deletion.

It is a file beside the database, not a table, so that recording a search takes no lock.
"""

import json
import logging
import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from streamproc.config.loader import StrPath
from streamproc.interface import Interface, current_interface
from streamproc.store import open_store
from streamproc_retrieval.records import format_iso, to_local_time
from streamproc_retrieval.sqlite.store import Store

AUDIT_LOG_NAME = "audit.jsonl"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AuditEvent:
    at: datetime
    interface: Interface
    action: str
    details: Mapping[str, Any]

    def __str__(self) -> str:
        return f"{self.at.astimezone():%Y-%m-%d %H:%M:%S%:z}  {self.interface:6}  {self.action:6}  {dict(self.details)}"

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"at": format_iso(self.at)}


def record_event(store: Store, action: str, details: Mapping[str, Any]) -> None:
    """Append an event to the log. If the disk is full or read-only, log a warning instead.

    Args:
        action: A verb, such as "search", "export" or "forget".
        details: JSON values. Bytes are replaced by their size, so that no image is stored.
    """
    event = AuditEvent(to_local_time(time.time()), current_interface.get(), action, details)
    line = json.dumps(event.to_dict(), default=_encode_value) + "\n"
    path = store.directory / AUDIT_LOG_NAME
    try:
        _append_line(path, line.encode())
    except OSError as error:
        log.warning("warning: this %s is not in the audit log, because %s: %s", action, path, error.strerror)


def read_audit_log(
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    action: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> Iterator[AuditEvent]:
    """Yield an index's events, oldest first. A time without a zone is local.

    Args:
        since: Skip the events before this time.
        until: Skip the events after this time.
        action: Skip the events with another action.
        db: The index directory.
        config: A YAML configuration file, whose `db` is used if `db` is not given.
    """
    with open_store(db, config=config) as store:
        path = store.directory / AUDIT_LOG_NAME
    first = since.timestamp() if since else -math.inf
    last = until.timestamp() if until else math.inf
    for event in _iter_events(path):
        if first <= event.at.timestamp() <= last and action in (None, event.action):
            yield event


def _iter_events(path: Path) -> Iterator[AuditEvent]:
    """A line that a crash or a full disk truncated is skipped."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            try:
                fields = json.loads(line)
            except ValueError:
                continue
            yield AuditEvent(**fields | {"at": datetime.fromisoformat(fields["at"])})


def _append_line(path: Path, line: bytes) -> None:
    """One write in append mode is never interleaved with that of another process."""
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        size = file.tell()
        follows_truncated_line = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" + line if follows_truncated_line else line)


def _encode_value(value: object) -> str:
    return f"<{len(value)} bytes>" if isinstance(value, bytes) else str(value)
