from itertools import product

import numpy as np
import pytest

from streamproc_segmenter.graphcut import compute_contrast_edges, cut_mask, log_odds


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (6, 1), (2, 2), (3, 4), (5, 2)])
@pytest.mark.parametrize("smoothness", [0.0, 0.2, 1.0, 5.0])
def test_cut_finds_the_brute_force_optimum(shape, smoothness):
    rng = np.random.default_rng(0)
    masks = np.array(list(product([False, True], repeat=shape[0] * shape[1])))
    for _ in range(20):
        rgb, gain = rng.integers(256, size=(*shape, 3), dtype=np.uint8), rng.normal(0, 2, shape)
        first, second, weight = compute_contrast_edges(rgb, smoothness)
        objective = masks @ gain.ravel() - (masks[:, first] != masks[:, second]) @ weight
        assert (cut_mask(gain, rgb, smoothness).ravel() == masks[objective.argmax()]).all()


def test_flat_image_joins_eight_neighbors_by_their_distance():
    first, second, weight = compute_contrast_edges(np.zeros((3, 3, 3), np.uint8), 2.0)
    assert len(weight) == 20
    assert np.allclose(weight, 2 / np.hypot(first // 3 - second // 3, first % 3 - second % 3))


def test_blurred_map_snaps_to_the_edge_in_the_image():
    rgb = np.zeros((20, 40, 3), np.uint8)
    rgb[:, 23:] = 200
    ramp = np.tile(np.linspace(0, 1, 40), (20, 1))
    assert (cut_mask(log_odds(ramp), rgb, 1.0) == (rgb[..., 0] > 0)).all()
