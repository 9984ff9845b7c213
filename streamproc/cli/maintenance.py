"""`streamproc forget`, `backup` and `audit`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamproc.cli import options


def forget(
    ids: Annotated[list[str] | None, Argument(metavar="ID", help="Track ids, as `query` lists them.")] = None,
    camera: Annotated[str | None, Option(metavar="NAME", help="Every track of this camera.")] = None,
    before: Annotated[str | None, Option(metavar="TIME", help="Every track that began before this.")] = None,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Erase tracks permanently: records, images and vectors. Indexing again does not restore them."""
    from streamproc import deletion

    track_count = deletion.forget(ids or (), camera=camera, before=before, db=db, config=config)
    print(f"forgot {track_count:,} track{'s' * (track_count != 1)}")


def backup(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty directory. Use it as --db to restore.")],
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Make a consistent, private copy of the index, even while it is being written."""
    from streamproc.backup import create_backup

    print(create_backup(out, db=db, config=config))


def audit(
    since: Annotated[str | None, Option(metavar="TIME", help="Only events from this time on.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Only events up to this time.")] = None,
    action: Annotated[str | None, Option(metavar="NAME", help="Only this action: search, export, forget...")] = None,
    as_json: options.Json = False,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """List the searches, exports and deletions that were made, oldest first."""
    from streamproc.audit import read_audit_log
    from streamproc.search.time_parser import parse_time

    period = {name: parse_time(text) for name, text in {"since": since, "until": until}.items() if text is not None}
    for event in read_audit_log(**period, action=action, db=db, config=config):
        sys.stdout.write(f"{json.dumps(event.to_dict()) if as_json else event}\n")
