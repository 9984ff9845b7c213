"""Joins the parts of a track that a boundary between chunks, or between consecutive files, has split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamproc.analysis.track_result import SAME_PERSON_SIMILARITY, TrackResult
from streamproc.indexing.chunks import OVERLAP_S
from streamproc.indexing.identity import (
    SAME_HEAD_MAX_DISTANCE_HEADS,
    compute_box_distances,
    compute_common_duration,
    sample_distances,
)
from streamproc_detectors.tracking.association import match_greedily
from streamproc_detectors.tracking.trajectory import Trajectory

MAX_OCCLUSION_S = 1.5  # at a boundary
MAX_PREDICTION_ERROR_HEADS = 1.5  # for parts that also look alike
MIN_SIMILARITY_AT_PREDICTED_POSITION = SAME_PERSON_SIMILARITY - 0.15  # a person may look different after turning
VELOCITY_WINDOW_S, MIN_VELOCITY_WINDOW_S = 1.0, 0.2
# Costs below the first are of parts that overlap in time; those up to the second, of parts with a gap between them.
MAX_OVERLAP_COST, MAX_COST = 1.0, 2.0


def match_continuations(
    earlier_tracks: Sequence[TrackResult], later_tracks: Sequence[TrackResult], boundary_s: float
) -> dict[int, int]:
    """Return, by the index of a later track, the index of the earlier track that it continues."""
    costs = np.full((len(earlier_tracks), len(later_tracks)), np.inf)
    for row, earlier in enumerate(earlier_tracks):
        for column, later in enumerate(later_tracks):
            costs[row, column] = _compute_cost(earlier, later, boundary_s)
    rows, columns = match_greedily(costs, MAX_COST)
    return dict(zip(map(int, columns), map(int, rows), strict=True))


def compute_motion_cost(earlier: Trajectory, later: Trajectory, boundary_s: float, max_error_heads: float) -> float:
    """Return a cost below MAX_COST if `later` can continue `earlier` by position alone, and infinity otherwise.

    Args:
        boundary_s: The start of the chunk or file that `later` is from. A gap is bridged only there.
        max_error_heads: The limit of the distance between the extrapolated box and the first one after a gap.
    """
    if compute_common_duration(earlier, later) >= 0:
        # `earlier` may go on with the boxes of an older analysis. Its frames nearest to the boundary count most.
        relative_distance = float(np.median(sample_distances(earlier, later, OVERLAP_S))) / SAME_HEAD_MAX_DISTANCE_HEADS
        delay_s = max(later.start_s - boundary_s, 0)
        return (relative_distance + delay_s / (1 + delay_s)) / 2 if relative_distance < 1 else np.inf
    gap_s = later.start_s - earlier.end_s
    is_at_boundary = earlier.end_s <= boundary_s + OVERLAP_S and later.start_s >= boundary_s
    if not is_at_boundary or not 0 < gap_s <= MAX_OCCLUSION_S:
        return np.inf
    predicted_box = earlier.xyxy[-1] + compute_velocity(earlier, earlier.end_s - VELOCITY_WINDOW_S) * gap_s
    relative_error = float(compute_box_distances(predicted_box[None], later.xyxy[:1])[0]) / max_error_heads
    return MAX_OVERLAP_COST + relative_error if relative_error < 1 else np.inf


def compute_velocity(trajectory: Trajectory, start_s: float) -> np.ndarray:
    """Return the velocity (4,) of the box edges, in pixels per second, over VELOCITY_WINDOW_S from `start_s`."""
    first_box, last_box = trajectory.interpolate([start_s, start_s + VELOCITY_WINDOW_S])
    return (last_box - first_box) / np.clip(trajectory.duration_s, MIN_VELOCITY_WINDOW_S, VELOCITY_WINDOW_S)


def merge_tracks(earlier: TrackResult, later: TrackResult) -> TrackResult:
    """Return one track for both parts. Where they overlap in time, the boxes of `later` are used.

    Descriptions from different models cannot be fused. That of `later` is then kept, because files and chunks are
    analyzed in time order.
    """
    merged = earlier.merge(later) if earlier.model == later.model else later
    is_before = earlier.trajectory.times_s < later.trajectory.start_s
    times_s = np.r_[earlier.trajectory.times_s[is_before], later.trajectory.times_s]
    xyxy = np.r_[earlier.trajectory.xyxy[is_before], later.trajectory.xyxy]
    return replace(merged, trajectory=Trajectory(times_s, xyxy).simplify())


def append_remainder(track: TrackResult, stored_trajectory: Trajectory) -> TrackResult:
    """Return `track` with the boxes that an earlier analysis found after its end."""
    return replace(track, trajectory=track.trajectory.concatenate(stored_trajectory))


def _compute_cost(earlier: TrackResult, later: TrackResult, boundary_s: float) -> float:
    """Across a gap, the parts must also look alike in clothing and hair, and the more similar pair is preferred."""
    if earlier.frame_size != later.frame_size:
        return np.inf
    cost = compute_motion_cost(earlier.trajectory, later.trajectory, boundary_s, MAX_PREDICTION_ERROR_HEADS)
    if not MAX_OVERLAP_COST <= cost < MAX_COST:
        return cost
    prediction_error_heads = (cost - MAX_OVERLAP_COST) * MAX_PREDICTION_ERROR_HEADS
    is_at_predicted_position = prediction_error_heads < SAME_HEAD_MAX_DISTANCE_HEADS
    min_similarity = MIN_SIMILARITY_AT_PREDICTED_POSITION if is_at_predicted_position else SAME_PERSON_SIMILARITY
    if earlier.model != later.model or (similarity := earlier.compute_similarity(later)) < min_similarity:
        return np.inf
    appearance_cost = MAX_OVERLAP_COST + (1 - similarity) / (1 - MIN_SIMILARITY_AT_PREDICTED_POSITION)
    return (cost + appearance_cost) / 2
