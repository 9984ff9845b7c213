"""`streamproc try-on`, `imi fit` and `imi apply`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from streamproc.cli import options, stills
from streamproc.errors import UsageError

Ending = Literal["cut", "threshold", "coarse"]

imi = typer.Typer(help="Fit Wang's method to any class of object, and apply it.", no_args_is_help=True)


def try_on(
    photo: Annotated[Path, typer.Argument(help="The person who gets new hair.", readable=False)],
    hair: Annotated[Path, typer.Option(metavar="OTHER_PHOTO", help="The person whose hair it is.", readable=False)],
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="A .jpg, .png or .webp file.")],
    detector: options.Detector = None,
    method: options.Method = None,
    regression: options.Regression = None,
    config: options.Config = None,
) -> None:
    """Put the hair of one photo on the person in another."""
    import cv2

    from streamproc.stills import try_on

    if out.suffix.lower() not in (".jpg", ".jpeg", ".png", ".webp"):
        raise UsageError(f"{out}: --out must end in .jpg, .png or .webp")
    if out.exists() and any(source.exists() and out.samefile(source) for source in (photo, hair)):
        raise UsageError(f"{out} is one of the two photos; choose another --out")
    rgb = try_on.try_on(photo, hair, detector=detector, method=method, regression=regression, config=config)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(cv2.imencode(out.suffix, rgb[..., ::-1])[1])
    print(out)


@imi.command()
def fit(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="Images cropped around the object, each with a mask NAME.png.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.npz", dir_okay=False, help="Where the model goes.")],
    masks: Annotated[Path | None, typer.Option(metavar="DIR", help="The masks, if not beside the images.")] = None,
    label: Annotated[int | None, typer.Option(metavar="N", help="The object's value. Default: all but 0.")] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="The object may face either way.")] = False,
) -> None:
    """Fit a model to a directory of images and masks."""
    from streamproc.stills.object_model import ObjectModel

    if out.suffix.lower() != ".npz":
        raise UsageError(f"{out}: --out must end in .npz")
    ObjectModel.fit_folder(directory, masks=masks, label=label, mirror=mirror).save(out)
    print(out)


@imi.command()
def apply(
    model: Annotated[Path, typer.Argument(help="A file from `imi fit`.")],
    paths: stills.ImagePaths,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where the masks go.")],
    overlay: Annotated[bool, typer.Option("--overlay", help="Also write each image with its mask over it.")] = False,
    regression: options.Regression = None,
    ending: Annotated[Ending, typer.Option(help="A graph cut, IMI's map at 0.5, or the coarse map.")] = "cut",
    workers: options.Workers = None,
) -> None:
    """Write a mask for each image: 1 on the object, 0 elsewhere."""
    from functools import partial

    from streamproc.stills import batch
    from streamproc.stills.object_model import ObjectModel

    segment = partial(ObjectModel.load(model).segment, regression=regression or "lasso", ending=ending)
    jobs = list(batch.assign_mask_paths(batch.find_images(paths, excluded_directory=out), out).items())
    work = partial(batch.write_mask, overlay=overlay, segment=segment)
    for file, mask in stills.report_errors(batch.process_images(work, jobs, workers)):
        print(f"{file} -> {mask}")
