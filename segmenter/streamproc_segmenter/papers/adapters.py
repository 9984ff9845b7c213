"""The papers' methods, each as a callable from the crop of a `head_window` to its labels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from streamproc_segmenter import serialization
from streamproc_segmenter.papers.lee import Lee2008Model, Solver
from streamproc_segmenter.papers.wang import Ending, Wang2014Model

MODELS = Path(__file__).parents[1] / "models"
WANG_FILE, LEE_FILE = "wang2014.npz", "lee2008.npz"
ENDINGS: dict[str, Ending] = {"wang2014": "cut", "wang2014-threshold": "threshold", "wang2014-coarse": "coarse"}
SOLVERS: dict[str, Solver] = {"lee2008-cut": "cut", "lee2008-lbp": "lbp"}

WINDOW_PX = 128
FRAME = np.s_[12:112, 24:104]  # the 80x100 of the window that both methods look at (Wang 2014, Section 4.1.1)


class Segmentation(NamedTuple):
    labels: np.ndarray  # uint8, the size of the crop. Wang's methods give hair alone, Lee's hair and skin.
    hair_style: int | None = None  # Lee's nearest location mask, 0 to 5, from the least hair to the most
    length: str | None = None  # Lee's "long" or "short"


Method = Callable[[np.ndarray], Segmentation]


def load_method(name: str, regression: str = "lasso", directory: Path = MODELS) -> Method:
    """A name is a key of `ENDINGS` or of `SOLVERS`. Lee's methods use no regression."""
    if name in SOLVERS:
        return partial(run_lee, serialization.load_model(Lee2008Model, directory / LEE_FILE), SOLVERS[name])
    return partial(run_wang, serialization.load_model(Wang2014Model, directory / WANG_FILE), regression, ENDINGS[name])


def run_wang(model: Wang2014Model, regression: str, ending: Ending, crop: np.ndarray) -> Segmentation:
    return Segmentation(from_frame(model.segment(to_frame(crop), regression, ending), len(crop)))


def run_lee(model: Lee2008Model, solver: Solver, crop: np.ndarray) -> Segmentation:
    labels, style, long = model.segment(to_frame(crop), solver)
    return Segmentation(from_frame(labels, len(crop)), style, "long" if long else "short")


def to_frame(crop: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(resize(crop, (WINDOW_PX, WINDOW_PX))[FRAME])


def from_frame(labels: np.ndarray, side_px: int) -> np.ndarray:
    window = np.zeros((WINDOW_PX, WINDOW_PX), np.uint8)
    window[FRAME] = labels
    return resize_labels(window, (side_px, side_px))


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    is_downscaled = pixels.shape[1] > size[0]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if is_downscaled else cv2.INTER_LINEAR)


def resize_labels(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize with smooth outlines: each label but the background takes the pixels that it mostly covers."""
    resized, max_coverage = np.zeros(size[::-1], np.uint8), resize(np.uint8(255) * (labels == 0), size)
    for label in range(1, int(labels.max()) + 1):
        coverage = resize(np.uint8(255) * (labels == label), size)
        resized[coverage > max_coverage] = label
        np.maximum(max_coverage, coverage, out=max_coverage)
    return resized
