"""Two ways to label a Markov random field with any number of labels (Lee 2008, Sections 2.2 and 2.3).

Both minimize the sum of `costs` (labels, nodes) and of the weights of the edges whose ends differ.
"""

from itertools import cycle

import numpy as np

from streamproc_segmenter.graphcut import Edges, solve_min_cut

MAX_ITERATIONS = 50
DAMPING = 0.5


def solve_alpha_expansion(costs: np.ndarray, edges: Edges) -> np.ndarray:
    """Apply each label's best expansion move in turn, until none lowers the energy (Boykov et al. 2001)."""
    labels = costs.argmin(0)
    ranked = np.sort(costs, 0)
    is_undecided = ranked[1] - ranked[0] < edges.compute_degrees(
        len(labels)
    )  # the others keep their best label whatever their neighbors do
    edges = Edges(*(part.compress(is_undecided[edges.first] | is_undecided[edges.second]) for part in edges))
    unchanged_count = 0  # consecutive labels whose expansion changed nothing
    for _, alpha in zip(range(MAX_ITERATIONS * len(costs)), cycle(range(len(costs)))):
        switched = find_expansion_move(labels, alpha, costs, edges, is_undecided)
        labels[switched] = alpha
        unchanged_count = 1 if switched.any() else unchanged_count + 1
        if unchanged_count == len(costs):
            break
    return labels


def find_expansion_move(
    labels: np.ndarray, alpha: int, costs: np.ndarray, edges: Edges, is_undecided: np.ndarray
) -> np.ndarray:
    """Return the best set of undecided nodes to switch to `alpha`, by one binary cut.

    An edge between two different labels is paid unless both ends switch: that is half its weight on the edge, and
    half on each end that stays.
    """
    first, second, weight = edges
    half_weights = weight * (labels[first] != labels[second]) / 2
    gain = (
        costs[labels, np.arange(len(labels))]
        - costs[alpha]
        + Edges(first, second, half_weights).compute_degrees(len(labels))
    )
    gain = np.where(labels == alpha, np.inf, np.where(is_undecided, gain - 1e-9, -np.inf))  # a tie is no move
    return solve_min_cut(gain, Edges(first, second, weight - half_weights)) & (labels != alpha)


def solve_belief_propagation(costs: np.ndarray, edges: Edges) -> np.ndarray:
    """Loopy max-product, in its min-sum form with damping (Eqs. 5 and 8). It is exact where the graph is a tree."""
    senders, receivers = np.concatenate(edges[:2]), np.concatenate(edges[1::-1])
    weights = np.tile(edges.weight, 2)
    messages, beliefs = np.zeros((len(costs), len(senders))), costs
    for _ in range(MAX_ITERATIONS):
        outgoing = beliefs[:, senders] - np.roll(messages, len(edges.weight), 1)  # less the receiver's own message
        change = np.minimum(outgoing - outgoing.min(0), weights) - messages
        messages += (1 - DAMPING) * change
        beliefs = costs + [np.bincount(receivers, row, costs.shape[1]) for row in messages]
        if abs(change).max(initial=0) <= 1e-4 * weights.max(initial=0):
            break
    return beliefs.argmin(0)


def pool_regions(regions: np.ndarray, costs: np.ndarray, edges: Edges) -> tuple[np.ndarray, Edges]:
    """Return the same field with one node for each region, given the region (nodes,) of each node."""
    count = int(regions.max()) + 1
    pairs = regions[edges.first] * count + regions[edges.second]
    one_way = np.bincount(pairs, edges.weight, count**2).reshape(count, count)
    between = np.triu(one_way + one_way.T, 1)
    first, second = between.nonzero()
    return np.array([np.bincount(regions, row) for row in costs]), Edges(first, second, between[first, second])
