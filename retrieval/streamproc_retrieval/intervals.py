"""Time intervals of many cameras, as arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np


class Interval(NamedTuple):
    camera_id: int
    began: float  # POSIX seconds; may be -inf
    ended: float  # may be inf
    label: Any  # what the interval is: a reason, or a record


@dataclass(frozen=True, eq=False)
class IntervalTable:
    """n intervals, by column. Each array has the shape (n,)."""

    camera_ids: np.ndarray
    began: np.ndarray
    ended: np.ndarray
    labels: np.ndarray  # of objects

    def __len__(self) -> int:
        return len(self.began)

    @classmethod
    def from_intervals(cls, intervals: Sequence[Interval]) -> Self:
        dtypes = np.int64, float, float, object
        return cls(*(np.fromiter((row[index] for row in intervals), dtype) for index, dtype in enumerate(dtypes)))

    @classmethod
    def concatenate(cls, tables: Iterable[IntervalTable]) -> Self:
        columns_by_table = [vars(table).values() for table in (NO_INTERVALS, *filter(len, tables))]
        return cls(*map(np.concatenate, zip(*columns_by_table, strict=True)))

    def to_rows(self) -> Iterator[tuple[int, float, float, Any]]:
        return zip(*(column.tolist() for column in vars(self).values()), strict=True)

    def select(self, selector: np.ndarray) -> IntervalTable:
        """Return the intervals that a boolean mask or an array of indexes selects."""
        return IntervalTable(*(column[selector] for column in vars(self).values()))

    def clip(self, since: float, until: float) -> IntervalTable:
        return IntervalTable(self.camera_ids, self.began.clip(since, until), self.ended.clip(since, until), self.labels)

    def select_latest(self, limit: int) -> IntervalTable:
        """Return the `limit` intervals that began last, newest first."""
        candidates = np.arange(len(self))
        if len(self) > limit:
            candidates = np.flatnonzero(self.began >= np.partition(self.began, -limit)[-limit])
        return self.select(candidates[np.argsort(-self.began[candidates], kind="stable")[:limit]])

    def sum_by_camera(self) -> dict[int, float]:
        """Return the total length of each camera's intervals, which must be finite, rounded to 0.1 s."""
        totals = np.bincount(self.camera_ids, self.ended - self.began)
        camera_ids = np.flatnonzero(totals)
        return dict(zip(camera_ids.tolist(), totals[camera_ids].round(1).tolist(), strict=True))


NO_INTERVALS = IntervalTable.from_intervals([])


def subtract_spans(
    spans: Iterable[tuple[float, float]], holes: Iterable[tuple[float, float]]
) -> list[tuple[float, float]]:
    """Return the parts of `spans` that are in none of `holes`, sorted and merged. Each is a (began, ended) pair."""
    parts, position = [], 0
    merged_holes = list(_merge_spans(holes))
    for began, ended in _merge_spans(spans):
        while position < len(merged_holes) and merged_holes[position][0] < ended:
            hole_began, hole_ended = merged_holes[position]
            if hole_began > began:
                parts.append((began, hole_began))
            began = max(began, hole_ended)
            if hole_ended > ended:
                break
            position += 1
        if began < ended:
            parts.append((began, ended))
    return parts


def _merge_spans(spans: Iterable[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    current = None
    for began, ended in sorted(span for span in spans if span[0] < span[1]):
        if current and began <= current[1]:
            current = current[0], max(current[1], ended)
            continue
        if current:
            yield current
        current = began, ended
    if current:
        yield current
