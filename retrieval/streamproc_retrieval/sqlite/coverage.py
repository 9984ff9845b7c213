"""What the index has not seen: outages of live cameras, gaps in recordings, and periods without either."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from streamproc_retrieval.coverage_records import Coverage, Outage, UncoveredPeriod
from streamproc_retrieval.intervals import NO_INTERVALS, Interval, IntervalTable
from streamproc_retrieval.sqlite.coverage_intervals import (
    WATCHED_SINCE,
    IntervalCache,
    load_gaps,
    load_outages,
    load_uncovered,
)
from streamproc_retrieval.sqlite.store import Store

HEARTBEAT_TIMEOUT_S = 15  # a camera with no report for this long was not being watched
NOT_WATCHED = "not watched"
MAX_LISTED = 100
OPEN_START_S = 86400  # the reported length of an uncovered period that has no start
MIN_CLIPPED_S = 0.05  # shorter overlaps with the period would be reported as 0.0 s

_caches: WeakKeyDictionary[Store, list[IntervalCache]] = WeakKeyDictionary()


def record_heartbeat(
    store: Store, camera: str, at: float, problem: str | None = None, silence_s: float = HEARTBEAT_TIMEOUT_S
) -> None:
    """Record a live camera's state at the POSIX time `at`. Call it every few seconds while the camera works.

    Args:
        problem: Why the camera delivers no frames. An outage lasts until a report with another `problem`, or none.
        silence_s: A longer time since the previous report is an outage too, because a killed process cannot report.
    """
    with store.database.write() as connection:
        camera_id = store.get_or_create_camera_id(camera)
        query = """SELECT reported_at, watched_since IS NULL OR is_retired,
            (SELECT reason FROM outages WHERE ended IS NULL AND camera = ?1) FROM cameras WHERE number = ?1"""
        previous_at, is_new, ongoing_problem = connection.execute(query, [camera_id]).fetchone()
        at = max(at, previous_at or at)
        if is_new:
            statement = (
                f"UPDATE cameras SET watched_since = coalesce({WATCHED_SINCE}, ?), is_retired = FALSE WHERE number = ?"
            )
            connection.execute(statement, [at, camera_id])
        if not ongoing_problem and previous_at and at - previous_at > silence_s:
            connection.execute("INSERT INTO outages VALUES (?, ?, ?, ?)", [camera_id, previous_at, at, NOT_WATCHED])
        if problem != ongoing_problem:
            connection.execute("UPDATE outages SET ended = ? WHERE ended IS NULL AND camera = ?", [at, camera_id])
            if problem:
                connection.execute("INSERT INTO outages VALUES (?, ?, NULL, ?)", [camera_id, at, problem])
        connection.execute("UPDATE cameras SET reported_at = ? WHERE number = ?", [at, camera_id])


def retire_cameras(store: Store, configured_names: Iterable[str], now: float) -> None:
    """Stop counting the live cameras that are not configured as down. The time since their last report is uncovered.

    A camera that another process is reporting on is left as it is, and a later report reinstates a retired one.
    """
    with store.database.write() as connection:
        retired_rows = connection.execute(
            """UPDATE cameras SET is_retired = TRUE
            WHERE NOT is_retired AND name NOT IN (SELECT value FROM json_each(?))
                AND (reported_at < ? OR number IN (SELECT camera FROM outages WHERE ended IS NULL AND reason = ?))
            RETURNING number, reported_at""",
            [json.dumps(list(configured_names)), now - HEARTBEAT_TIMEOUT_S, NOT_WATCHED],
        ).fetchall()
        connection.executemany("UPDATE outages SET ended = ?2 WHERE ended IS NULL AND camera = ?1", retired_rows)


def get_coverage(store: Store, camera_ids: Sequence[int], since: float, until: float, now: float) -> Coverage:
    """Return what some cameras (none: all) have not seen of a period.

    Args:
        since: The period's start in POSIX seconds, or -inf.
        until: Its end, or inf. If both are infinite, `uncovered` is empty.
        now: No outage or uncovered period extends past this time.
    """
    has_period = math.isfinite(since) or math.isfinite(until)
    query = """SELECT number, name, revision, reported_at, is_retired FROM cameras
        WHERE ?1 = '[]' OR number IN (SELECT value FROM json_each(?1))"""
    with store.database.read() as connection:
        cameras = connection.execute(query, [json.dumps(list(camera_ids))]).fetchall()
        revisions = {camera_id: revision for camera_id, _, revision, _, _ in cameras}
        if store not in _caches:
            _caches[store] = [IntervalCache(loader) for loader in (load_outages, load_gaps, load_uncovered)]
        outage_cache, gap_cache, uncovered_cache = _caches[store]
        outages = outage_cache.get_intervals(connection, revisions)
        gaps = gap_cache.get_intervals(connection, revisions)
        uncovered = uncovered_cache.get_intervals(connection, revisions) if has_period else NO_INTERVALS

    names = {camera_id: name for camera_id, name, _, _, _ in cameras}
    silent_since = {
        camera_id: reported_at
        for camera_id, _, _, reported_at, is_retired in cameras
        if reported_at is not None and not is_retired and reported_at < now - HEARTBEAT_TIMEOUT_S
    }
    past_until = min(until, now)
    outages = _add_silences(outages, silent_since)
    outages = outages.select((outages.ended > since) & (outages.began < past_until) & (since < past_until))
    gaps = gaps.select((gaps.ended >= since) & (gaps.began <= until))
    uncovered = _clip_uncovered(uncovered, since, past_until)
    return Coverage(
        outages=_list_outages(outages, names, since, past_until),
        blind_s=_sum_by_name(outages.clip(since, past_until), names),
        gaps=gaps.select_latest(MAX_LISTED).labels.tolist(),
        gap_count=len(gaps),
        uncovered=[
            UncoveredPeriod(names[camera_id], began, ended, reason)
            for camera_id, began, ended, reason in uncovered.select_latest(MAX_LISTED).to_rows()
        ],
        uncovered_s={
            reason: _sum_by_name(uncovered.select(uncovered.labels == reason), names)
            for reason in sorted(set(uncovered.labels.tolist()))
        },
    )


def _add_silences(outages: IntervalTable, silent_since: Mapping[int, float]) -> IntervalTable:
    """Add an ongoing outage for each camera that has stopped reporting without one."""
    down_ids = set(outages.camera_ids[np.isinf(outages.ended)].tolist())
    silences = [
        Interval(camera_id, began, math.inf, NOT_WATCHED)
        for camera_id, began in silent_since.items()
        if camera_id not in down_ids
    ]
    return IntervalTable.concatenate([outages, IntervalTable.from_intervals(silences)]) if silences else outages


def _clip_uncovered(uncovered: IntervalTable, since: float, until: float) -> IntervalTable:
    """The unbounded time before a camera's first footage counts only if it is the whole period, by its last day."""
    clipped = uncovered.clip(since, until)
    is_whole_period = np.isinf(clipped.began) & (clipped.ended == until)
    clipped.began[is_whole_period] = until - OPEN_START_S
    return clipped.select(np.isfinite(clipped.began) & (clipped.ended > clipped.began + MIN_CLIPPED_S))


def _list_outages(outages: IntervalTable, names: Mapping[int, str], since: float, until: float) -> list[Outage]:
    latest = outages.select_latest(MAX_LISTED)
    clipped = latest.clip(since, until)
    durations_s = (clipped.ended - clipped.began).tolist()
    return [
        Outage(names[camera_id], began, None if ended == math.inf else ended, reason, duration_s)
        for (camera_id, began, ended, reason), duration_s in zip(latest.to_rows(), durations_s, strict=True)
    ]


def _sum_by_name(intervals: IntervalTable, names: Mapping[int, str]) -> dict[str, float]:
    return dict(sorted((names[camera_id], seconds) for camera_id, seconds in intervals.sum_by_camera().items()))
