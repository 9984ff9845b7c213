"""Summaries of the whole index, and of all of a query's matches."""

import math
from dataclasses import dataclass

import numpy as np

from streamproc_retrieval.columns import Columns
from streamproc_retrieval.ranking import Ranking
from streamproc_retrieval.records import format_iso, to_local_time
from streamproc_retrieval.sqlite.schema import FORMAT
from streamproc_retrieval.sqlite.store import Store


@dataclass(frozen=True)
class CameraSummary:
    name: str
    tracks: int
    first_at: str | None  # ISO 8601; None if no track of the camera is dated
    last_at: str | None
    live: bool


@dataclass(frozen=True)
class IndexSummary:
    format: int
    tracks: int
    cameras: int
    recordings: int
    bytes: int
    models: list[str]


@dataclass(frozen=True)
class Histogram:
    """Matches over time. A match is counted in each bin that it overlaps, as `since` and `until` would select it."""

    started_at: str | None  # None if no match is dated; the axis is then seconds in the file
    start: int  # POSIX time
    step_s: int
    counts: list[int]
    undated: int  # matches that are not on the axis


def summarize_cameras(store: Store, columns: Columns) -> list[CameraSummary]:
    """Return each camera's number of tracks, and the times of its first and last."""
    cameras = store.list_cameras()
    id_count = max((camera.id + 1 for camera in cameras), default=0)
    track_counts = np.bincount(columns["camera_id"], minlength=id_count)
    is_dated = columns["is_dated"]
    first_times, last_times = np.full(id_count, np.inf), np.full(id_count, -np.inf)
    np.minimum.at(first_times, columns["camera_id"][is_dated], columns["start"][is_dated])
    np.maximum.at(last_times, columns["camera_id"][is_dated], columns["end"][is_dated])
    return [
        CameraSummary(
            name=camera.name,
            tracks=int(track_counts[camera.id]),
            first_at=_format_timestamp(first_times[camera.id]),
            last_at=_format_timestamp(last_times[camera.id]),
            live=camera.is_live,
        )
        for camera in cameras
    ]


def summarize_index(store: Store, columns: Columns) -> IndexSummary:
    _, first_row_of_each_model = np.unique(columns["model_hash"], return_index=True)
    tracks = store.get_tracks(columns["row_id"][first_row_of_each_model].tolist())
    return IndexSummary(
        format=FORMAT,
        tracks=len(columns["row_id"]),
        cameras=len(store.list_cameras()),
        recordings=store.count_recordings(),
        bytes=store.get_used_bytes(),
        models=sorted(track.model for track in tracks),
    )


def compute_histogram(ranking: Ranking, bin_count: int) -> Histogram:
    """Count the matches in `bin_count` bins of whole seconds, over the query's period or else their own span."""
    since, until = ranking.criteria.since, ranking.criteria.until
    dated_rows = ranking.rows[ranking.columns["is_dated"][ranking.rows]]
    bounds = [bound for bound in (since, until) if math.isfinite(bound)]
    has_clock = bool(len(dated_rows) or bounds)
    rows = dated_rows if has_clock else ranking.rows
    starts, ends = ranking.columns["start"][rows], ranking.columns["end"][rows]
    bounds += [starts.min(), ends.max()] if len(rows) else []
    axis_start = math.floor(since if math.isfinite(since) else min(bounds, default=0))
    axis_end = until if math.isfinite(until) else max(bounds, default=0)
    step_s = max(1, math.ceil((axis_end - axis_start) / bin_count))

    # Both edges belong to a bin, so a track that starts exactly on an edge is also in the bin before it.
    first_bins = np.ceil((starts - axis_start) / step_s) - 1
    end_bins = np.floor((ends - axis_start) / step_s) + 1
    entering, leaving = (
        np.bincount(bins.clip(0, bin_count).astype(np.intp), minlength=bin_count + 1) for bins in (first_bins, end_bins)
    )
    return Histogram(
        started_at=_format_timestamp(axis_start) if has_clock else None,
        start=axis_start,
        step_s=step_s,
        counts=(entering - leaving).cumsum()[:bin_count].tolist(),
        undated=len(ranking.rows) - len(rows),
    )


def _format_timestamp(timestamp: float) -> str | None:
    return format_iso(to_local_time(timestamp)) if math.isfinite(timestamp) else None
