"""The two-tier Bayesian coarse map (Wang 2014, Section 2.1).

Label 1 is the object, hair in the paper. The rest may be one class or several: heads have the background and the face.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamproc_segmenter.papers.gmm import GaussianMixture, sample_colors
from streamproc_segmenter.papers.regions import compute_region_means

OBJECT = 1
GENERIC_COMPONENTS = 13  # Section 2.1.1
COLOR_WEIGHT = 0.6  # against 0.4 for the location, Section 2.1.2
SEED_AREA_FRACTION = 0.7  # of the object's usual area: the seeds cover no more, unless the best region alone does
LOCATION_WEIGHT = 0.5  # in the second tier; IMI brings its own shapes, and does better with a weaker prior
MIN_PRIOR = 0.002  # no label is impossible anywhere


def compute_location_prior(labels: np.ndarray, classes: int) -> np.ndarray:
    """Return the frequency (classes, h, w) of each label at each pixel of the maps `labels` (n, h, w)."""
    return np.stack([(labels == label).mean(0, dtype=np.float32) for label in range(classes)]).clip(MIN_PRIOR)


@dataclass(frozen=True)
class BayesianCoarseModel:
    location: np.ndarray  # (classes, h, w); the object's layer is the paper's HOPP
    generic: GaussianMixture  # the paper's GHCM
    generic_rest: GaussianMixture

    @classmethod
    def fit(cls, images: np.ndarray, labels: np.ndarray) -> Self:
        pixels_by_class = images[labels == OBJECT], images[labels != OBJECT]
        location = compute_location_prior(labels, max(int(labels.max()), OBJECT) + 1)
        return cls(location, *(GaussianMixture.fit_offline(pixels, GENERIC_COMPONENTS) for pixels in pixels_by_class))

    def select_seeds(self, colors: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """The first tier: the mask of the regions that generic color and location make most probable."""
        density, prior = self.generic.compute_density(colors), self.location[OBJECT].ravel()
        color_probability = density / (density + self.generic_rest.compute_density(colors))
        scores = compute_region_means(regions, COLOR_WEIGHT * color_probability + (1 - COLOR_WEIGHT) * prior)
        ranking = scores.argsort()[::-1]
        region_count = np.bincount(regions.ravel())[ranking].cumsum().searchsorted(SEED_AREA_FRACTION * prior.sum())
        return (scores >= scores[ranking[max(region_count, 1) - 1]])[regions]

    def compute_likelihoods(self, colors: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """Return (classes, h, w) under this image's own mixtures: the IHCM of the seeds, the others by location."""
        seeds = self.select_seeds(colors, regions)
        weights = self.location**2 * ~seeds
        weights[OBJECT] = seeds
        return np.reshape(
            [GaussianMixture.fit(sample_colors(colors, layer)).compute_density(colors) for layer in weights],
            weights.shape,
        )

    def compute_coarse_map(self, colors: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """The second tier: the posterior (h, w, classes - 1) of each label but the background. Layer 0: the object."""
        evidence = self.location**LOCATION_WEIGHT * self.compute_likelihoods(colors, regions)
        return np.dstack(evidence[1:] / evidence.sum(0))
