"""`detect`, `segment` and `describe` for one still image: a path, a file's bytes or an RGB array."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamproc.analysis.hair import HairAnalyzer
from streamproc.analysis.heads import HeadAnalyzer
from streamproc.analysis.photo import Description, describe_people
from streamproc.config.choices import MIN_HEAD_SCORE
from streamproc.config.loader import resolve_config
from streamproc.config.settings import Settings
from streamproc.errors import UsageError
from streamproc.media.image import ArrayImage
from streamproc.media.image_file import read_image

type ImageInput = str | os.PathLike[str] | bytes | np.ndarray


@dataclass(frozen=True)
class HeadDetection:
    box: list[float]  # x1, y1, x2, y2 in pixels
    score: float


def detect(image: ImageInput, *, min_score: float = MIN_HEAD_SCORE, **settings: Any) -> list[HeadDetection]:
    """Return the heads in `image` that reach `min_score`, with the highest score first.

    `settings` are `config`, the path of a configuration file, and any of that file's analysis keys.
    """
    detections = HeadAnalyzer(resolve_settings(**settings)).detect(load_image(image), min_score)
    return list(map(HeadDetection, detections.xyxy.round(1).tolist(), detections.scores.round(4).tolist(), strict=True))


def segment(image: ImageInput, *, single: bool = False, **settings: Any) -> np.ndarray:
    """Return the labels of `image`, (height, width) of uint8: 0 background, 1 hair, 2 skin, 3 hat.

    With `single`, only the primary subject is segmented. `settings` are those of `detect`.
    """
    resolved_settings, source = resolve_settings(**settings), load_image(image)
    return HairAnalyzer(resolved_settings).segment_image(source, _find_heads(source, single, resolved_settings))


def describe(image: ImageInput, *, single: bool = False, **settings: Any) -> list[Description]:
    """Return the hair and clothing of each person in `image`.

    With `single`, there is exactly one result, for the primary subject. `settings` are those of `detect`.
    """
    resolved_settings, source = resolve_settings(**settings), load_image(image)
    return describe_people(source, _find_heads(source, single, resolved_settings), resolved_settings)


def resolve_settings(config: str | os.PathLike[str] | None = None, **overrides: Any) -> Settings:
    """Return the analysis settings of the file `config`, with those `overrides` that are not None."""
    return resolve_config(config).resolve_settings(**overrides)


def load_image(image: ImageInput) -> ArrayImage:
    """Decode a path or a file's bytes, or validate an RGB array."""
    if not isinstance(image, np.ndarray):
        return ArrayImage(read_image(image))
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise UsageError(f"expected an RGB array of uint8, (height, width, 3); got {image.dtype}, {image.shape}")
    return ArrayImage(np.ascontiguousarray(image))


def _find_heads(image: ArrayImage, single: bool, settings: Settings) -> np.ndarray:
    analyzer = HeadAnalyzer(settings)
    return analyzer.select_primary_head(image)[None] if single else analyzer.detect(image).xyxy
