"""Estimates the interval between a camera's analyzed frames, and tells an outage from a low frame rate."""

import math
from collections import deque

from streamproc_detectors.tracking.tracker import LOST_TRACK_TIMEOUT_S

RECENT_INTERVAL_COUNT = 3
OUTAGE_INTERVALS = 4  # a gap of this many intervals, and of at least LOST_TRACK_TIMEOUT_S, is an outage


class FrameClock:
    def __init__(self, default_interval_s: float) -> None:
        self.now_s = -math.inf
        self.is_after_outage = False  # whether the latest frame is the first after one
        self._default_interval_s = default_interval_s
        self._intervals_s: deque[float] = deque(maxlen=RECENT_INTERVAL_COUNT)

    def advance(self, seconds: float) -> float:
        """Record a frame. Returns the shortest recent interval, so that a dropped frame is not taken for a low rate."""
        gap_s, self.now_s = seconds - self.now_s, seconds
        max_gap_s = max(OUTAGE_INTERVALS * max(self._intervals_s, default=math.inf), LOST_TRACK_TIMEOUT_S)
        self.is_after_outage = gap_s > max_gap_s
        if math.isfinite(gap_s):
            self._intervals_s.append(gap_s)
        return min(self._intervals_s, default=self._default_interval_s)
