"""Filters detections by head size and by zone."""

import cv2
import numpy as np

from streamproc.config.settings import Settings, Zone
from streamproc_detectors.detections import Detections

SIZE_TOLERANCE = 0.75  # boxes are inexact, so heads of this fraction of `min_head_px` are kept


def filter_by_size_and_zone(detections: Detections, frame_size: tuple[int, int], settings: Settings) -> np.ndarray:
    """Return the mask (n,) of the heads that are large enough and in a watched part of the frame."""
    return is_large_enough(detections, settings.min_head_px) & is_watched(detections, frame_size, settings)


def is_large_enough(detections: Detections, min_head_px: int) -> np.ndarray:
    """Return the mask (n,) of the heads that reach `min_head_px`, within SIZE_TOLERANCE."""
    return detections.sizes.max(1) >= SIZE_TOLERANCE * min_head_px


def is_watched(detections: Detections, frame_size: tuple[int, int], settings: Settings) -> np.ndarray:
    """Return the mask (n,) of the heads inside `settings.zones`, if there are any, and outside `settings.ignore`."""
    points = detections.centers / frame_size
    is_ignored = is_inside_zones(points, settings.ignore)
    return is_inside_zones(points, settings.zones) & ~is_ignored if settings.zones else ~is_ignored


def is_inside_zones(points: np.ndarray, zones: tuple[Zone, ...]) -> np.ndarray:
    """Return the mask (n,) of the `points` (n, 2), in fractions of the frame, that lie in any of `zones`."""
    is_inside = np.zeros(len(points), bool)
    for zone in zones:
        polygon = np.array(zone, np.float32)
        is_inside |= np.array([cv2.pointPolygonTest(polygon, point, False) >= 0 for point in points.tolist()], bool)
    return is_inside
