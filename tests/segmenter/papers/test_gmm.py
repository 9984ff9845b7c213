import numpy as np
import pytest
from sklearn import mixture

from streamproc_segmenter.papers.gmm import (
    COVARIANCE_FLOOR,
    MIN_DENSITY,
    GaussianMixture,
    compute_quadratic_features,
    sample_colors,
)


def test_densities_equal_those_of_scikit_learns_mixture():
    rng = np.random.default_rng(0)
    blobs = [((40, 30, 30), 600), ((120, 90, 60), 300), ((200, 190, 210), 400)]
    pixels = np.concatenate([mean + rng.normal(size=(n, 3)) @ rng.normal(0, 6, (3, 3)) for mean, n in blobs])
    pixels = pixels.clip(0, 255).astype(np.uint8)
    reference = mixture.GaussianMixture(3, reg_covar=COVARIANCE_FLOOR[1, 1], random_state=0).fit(pixels / 255)
    density = GaussianMixture.fit(compute_quadratic_features(pixels), 3, steps=30).compute_density(
        compute_quadratic_features(pixels)
    )
    assert np.allclose(density - MIN_DENSITY, np.exp(reference.score_samples(pixels / 255)), rtol=0.02)


@pytest.mark.parametrize("count", [0, 1, 3, 500])
@pytest.mark.parametrize("level", [0, 255])
def test_few_or_equal_pixels_give_finite_densities_that_peak_at_their_color(count, level):
    grays = np.arange(256, dtype=np.uint8).repeat(3)
    density = GaussianMixture.fit(compute_quadratic_features(np.full((count, 3), level, np.uint8))).compute_density(
        compute_quadratic_features(grays)
    )
    assert np.isfinite(np.log(density)).all()
    assert density.argmax() == level if count else density.max() < 3


def test_sampling_follows_the_weights():
    drawn = sample_colors(np.arange(3000)[None], np.repeat([0, 1, 0.25], 1000), count=500)
    assert np.bincount(drawn[0] // 1000).tolist() == [0, 400, 100]
    assert sample_colors(np.ones((16, 9)), np.zeros(9)).shape == (16, 0)
