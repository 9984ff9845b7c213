"""`streamproc detect`, `segment` and `describe`."""

import json
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamproc.cli import options
from streamproc.config.choices import MIN_HEAD_SCORE
from streamproc.errors import InputError

if TYPE_CHECKING:
    from streamproc.analysis.photo import Description

ImagePaths = Annotated[list[Path], typer.Argument(metavar="PATH", help="Images and directories.", readable=False)]
Single = Annotated[bool, typer.Option("--single", help="Each image has one subject; give exactly one result.")]
MinScore = Annotated[float, typer.Option(metavar="P", min=0, max=1, help="The lowest score to report.")]
OutputDirectory = Annotated[Path, typer.Option("--out", metavar="DIR", file_okay=False, help="The masks' directory.")]
Overlay = Annotated[bool, typer.Option("--overlay", help="Also write each image with its mask over it.")]
HAIR_COLUMNS = "color", "length", "style", "hat"


def detect(
    paths: ImagePaths,
    min_score: MinScore = MIN_HEAD_SCORE,
    as_json: options.Json = False,
    detector: options.Detector = None,
    config: options.Config = None,
    workers: options.Workers = None,
) -> None:
    """Detect the heads in images."""
    from streamproc.stills import api, batch

    detect_heads = partial(api.detect, min_score=min_score, detector=detector, config=config)
    jobs = [(file,) for file in batch.find_images(paths)]
    if not as_json:
        print(f"{'score':6}{'box':24}file")
    for file, heads in report_errors(batch.process_images(detect_heads, jobs, workers)):
        if as_json:
            print(json.dumps({"file": str(file), "heads": [vars(head) for head in heads]}))
        else:
            rows = [f"{head.score:<6.2f}{_format_box(head.box):24}{_format_path(file)}" for head in heads]
            print("\n".join(rows) or f"{'-':6}{'no head':24}{_format_path(file)}")


def segment(
    paths: ImagePaths,
    output_directory: OutputDirectory,
    single: Single = False,
    overlay: Overlay = False,
    as_json: options.Json = False,
    detector: options.Detector = None,
    method: options.Method = None,
    regression: options.Regression = None,
    config: options.Config = None,
    workers: options.Workers = None,
) -> None:
    """Write a mask for each image: 0 background, 1 hair, 2 skin, 3 hat."""
    from streamproc.stills import api, batch

    segment_image = partial(
        api.segment, single=single, detector=detector, method=method, regression=regression, config=config
    )
    write_mask = partial(batch.write_mask, overlay=overlay, segment=segment_image)
    mask_paths = batch.assign_mask_paths(batch.find_images(paths, output_directory), output_directory)
    for file, mask_path in report_errors(batch.process_images(write_mask, list(mask_paths.items()), workers)):
        if as_json:
            print(json.dumps({"file": str(file), "mask": str(mask_path)}))
        else:
            print(f"{_format_path(file)} -> {_format_path(mask_path)}")


def describe(
    paths: ImagePaths,
    single: Single = False,
    as_json: options.Json = False,
    detector: options.Detector = None,
    method: options.Method = None,
    regression: options.Regression = None,
    config: options.Config = None,
    workers: options.Workers = None,
) -> None:
    """Describe the hair, hat and clothing of each person in images."""
    from streamproc.stills import api, batch

    describe_image = partial(
        api.describe, single=single, detector=detector, method=method, regression=regression, config=config
    )
    jobs = [(file,) for file in batch.find_images(paths)]
    if not as_json:
        print("".join(f"{name:15}" for name in HAIR_COLUMNS) + f"{'rgb':9}{'clothing':44}{'box':24}file")
    for file, people in report_errors(batch.process_images(describe_image, jobs, workers)):
        for person in people:
            print(json.dumps(_build_record(file, person)) if as_json else _format_row(file, person))
        if not people:
            print(f"{_format_path(file)}: no head found", file=sys.stderr)


def _build_record(file: Path, person: Description) -> dict[str, Any]:
    record = {
        "file": str(file),
        "box": person.box,
        "hair": person.hair.to_dict(),
        "clothing": person.clothing.to_dict(),
    }
    return record if person.lee_style is None else record | {"lee_style": person.lee_style}


def _format_row(file: Path, person: Description) -> str:
    from streamproc.output.text import format_clothing

    hair = person.hair
    values = hair.to_dict() | {"hat": (hair.hat_color or "yes") if hair.hat else "no"}
    cells = [f"{values[name]} {p:.2f}" if (p := hair.confidence[name]) else "-" for name in HAIR_COLUMNS]
    hair_cells = "".join(f"{cell:15}" for cell in cells) + f"{hair.rgb or '-':9}"
    return f"{hair_cells}{format_clothing(person.clothing) or '-':43} {_format_box(person.box):24}{_format_path(file)}"


def _format_box(box: list[float]) -> str:
    return " ".join(f"{edge:.0f}" for edge in box)


def _format_path(path: Path) -> str:
    from streamproc.output.text import escape_unprintable

    return escape_unprintable(str(path))


def report_errors[Result](results: Iterable[tuple[Path, Result | InputError]]) -> Iterator[tuple[Path, Result]]:
    """Yield the results and print the errors. After the last result, exit with status 1 if there was an error."""
    has_failed = False
    for file, result in results:
        if isinstance(result, InputError):
            print(f"error: {result}", file=sys.stderr)
            has_failed = True
        else:
            yield file, result
    if has_failed:
        raise typer.Exit(1)
