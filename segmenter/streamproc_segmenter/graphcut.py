"""The contrast term and the minimum cut (Wang 2014, Section 3.2; Lee 2008, Section 2.2)."""

from typing import NamedTuple

import cv2
import maxflow
import numpy as np

NEIGHBOR_OFFSETS = (0, 1), (1, 0), (1, 1), (1, -1)  # dy and dx: each pair of the 8-neighborhood once
MAX_EDGE_WEIGHT_SUM = 4 + 4 / np.sqrt(2)  # the largest sum of one pixel's contrast weights


class Edges(NamedTuple):
    """Pairs of nodes, and what it costs to give the two different labels."""

    first: np.ndarray
    second: np.ndarray
    weight: np.ndarray

    def compute_degrees(self, nodes: int) -> np.ndarray:
        """Return the sum of each node's edge weights, (nodes,)."""
        return np.bincount(self.first, self.weight, nodes) + np.bincount(self.second, self.weight, nodes)


def log_odds(probability: np.ndarray, floor: float = 1e-3) -> np.ndarray:
    """The background's cost less the object's, -log(1 - p) + log(p), with p kept `floor` away from 0 and 1."""
    probability = probability.clip(floor, 1 - floor)
    return np.log(probability / (1 - probability))


def compute_contrast_edges(rgb: np.ndarray, smoothness: float, region: np.ndarray | None = None) -> Edges:
    """Wang's Eq. 12 and Lee's Eq. 3, times `smoothness`, between all neighbors or those at the mask `region`."""
    height, width = rgb.shape[:2]
    region = np.ones((height, width), bool) if region is None else region
    first_by_offset = []
    for dy, dx in NEIGHBOR_OFFSETS:
        source_slice = np.s_[: height - dy, max(-dx, 0) : width - max(dx, 0)]
        neighbor_slice = np.s_[dy:, max(dx, 0) : width + min(dx, 0)]
        is_included = np.zeros((height, width), bool)
        np.logical_or(region[source_slice], region[neighbor_slice], out=is_included[source_slice])
        first_by_offset.append(np.flatnonzero(is_included))
    edge_counts = [len(first) for first in first_by_offset]
    first = np.concatenate(first_by_offset)
    second = first + np.repeat([dy * width + dx for dy, dx in NEIGHBOR_OFFSETS], edge_counts)

    pixels = rgb.reshape(-1, 3)
    color_differences = np.subtract(pixels.take(first, 0), pixels.take(second, 0), dtype=np.float32)
    squared_difference_sum = cv2.norm(rgb[1:], rgb[:-1], cv2.NORM_L2SQR) + cv2.norm(
        rgb[:, 1:], rgb[:, :-1], cv2.NORM_L2SQR
    )
    twice_variance = squared_difference_sum / (height * width) + 1  # two pairs a pixel; the 1 is for a flat image
    similarity = np.exp((color_differences * color_differences) @ np.full(3, -1 / twice_variance, np.float32))
    return Edges(
        first,
        second,
        similarity * np.repeat([smoothness / np.hypot(*offset) for offset in NEIGHBOR_OFFSETS], edge_counts),
    )


def solve_min_cut(gain: np.ndarray, edges: Edges) -> np.ndarray:
    """Select the nodes, (n,) bool, that maximize the sum of their `gain` (n,) less the weight of the edges cut.

    A node whose gain outweighs all its edges is decided whatever its neighbors do, and stays out of the graph.
    """
    first, second, weight = edges
    is_selected = gain > 0
    is_undecided = abs(gain) < edges.compute_degrees(len(gain))
    nodes = np.flatnonzero(is_undecided)
    if not len(nodes):
        return is_selected
    node_index = np.full(len(gain), len(nodes))  # all decided nodes share one unused index
    node_index[nodes] = np.arange(len(nodes))
    a, b = node_index[first], node_index[second]
    decided_sign = ~is_undecided * (2 * is_selected.view(np.int8) - 1)
    decided_gain = np.bincount(a, weight * decided_sign[second], len(nodes) + 1) + np.bincount(
        b, weight * decided_sign[first], len(nodes) + 1
    )
    gain = gain[nodes] + decided_gain[:-1]

    inner_edges = np.flatnonzero(np.maximum(a, b) < len(nodes))
    graph = maxflow.GraphFloat(len(nodes), len(inner_edges))
    ids = graph.add_nodes(len(nodes))
    graph.add_edges(a[inner_edges], b[inner_edges], weight[inner_edges], weight[inner_edges])
    graph.add_grid_tedges(ids, np.zeros(len(nodes)), gain)
    graph.maxflow()
    is_selected[nodes] = graph.get_grid_segments(ids)
    return is_selected


def cut_mask(gain: np.ndarray, rgb: np.ndarray, smoothness: float) -> np.ndarray:
    """Return the object's mask, (h, w) bool, that minimizes Wang's Eq. 7 exactly.

    `gain` (h, w) is each pixel's cost as background less its cost as object, such as the `log_odds` of a map.
    Only pixels with a gain within `MAX_EDGE_WEIGHT_SUM * smoothness` of zero enter the graph.
    """
    edges = compute_contrast_edges(rgb, smoothness, region=abs(gain) < MAX_EDGE_WEIGHT_SUM * smoothness)
    return solve_min_cut(gain.ravel(), edges).reshape(gain.shape)
