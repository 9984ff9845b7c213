"""Recognizes time-lapse recordings, whose frames are much further apart in the scene than in the file."""

from collections.abc import Iterable
from itertools import compress, islice

import numpy as np

from streamproc.media.frame import Frame
from streamproc_detectors.tracking.tracker import TrackedDetections

CONFIDENT_SCORE = 0.6
MIN_UNLINKED_FRACTION = 0.3
LUMA_SIZE = 48, 27
NOISE_LEVELS = 12
MAX_FRAME_COUNT = 900
SPAN_FRAMES = 5
# The change over SPAN_FRAMES, relative to that of the middle step, is about 1 in a time lapse and 2 to 5 otherwise.
MAX_GROWTH_RATIO = 1.6
MIN_STEP_CORRELATION = 0.15  # of consecutive steps' changes; it is near 0 for scene cuts and for repeated frames
ASSUMED_INTERVAL_S = 1.0  # between the frames of a time-lapse recording, in the scene


class LinkCounter:
    """Counts the confident detections that have no counterpart in the previous or in the next frame."""

    def __init__(self) -> None:
        self._previous_ids: set[int] | None = None
        self._previous_confident_ids: set[int] = set()
        self._detection_count = self._unlinked_count = 0

    @property
    def is_undersampled(self) -> bool:
        return self._unlinked_count > MIN_UNLINKED_FRACTION * self._detection_count

    def update(self, tracked: TrackedDetections) -> None:
        ids = set(tracked.tracker_ids)
        confident_ids = set(compress(tracked.tracker_ids, tracked.detections.scores >= CONFIDENT_SCORE))
        if self._previous_ids is not None:
            self._detection_count += len(confident_ids)
            self._unlinked_count += len(confident_ids - self._previous_ids) + len(self._previous_confident_ids - ids)
        self._previous_ids, self._previous_confident_ids = ids, confident_ids


def estimate_time_scale(frames: Iterable[Frame]) -> float:
    """Return the scene's seconds per second of the file, given its consecutive `frames`: 1 unless it is a time lapse.

    In continuous motion, the difference between two frames grows with their distance. In a time lapse, people have
    already left their position in the next frame, so it hardly grows.
    """
    samples = [
        (frame.seconds, frame.extract_luma(LUMA_SIZE).astype(np.int16)) for frame in islice(frames, MAX_FRAME_COUNT)
    ]
    if len(samples) <= SPAN_FRAMES:
        return 1.0
    times_s, lumas = zip(*samples, strict=True)
    span_changes = np.array(list(map(_measure_change, lumas, lumas[SPAN_FRAMES:], strict=False)))
    middle = SPAN_FRAMES // 2
    step_changes = np.array(list(map(_measure_change, lumas[middle:], lumas[middle + 1 : -middle], strict=False)))
    # The products weight each step by its change, so that people who stand still do not dilute the result.
    step_energy = step_changes @ step_changes
    is_discontinuous = step_changes @ span_changes < MAX_GROWTH_RATIO * step_energy
    is_sustained = step_changes[:-1] @ step_changes[1:] > MIN_STEP_CORRELATION * step_energy
    if not (is_discontinuous and is_sustained):
        return 1.0
    return max(ASSUMED_INTERVAL_S / max(float(np.median(np.diff(times_s))), 1e-3), 1.0)


def _measure_change(first_luma: np.ndarray, second_luma: np.ndarray) -> float:
    """Return the sum of the differences that exceed noise and a change of exposure."""
    difference = second_luma - first_luma
    magnitudes = abs(difference - np.median(difference))
    return float(magnitudes[magnitudes > NOISE_LEVELS].sum())
