"""Geometry of boxes in the format x1, y1, x2, y2."""

import numpy as np

EPSILON = 1e-9


def get_centers(xyxy: np.ndarray) -> np.ndarray:
    """Return the x and y (..., 2) of the centers of boxes (..., 4)."""
    return (xyxy[..., :2] + xyxy[..., 2:4]) / 2


def get_sizes(xyxy: np.ndarray) -> np.ndarray:
    """Return the widths and heights (..., 2) of boxes (..., 4)."""
    return xyxy[..., 2:4] - xyxy[..., :2]


def get_areas(xyxy: np.ndarray) -> np.ndarray:
    """Return the areas (...) of boxes (..., 4)."""
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def compute_intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection areas (n, m) of the boxes `first` (n, 4) and `second` (m, 4)."""
    width = np.minimum(first[:, 2, None], second[:, 2]) - np.maximum(first[:, 0, None], second[:, 0])
    height = np.minimum(first[:, 3, None], second[:, 3]) - np.maximum(first[:, 1, None], second[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def compute_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection over union (n, m) of the boxes `first` (n, 4) and `second` (m, 4)."""
    intersections = compute_intersections(first, second)
    return intersections / (get_areas(first)[:, None] + get_areas(second) - intersections + EPSILON)


def compute_intersection_over_smaller(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return, for each pair (n, m), the fraction of the smaller box that lies in the larger."""
    smaller_areas = np.minimum(get_areas(first)[:, None], get_areas(second))
    return compute_intersections(first, second) / (smaller_areas + EPSILON)


def compute_visible_fractions(xyxy: np.ndarray, image_size: tuple[int, int]) -> np.ndarray:
    """Return the fraction (n,) of each box (n, 4) that lies inside an image of `image_size` (width, height)."""
    return get_areas(xyxy.clip(0, [*image_size, *image_size])) / (get_areas(xyxy) + EPSILON)
