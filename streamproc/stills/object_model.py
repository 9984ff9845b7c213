"""Wang's method for any roughly aligned class of object (Wang 2014, Section 4.5)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args
from zipfile import BadZipFile

import numpy as np
import PIL.Image
import PIL.ImageOps

from streamproc.config.choices import RegressionName
from streamproc.config.loader import StrPath
from streamproc.errors import InputError, UsageError
from streamproc.media.image_file import read_image
from streamproc.stills.api import ImageInput, load_image
from streamproc.stills.batch import find_images
from streamproc_segmenter import serialization
from streamproc_segmenter.papers.adapters import resize, resize_labels
from streamproc_segmenter.papers.wang import Ending, Wang2014Model

WORKING_AREA_PX = 120 * 96  # of the paper's horses
MIN_TRAINING_IMAGES = 5


@dataclass(frozen=True)
class ObjectModel:
    """Segments images that are each cropped, more or less alike, around one object."""

    wang: Wang2014Model

    @classmethod
    def fit(cls, pairs: Iterable[tuple[np.ndarray, np.ndarray]], *, mirror: bool = False) -> Self:
        """From RGB images and their masks, which are nonzero on the object. `mirror` adds each one flipped."""
        images, masks, size = [], [], None
        for image, mask in pairs:
            rgb = load_image(image).rgb
            if mask.shape != rgb.shape[:2]:
                raise UsageError(f"expected a mask of its image's shape {rgb.shape[:2]}; got {mask.shape}")
            size = size or compute_working_size(rgb)
            images.append(resize(rgb, size))
            masks.append(resize_labels(mask != 0, size))
        if len(images) < MIN_TRAINING_IMAGES:
            raise UsageError(f"found {len(images)} images with masks; give at least {MIN_TRAINING_IMAGES}")
        try:
            return cls(Wang2014Model.fit(np.array(images), np.array(masks), mirror=mirror))
        except ValueError as error:
            raise UsageError(f"{error}; each must be 0 around the object and above 0 on it") from error

    @classmethod
    def fit_folder(
        cls, folder: StrPath, *, masks: StrPath | None = None, label: int | None = None, mirror: bool = False
    ) -> Self:
        """From each image and its NAME.png, beside it or in `masks`. The object is `label`, or else all but 0."""
        return cls.fit(read_pairs(Path(folder), Path(masks or folder), label), mirror=mirror)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        try:
            return cls(serialization.load_model(Wang2014Model, Path(path)))
        except (BadZipFile, EOFError, KeyError, OSError, TypeError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "not a model of an object class"
            raise UsageError(f"{path}: {cause}; `streamproc imi fit` makes one") from error

    def save(self, path: StrPath) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        serialization.save_model(self.wang, Path(path))

    def segment(self, image: ImageInput, *, regression: RegressionName = "lasso", ending: Ending = "cut") -> np.ndarray:
        """An image's labels, (height, width) uint8: 1 on the object, 0 elsewhere."""
        for choice, known in (regression, get_args(RegressionName)), (ending, get_args(Ending)):
            if choice not in known:
                raise UsageError(f"unknown choice {choice!r}; use {', '.join(known)}")
        still = load_image(image)
        return resize_labels(self.wang.segment(resize(still.rgb, self.wang.size), regression, ending), still.size)


def compute_working_size(rgb: np.ndarray) -> tuple[int, int]:
    """Even sides, about in the image's proportions."""
    aspect_root = np.sqrt(np.clip(rgb.shape[1] / rgb.shape[0], 1 / 4, 4))
    return 2 * round(np.sqrt(WORKING_AREA_PX) * aspect_root / 2), 2 * round(np.sqrt(WORKING_AREA_PX) / aspect_root / 2)


def read_pairs(directory: Path, masks: Path, label: int | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for candidate in directory, masks:
        if not candidate.is_dir():
            raise UsageError(f"{candidate} is not a directory")
    masks_by_stem = {
        relative_path.with_suffix(""): path for path, relative_path in find_images([masks]).items() if is_png(path)
    }
    images = {
        path: relative_path
        for path, relative_path in find_images([directory], excluded_directory=masks).items()
        if path != directory
    }
    if masks.samefile(directory):
        images = {path: relative_path for path, relative_path in images.items() if not is_png(path)}
        if not images:
            raise UsageError(
                f"{directory} has no images but masks; if the images are PNG too, name a --masks directory"
            )
    for path, relative_path in images.items():
        if not (mask_path := masks_by_stem.get(relative_path.with_suffix(""))):
            raise InputError(f"{path} has no mask; add {masks / relative_path.with_suffix('.png')}")
        rgb, mask = read_image(path), read_mask(mask_path)
        if mask.shape != rgb.shape[:2]:
            raise InputError(f"{mask_path} is not the size of {path}; make it {rgb.shape[1]}x{rgb.shape[0]}")
        yield rgb, mask if label is None else mask == label


def is_png(path: Path) -> bool:
    return path.suffix.lower() == ".png"


def read_mask(path: Path) -> np.ndarray:
    """A palette's indices, gray levels or the strongest channel; or the opacity, where the object is cut out."""
    read_image(path)  # for its limit and its errors
    with PIL.Image.open(path, formats=["PNG"]) as image:
        values = np.atleast_3d(np.asarray(PIL.ImageOps.exif_transpose(image)))
    colors, opacity = np.split(values, [3 if values.shape[2] > 2 else 1], axis=2)
    return opacity[..., 0] if (opacity == 0).any() else colors.max(2)
