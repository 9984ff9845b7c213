"""Fits the models of both papers."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamproc_segmenter import serialization
from streamproc_segmenter.alignment import BACKGROUND, HAIR, HAT, SKIN
from streamproc_segmenter.papers.adapters import FRAME, LEE_FILE, WANG_FILE, WINDOW_PX, resize_labels, to_frame
from streamproc_segmenter.papers.bayes import BayesianCoarseModel
from streamproc_segmenter.papers.lee import HAIR_COLORS, STYLE_COUNT, Lee2008Model
from streamproc_segmenter.papers.wang import Wang2014Model

MAX_HAIR_ONLY_FRACTION = (
    0.08  # heads with no skin label are mostly back views, and more of them degrade frontal results
)
CHIN_ROW = 66  # of the frame
LONG_HAIR_MIN_PX = 100  # without a label, hair is long if it has this many pixels below the chin


class TrainingHead(NamedTuple):
    crop: np.ndarray  # RGB, of the `head_window`
    mask: np.ndarray  # its labels
    skin_labelled: bool = True  # False where the mask marks hair alone
    color: str | None = None
    length: str | None = None


def fit_papers(heads: Iterable[TrainingHead], directory: Path) -> None:
    """Write both models into a directory."""
    heads = crop_to_frame(heads)
    faces = [head for head in heads if head.skin_labelled]
    if sum(HAIR in head.mask and SKIN in head.mask for head in faces) < STYLE_COUNT:
        raise ValueError(f"the papers' models need at least {STYLE_COUNT} heads whose masks mark both hair and skin")
    colors = [head.color if head.color in HAIR_COLORS else None for head in faces]
    long = [h.length == "long" if h.length else (h.mask[CHIN_ROW:] == HAIR).sum() > LONG_HAIR_MIN_PX for h in faces]
    lee = Lee2008Model.fit(*stack_heads(faces), colors, np.array(long))
    wang = Wang2014Model.fit(
        *stack_heads(select_basis_heads(heads)), BayesianCoarseModel.fit(*stack_heads(faces)), mirror=True
    )
    directory.mkdir(parents=True, exist_ok=True)
    serialization.save_model(lee, directory / LEE_FILE)
    serialization.save_model(wang, directory / WANG_FILE)


def select_basis_heads(heads: list[TrainingHead]) -> list[TrainingHead]:
    """Return the heads for fitting IMI and the texture cue, which need no skin label."""
    faces, hair_only = ([head for head in heads if head.skin_labelled == has_skin] for has_skin in (True, False))
    return faces + hair_only[:: math.ceil(len(hair_only) / (MAX_HAIR_ONLY_FRACTION * len(faces))) or 1]


def crop_to_frame(heads: Iterable[TrainingHead]) -> list[TrainingHead]:
    return [head._replace(crop=to_frame(head.crop), mask=crop_labels_to_frame(head.mask)) for head in heads]


def stack_heads(heads: list[TrainingHead]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([head.crop for head in heads]), np.array([head.mask for head in heads])


def crop_labels_to_frame(mask: np.ndarray) -> np.ndarray:
    """Hat pixels become background, because neither paper has that label."""
    return resize_labels(np.where(mask == HAT, BACKGROUND, mask), (WINDOW_PX, WINDOW_PX))[FRAME]
