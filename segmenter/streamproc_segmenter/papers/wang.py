"""Wang 2014, Algorithm 1: coarse map, IMI, then a threshold or a graph cut over shape, color and texture.

Nothing here is particular to hair. All images of one model are aligned and have one size, with even sides.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import cv2
import numpy as np

from streamproc_segmenter.graphcut import cut_mask, log_odds
from streamproc_segmenter.imi import Basis
from streamproc_segmenter.papers.bayes import OBJECT, BayesianCoarseModel
from streamproc_segmenter.papers.gmm import GaussianMixture, compute_quadratic_features, sample_colors
from streamproc_segmenter.papers.regions import segment_mean_shift
from streamproc_segmenter.papers.texture import Texture

Ending = Literal["cut", "threshold", "coarse"]  # Algorithm 1's strategies (b) and (a), or no IMI at all

REGRESSION_PARAMETERS = {
    "lasso": 1.0,
    "knn": 16,
    "ridge": 100.0,
    "least-squares": 0.0,
}  # chosen on LFW's validation split
SHORTLIST_SIZE = 128
SHAPE_FLOOR = 0.02  # IMI's probabilities are clipped to this distance from 0 and 1


class Weights(NamedTuple):
    """Of Eqs. 7, 8 and 10, chosen on LFW's validation split."""

    shape: float = 0.7  # 2.8 in the units of Fig. 13
    color: float = 0.3
    texture: float = 0.25
    bias: float = 0.35  # a cut shrinks thin parts
    smoothness: float = 1.3


class Cues(NamedTuple):
    """Each is (h, w): a pixel's cost as background less its cost as object."""

    shape: np.ndarray
    color: np.ndarray
    texture: np.ndarray

    def cut(self, rgb: np.ndarray, weights: Weights) -> np.ndarray:
        gain = weights.shape * self.shape + weights.color * self.color + weights.texture * self.texture
        return cut_mask(gain + weights.bias, rgb, weights.smoothness)


class ImageFeatures(NamedTuple):
    """An image in the forms that the cues read."""

    colors: np.ndarray
    lab: np.ndarray
    regions: np.ndarray

    @classmethod
    def from_rgb(cls, rgb: np.ndarray) -> Self:
        lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
        return cls(compute_quadratic_features(rgb), lab, segment_mean_shift(lab))


def downsample_map(values: np.ndarray) -> np.ndarray:
    """IMI works at half the size (Section 4.2)."""
    return cv2.resize(values.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def upsample_map(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, None, fx=2, fy=2)


@dataclass(frozen=True)
class Wang2014Model:
    bayes: BayesianCoarseModel
    basis: Basis
    texture: Texture

    @classmethod
    def fit(
        cls, images: np.ndarray, labels: np.ndarray, bayes: BayesianCoarseModel | None = None, mirror: bool = False
    ) -> Self:
        """From images (n, h, w, 3) and labels (n, h, w). With `mirror`, the basis also holds each one flipped."""
        bayes, masks = bayes or BayesianCoarseModel.fit(images, labels), labels == OBJECT
        coarse, labs, regions = [], [], []
        for features in map(ImageFeatures.from_rgb, images):
            coarse.append(downsample_map(bayes.compute_coarse_map(features.colors, features.regions)))
            labs.append(features.lab)
            regions.append(features.regions.astype(np.int16))
        pairs = np.array(coarse), np.array([downsample_map(mask) for mask in masks])
        coarse_maps, true_maps = (np.concatenate([maps, maps[:, :, ::-1]]) if mirror else maps for maps in pairs)
        return cls(bayes, Basis.fit(coarse_maps, true_maps), Texture.fit(labs, regions, masks))

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of its images."""
        return self.bayes.location.shape[2], self.bayes.location.shape[1]

    def segment(self, rgb: np.ndarray, regression: str = "lasso", ending: Ending = "cut") -> np.ndarray:
        """The object's mask, (h, w) bool."""
        features = ImageFeatures.from_rgb(rgb)
        coarse = self.bayes.compute_coarse_map(features.colors, features.regions)
        if ending == "coarse":
            return coarse[..., 0] > 0.5
        refined = self.refine(coarse, regression, REGRESSION_PARAMETERS[regression])
        return refined > 0.5 if ending == "threshold" else self.compute_cues(features, refined).cut(rgb, Weights())

    def refine(self, coarse: np.ndarray, regression: str, setting: float) -> np.ndarray:
        return upsample_map(self.basis.infer(downsample_map(coarse), regression, setting, SHORTLIST_SIZE).refined)

    def compute_cues(self, features: ImageFeatures, refined: np.ndarray) -> Cues:
        """The image's color mixtures are fitted again, as the refined map is a better guide than the seeds were."""
        object_model = GaussianMixture.fit(sample_colors(features.colors, refined**2))
        background_model = GaussianMixture.fit(sample_colors(features.colors, (1 - refined) ** 2))
        density_ratio = object_model.compute_density(features.colors) / background_model.compute_density(
            features.colors
        )
        return Cues(
            shape=log_odds(refined, SHAPE_FLOOR),
            color=np.log(density_ratio).reshape(refined.shape),
            texture=self.texture.predict_log_odds(features.lab, features.regions),
        )
