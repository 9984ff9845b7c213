"""`streamproc export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamproc.cli import options


def export(
    ids: Annotated[list[str], Argument(metavar="ID", help="Track ids, as `query` lists them.")],
    out: Annotated[Path, Option(metavar="DIR", help="The output directory, which gets a subdirectory for each track.")],
    marked: Annotated[bool, Option("--marked", help="Also write a clip and a frame with the head outlined.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export whose content differs.")] = False,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Write each track's clip, best frame and record, with the SHA-256 of its source."""
    from streamproc.output.export import export as export_tracks

    print_directory = partial(print, flush=True)
    export_tracks(ids, out, db=db, config=config, marked=marked, overwrite=overwrite, on_export=print_directory)
