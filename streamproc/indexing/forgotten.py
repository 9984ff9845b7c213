"""Recognizes forgotten people among newly found tracks."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace

import numpy as np

from streamproc.indexing.chunks import OVERLAP_S
from streamproc.indexing.consecutive_files import find_next_file, find_previous_file
from streamproc.indexing.identity import POINT_TOLERANCE_S, find_head_at_point, find_same_heads
from streamproc.indexing.span import AnalyzedSpan
from streamproc.indexing.stitching import (
    MAX_COST,
    MAX_OCCLUSION_S,
    VELOCITY_WINDOW_S,
    compute_motion_cost,
    compute_velocity,
)
from streamproc.indexing.transforms import rotate_trajectory, shift_trajectory
from streamproc_detectors.boxes import get_centers, get_sizes
from streamproc_detectors.tracking.association import match_greedily
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import Source
from streamproc_retrieval.sqlite.recordings import (
    find_shared_frames,
    get_forgotten_s,
    has_forgotten_anything,
    list_tombstones,
)
from streamproc_retrieval.sqlite.store import Store
from streamproc_retrieval.sqlite.tombstones import Tombstone

MAX_PREDICTION_ERROR_HEADS = 0.5  # a third of that of stitching, because a tombstone has no appearance to compare
MIN_WALKING_SPEED_HEADS_PER_S = 0.7
FRAME_TOLERANCE_S = 0.05  # between a track's time and that of its frame's digest
OFFSET_DECIMALS = 1  # offsets between two copies that round equally are one alignment


class ForgottenPeople:
    """Everything that was forgotten in or next to one span: in its source, in copies and in consecutive files.

    The span must have tracks. All times are on its source's axis, and all boxes in its source's rotation.
    """

    def __init__(self, store: Store, source: Source, span: AnalyzedSpan) -> None:
        self._store, self._source, self._span = store, source, span
        self._forgotten_s = get_forgotten_s(store, source.key)
        self._forgotten_frame_times_s: list[float] = []  # of frames that were forgotten by period in a copy
        self.own_tombstones = self._load(source.key, 0, span.start_s - MAX_OCCLUSION_S, span.end_s + 2 * OVERLAP_S)
        self._tombstones = list(self.own_tombstones)
        if has_forgotten_anything(store):
            self._tombstones += [*self._load_from_copies(), *self._load_from_consecutive_files()]

    def match_tombstones(self, known_starts: Container[int], known_ends: Container[int]) -> dict[int, Tombstone]:
        """Return, by the index of each track of the span that is a forgotten person, its tombstone.

        A track matches if it follows a tombstone's head, or continues its motion across the span's boundary. The
        latter is weak evidence, so it never overrides the index.

        Args:
            known_starts: The indices of the tracks whose first frames belong to a stored track.
            known_ends: The same, for their last frames.
        """
        span = self._span
        trajectories = [track.trajectory for track in span.tracks]
        matches, unmatched = self._match_by_overlap(trajectories)
        costs = np.full((len(unmatched), len(trajectories)), np.inf)
        for row, column in np.ndindex(costs.shape):
            forgotten, trajectory = unmatched[row].trajectory, trajectories[column]
            if column in matches:
                continue
            ends_at_span_start = forgotten.start_s < span.start_s and forgotten.end_s <= span.start_s + 2 * OVERLAP_S
            if ends_at_span_start and column not in known_starts:
                costs[row, column] = _compute_continuation_cost(forgotten, trajectory, span.start_s)
            elif span.is_last and forgotten.start_s >= span.end_s and column not in known_ends:
                costs[row, column] = _compute_continuation_cost(trajectory, forgotten, span.end_s)
        rows, columns = match_greedily(costs, MAX_COST)
        return matches | {int(column): unmatched[row] for row, column in zip(rows, columns, strict=True)}

    def is_in_forgotten_period(self, trajectory: Trajectory) -> bool:
        """Whether a track starts in a period that `forget --camera` or `--before` erased, here or in a copy."""
        return trajectory.start_s < self._forgotten_s or any(
            trajectory.start_s <= seconds + FRAME_TOLERANCE_S and seconds - FRAME_TOLERANCE_S <= trajectory.end_s
            for seconds in self._forgotten_frame_times_s
        )

    def _match_by_overlap(self, trajectories: list[Trajectory]) -> tuple[dict[int, Tombstone], list[Tombstone]]:
        """Return the tombstones by the index of their tracks, and those of more than a point that matched none."""
        matches: dict[int, Tombstone] = {}
        unmatched = []
        for tombstone in self._tombstones:
            if tombstone.is_point:
                if (index := find_head_at_point(tombstone.trajectory, trajectories)) is not None:
                    matches.setdefault(index, tombstone)
            elif indices := find_same_heads(tombstone.trajectory, trajectories):
                matches |= dict.fromkeys(indices, tombstone)
            else:
                unmatched.append(tombstone)
        return matches, unmatched

    def _load(self, source_key: str, offset_s: float, start_s: float, end_s: float) -> list[Tombstone]:
        """Return the tombstones in a span of the source whose first frame is at `offset_s` on this source's axis."""
        rotate, frame_size = self._source.rotate, self._span.tracks[0].frame_size
        tombstones = []
        for tombstone in list_tombstones(self._store, source_key, start_s, end_s):
            rotated = rotate_trajectory(tombstone.trajectory, rotate - tombstone.rotate, frame_size)
            tombstones.append(replace(tombstone, trajectory=shift_trajectory(rotated, offset_s), rotate=rotate))
        return tombstones

    def _load_from_copies(self) -> Iterator[Tombstone]:
        """Yield the tombstones of other sources that have a frame in common with the span while the head is in view."""
        times_by_digest = defaultdict(list)
        for seconds, digest in zip(
            self._span.digests.times_s.tolist(), self._span.digests.digests.tolist(), strict=True
        ):
            times_by_digest[digest].append(seconds)
        alignments = set()
        for frame in find_shared_frames(self._store, self._source.key, times_by_digest):
            for seconds in times_by_digest[frame.digest]:
                if frame.is_forgotten:
                    self._forgotten_frame_times_s.append(seconds)
                offset_s = seconds - frame.seconds
                window_s = frame.seconds - POINT_TOLERANCE_S, frame.seconds + POINT_TOLERANCE_S
                for tombstone in self._load(frame.source_key, offset_s, *window_s):
                    span_s = np.round([tombstone.trajectory.start_s, tombstone.trajectory.end_s], OFFSET_DECIMALS)
                    if (alignment := (tombstone.track_id, *span_s)) not in alignments:
                        alignments.add(alignment)
                        yield tombstone

    def _load_from_consecutive_files(self) -> Iterator[Tombstone]:
        """Yield the tombstones at the end of the previous file and at the start of the next one."""
        store, source, span = self._store, self._source, self._span
        if span.start_s == 0 and (previous_file := find_previous_file(store, source)):
            duration_s = previous_file.duration_s or 0
            tombstones = self._load(previous_file.key, -duration_s, duration_s - MAX_OCCLUSION_S, duration_s)
            yield from (tombstone for tombstone in tombstones if not tombstone.is_point)
        if span.is_last and (next_file := find_next_file(store, replace(source, duration_s=span.end_s))):
            tombstones = self._load(next_file.key, span.end_s, 0, MAX_OCCLUSION_S)
            yield from (tombstone for tombstone in tombstones if not tombstone.is_point)


def _compute_continuation_cost(earlier: Trajectory, later: Trajectory, boundary_s: float) -> float:
    """Two heads that meet at the boundary while they walk in opposite directions are different people."""
    head_px = get_sizes(earlier.xyxy[-1]).max()
    earlier_velocity = get_centers(compute_velocity(earlier, earlier.end_s - VELOCITY_WINDOW_S)) / head_px
    later_velocity = get_centers(compute_velocity(later, later.start_s)) / head_px
    if earlier_velocity @ later_velocity < -(MIN_WALKING_SPEED_HEADS_PER_S**2):
        return np.inf
    return compute_motion_cost(earlier, later, boundary_s, MAX_PREDICTION_ERROR_HEADS)
