"""Joins the tracks that cross from one of a recorder's segment files into the next."""

from streamproc.analysis.track_result import TrackResult
from streamproc.indexing.stitching import MAX_OCCLUSION_S, append_remainder, match_continuations, merge_tracks
from streamproc.indexing.transforms import shift_track
from streamproc_retrieval.records import Source
from streamproc_retrieval.sqlite.recordings import (
    find_neighboring_source,
    get_earlier_links,
    get_later_links,
    is_referenced,
    list_overlapping_tracks,
)
from streamproc_retrieval.sqlite.store import Store

# File names count whole seconds, so a file's start is up to 1 s, and a few frames, from the previous file's end.
MAX_START_ERROR_S = 1.25


def find_previous_file(store: Store, source: Source) -> Source | None:
    previous_file = find_neighboring_source(store, source, is_earlier=True)
    return previous_file if previous_file and _are_consecutive(previous_file, source) else None


def find_next_file(store: Store, source: Source) -> Source | None:
    next_file = find_neighboring_source(store, source, is_earlier=False)
    return next_file if next_file and _are_consecutive(source, next_file) else None


def join_consecutive_files(store: Store, source: Source) -> None:
    """Join the tracks of a fully analyzed file with those of the previous and the next file. Idempotent."""
    if (previous_file := find_previous_file(store, source)) and previous_file.done:
        _join_files(store, previous_file, source)
    if (next_file := find_next_file(store, source)) and next_file.done:
        _join_files(store, source, next_file)


def rank_track_ids(store: Store, track_ids: list[str]) -> list[str]:
    """Sort the ids of one person by their claim to remain: those in a case or an alert first, then the oldest."""
    return sorted(track_ids, key=lambda track_id: (not is_referenced(store, track_id), store.get_row_id(track_id)))


def load_track(store: Store, track_id: str) -> TrackResult | None:
    stored_track = store.get_stored_track(track_id)
    return TrackResult.from_stored_track(stored_track) if stored_track else None


def _are_consecutive(earlier: Source, later: Source) -> bool:
    if not (earlier.start and later.start and earlier.duration_s) or "live" in (earlier.kind, later.kind):
        return False
    start_error_s = later.start.timestamp() - earlier.start.timestamp() - earlier.duration_s
    return abs(start_error_s) <= min(MAX_START_ERROR_S, earlier.duration_s / 2) and earlier.rotate == later.rotate


def _join_files(store: Store, earlier: Source, later: Source) -> None:
    """A joined track belongs to the source in which it starts, which may be several files before `earlier`."""
    duration_s = earlier.duration_s or 0
    offsets_s = {key: offset_s + duration_s for key, offset_s in get_earlier_links(store, earlier.key).items()}
    offsets_s[earlier.key] = duration_s  # by source key: the start of `later` on that source's time axis
    ending = [
        (key, track)
        for key, offset_s in offsets_s.items()
        for track in list_overlapping_tracks(store, key, offset_s - MAX_OCCLUSION_S, offset_s)
    ]
    if not ending:
        return
    last_end_s = max(track.trajectory.end_s - offsets_s[key] for key, track in ending)
    starting = list_overlapping_tracks(store, later.key, 0, last_end_s + MAX_OCCLUSION_S)
    matches = match_continuations(
        [shift_track(TrackResult.from_stored_track(track), -offsets_s[key]) for key, track in ending],
        [TrackResult.from_stored_track(track) for track in starting],
        boundary_s=0,
    )
    for starting_index, ending_index in matches.items():
        key, track = ending[ending_index]
        _join_tracks(store, key, track.id, later.key, starting[starting_index].id, offsets_s[key])


def _join_tracks(store: Store, key: str, track_id: str, later_key: str, later_track_id: str, offset_s: float) -> None:
    kept_id, retired_id = rank_track_ids(store, [track_id, later_track_id])
    source, track, later_track = store.get_source(key), load_track(store, track_id), load_track(store, later_track_id)
    if is_referenced(store, retired_id) or not (source and track and later_track):
        return
    merged = append_remainder(merge_tracks(track, shift_track(later_track, offset_s)), track.trajectory)
    for linked_key, linked_offset_s in {later_key: 0, **get_later_links(store, later_key)}.items():
        store.link_sources(key, linked_key, offset_s + linked_offset_s)
    if store.put_source(source, [merged.to_stored_track(kept_id)]):
        store.drop_tracks([retired_id])
