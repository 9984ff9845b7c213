"""What `index` reports: its progress, and an outcome for each file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from streamproc.errors import InputError
from streamproc_retrieval.records import Gap

MAX_LISTED_GAPS = 5

Status = Literal["indexed", "already indexed", "not video", "failed"]


@dataclass(frozen=True)
class StageStart:
    name: str
    total_bytes: int


@dataclass(frozen=True)
class Progress:
    """The work completed since the previous event."""

    byte_count: int
    analyzed_s: float = 0.0  # of footage


@dataclass(frozen=True)
class Outcome:
    """The result for one file. The fields are the keys of `index --json`."""

    file: str
    status: Status
    camera: str | None = None
    started_at: str | None = None
    duration_s: float = 0.0
    tracks: int = 0  # a count, over all video streams
    gaps: list[Gap] = field(default_factory=list)  # the spans that could not be read
    error: str | None = None
    warning: str | None = None  # why people may have been missed in readable footage, and the remedy

    @property
    def problem(self) -> str | None:
        """The message for a file that failed or was read only in part."""
        if self.error:
            return f"{self.file}: {self.error}"
        if not self.gaps:
            return None
        spans = ", ".join(map(_format_gap, self.gaps[:MAX_LISTED_GAPS]))
        if len(self.gaps) > MAX_LISTED_GAPS:
            spans += f" and {len(self.gaps) - MAX_LISTED_GAPS} more"
        return f"{self.file}: could not read {spans}; the rest is indexed. Export it again if you can"


IndexingEvent = StageStart | Progress | Outcome
EventHandler = Callable[[IndexingEvent], None]


class IndexingError(InputError):
    """Some files failed or were read only in part. Everything else is in the index."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        super().__init__("\n".join(outcome.problem for outcome in outcomes if outcome.problem))
        self.outcomes = outcomes


def _format_gap(gap: Gap) -> str:
    end = "the end" if gap.end_s is None else f"{gap.end_s:.1f} s"
    return f"{gap.start_s:.1f} s to {end} ({gap.reason})"
