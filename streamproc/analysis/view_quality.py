"""Rates how well a frame shows each head and body, so that only a track's best views are analyzed."""

import numpy as np

from streamproc_detectors.boxes import compute_intersections, compute_visible_fractions, get_areas
from streamproc_detectors.detections import Detections

AMPLE_HEAD_PX = 100  # a larger head shows no more of the hair
AMPLE_BODY_HEAD_PX = 40  # the body below a larger head has more pixels than the clothing network reads
SURROUNDINGS_MARGINS = np.array([-0.4, -0.1, 0.4, 0.8])  # in head sizes
SILHOUETTE_HEADS = np.array([-0.9, 0.5, 0.9, 6.0])  # a body's box, in head sizes from the head's center
OCCLUDER_HEADS = np.array([-0.9, -0.5, 0.9, 6.5])  # the same with the head and the feet
NEARER_SIZE_RATIO = 0.9  # a head of this fraction of another's size or more may be in front of it


def rate_head_views(heads: Detections, image_size: tuple[int, int]) -> np.ndarray:
    """Return qualities (n,) from 0 to 1: high for a confident, large head, with its shoulders in view and alone."""
    surroundings = heads.xyxy + np.tile(heads.sizes, 2) * SURROUNDINGS_MARGINS
    other_head_areas = compute_intersections(surroundings, heads.xyxy).sum(1) - get_areas(heads.xyxy)
    crowding = other_head_areas / get_areas(surroundings)
    size_factor = np.minimum(heads.sizes[:, 1] / AMPLE_HEAD_PX, 1) ** 0.7
    return heads.scores * size_factor * compute_visible_fractions(surroundings, image_size) ** 3 * np.exp(-3 * crowding)


def rate_body_views(heads: Detections, image_size: tuple[int, int]) -> np.ndarray:
    """Return qualities (n,) from 0 to 1: high for a large body that is inside the image and that nobody covers."""
    head_px, centers = heads.sizes.max(1), np.tile(heads.centers, 2)
    bodies = centers + head_px[:, None] * SILHOUETTE_HEADS
    occluders = centers + head_px[:, None] * OCCLUDER_HEADS
    is_behind = (head_px < NEARER_SIZE_RATIO * head_px[:, None]) & (occluders[:, 3] < occluders[:, 3, None])
    is_in_front = ~is_behind & ~np.eye(len(heads), dtype=bool)
    occlusion = (compute_intersections(bodies, occluders) * is_in_front).sum(1) / get_areas(bodies)
    size_factor = np.minimum(head_px / AMPLE_BODY_HEAD_PX, 1) ** 0.7
    return heads.scores * size_factor * compute_visible_fractions(bodies, image_size) ** 1.5 * np.exp(-3 * occlusion)
