"""`streamproc index`."""

from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli import options


def index(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Video files, and directories of them.", readable=False),
    ] = None,
    db: options.Db = None,
    config: options.Config = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: each file's innermost directory that is not a date.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the recording started. Default: its container's clock.")
    ] = None,
    name_time: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="Read each start from the file's path, as in %Y%m%d_%H%M%S."),
    ] = None,
    name_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The time zone of --name-time, such as UTC. Default: local.")
    ] = None,
    rotate: Annotated[
        int | None, typer.Option(metavar="0|90|180|270", help="Rotate the frames clockwise, for a sideways camera.")
    ] = None,
    min_head_px: Annotated[
        int | None, typer.Option(metavar="N", help="The height of the smallest head to detect. Default: 20.")
    ] = None,
    reanalyze: Annotated[
        bool,
        typer.Option(
            "--reanalyze", help="Bring indexed recordings up to the installed models; without PATH, all of them."
        ),
    ] = False,
    workers: options.Workers = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Analyze on the Ray cluster at HOST:PORT, from one of its nodes."),
    ] = None,
    annotate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each video with boxes, hair masks and labels.")
    ] = None,
    detector: options.Detector = None,
    method: options.Method = None,
    regression: options.Regression = None,
    json: options.Json = False,
) -> None:
    """Make the people in recordings searchable. A second run does only what is new."""
    from streamproc.cli.progress import ProgressDisplay
    from streamproc.indexing import api as indexing
    from streamproc.indexing.results import IndexingError

    with ProgressDisplay(json) as display:
        try:
            indexing.index(
                paths or [],
                db=db,
                config=config,
                camera=camera,
                start=start,
                name_time=name_time,
                name_zone=name_zone,
                rotate=rotate,
                min_head_px=min_head_px,
                reanalyze=reanalyze,
                workers=workers,
                ray=ray,
                annotate=annotate,
                detector=detector,
                method=method,
                regression=regression,
                on_progress=display.handle_event,
            )
        except IndexingError as error:
            raise typer.Exit(1) from error  # the display has printed each file's error
