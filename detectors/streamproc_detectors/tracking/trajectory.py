"""A track's head boxes over time, stored as a polyline."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

SIMPLIFY_TOLERANCE_HEADS = 0.06  # the largest error of a box edge, in head heights
MAX_POINTS = 400


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Head boxes at increasing times. Between two points, the box moves linearly."""

    times_s: np.ndarray  # (n,), n >= 1, in seconds from the source's first frame
    xyxy: np.ndarray  # (n, 4), in pixels of the displayed frame

    def __post_init__(self) -> None:
        if self.times_s.ndim != 1 or not len(self.times_s) or self.xyxy.shape != (len(self.times_s), 4):
            raise ValueError(
                f"expected times_s (n,) and xyxy (n, 4) with n >= 1, got {self.times_s.shape} and {self.xyxy.shape}"
            )

    def __len__(self) -> int:
        return len(self.times_s)

    @classmethod
    def from_rows(cls, rows: ArrayLike) -> Self:
        """Build a trajectory from rows of [seconds, x1, y1, x2, y2], as in a record's `path`."""
        table = np.asarray(rows, float)
        return cls(table[:, 0], table[:, 1:])

    def to_rows(self) -> list[list[float]]:
        """Return a record's `path`, rounded to milliseconds and to tenths of a pixel."""
        return np.column_stack([self.times_s.round(3), self.xyxy.round(1)]).tolist()

    @property
    def start_s(self) -> float:
        return float(self.times_s[0])

    @property
    def end_s(self) -> float:
        return float(self.times_s[-1])

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    def interpolate(self, times_s: ArrayLike) -> np.ndarray:
        """Return the boxes (..., 4) at `times_s` (...). Outside the trajectory, the nearest end's box is returned."""
        return np.stack([np.interp(np.asarray(times_s), self.times_s, edge) for edge in self.xyxy.T], axis=-1)

    def concatenate(self, later: Trajectory) -> Trajectory:
        """Append the points of `later` that come after this trajectory's end."""
        is_new = later.times_s > self.end_s
        return Trajectory(np.r_[self.times_s, later.times_s[is_new]], np.r_[self.xyxy, later.xyxy[is_new]])

    def simplify(self) -> Trajectory:
        """Remove points by Douglas-Peucker, exceeding the tolerance only as far as needed to keep MAX_POINTS."""
        importance = self._compute_importance()
        point_count = min(np.count_nonzero(importance), MAX_POINTS)
        kept = np.sort(np.argsort(-importance, kind="stable")[:point_count])
        return Trajectory(self.times_s[kept], self.xyxy[kept])

    def _compute_importance(self) -> np.ndarray:
        """Return the error (n,), in head heights, that removing each point causes; 0 if within the tolerance."""
        times_s, xyxy = self.times_s, self.xyxy
        heights = np.maximum(xyxy[:, 3] - xyxy[:, 1], 1)
        importance = np.zeros(len(self))
        importance[[0, -1]] = np.inf
        spans = [(0, len(self) - 1, np.inf)]
        while spans:
            first, last, parent_importance = spans.pop()
            if last - first < 2:
                continue
            inner = slice(first + 1, last)
            fractions = (times_s[inner, None] - times_s[first]) / max(times_s[last] - times_s[first], 1e-9)
            chord = xyxy[first] + fractions * (xyxy[last] - xyxy[first])
            errors = abs(chord - xyxy[inner]).max(1) / heights[inner]
            if errors.max() > SIMPLIFY_TOLERANCE_HEADS:
                split = first + 1 + int(errors.argmax())
                importance[split] = min(errors.max(), parent_importance * 0.999)  # a parent is kept before its children
                spans += [(first, split, importance[split]), (split, last, importance[split])]
        return importance
