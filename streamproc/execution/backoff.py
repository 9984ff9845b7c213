"""Delays between the attempts of an operation that keeps failing."""

import random

INITIAL_DELAY_S = 0.5
MIN_JITTER = 0.75  # so that cameras that failed together do not retry together


class Backoff:
    def __init__(self) -> None:
        self._delay_s = 0.0

    def increase_delay(self, max_delay_s: float) -> float:
        """Record a failure, and return the seconds to wait: twice the previous delay, up to `max_delay_s`."""
        self._delay_s = min(max(2 * self._delay_s, INITIAL_DELAY_S), max_delay_s)
        return self._delay_s * random.uniform(MIN_JITTER, 1)

    def reset(self) -> None:
        self._delay_s = 0.0
