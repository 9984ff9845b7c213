"""Finds the regions of a frame that have changed since heads were last detected in them."""

from typing import NamedTuple

import cv2
import numpy as np

from streamproc_detectors.camera_motion import NO_MOTION, estimate_camera_motion, transform_points
from streamproc_detectors.detections import Detections, Detector
from streamproc_detectors.tracking.tracker import ASSOCIATION_THRESHOLD

CELL_PX = 32
DOWNSCALE_FACTOR = 4  # frames are compared at a quarter of their size, which averages out sensor noise
CHANGE_LEVEL_RANGE = 3, 10  # the change threshold, of 255, from a dim to a well-lit scene
CAMERA_MOTION_FRACTION = 0.35  # with this fraction of the cells changed, the camera may have moved
WHOLE_FRAME_FRACTION = 0.8
BUSY_FRACTION = 0.2
MAX_BUSY_INTERVAL_S = 0.3  # at a lower frame rate, no frame is limited to the known heads
SEARCH_RADIUS_HEADS = np.array([2.5, 0.6])  # how far a head can move between two frames, in x and y


class FrameChange(NamedTuple):
    regions: np.ndarray  # (n, 4), the boxes to run the detector on
    camera_motion: np.ndarray  # (2, 3), since the previous frame


class MotionGate:
    """Selects the regions to detect in, for frames of one size.

    While much of the scene changes, every second frame is limited to the surroundings of the known heads.
    """

    def __init__(self) -> None:
        self._reference_gray: np.ndarray | None = None  # each region as it was when it was last selected
        self._previous_gray = np.empty(0)
        self._was_limited = False

    def update(self, rgb: np.ndarray, known: Detections, interval_s: float) -> FrameChange:
        """Compare the frame `rgb` with the reference. `known` are the heads of the frame `interval_s` earlier."""
        gray = _downscale_to_gray(rgb)
        previous_gray, self._previous_gray = self._previous_gray, gray
        if self._reference_gray is None:
            self._reference_gray = gray.copy()
            return FrameChange(np.array([[0, 0, *rgb.shape[1::-1]]]), NO_MOTION)

        changed_cells = _find_changed_cells(gray, self._reference_gray, known)
        changed_fraction, camera_motion = changed_cells.mean(), NO_MOTION
        if changed_fraction > CAMERA_MOTION_FRACTION:
            camera_motion = estimate_camera_motion(previous_gray, gray) * [1, 1, DOWNSCALE_FACTOR]
        is_busy = changed_fraction > BUSY_FRACTION and len(known) > 0 and interval_s <= MAX_BUSY_INTERVAL_S
        self._was_limited = is_busy and not self._was_limited
        if self._was_limited:
            changed_cells &= _find_cells_near_heads(changed_cells.shape, known, camera_motion)

        regions = _group_cells(changed_cells)
        for x1, y1, x2, y2 in regions // DOWNSCALE_FACTOR:
            self._reference_gray[y1:y2, x1:x2] = gray[y1:y2, x1:x2]
        return FrameChange(regions, camera_motion)


def detect_in_regions(detector: Detector, rgb: np.ndarray, regions: np.ndarray, known: Detections) -> Detections:
    """Return `known`, with the heads in `regions` (n, 4) replaced by what `detector` finds there in `rgb`."""
    for region in regions:
        x1, y1, x2, y2 = (region + CELL_PX * np.array([-1, -1, 1, 1])).clip(0)
        detected = detector(rgb[y1:y2, x1:x2], ASSOCIATION_THRESHOLD).translate((x1, y1))
        known = Detections.concatenate([known[~_is_inside(known, region)], detected[_is_inside(detected, region)]])
    return known


def _is_inside(detections: Detections, region: np.ndarray) -> np.ndarray:
    centers, margins = detections.centers, detections.sizes / 4
    return ((centers >= region[:2] - margins) & (centers < region[2:] + margins)).all(1)


def _downscale_to_gray(rgb: np.ndarray) -> np.ndarray:
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    for _ in range(2):
        gray = cv2.resize(gray, (max(gray.shape[1] // 2, 1), max(gray.shape[0] // 2, 1)))
    return gray


def _find_changed_cells(gray: np.ndarray, reference_gray: np.ndarray, known: Detections) -> np.ndarray:
    step = CELL_PX // DOWNSCALE_FACTOR
    threshold = np.clip(cv2.mean(gray)[0] / 8, *CHANGE_LEVEL_RANGE)
    difference = cv2.absdiff(gray, reference_gray)
    cell_maxima = cv2.dilate(difference, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    changed_cells = (cell_maxima > threshold).astype(np.uint8)
    for x1, y1, x2, y2 in (known.xyxy // CELL_PX).astype(int).tolist():  # a head is never split between regions
        head_cells = changed_cells[y1 : y2 + 1, x1 : x2 + 1]
        head_cells[:] = head_cells.any()
    return changed_cells


def _find_cells_near_heads(shape: tuple[int, ...], heads: Detections, camera_motion: np.ndarray) -> np.ndarray:
    near_cells = np.zeros(shape, np.uint8)
    centers = transform_points(heads.centers, camera_motion)
    radii = heads.sizes.max(1, keepdims=True) * SEARCH_RADIUS_HEADS
    for x1, y1, x2, y2 in (np.hstack([centers - radii, centers + radii]).clip(0) // CELL_PX).astype(int).tolist():
        near_cells[y1 : y2 + 1, x1 : x2 + 1] = 1
    return near_cells


def _group_cells(cells: np.ndarray) -> np.ndarray:
    """Return boxes (n, 4) in pixels over the nonzero `cells`. Cells whose margins would overlap share a box."""
    _, components, statistics, _ = cv2.connectedComponentsWithStats(cv2.dilate(cells, np.ones((3, 3), np.uint8)))
    if statistics[1:, 2:4].prod(1).sum() > WHOLE_FRAME_FRACTION * cells.size:
        components = np.ones_like(components)
    xywh = [cv2.boundingRect(cells * (components == index)) for index in range(1, components.max() + 1)]
    return np.array([(x, y, x + width, y + height) for x, y, width, height in xywh], int).reshape(-1, 4) * CELL_PX
