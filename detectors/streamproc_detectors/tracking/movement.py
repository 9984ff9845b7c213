"""Decides from the pixels whether a tracked head has ever moved. The detector's boxes jitter too much to tell."""

import math

import cv2
import numpy as np

from streamproc_detectors.boxes import get_centers, get_sizes

TEMPLATE_PX = 20  # the head is resampled to this side
SEARCH_PX = 8  # the largest shift that is searched, in the template's pixels
MIN_SHIFT_PX = 0.4  # a standing person sways by about 1 px of the template; noise shifts a lamp by about 0.02
MIN_FRAME_SHIFT_PX = 0.25  # the same in the frame's pixels, which matters for small heads
# A small shift counts only with a close match, because a partial occlusion also moves the correlation's peak.
SHIFTS_PX, REQUIRED_CORRELATIONS = (1.0, 2.5), (0.94, 0.8)
MATCH_CORRELATION = 0.8
DISPLACEMENT_HEADS = 0.6
MIN_SHIFTED_FRAMES = 2
MIN_CHANGED_FRAMES, MIN_CHANGED_FRACTION = 4, 0.3
REFRESH_FRAMES, REFRESH_CORRELATION = 100, 0.95  # the template follows the daylight


class MovementDetector:
    """Compares each view of a head with a template, by normalized correlation, which ignores changes of exposure.

    A head has moved if it matches at a shifted position, if its box has left, or if it often looks different, as
    when it turns. Noise, and somebody who passes in front of a poster, cause none of these. Camera motion is not
    compensated, because its estimate drifts by more than a person sways.
    """

    def __init__(self, rgb: np.ndarray, box: np.ndarray) -> None:
        self.has_moved = False
        self._center, self._head_px = get_centers(box), float(get_sizes(box).max())
        self._min_shift_px = max(MIN_SHIFT_PX, MIN_FRAME_SHIFT_PX * TEMPLATE_PX / self._head_px)
        self._set_template(self._extract_patch(rgb))

    def update(self, rgb: np.ndarray, box: np.ndarray) -> None:
        """Observe the head at `box` (4,) in the frame `rgb`."""
        patch = self._extract_patch(rgb)
        correlation, shift_px = _match_template(patch, self._template)
        is_shifted = shift_px >= self._min_shift_px and correlation >= np.interp(
            shift_px, SHIFTS_PX, REQUIRED_CORRELATIONS
        )
        is_changed = correlation < MATCH_CORRELATION
        has_left = is_changed and np.hypot(*(get_centers(box) - self._center)) > DISPLACEMENT_HEADS * self._head_px

        self._frame_count += 1
        self._shifted_count += bool(is_shifted or has_left)
        self._changed_count += is_changed
        min_changed_count = max(MIN_CHANGED_FRAMES, MIN_CHANGED_FRACTION * self._frame_count)
        self.has_moved = self._shifted_count >= MIN_SHIFTED_FRAMES or self._changed_count >= min_changed_count
        if self._frame_count >= REFRESH_FRAMES and correlation >= REFRESH_CORRELATION and not is_shifted:
            self._set_template(patch)

    def _set_template(self, patch: np.ndarray) -> None:
        self._template = patch[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX]
        self._frame_count = self._shifted_count = self._changed_count = 0

    def _extract_patch(self, rgb: np.ndarray) -> np.ndarray:
        """Return the gray search area around the original position, smoothed against sensor noise."""
        side = TEMPLATE_PX + 2 * SEARCH_PX
        step = self._head_px / (2 * TEMPLATE_PX)  # twice the resolution, which pyrDown then filters
        matrix = np.column_stack([step * np.eye(2), self._center - step * side])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(rgb, matrix, (2 * side, 2 * side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.pyrDown(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY))


def _match_template(patch: np.ndarray, template: np.ndarray) -> tuple[float, float]:
    """Return the highest correlation, and its distance from the center of `patch` in fractional pixels."""
    correlations = cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED)
    _, correlation, _, (x, y) = cv2.minMaxLoc(correlations)
    peak = _locate_peak(correlations[y], x), _locate_peak(correlations[:, x], y)
    return correlation, math.dist(peak, (SEARCH_PX, SEARCH_PX))


def _locate_peak(values: np.ndarray, index: int) -> float:
    """Return the vertex of the parabola through the maximum `values[index]` and its neighbors."""
    if index in (0, len(values) - 1):
        return index
    before, peak, after = values[index - 1 : index + 2].tolist()
    return index + (after - before) / (2 * (2 * peak - before - after) + 1e-9)
