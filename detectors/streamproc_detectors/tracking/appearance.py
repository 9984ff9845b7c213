"""Color histograms of a head and of the body below it. They serve association between frames, and are not stored."""

from functools import cache

import numpy as np

from streamproc_detectors.boxes import get_centers, get_sizes

PARTS = np.array([(0.05, 0.9, 0.3), (1.1, 2.0, 0.5), (2.0, 3.2, 0.5)])  # top, bottom and half width, in head heights
GRID = (np.arange(7) + 0.5) / 7  # the sample positions in a part, on each axis
BRIGHTNESS_BIN_COUNT, HUE_BIN_COUNT = 7, 5
HUE_RANGE = 0.3
APPEARANCE_SIZE = len(PARTS) * BRIGHTNESS_BIN_COUNT * HUE_BIN_COUNT**2
ROOT_LEVELS = np.sqrt(np.arange(256, dtype=np.float32) / 255)
EXPOSURE_STRIDE_PX = 16
CHANGE_LEVELS = 16.0  # a change of exposure or saturation by this much halves the reliability of the histograms
CHANGE_DECAY = 0.8  # per frame, about the rate at which the tracks' histograms adapt
RELIABLE_INTERVAL_S, MAX_INTERVAL_S = 0.2, 1.0  # between frames; the pose changes more over a longer interval


class ReliabilityEstimator:
    """Estimates how comparable a frame's histograms are with earlier ones, which flicker and low frame rates spoil."""

    def __init__(self) -> None:
        self._previous_levels: np.ndarray | None = None
        self._previous_saturation = self._change = 0.0

    def update(self, rgb: np.ndarray, interval_s: float) -> float:
        """Return the reliability, from 0 to 1, for the frame `rgb`, which is `interval_s` after the previous one."""
        levels = rgb[::EXPOSURE_STRIDE_PX, ::EXPOSURE_STRIDE_PX].reshape(-1, 3).astype(np.int16)
        saturation = float(abs(levels[:, ::2] - levels[:, 1:2]).sum()) / len(levels)
        if self._previous_levels is not None:
            exposure_change = abs(int(np.sort(levels[:, 1] - self._previous_levels)[len(levels) // 2]))
            saturation_change = abs(saturation - self._previous_saturation)  # as when infrared mode is switched
            self._change = max(exposure_change, saturation_change, CHANGE_DECAY * self._change)
        self._previous_levels, self._previous_saturation = levels[:, 1], saturation
        excess_interval_s = min(max(interval_s, RELIABLE_INTERVAL_S), MAX_INTERVAL_S) - RELIABLE_INTERVAL_S
        return 1 / (1 + (self._change / CHANGE_LEVELS) ** 4 + 2 * excess_interval_s)


def compute_appearances(rgb: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """Return the square roots of the histograms (n, APPEARANCE_SIZE) of the heads `xyxy` (n, 4).

    The inner product of two rows is their Bhattacharyya coefficient.
    """
    heights = get_sizes(xyxy)[:, 1, None, None]
    top, bottom, half_width = PARTS.T[..., None]
    rows = (xyxy[:, 1, None, None] + heights * (top + (bottom - top) * GRID)).astype(int)
    columns = (get_centers(xyxy)[:, 0, None, None] + heights * half_width * (2 * GRID - 1)).astype(int)
    pixels = rgb[rows.clip(0, len(rgb) - 1)[..., None], columns.clip(0, rgb.shape[1] - 1)[..., None, :]]
    red, green, blue = ROOT_LEVELS.take(pixels.reshape(-1, len(GRID) ** 2, 3)).transpose(2, 0, 1)
    red_green = _compute_soft_bins((red - green) / HUE_RANGE + 0.5, HUE_BIN_COUNT)
    green_blue = _compute_soft_bins((green - blue) / HUE_RANGE + 0.5, HUE_BIN_COUNT)
    hue = (red_green[..., None] * green_blue[..., None, :]).reshape(*red.shape, HUE_BIN_COUNT**2)
    counts = _compute_soft_bins((red + green + blue) / 3, BRIGHTNESS_BIN_COUNT).swapaxes(1, 2) @ hue
    return np.sqrt(counts / (len(PARTS) * len(GRID) ** 2)).reshape(-1, APPEARANCE_SIZE)


def _compute_soft_bins(values: np.ndarray, bin_count: int) -> np.ndarray:
    """Split each value from 0 to 1 between its two nearest bins."""
    return _get_bin_table(bin_count).take((values.clip(0, 1) * 63.99).astype(np.intp), axis=0)


@cache
def _get_bin_table(bin_count: int) -> np.ndarray:
    distances = abs(np.linspace(0, bin_count - 1, 64)[:, None] - np.arange(bin_count))
    return np.maximum(1 - distances, 0).astype(np.float32)
