"""Finds the lost track that a new track continues after an occlusion, by position, colors and clothing embedding."""

from collections.abc import Mapping

import numpy as np

from streamproc.analysis.track_analyzer import TrackAnalyzer
from streamproc.analysis.track_buffer import TrackBuffer

# The weights of the cost of a link. They were chosen on the street and sidewalk clips; see docs/tracking.md.
GEOMETRY_WEIGHT = 0.3
GAP_WEIGHT_PER_S = 1.0
HISTOGRAM_WEIGHT = 3.0
EMBEDDING_WEIGHT = 7.0
MIN_APPEARANCE_COST = 2.2  # identical clothing, such as a uniform, does not make up for implausible motion
MAX_LINK_COST = 7.0
UNKNOWN_EMBEDDING_DISTANCE = 0.3  # if either body is not visible


def find_predecessor(
    buffer: TrackBuffer, buffers: Mapping[int, TrackBuffer], analyzer: TrackAnalyzer, time_scale: float
) -> int | None:
    """Return the key in `buffers` of the lost track that `buffer` continues, or None.

    The clothing network runs only if the cheaper cues leave a candidate.
    """
    motion_costs, histogram_costs = {}, {}
    for key, geometry_cost in buffer.predecessor_costs.items():
        if (lost := buffers.get(key)) and lost.bodies and lost.end_s < buffer.start_s:
            gap_s = (buffer.start_s - lost.end_s) * time_scale
            motion_costs[key] = GEOMETRY_WEIGHT * geometry_cost + GAP_WEIGHT_PER_S * gap_s
            histogram_costs[key] = HISTOGRAM_WEIGHT * _compute_distance(lost.appearance_sum, buffer.appearance_sum)
    keys = [key for key, cost in motion_costs.items() if cost + histogram_costs[key] < MAX_LINK_COST]
    if not keys:
        return None
    vector, *lost_vectors = analyzer.embed_tracks([buffer, *(buffers[key] for key in keys)])
    costs = {}
    for key, lost_vector in zip(keys, lost_vectors, strict=True):
        embedding_distance = UNKNOWN_EMBEDDING_DISTANCE
        if vector is not None and lost_vector is not None:
            embedding_distance = _compute_distance(vector, lost_vector)
        appearance_cost = histogram_costs[key] + EMBEDDING_WEIGHT * embedding_distance
        costs[key] = motion_costs[key] + max(appearance_cost, MIN_APPEARANCE_COST)
    best_key = min(costs, key=costs.__getitem__)
    return best_key if costs[best_key] < MAX_LINK_COST else None


def _compute_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the cosine distance."""
    return 1 - float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))
