"""Decides which tracks of two analyses of the same footage are the same person, so that an id never changes owner."""

from collections.abc import Sequence

import numpy as np

from streamproc_detectors.boxes import get_centers, get_sizes
from streamproc_detectors.tracking.association import match_greedily
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import StoredTrack, make_track_id
from streamproc_retrieval.sqlite.tombstones import extract_best_stretch

SAME_HEAD_MAX_DISTANCE_HEADS = 0.5  # between two boxes in one frame
BOX_JITTER_HEADS = 0.1  # between two analyses of one head
# Fractions of the time that two trajectories have in common. Two people who cross agree briefly too, so an agreement
# of less than LONG_AGREEMENT_S needs the higher fraction, and one head must not pass the other meanwhile.
MIN_LONG_AGREEMENT_FRACTION, MIN_SHORT_AGREEMENT_FRACTION = 0.5, 0.8
LONG_AGREEMENT_S = 2.0
MIN_COMMON_DURATION_S = 1.0  # or half of the shorter trajectory, if that is less
POINT_TOLERANCE_S = 0.25  # another `fps` analyzes other frames, so a track may end just short of a point
SAMPLES_PER_S, MIN_SAMPLES, MAX_SAMPLES = 5, 3, 200


def derive_track_id(source_key: str, rotate: int, trajectory: Trajectory, attempt: int = 0) -> str:
    """Return an id that depends on when and where the head first appears, so that no other person can get it."""
    first_box = [round(edge) for edge in trajectory.xyxy[0].tolist()]
    return make_track_id(source_key, rotate, round(trajectory.start_s * 1000), first_box, attempt)


def compute_box_distances(xyxy: np.ndarray, other_xyxy: np.ndarray) -> np.ndarray:
    """Return the mean distance (n,) between the corners of two sets of boxes (n, 4), in head sizes."""
    corner_distances = np.linalg.norm((xyxy - other_xyxy).reshape(-1, 2, 2), axis=2)
    head_sizes = (get_sizes(xyxy).max(1) + get_sizes(other_xyxy).max(1)) / 2
    return corner_distances.mean(1) / np.maximum(head_sizes, 1)


def compute_common_duration(first: Trajectory, second: Trajectory) -> float:
    """Return the duration for which both trajectories exist. It is negative if there is a gap between them."""
    return min(first.end_s, second.end_s) - max(first.start_s, second.start_s)


def sample_distances(first: Trajectory, second: Trajectory, max_duration_s: float = np.inf) -> np.ndarray:
    """Return the box distances at evenly spaced times in the first `max_duration_s` of the common time."""
    start_s = max(first.start_s, second.start_s)
    duration_s = min(compute_common_duration(first, second), max_duration_s)
    sample_count = int(np.clip(duration_s * SAMPLES_PER_S, MIN_SAMPLES, MAX_SAMPLES))
    times_s = np.linspace(start_s, start_s + duration_s, sample_count)
    return compute_box_distances(first.interpolate(times_s), second.interpolate(times_s))


def compute_shared_duration(first: Trajectory, second: Trajectory) -> float:
    """Return for how many seconds two trajectories follow one head; 0 if they merely cross or touch."""
    common_s = compute_common_duration(first, second)
    if common_s < min(MIN_COMMON_DURATION_S, first.duration_s / 2, second.duration_s / 2):
        return 0.0
    agreement = float(np.mean(sample_distances(first, second) < SAME_HEAD_MAX_DISTANCE_HEADS))
    shared_s = agreement * max(common_s, 1 / SAMPLES_PER_S)  # at a low frame rate, a track may be one frame
    if shared_s >= LONG_AGREEMENT_S:
        return shared_s if agreement >= MIN_LONG_AGREEMENT_FRACTION else 0.0
    return shared_s if agreement >= MIN_SHORT_AGREEMENT_FRACTION and not _are_passing(first, second) else 0.0


def find_same_heads(reference: Trajectory, trajectories: Sequence[Trajectory]) -> list[int]:
    """Return the indices of the trajectories that follow the head of `reference`, the best match first.

    They follow one another in time: of two that exist at once, only one can be that head.
    """
    shared_s = {index: compute_shared_duration(reference, trajectory) for index, trajectory in enumerate(trajectories)}
    candidates = [index for index in shared_s if shared_s[index]]
    mean_distances = {index: sample_distances(reference, trajectories[index]).mean() for index in candidates}
    indices: list[int] = []
    for index in sorted(candidates, key=lambda index: (mean_distances[index] + BOX_JITTER_HEADS) / shared_s[index]):
        if all(compute_common_duration(trajectories[index], trajectories[other]) <= 0 for other in indices):
            indices.append(index)
    return indices


def find_head_at_point(point: Trajectory, trajectories: Sequence[Trajectory]) -> int | None:
    """Return the index of the nearest trajectory whose box contains the center of the single box of `point`."""
    seconds, center = point.start_s, get_centers(point.xyxy[0])
    distances = {}
    for index, trajectory in enumerate(trajectories):
        excess_s = max(trajectory.start_s - seconds, seconds - trajectory.end_s, 0)
        if excess_s <= POINT_TOLERANCE_S:
            box = trajectory.interpolate(seconds)
            if (box[:2] <= center).all() and (center <= box[2:]).all():
                distances[index] = excess_s, np.linalg.norm(get_centers(box) - center)
    return min(distances, key=distances.__getitem__, default=None)


def match_stored_tracks(stored_tracks: Sequence[StoredTrack], trajectories: Sequence[Trajectory]) -> dict[int, int]:
    """Return, by the index of a new trajectory, the index of the stored track of the same person.

    A stored track may have passed from one person to another. Its id belongs to the one in its best frame, whom its
    thumbnail shows, and otherwise to the trajectory that shares the most time with it.
    """
    costs = np.full((len(stored_tracks), len(trajectories)), np.inf)
    for row, stored in enumerate(stored_tracks):
        best_stretch = extract_best_stretch(stored)
        if owners := find_same_heads(best_stretch, trajectories):
            shared_s = compute_shared_duration(stored.trajectory, trajectories[owners[0]])
            costs[row, owners[0]] = 1 / (1 + max(shared_s, best_stretch.duration_s))
            continue
        for column in find_same_heads(stored.trajectory, trajectories):
            if not _is_elsewhere_at(stored.best_s, stored.trajectory, trajectories[column]):
                costs[row, column] = 1 / (1 + compute_shared_duration(stored.trajectory, trajectories[column]))
    rows, columns = match_greedily(costs, 1)
    return dict(zip(map(int, columns), map(int, rows), strict=True))


def _is_elsewhere_at(seconds: float, reference: Trajectory, trajectory: Trajectory) -> bool:
    if not trajectory.start_s <= seconds <= trajectory.end_s:
        return False
    [distance] = compute_box_distances(reference.interpolate([seconds]), trajectory.interpolate([seconds]))
    return distance >= SAME_HEAD_MAX_DISTANCE_HEADS


def _are_passing(first: Trajectory, second: Trajectory) -> bool:
    """Whether one head is on opposite sides of the other, by more than jitter, at the ends of their common time."""
    times_s = [max(first.start_s, second.start_s), min(first.end_s, second.end_s)]
    boxes = first.interpolate(times_s)
    start_offset, end_offset = (get_centers(boxes) - get_centers(second.interpolate(times_s))) / get_sizes(boxes).max()
    return bool(start_offset @ end_offset < -((2 * BOX_JITTER_HEADS) ** 2))
