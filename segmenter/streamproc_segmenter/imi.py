"""Isomorphic manifold inference (Wang 2014, Section 2.2).

Write a coarse map as a combination of the basis's coarse maps, then combine their true masks in the same way.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import faiss
import numpy as np

from streamproc_segmenter.lars import solve_lasso

RANK = 64
SHORTLIST_SIZE = 48  # the nearest maps, among which the lasso chooses
REGRESSION_PARAMETERS = {
    "lasso": 2.0,
    "knn": 16,
    "ridge": 100.0,
    "least-squares": 0.0,
}  # the bound t, k, and the ridge weight


@dataclass(frozen=True)
class LowRank:
    """Many maps, each as the mean plus a few principal axes. Axes and codes are 8-bit, with a scale for each axis."""

    mean: np.ndarray  # the shape of one map
    packed_axes: np.ndarray  # (rank, pixels)
    packed_codes: np.ndarray  # (rank, n)
    scales: np.ndarray  # (2, rank, 1)

    @classmethod
    def fit(cls, maps: np.ndarray, rank: int) -> Self:
        from sklearn.utils.extmath import randomized_svd

        mean = maps.mean(0, dtype=np.float32)
        centered = (maps - mean).reshape(len(maps), -1).astype(np.float32)
        axes = randomized_svd(centered, min(rank, *centered.shape), n_iter=3, random_state=0)[2]
        parts = axes, axes @ centered.T
        scales = np.stack([abs(part).max(1, keepdims=True) / 127 + 1e-12 for part in parts])
        packed_axes, packed_codes = (np.rint(p / scale).astype(np.int8) for p, scale in zip(parts, scales, strict=True))
        return cls(mean, packed_axes, packed_codes, scales)

    @cached_property
    def axes(self) -> np.ndarray:
        return self.packed_axes * self.scales[0]

    @cached_property
    def codes(self) -> np.ndarray:
        """(n, rank)"""
        return np.ascontiguousarray((self.packed_codes * self.scales[1]).T)

    def encode(self, values: np.ndarray) -> np.ndarray:
        return self.axes @ (values - self.mean).astype(np.float32).ravel()

    def decode(self, code: np.ndarray) -> np.ndarray:
        return self.mean + (code @ self.axes).reshape(self.mean.shape)


class Inference(NamedTuple):
    refined: np.ndarray  # the refined map, 0 to 1, in the shape of the basis's masks
    indices: np.ndarray  # which samples of the basis were used, in the order given to `fit`
    coefficients: np.ndarray  # of those samples; only those of kNN are all positive and sum to one
    code: np.ndarray  # the refined map's low-rank code, largest axis first


@dataclass(frozen=True)
class Basis:
    """The two manifolds. Both are centered, which replaces the division in Eq. 4."""

    coarse: LowRank
    masks: LowRank

    @classmethod
    def fit(cls, coarse_maps: np.ndarray, masks: np.ndarray, rank: int = RANK) -> Self:
        """Both are (n, ...) with values from 0 to 1. Their shapes may differ, and may have channels."""
        return cls(LowRank.fit(coarse_maps, rank), LowRank.fit(masks, rank))

    def infer(
        self,
        coarse_map: np.ndarray,
        regression: str = "lasso",
        setting: float | None = None,
        shortlist: int = SHORTLIST_SIZE,
    ) -> Inference:
        """Refine a coarse map. `setting` replaces the regression's entry in `REGRESSION_PARAMETERS`."""
        setting = REGRESSION_PARAMETERS[regression] if setting is None else setting
        query = self.coarse.encode(coarse_map)
        if regression == "lasso":
            _, indices = self.find_nearest(query, shortlist)
            coefficients = solve_lasso(self.coarse.codes[indices], query, setting)
            indices, coefficients = indices[coefficients != 0], coefficients[coefficients != 0]
        elif regression == "knn":  # Eq. 1
            distances, indices = self.find_nearest(query, int(setting))
            similarities = 1 / (distances + 1e-6)
            coefficients = similarities / similarities.sum()
        else:  # Eq. 17, which is Eq. 15 at a weight of zero
            left, singular_values, right = self.spectrum
            shrinkage = singular_values / (singular_values**2 + setting)
            indices, coefficients = np.arange(len(left)), left @ (shrinkage * (right @ query))
        return self.combine(indices, coefficients)

    def combine(self, indices: np.ndarray, coefficients: np.ndarray) -> Inference:
        """Apply the coefficients to the masks of the samples at `indices` (Eq. 4)."""
        coefficients = coefficients.astype(np.float32)
        code = coefficients @ self.masks.codes[indices]
        return Inference(self.masks.decode(code).clip(0, 1), indices, coefficients, code)

    def find_nearest(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the squared distances and the indices of the coarse maps nearest to a code."""
        distances, indices = self.index.search(query[None], min(count, self.index.ntotal))
        return distances[0], indices[0]

    @cached_property
    def index(self) -> faiss.Index:
        index = faiss.IndexFlatL2(self.coarse.codes.shape[1])
        index.add(self.coarse.codes)
        return index

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The singular value decomposition of the coarse codes, less the directions in which they do not vary."""
        left, singular_values, right = np.linalg.svd(self.coarse.codes, full_matrices=False)
        is_significant = singular_values > 1e-4 * singular_values[0] + 1e-6
        return left[:, is_significant], singular_values[is_significant], right[is_significant]
