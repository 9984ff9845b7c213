"""Lee 2008, Figure 2: background, hair and face from location masks and color mixtures that are updated online."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import cv2
import numpy as np

from streamproc_segmenter.alignment import HAIR, SKIN
from streamproc_segmenter.graphcut import compute_contrast_edges
from streamproc_segmenter.papers.bayes import compute_location_prior
from streamproc_segmenter.papers.gmm import GaussianMixture, compute_quadratic_features, sample_colors
from streamproc_segmenter.papers.mrf import pool_regions, solve_alpha_expansion, solve_belief_propagation
from streamproc_segmenter.papers.regions import segment_superpixels

Solver = Literal["cut", "lbp"]

STYLE_COUNT = 6
# Where the clustering of the five color classes starts.
HAIR_COLORS = {
    "black": (30, 27, 27),
    "brown": (80, 58, 45),
    "blond": (165, 135, 95),
    "red": (135, 65, 40),
    "gray": (140, 132, 125),
}
SUPERPIXEL_COUNT = 60  # M, Section 2.3
SMOOTHNESS = 2.0  # alpha of Eq. 1; the paper's 0.5 does worse on LFW's validation split
LOCATION_WEIGHT = 1.0  # beta, Eq. 2
EPSILON = 0.3  # Eq. 7
SEED_PRIOR_FRACTION = 0.7  # a "high probability area" is where a label has this fraction of its peak
MIN_SEED_DENSITY = 0.5  # a pixel disagrees with a mixture whose density is below this; the uniform density is 1
CONVERGED_CHANGE_FRACTION = 0.01  # the fraction of pixels that may still change
MAX_UPDATES = 8


class LeeSegmentation(NamedTuple):
    labels: np.ndarray
    style: int  # the nearest location mask, from the least hair to the most
    long: bool


@dataclass(frozen=True)
class Lee2008Model:
    location: np.ndarray  # (styles, 3, h, w)
    long: np.ndarray  # (styles,) bool
    hair: GaussianMixture  # one for each color class, stacked
    face: GaussianMixture

    @classmethod
    def fit(cls, images: np.ndarray, labels: np.ndarray, colors: Sequence[str | None], long: np.ndarray) -> Self:
        """Styles and colors are clustered, where the paper sorted them by eye. A known color is kept."""
        from sklearn.cluster import KMeans

        shapes = np.dstack([labels[:, ::4, ::4] == HAIR, 0.5 * (labels[:, ::4, ::4] == SKIN)]).reshape(len(labels), -1)
        clusters = KMeans(STYLE_COUNT, n_init=3, random_state=0).fit_predict(shapes)
        styles = sorted((clusters == n for n in set(clusters)), key=lambda style: (labels[style] == HAIR).mean())

        hair = [image[mask == HAIR] for image, mask in zip(images, labels, strict=True)]
        tones = np.array([np.median(pixels, 0) if len(pixels) else (0, 0, 0) for pixels in hair])
        nearest = KMeans(len(HAIR_COLORS), init=np.array([*HAIR_COLORS.values()]), n_init=1).fit_predict(tones)
        names = np.array([color or list(HAIR_COLORS)[n] for color, n in zip(colors, nearest, strict=True)])
        classes = [images[names == name][labels[names == name] == HAIR] for name in HAIR_COLORS]
        return cls(
            np.stack([compute_location_prior(labels[style], 3) for style in styles]),
            np.array([long[style].mean() > 0.5 for style in styles]),
            GaussianMixture(np.stack([GaussianMixture.fit_offline(pixels).exponents for pixels in classes])),
            GaussianMixture.fit_offline(images[labels == SKIN]),
        )

    def segment(self, rgb: np.ndarray, solver: Solver = "cut") -> LeeSegmentation:
        colors, solve = (
            compute_quadratic_features(rgb),
            make_pixel_solver(rgb) if solver == "cut" else make_superpixel_solver(rgb),
        )
        location = self.location.reshape(len(self.location), 3, -1)
        members, labels = self.select_seeds(colors, location), None
        for _ in range(MAX_UPDATES):
            densities = np.stack(
                [GaussianMixture.fit(sample_colors(colors, member)).compute_density(colors) for member in members]
            )
            prior = location[select_location_mask(location, densities)]
            previous_labels, labels = labels, solve(-np.log(densities) - LOCATION_WEIGHT * np.log(prior))
            members = labels == np.arange(3)[:, None]
            if (labels != previous_labels).mean() <= CONVERGED_CHANGE_FRACTION:
                break
        style = select_location_mask(location, members)
        return LeeSegmentation(members.argmax(0).reshape(rgb.shape[:2]).astype(np.uint8), style, bool(self.long[style]))

    def select_seeds(self, colors: np.ndarray, location: np.ndarray) -> np.ndarray:
        """Step 1: each label's likely pixels, (3, pixels) bool, less those that disagree with its offline colors."""
        prior = location.mean(0)
        members = prior > SEED_PRIOR_FRACTION * prior.max(1, keepdims=True)
        hair = self.hair.compute_density(colors[:, members[HAIR]])
        members[HAIR, members[HAIR]] = hair[np.log(hair).sum(1).argmax()] > MIN_SEED_DENSITY
        members[SKIN] &= self.face.compute_density(colors) > MIN_SEED_DENSITY
        return members


def select_location_mask(location: np.ndarray, evidence: np.ndarray) -> int:
    """Return the index of the location mask that maximizes the likelihood of `evidence` (3, pixels)."""
    return int(np.log((location * evidence).sum(1)).sum(1).argmax())


def make_pixel_solver(rgb: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Section 2.2: from the pixels' costs to their labels."""
    edges = compute_contrast_edges(rgb, SMOOTHNESS)
    return lambda costs: solve_alpha_expansion(costs, edges)


def make_superpixel_solver(rgb: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Section 2.3. A superpixel's potentials are the products of those of its pixels and its border's pairs."""
    regions = segment_superpixels(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), SUPERPIXEL_COUNT).ravel()
    edges = compute_contrast_edges(rgb, 1.0)
    edges = edges._replace(weight=np.log(np.maximum(edges.weight, EPSILON) / EPSILON))  # Eq. 7
    return lambda costs: solve_belief_propagation(*pool_regions(regions, costs, edges))[regions]
