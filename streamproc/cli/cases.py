"""`streamproc case`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from streamproc.cli import options
from streamproc.errors import UsageError

case = Typer(
    help="Keep tracks with notes, exempt from retention, and hand them over as a report.", no_args_is_help=True
)

CaseName = Annotated[str, Argument(metavar="CASE", help="The case's name.")]
TrackIds = Annotated[list[str] | None, Argument(metavar="ID", help="Track ids, as `query` lists them.")]


@case.command("add")
def add_to_case(
    name: CaseName,
    ids: TrackIds = None,
    note: Annotated[
        str | None, Option(metavar="TEXT", help="The note of these tracks or, without any, the case's.")
    ] = None,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Add tracks to a case, which is created if it does not exist."""
    from streamproc.cases import api

    updated_case = api.add_to_case(name, ids or (), note=note, db=db, config=config)
    _print_track_count(updated_case.name, len(updated_case.tracks))


@case.command("remove")
def remove_from_case(
    name: CaseName,
    ids: TrackIds = None,
    whole_case: Annotated[bool, Option("--all", help="Delete the case itself, with its notes.")] = False,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Remove tracks from a case, or delete the case. The tracks stay in the index."""
    from streamproc.cases import api

    if bool(ids) == whole_case:
        raise UsageError("give either the ids of the tracks to remove, or --all to delete the case")
    if ids:
        updated_case = api.remove_from_case(name, ids, db=db, config=config)
        _print_track_count(updated_case.name, len(updated_case.tracks))
    else:
        api.delete_case(name, db=db, config=config)
        print(f"deleted case {name!r}")


@case.command("list")
def list_cases(
    name: Annotated[str | None, Argument(metavar="CASE", help="List this case's tracks instead.")] = None,
    as_json: options.Json = False,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """List the cases, or the tracks of one in time order."""
    from streamproc.cases import api, tables

    if name is None:
        summaries = api.list_cases(db=db, config=config)
        records, table = [summary.to_dict() for summary in summaries], tables.format_case_list(summaries)
    else:
        listed_case = api.get_case(name, db=db, config=config)
        records, table = [entry.to_dict() for entry in listed_case.tracks], tables.format_case(listed_case)
    sys.stdout.write("".join(f"{json.dumps(record)}\n" for record in records) if as_json else table)


@case.command("report")
def report_case(
    name: CaseName,
    out: Annotated[Path, Option(metavar="PATH", help="A new directory, or a new file whose name ends in .zip.")],
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Write a printable timeline, marked and unmarked clips and frames, and a manifest of SHA-256 hashes."""
    from streamproc.cases import api

    def print_progress(exported_count: int, track_count: int) -> None:
        print(f"exported track {exported_count} of {track_count}", file=sys.stderr)

    print(api.report_case(name, out, db=db, config=config, on_progress=print_progress))


def _print_track_count(name: str, track_count: int) -> None:
    print(f"case {name!r} has {track_count:,} track{'s' * (track_count != 1)}")
