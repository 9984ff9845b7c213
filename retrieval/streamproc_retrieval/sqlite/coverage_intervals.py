"""Reads a camera's outages, gaps and uncovered periods as intervals, and caches them until the camera changes."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from streamproc_retrieval.coverage_records import EXPIRED, FORGOTTEN, NEVER_WATCHED, NOT_RECORDED, SourceGap
from streamproc_retrieval.intervals import NO_INTERVALS, Interval, IntervalTable, subtract_spans
from streamproc_retrieval.records import Gap
from streamproc_retrieval.sqlite.rows import SOURCE_COLUMNS, SOURCES, decode_source

UNFINISHED = "indexing has not finished"
MIN_UNCOVERED_S = 2  # start times from file names have a resolution of one second
# Format 1 did not store a live camera's first report. Its earliest trace stands in.
WATCHED_SINCE = """coalesce(watched_since, min(
    reported_at,
    coalesce((SELECT min(origin) FROM sources WHERE live AND camera = cameras.number), reported_at),
    coalesce((SELECT min(began) FROM outages WHERE camera = cameras.number), reported_at)))"""

type IntervalLoader = Callable[[sqlite3.Connection, int], Sequence[Interval]]


class Observation(NamedTuple):
    """A span that a recording or `watch` covers, in POSIX seconds. A cutoff is -inf if nothing was removed."""

    began: float
    ended: float
    forgotten_before: float
    expired_before: float


class IntervalCache:
    """The intervals that `load_intervals` returns for each camera, kept until the camera's revision changes."""

    def __init__(self, load_intervals: IntervalLoader) -> None:
        self._load_intervals = load_intervals
        self._tables: dict[int, tuple[int, IntervalTable]] = {}  # by camera id, with the camera's revision
        self._last_revisions: Mapping[int, int] = {}
        self._last_result = NO_INTERVALS

    def get_intervals(self, connection: sqlite3.Connection, revisions: Mapping[int, int]) -> IntervalTable:
        """Return the intervals of some cameras, given the current revision of each by its id."""
        if revisions != self._last_revisions:
            for camera_id, revision in revisions.items():
                if camera_id not in self._tables or self._tables[camera_id][0] != revision:
                    intervals = self._load_intervals(connection, camera_id)
                    self._tables[camera_id] = revision, IntervalTable.from_intervals(intervals)
            self._last_result = IntervalTable.concatenate(self._tables[camera_id][1] for camera_id in revisions)
            self._last_revisions = revisions
        return self._last_result


def load_outages(connection: sqlite3.Connection, camera_id: int) -> list[Interval]:
    query = "SELECT camera, began, coalesce(ended, 9e999), reason FROM outages WHERE camera = ?"
    return [Interval(*row) for row in connection.execute(query, [camera_id])]


def load_gaps(connection: sqlite3.Connection, camera_id: int) -> list[Interval]:
    """An undated gap, or one with an unknown end, extends to infinity. A dated pause is an uncovered period instead."""
    rows = connection.execute(
        f"""SELECT origin, start_s, end_s, reason, {SOURCE_COLUMNS} FROM {SOURCES} JOIN gaps ON source = s.number
            WHERE c.number = ?1 AND (reason != ?3 OR origin IS NULL)
        UNION ALL SELECT origin, 0, NULL, ?2, {SOURCE_COLUMNS} FROM {SOURCES}
            WHERE c.number = ?1 AND NOT done AND NOT live
        ORDER BY key, start_s""",
        [camera_id, UNFINISHED, NOT_RECORDED],
    )
    intervals = []
    for origin, start_s, end_s, reason, *source_columns in rows:
        source = decode_source(*source_columns)
        last_s = next(seconds for seconds in (end_s, source.duration_s, math.inf) if seconds is not None)
        began, ended = (-math.inf, math.inf) if origin is None else (origin + start_s, origin + last_s)
        intervals.append(Interval(camera_id, began, ended, SourceGap(source, Gap(start_s, end_s, reason))))
    return intervals


def load_uncovered(connection: sqlite3.Connection, camera_id: int) -> list[Interval]:
    """Return the times that no recording or watch covers, and those whose tracks were removed.

    A camera that has only undated recordings has none, because nothing is known of its times.
    """
    recordings, watches = _load_recordings(connection, camera_id), _load_watches(connection, camera_id)
    observations = recordings + watches
    if not observations:
        return []
    observed = [(span.began, span.ended) for span in observations]
    forgotten = [(span.began, min(span.ended, span.forgotten_before)) for span in observations]
    expired = [(span.began, min(span.ended, span.expired_before)) for span in observations]
    kept = [(max(span.began, span.forgotten_before, span.expired_before), span.ended) for span in observations]
    unobserved = subtract_spans([(-math.inf, math.inf)], observed)
    spans_by_reason = {
        NEVER_WATCHED if watches else NOT_RECORDED: [
            span for span in unobserved if span[1] - span[0] >= MIN_UNCOVERED_S
        ],
        FORGOTTEN: subtract_spans(forgotten, kept),
        EXPIRED: subtract_spans(expired, kept + forgotten),
    }
    return [Interval(camera_id, *span, reason) for reason, spans in spans_by_reason.items() for span in spans]


def _load_recordings(connection: sqlite3.Connection, camera_id: int) -> list[Observation]:
    """Return the camera's dated recordings, split at the recorder's pauses."""
    pauses_by_source = defaultdict(list)
    query = """SELECT source, origin + start_s, origin + end_s FROM sources JOIN gaps ON source = number
        WHERE camera = ? AND reason = ? AND origin + end_s IS NOT NULL"""
    for source_row_id, began, ended in connection.execute(query, [camera_id, NOT_RECORDED]):
        pauses_by_source[source_row_id].append((began, ended))
    query = """SELECT number, origin, origin + coalesce(
            json_extract(details, '$.duration_s'), (SELECT max(end_s) FROM tracks WHERE source = sources.number), 0),
            coalesce(origin + forgotten_s, -9e999), coalesce(origin + expired_s, -9e999)
        FROM sources WHERE camera = ? AND NOT live AND origin IS NOT NULL"""
    recordings = []
    for source_row_id, began, ended, *cutoffs in connection.execute(query, [camera_id]):
        pauses = pauses_by_source.get(source_row_id)
        spans = subtract_spans([(began, ended)], pauses) if pauses else [(began, ended)]
        recordings += [Observation(*span, *cutoffs) for span in spans]
    return recordings


def _load_watches(connection: sqlite3.Connection, camera_id: int) -> list[Observation]:
    """Return the one span in which a live camera has been configured. Its outages are reported separately."""
    query = f"""SELECT {WATCHED_SINCE}, iif(is_retired, reported_at, 9e999),
            coalesce(forgotten_before, -9e999), coalesce(expired_before, -9e999)
        FROM cameras WHERE number = ? AND reported_at IS NOT NULL"""
    return [Observation(*row) for row in connection.execute(query, [camera_id])]
