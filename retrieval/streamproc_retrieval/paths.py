"""The geometry of the tracks' paths: their direction, and whether they pass through a region."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

Region = tuple[float, float, float, float]  # x1, y1, x2, y2, in fractions of the frame

DIRECTION_BITS = {"left": 1, "right": 2, "up": 4, "down": 8}
MIN_DISPLACEMENT_HEADS = 1.0  # a track that ends closer than this to its start has no direction
MIN_DIRECTION_COSINE = 0.5  # within 60 degrees of an axis, so a diagonal path has two directions


@dataclass(frozen=True)
class Paths:
    """The polylines of the head centers of n tracks, concatenated."""

    points: np.ndarray  # (m, 2), in fractions of the frame
    point_counts: np.ndarray  # (n,), each at least 1
    directions: np.ndarray  # (n,), sums of DIRECTION_BITS

    @classmethod
    def from_rows(cls, paths: Sequence[Sequence[Sequence[float]]], frame_sizes: np.ndarray) -> Self:
        """Convert n paths, each as in `Track.path`, in frames of the sizes (n, 2)."""
        point_counts = np.array([len(path) for path in paths])
        xyxy = np.array(list(chain.from_iterable(paths)), float)[:, 1:]
        centers = (xyxy[:, :2] + xyxy[:, 2:]) / 2
        last = point_counts.cumsum() - 1
        first = last + 1 - point_counts
        head_heights = np.add.reduceat(xyxy[:, 3] - xyxy[:, 1], first) / point_counts
        directions = _classify_directions(centers[last] - centers[first], head_heights)
        points = (centers / frame_sizes.repeat(point_counts, axis=0)).clip(0, 1)
        return cls(points.astype(np.float32), point_counts, directions)

    @property
    def offsets(self) -> np.ndarray:
        """The index (n,) of each track's first point."""
        return self.point_counts.cumsum() - self.point_counts

    def compute_bounds(self) -> np.ndarray:
        """Return the bounding box (n, 4) of each track's points, as x1, y1, x2, y2."""
        return np.hstack([extreme.reduceat(self.points, self.offsets) for extreme in (np.minimum, np.maximum)])


def gather_points(points: np.ndarray, offsets: np.ndarray, point_counts: np.ndarray) -> np.ndarray:
    """Concatenate the slices `points[offset : offset + count]`."""
    output_offsets = point_counts.cumsum() - point_counts
    indices = np.arange(point_counts.sum()) + (offsets - output_offsets).repeat(point_counts)
    return points.take(indices, axis=0)


def intersect_region(points: np.ndarray, point_counts: np.ndarray, region: Region) -> np.ndarray:
    """Return whether each of n concatenated polylines touches `region`, by the separating axis theorem.

    Args:
        points: (m, 2), in fractions of the frame.
        point_counts: (n,), each at least 1, with the sum m.
    """
    last = point_counts.cumsum() - 1
    steps = np.diff(points, axis=0, append=points[-1:])
    steps[last] = 0  # no segment joins one polyline to the next
    x1, y1, x2, y2 = region
    half_width, half_height = (x2 - x1) / 2, (y2 - y1) / 2
    half_dx, half_dy = steps[:, 0] / 2, steps[:, 1] / 2
    # The midpoint of each segment, relative to the center of the region.
    x = points[:, 0] + half_dx - (x1 + half_width)
    y = points[:, 1] + half_dy - (y1 + half_height)
    overlaps_x = abs(x) <= half_width + abs(half_dx)
    overlaps_y = abs(y) <= half_height + abs(half_dy)
    overlaps_normal = abs(x * half_dy - y * half_dx) <= half_width * abs(half_dy) + half_height * abs(half_dx)
    return np.logical_or.reduceat(overlaps_x & overlaps_y & overlaps_normal, last + 1 - point_counts)


def _classify_directions(displacements: np.ndarray, head_heights: np.ndarray) -> np.ndarray:
    dx, dy = displacements.T
    distances = np.hypot(dx, dy)
    has_moved = distances >= np.maximum(MIN_DISPLACEMENT_HEADS * head_heights, 1)
    components = {"left": -dx, "right": dx, "up": -dy, "down": dy}
    bits = [bit * (components[name] >= MIN_DIRECTION_COSINE * distances) for name, bit in DIRECTION_BITS.items()]
    return np.sum(bits, axis=0) * has_moved
