"""Many still images at once: finding them, naming their outputs, and distributing them among processes."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path

import cv2
import numpy as np

from streamproc.errors import InputError, UsageError
from streamproc.execution.pool import map_ordered
from streamproc.media.image_file import IMAGE_SUFFIXES, read_image
from streamproc.output.drawing import tint_labels, tint_mask
from streamproc_segmenter.alignment import SKIN

IMAGES_PER_TASK = 64  # fewer images than this are not worth starting processes for
SKIN_COLOR = 40, 220, 120

type Job = tuple[Path, ...]  # the arguments of one call; the first is the image


def find_images(paths: Sequence[Path], excluded_directory: Path | None = None) -> dict[Path, Path]:
    """Map each image under `paths` to its path relative to the directory given.

    A directory without images maps to its own name, so that it is reported as an error.
    """
    relative_paths: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir():
            relative_paths.setdefault(path, Path(path.name))
            continue
        entries = sorted(path.rglob("[!.]*"))
        files = [file for file in entries if file.suffix.lower() in IMAGE_SUFFIXES and not file.is_dir()]
        if excluded_directory and path.resolve() in excluded_directory.resolve().parents:
            files = [file for file in files if not file.resolve().is_relative_to(excluded_directory.resolve())]
        relative_paths |= {file: file.relative_to(path) for file in files} or {path: Path(path.name)}
    return relative_paths


def assign_mask_paths(relative_paths: dict[Path, Path], output_directory: Path) -> dict[Path, Path]:
    """Name each image's mask by its stem; where names collide, by its file name, and then by its path."""
    absolute_paths = {file: Path(os.path.abspath(file)) for file in relative_paths}  # noqa: PTH100 - keeps symlinks
    common_directory = os.path.commonpath([path.parent for path in absolute_paths.values()])
    unique_paths = {file: path.relative_to(common_directory) for file, path in absolute_paths.items()}
    names = {file: path.parent / path.stem for file, path in relative_paths.items()}
    # File names are tried twice, because a replaced name can collide with another image's stem.
    for longer_names in relative_paths, relative_paths, unique_paths:
        name_counts = Counter(str(name).casefold() for name in names.values())
        colliding = [file for file, name in names.items() if name_counts[str(name).casefold()] > 1]
        names |= {file: longer_names[file] for file in colliding}
    mask_paths = {file: output_directory / f"{name}.png" for file, name in names.items()}
    inputs = {file.resolve() for file in relative_paths}
    if overwritten := next((path for path in mask_paths.values() if path.resolve() in inputs), None):
        raise UsageError(f"a mask would overwrite the input image {overwritten}; choose another --out")
    return mask_paths


def write_mask(file: Path, mask_path: Path, overlay: bool, segment: Callable[[np.ndarray], np.ndarray]) -> Path:
    """Write the labels of the image `file` to `mask_path`, and with `overlay` the tinted image beside it."""
    rgb = read_image(file)
    labels = segment(rgb)
    mask_path.parent.mkdir(parents=True, exist_ok=True)
    mask_path.write_bytes(cv2.imencode(".png", labels)[1])
    if overlay:
        tint_labels(rgb, labels)
        tint_mask(rgb, labels == SKIN, SKIN_COLOR)
        mask_path.with_suffix(".overlay.jpg").write_bytes(cv2.imencode(".jpg", rgb[..., ::-1])[1])
    return mask_path


def process_images[Result](
    function: Callable[..., Result], jobs: Sequence[Job], workers: int | None
) -> Iterator[tuple[Path, Result | InputError]]:
    """Yield each job's image, in order, with the result of `function(*job)` or the error that it raised."""
    tasks = batched(jobs, IMAGES_PER_TASK, strict=False)
    for results in map_ordered(partial(_run_task, function), tasks, workers):
        yield from results


def _run_task[Result](function: Callable[..., Result], jobs: Sequence[Job]) -> list[tuple[Path, Result | InputError]]:
    return [(job[0], _run_job(function, job)) for job in jobs]


def _run_job[Result](function: Callable[..., Result], job: Job) -> Result | InputError:
    if job[0].is_dir():
        return InputError(f"{job[0]}: no images in this directory; for video, use `streamproc index`")
    try:
        return function(*job)
    except InputError as error:
        return error
