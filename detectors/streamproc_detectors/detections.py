"""The record that detectors return, and the detector interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from streamproc_detectors.boxes import get_centers, get_sizes

MIN_SCORE = 0.1


@dataclass(frozen=True, eq=False)
class Detections:
    """The heads in one image."""

    xyxy: np.ndarray  # (n, 4), in pixels
    scores: np.ndarray  # (n,), from 0 to 1

    def __post_init__(self) -> None:
        if self.scores.ndim != 1 or self.xyxy.shape != (len(self.scores), 4):
            raise ValueError(f"expected xyxy (n, 4) and scores (n,), got {self.xyxy.shape} and {self.scores.shape}")

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, selection: np.ndarray | slice) -> Detections:
        """Select by a boolean mask, an array of indices or a slice."""
        return Detections(self.xyxy[selection], self.scores[selection])

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty((0, 4)), np.empty(0))

    @classmethod
    def concatenate(cls, parts: Sequence[Detections]) -> Self:
        return cls(np.concatenate([part.xyxy for part in parts]), np.concatenate([part.scores for part in parts]))

    @property
    def centers(self) -> np.ndarray:
        """The x and y of each box's center, (n, 2)."""
        return get_centers(self.xyxy)

    @property
    def sizes(self) -> np.ndarray:
        """The width and height of each box, (n, 2)."""
        return get_sizes(self.xyxy)

    def scale(self, factors: ArrayLike) -> Detections:
        """Multiply the coordinates by `factors`, (x, y)."""
        return Detections(self.xyxy * np.tile(factors, 2), self.scores)

    def translate(self, offset: ArrayLike) -> Detections:
        """Add `offset`, (x, y), to the coordinates."""
        return Detections(self.xyxy + np.tile(offset, 2), self.scores)

    def sort_by_score(self) -> Detections:
        """Return the detections with the highest score first."""
        return self[np.argsort(-self.scores, kind="stable")]


class Detector(Protocol):
    def __call__(self, rgb: np.ndarray, min_score: float = MIN_SCORE) -> Detections:
        """Return the candidate heads in `rgb`, (height, width, 3) of uint8, with the highest score first."""
