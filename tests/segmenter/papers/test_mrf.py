from itertools import product

import numpy as np
import pytest

from streamproc_segmenter.graphcut import Edges, compute_contrast_edges
from streamproc_segmenter.papers.mrf import pool_regions, solve_alpha_expansion, solve_belief_propagation


def compute_energies(labelings, costs, edges):
    unary = costs[labelings, np.arange(costs.shape[1])].sum(-1)
    return unary + (labelings[..., edges.first] != labelings[..., edges.second]) @ edges.weight


def enumerate_labelings(costs):
    return np.array(list(product(range(len(costs)), repeat=costs.shape[1])))


def iter_random_grids(labels, smoothness, count=60):
    rng = np.random.default_rng(0)
    for _ in range(count):
        yield (
            rng.uniform(0, 3, (labels, 8)),
            compute_contrast_edges(rng.integers(256, size=(2, 4, 3), dtype=np.uint8), smoothness),
        )


@pytest.mark.parametrize("smoothness", [0.1, 0.5, 2.0])
def test_no_expansion_move_improves_on_alpha_expansion(smoothness):
    moves = np.array(list(product([False, True], repeat=8)))
    for costs, edges in iter_random_grids(3, smoothness):
        labels = solve_alpha_expansion(costs, edges)
        neighbors = np.concatenate([np.where(moves, alpha, labels) for alpha in range(3)])
        assert compute_energies(labels, costs, edges) <= compute_energies(neighbors, costs, edges).min() + 1e-6


def test_alpha_expansion_is_exact_with_two_labels():
    for costs, edges in iter_random_grids(2, 0.7):
        best = compute_energies(enumerate_labelings(costs), costs, edges).min()
        assert compute_energies(solve_alpha_expansion(costs, edges), costs, edges) == pytest.approx(best)


@pytest.mark.parametrize("solve", [solve_alpha_expansion, solve_belief_propagation])
def test_on_loopy_graphs_the_brute_force_optimum_is_mostly_found(solve):
    ratios, greedy = [], []
    for costs, edges in iter_random_grids(3, 0.6):
        best = compute_energies(enumerate_labelings(costs), costs, edges).min()
        ratios.append(compute_energies(solve(costs, edges), costs, edges) / best)
        greedy.append(compute_energies(costs.argmin(0), costs, edges) / best)
    assert np.isclose(ratios, 1).mean() > 0.85 > 0.2 > np.isclose(greedy, 1).mean()
    assert max(ratios) < 1.1


@pytest.mark.parametrize("nodes", [1, 2, 7])
def test_belief_propagation_is_exact_on_trees(nodes):
    rng = np.random.default_rng(0)
    for _ in range(40):
        children = np.arange(1, nodes)
        edges = Edges(rng.integers(children), children, rng.uniform(0, 2, nodes - 1))
        costs = rng.uniform(0, 3, (3, nodes))
        labelings = enumerate_labelings(costs)
        assert (
            solve_belief_propagation(costs, edges) == labelings[compute_energies(labelings, costs, edges).argmin()]
        ).all()


def test_pooling_into_regions_keeps_every_labelings_energy():
    regions = np.array([0, 0, 1, 2, 3, 0, 1, 1])
    for costs, edges in iter_random_grids(3, 1.0, count=5):
        pooled = pool_regions(regions, costs, edges)
        labelings = enumerate_labelings(pooled[0])
        assert np.allclose(compute_energies(labelings, *pooled), compute_energies(labelings[:, regions], costs, edges))
