"""Selects the frames to analyze, in files and cameras alike."""

import math

TIMESTAMP_TOLERANCE_S = 0.002  # some containers round timestamps to milliseconds


class FrameSampler:
    """Divides time into slots, `fps` per second, and accepts the first frame of each."""

    def __init__(self, fps: float) -> None:
        self.fps = fps
        self.last_slot: int | None = None  # of the last accepted frame

    def get_slot(self, seconds: float) -> int:
        return math.floor((seconds + TIMESTAMP_TOLERANCE_S) * self.fps)

    def is_due(self, seconds: float, stride: float = 1) -> bool:
        """Return whether a frame at `seconds` is at least `stride` slots after the last accepted frame."""
        return self.last_slot is None or self.get_slot(seconds) >= self.last_slot + stride

    def accept(self, seconds: float, stride: float = 1) -> bool:
        """Return whether the frame is due, and if so record it as the last accepted frame."""
        if not self.is_due(seconds, stride):
            return False
        self.last_slot = self.get_slot(seconds)
        return True
