"""The choices and defaults of a query. `--help` imports this module, so it imports no third-party library."""

from typing import Literal

Direction = Literal["left", "right", "up", "down"]
MatchMode = Literal["hair", "appearance"]
SortOrder = Literal["score", "time"]

DEFAULT_MIN_SCORE = 0.3
DEFAULT_LIMIT = 20

# A query may name these, but they are null in every track, because no model detects them reliably enough to rank by.
UNDETECTED_ATTRIBUTES = frozenset({"glasses"})
