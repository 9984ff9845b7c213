"""What the index has not seen of a period. Wall-clock times are POSIX seconds."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from streamproc_retrieval.records import Gap, Source, format_iso, to_local_time

NOT_RECORDED = "not recorded"  # no indexed recording of the camera covers the time
NEVER_WATCHED = "never watched"  # before a live camera was added, or after it was removed
EXPIRED = "removed by retention"
FORGOTTEN = "removed by forget"


class Outage(NamedTuple):
    """An interval in which a live camera delivered no frames, or `watch` was not running."""

    camera: str
    began: float
    ended: float | None  # None if it is ongoing
    reason: str
    seconds: float  # of the interval, inside the requested period

    def to_dict(self) -> dict[str, Any]:
        return _format_interval(*self).copy()


class UncoveredPeriod(NamedTuple):
    """A part of the requested period for which the index has no tracks of a camera, whoever passed it."""

    camera: str
    began: float
    ended: float
    reason: str  # NOT_RECORDED, NEVER_WATCHED, EXPIRED or FORGOTTEN

    @property
    def seconds(self) -> float:
        return self.ended - self.began

    def to_dict(self) -> dict[str, Any]:
        return _format_interval(*self, self.ended - self.began).copy()


@dataclass(frozen=True)
class SourceGap:
    """A span of a recording that was not analyzed."""

    source: Source
    gap: Gap

    def to_dict(self) -> dict[str, Any]:
        return dict(self._fields)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        source, gap = self.source, self.gap
        return {
            "camera": source.camera,
            "source": source.name,
            "start_s": gap.start_s,
            "end_s": gap.end_s,
            "started_at": format_iso(source.time_at(gap.start_s)),
            "ended_at": None if gap.end_s is None else format_iso(source.time_at(gap.end_s)),
            "reason": gap.reason,
        }


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """Each list holds the latest entries, newest first. The totals count all of them."""

    outages: list[Outage]
    blind_s: dict[str, float]  # the seconds of outage, by camera
    gaps: list[SourceGap]
    gap_count: int
    uncovered: list[UncoveredPeriod]
    uncovered_s: dict[str, dict[str, float]]  # by reason and camera

    def to_dict(self) -> dict[str, Any]:
        lists = {name: [entry.to_dict() for entry in getattr(self, name)] for name in ("outages", "gaps", "uncovered")}
        return vars(self) | lists


@lru_cache(maxsize=1024)  # consecutive queries list the same intervals, and formatting costs more than the search
def _format_interval(camera: str, began: float, ended: float | None, reason: str, seconds: float) -> dict[str, Any]:
    return {
        "camera": camera,
        "started_at": _format_timestamp(began),
        "ended_at": None if ended is None else _format_timestamp(ended),
        "seconds": round(seconds, 1),
        "reason": reason,
    }


@lru_cache(maxsize=1024)  # an interval that is clipped at the present differs in each query, but not in both ends
def _format_timestamp(timestamp: float) -> str | None:
    return format_iso(to_local_time(timestamp))
