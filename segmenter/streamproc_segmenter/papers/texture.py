"""The texture cue (Wang 2014, Section 3.1): 17 filters, textons, a histogram for each region, an SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamproc_segmenter.papers.regions import compute_region_means

TEXTON_COUNT = 96
LANDMARK_COUNT = 300
KERNEL_GAMMA = 1.0
SVM_C = 0.5
MAX_SVM_SAMPLES = 12_000


def apply_filter_bank(lab: np.ndarray) -> np.ndarray:
    """(pixels, 17): the filters of Winn, Criminisi and Minka 2005.

    Gaussians of L, a and b at three scales, Laplacians of L at four, and derivatives of L in x and y at two.
    """
    lab = lab.astype(np.float32)
    blurred = {sigma: cv2.split(cv2.GaussianBlur(lab, (0, 0), sigma)) for sigma in (1, 2, 4)}
    lightness = {sigma: layers[0] for sigma, layers in blurred.items()} | {8: cv2.GaussianBlur(lab[..., 0], (0, 0), 8)}
    responses = [layer for layers in blurred.values() for layer in layers]
    responses += [cv2.Laplacian(layer, -1) for layer in lightness.values()]
    responses += [cv2.Sobel(lightness[sigma], -1, dx, 1 - dx, ksize=1) for sigma in (2, 4) for dx in (0, 1)]
    return np.reshape(responses, (17, -1)).T


@dataclass(frozen=True)
class Textons:
    """The nearest cluster center of standardized responses, as the largest of some linear scores."""

    weights: np.ndarray  # (17, textons)
    offsets: np.ndarray

    @classmethod
    def fit(cls, labs: Sequence[np.ndarray]) -> Self:
        from sklearn.cluster import KMeans

        step = len(labs) // 300 + 1
        responses = np.concatenate([apply_filter_bank(lab)[n % 61 :: 61] for n, lab in enumerate(labs[::step])])
        mean, deviation = responses.mean(0), responses.std(0) + 1e-3
        centers = KMeans(TEXTON_COUNT, max_iter=20, random_state=0).fit((responses - mean) / deviation).cluster_centers_
        return cls((centers / deviation).T, -(centers / deviation) @ mean - np.square(centers).sum(1) / 2)

    def compute_histograms(self, lab: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """(regions, textons): the square roots of the normalized histograms, whose distances are Hellinger's."""
        scores = apply_filter_bank(lab) @ self.weights
        scores += self.offsets
        shape = int(regions.max()) + 1, len(self.offsets)
        cells = np.ravel_multi_index((regions.ravel(), scores.argmax(1)), shape)
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        return np.sqrt(counts / counts.sum(1, keepdims=True), dtype=np.float32)


@dataclass(frozen=True)
class Svm:
    """An SVM with a Gaussian kernel, expanded over a few landmarks (Nyström) and not thousands of support vectors."""

    landmarks: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, histograms: np.ndarray, is_object: np.ndarray) -> Self:
        from sklearn.kernel_approximation import Nystroem
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        kernel = Nystroem(gamma=KERNEL_GAMMA, n_components=min(LANDMARK_COUNT, len(histograms)), random_state=0)
        features = kernel.fit_transform(histograms.astype(np.float64))
        svm = LinearSVC(C=SVM_C, tol=1e-2, random_state=0).fit(features, is_object)
        platt = LogisticRegression().fit(svm.decision_function(features)[:, None], is_object)
        slope = platt.coef_.item()
        weights = slope * svm.coef_[0] @ kernel.normalization_
        return cls(kernel.components_.astype(np.float32), weights, slope * svm.intercept_ + platt.intercept_)

    def predict_log_odds(self, histograms: np.ndarray) -> np.ndarray:
        distances = 2 - 2 * histograms @ self.landmarks.T  # squared, as all have unit length
        return np.exp(-KERNEL_GAMMA * distances) @ self.weights + self.bias


@dataclass(frozen=True)
class Texture:
    textons: Textons
    svm: Svm

    @classmethod
    def fit(cls, labs: Sequence[np.ndarray], regions: Sequence[np.ndarray], masks: np.ndarray) -> Self:
        is_object = np.concatenate([compute_region_means(*pair) > 0.5 for pair in zip(regions, masks, strict=True)])
        indices = sample_balanced_regions(is_object)
        textons = Textons.fit(labs)
        histograms = np.concatenate([textons.compute_histograms(*pair) for pair in zip(labs, regions, strict=True)])
        return cls(textons, Svm.fit(histograms[indices], is_object[indices]))

    def predict_log_odds(self, lab: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """(h, w): the log-likelihood ratio of object to background, from each region's texture."""
        return self.svm.predict_log_odds(self.textons.compute_histograms(lab, regions))[regions]


def sample_balanced_regions(is_object: np.ndarray) -> np.ndarray:
    """Sample as many regions of the object as of the rest, so that the SVM's odds are a ratio of likelihoods."""
    rng, class_indices = np.random.default_rng(0), (np.flatnonzero(is_object), np.flatnonzero(~is_object))
    count = min(MAX_SVM_SAMPLES // 2, *map(len, class_indices))
    if not count:
        raise ValueError("the masks mark nothing, everything, or only a few pixels")
    return np.concatenate([rng.choice(side, count, replace=False) for side in class_indices])
