"""Stores the tracks of one analyzed span: continues open tracks, keeps ids, and leaves out forgotten people."""

import math
from collections.abc import Sequence
from itertools import count

from streamproc.analysis.track_result import TrackResult
from streamproc.indexing.chunks import OVERLAP_S
from streamproc.indexing.consecutive_files import load_track, rank_track_ids
from streamproc.indexing.forgotten import ForgottenPeople
from streamproc.indexing.frame_digests import thin_times
from streamproc.indexing.identity import (
    POINT_TOLERANCE_S,
    compute_shared_duration,
    derive_track_id,
    match_stored_tracks,
)
from streamproc.indexing.span import AnalyzedSpan
from streamproc.indexing.stitching import MAX_OCCLUSION_S, append_remainder, match_continuations, merge_tracks
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import Source, StoredTrack
from streamproc_retrieval.sqlite.recordings import (
    is_referenced,
    list_overlapping_tracks,
    prune_frame_digests,
    put_frame_digests,
    put_tombstone,
)
from streamproc_retrieval.sqlite.store import Store
from streamproc_retrieval.sqlite.tombstones import Tombstone


class TrackWriter:
    """Use one instance for one span, inside a write transaction.

    An open track was stored from the previous span and may continue in this one. A previous track is any other
    stored track in the span: it comes from an earlier analysis, and is replaced or retired.

    Args:
        open_track_ids: As `write` returned them for the previous span.
        footage_s: The start and end of the footage that this analysis covers. A previous track that extends beyond
            them stays as it is, as when a live camera's recording lacks a part of it.
    """

    def __init__(
        self,
        store: Store,
        source: Source,
        span: AnalyzedSpan,
        open_track_ids: Sequence[str],
        footage_s: tuple[float, float] = (-math.inf, math.inf),
    ) -> None:
        self._store, self._source, self._span, self._footage_s = store, source, span, footage_s
        self._open_tracks = {track_id: track for track_id in open_track_ids if (track := load_track(store, track_id))}
        overlapping = list_overlapping_tracks(store, source.key, span.start_s, span.end_s + 2 * OVERLAP_S)
        self._previous_tracks = [track for track in overlapping if track.id not in self._open_tracks]
        self._new_tracks: dict[str, StoredTrack] = {}
        self._forgotten_tracks: list[StoredTrack] = []
        self._retired_ids = {track.id for track in self._previous_tracks if self._is_superseded(track)}
        self.truncated_end_s = -math.inf  # the latest former end of a track that `write` shortened or retired

    def write(self) -> tuple[str, ...]:
        """Update the index, and return the ids of the tracks that may continue in the next span."""
        store, span = self._store, self._span
        if span.tracks:
            self._assign_ids()
        unused_ids = self._retired_ids - self._new_tracks.keys()
        retired_ids = {track_id for track_id in unused_ids if not is_referenced(store, track_id)}
        store.drop_tracks(retired_ids)
        store.put_source(self._source, [*self._forgotten_tracks, *self._new_tracks.values()])
        self._write_digests()

        self.truncated_end_s = self._find_truncated_end(retired_ids)
        current_tracks: dict[str, TrackResult | StoredTrack] = {**self._open_tracks, **self._new_tracks}
        return tuple(
            track_id
            for track_id, track in current_tracks.items()
            if track_id not in retired_ids and span.is_open(track.trajectory)
        )

    def _assign_ids(self) -> None:
        parts, open_ids, open_tracks = self._span.tracks, list(self._open_tracks), list(self._open_tracks.values())
        continuations = match_continuations(open_tracks, parts, self._span.start_s)
        successions = match_stored_tracks(self._previous_tracks, [part.trajectory for part in parts])
        forgotten_people = ForgottenPeople(self._store, self._source, self._span)
        known_ends = {index for index, row in continuations.items() if self._span.is_open(open_tracks[row].trajectory)}
        tombstones = forgotten_people.match_tombstones(continuations | successions, known_ends | successions.keys())

        for index, part in enumerate(parts):
            open_id = open_ids[continuations[index]] if index in continuations else None
            previous_track = self._previous_tracks[successions[index]] if index in successions else None
            track = merge_tracks(self._open_tracks[open_id], part) if open_id else part
            tombstone = tombstones.get(index)
            if open_id and tombstone and self._may_cover_earlier_spans(tombstone):
                self._retired_ids.add(open_id)
                self._refuse(track, tombstone, forgotten_people.own_tombstones)
            elif tombstone or forgotten_people.is_in_forgotten_period(part.trajectory):
                self._refuse(part, tombstone, forgotten_people.own_tombstones)
            elif open_id or not previous_track or self._is_within_footage(previous_track.trajectory):
                self._accept(track, open_id, previous_track)

    def _accept(self, track: TrackResult, open_id: str | None, previous_track: StoredTrack | None) -> None:
        """Store a track under the id that its person already has, or else under a new one."""
        stored_trajectories = {open_id: self._open_tracks[open_id].trajectory} if open_id else {}
        if previous_track and self._is_within_footage(previous_track.trajectory):
            is_owner_known = self._span.is_last or previous_track.best_s < self._span.end_s
            if is_owner_known:  # otherwise the span that has its best frame decides who gets its id
                stored_trajectories[previous_track.id] = previous_track.trajectory
        if self._span.is_open(track.trajectory):  # the rest of the track is in footage that is not analyzed yet
            for trajectory in stored_trajectories.values():
                if trajectory.end_s > self._span.end_s:
                    track = append_remainder(track, trajectory)
        track_id, *other_ids = rank_track_ids(self._store, list(stored_trajectories)) or [self._create_id(track)]
        self._new_tracks[track_id] = track.to_stored_track(track_id)
        self._retired_ids.update(other_ids)

    def _refuse(self, track: TrackResult, tombstone: Tombstone | None, own_tombstones: list[Tombstone]) -> None:
        """Record what is newly known of a forgotten person's trajectory, so that the next span recognizes it too.

        Previous tracks along the trajectory stay as they are: the user has seen them and has not forgotten them.
        """
        self._retired_ids -= {
            previous.id
            for previous in self._previous_tracks
            if compute_shared_duration(previous.trajectory, track.trajectory)
        }
        track_id = tombstone.track_id if tombstone else self._create_id(track)
        is_known = any(
            known.track_id == track_id
            and known.trajectory.start_s <= track.trajectory.start_s + POINT_TOLERANCE_S
            and known.trajectory.end_s >= track.trajectory.end_s - POINT_TOLERANCE_S
            for known in own_tombstones
        )
        if not is_known:
            put_tombstone(self._store, self._source.key, Tombstone(track_id, track.trajectory, self._source.rotate))
        self._forgotten_tracks.append(track.to_stored_track(track_id))  # the store blanks it in its neighbors' images

    def _may_cover_earlier_spans(self, tombstone: Tombstone) -> bool:
        """A point of format 1, or a trajectory in the next file, does not tell where in this file its track started."""
        return tombstone.is_point or tombstone.trajectory.start_s >= self._span.end_s

    def _create_id(self, track: TrackResult) -> str:
        source = self._source
        candidates = (derive_track_id(source.key, source.rotate, track.trajectory, attempt) for attempt in count())
        return next(
            track_id
            for track_id in candidates
            if track_id not in self._new_tracks and not self._store.get_row_id(track_id)
        )

    def _is_superseded(self, track: StoredTrack) -> bool:
        """Whether all of a previous track's footage has now been analyzed again."""
        span, trajectory = self._span, track.trajectory
        is_in_gap = any(
            gap.start_s < trajectory.end_s and (gap.end_s is None or trajectory.start_s < gap.end_s)
            for gap in span.gaps
        )
        if is_in_gap or not self._is_within_footage(trajectory):
            return False
        # A track that only starts in this file may be too short here to be detected. It joins its part in the next.
        return trajectory.end_s < span.end_s or (span.is_last and trajectory.start_s < span.end_s - MAX_OCCLUSION_S)

    def _is_within_footage(self, trajectory: Trajectory) -> bool:
        return self._footage_s[0] <= trajectory.start_s and trajectory.end_s <= self._footage_s[1]

    def _find_truncated_end(self, retired_ids: set[str]) -> float:
        former_ends_s = {track.id: track.trajectory.end_s for track in self._previous_tracks}
        former_ends_s |= {track_id: track.trajectory.end_s for track_id, track in self._open_tracks.items()}
        new_ends_s = {track_id: track.trajectory.end_s for track_id, track in self._new_tracks.items()}
        new_ends_s |= dict.fromkeys(retired_ids, -math.inf)
        truncated_ends_s = [
            end_s for track_id, end_s in former_ends_s.items() if new_ends_s.get(track_id, end_s) < end_s
        ]
        return max(truncated_ends_s, default=-math.inf)

    def _write_digests(self) -> None:
        span, key = self._span, self._source.key
        head_times_s = [
            seconds for track in span.tracks for seconds in (track.best_s, *thin_times(track.trajectory.times_s))
        ]
        prune_frame_digests(self._store, key, span.start_s, span.end_s, set(span.digests.digests.tolist()))
        put_frame_digests(self._store, key, span.digests.select_for_storage(head_times_s))
