"""The color model of both papers: a Gaussian mixture over RGB, fitted by expectation-maximization.

With z = (1, r, g, b), a Gaussian is the matrix M = E[z z']: z' inv(M) z is 1 plus the squared Mahalanobis distance,
and det(M) is the covariance's. So over the products z z' of the pixels, each EM step is two matrix products.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

COMPONENT_COUNT = 5  # Lee 2008, Section 2.1
EM_STEPS = 5
SAMPLE_COUNT = 1000
COVARIANCE_FLOOR = np.diag([0, 1, 1, 1]) * (3 / 255) ** 2  # keeps a flat color's Gaussian from collapsing
UNIFORM_MOMENTS = (
    np.diag([12, 1, 1, 1]) / 12
)  # the moments of the whole color cube, which an empty component falls back to
MIN_DENSITY = 0.01  # no color is impossible; the uniform density is 1


def compute_quadratic_features(rgb: np.ndarray) -> np.ndarray:
    """Return the products z z' of an RGB image's pixels, (16, pixels), which every method takes as `colors`."""
    z = np.ones((4, rgb.size // 3), np.float32)
    z[1:] = rgb.reshape(-1, 3).T * np.float32(1 / 255) - 0.5
    return (z[:, None] * z).reshape(16, -1)


def sample_colors(colors: np.ndarray, weights: np.ndarray, count: int = SAMPLE_COUNT) -> np.ndarray:
    """Sample up to `count` columns of `colors` systematically, in proportion to `weights`, which may be a mask."""
    total = weights.cumsum(dtype=np.float64)
    count = min(count, int(total[-1]))
    return colors.take(total.searchsorted((np.arange(count) + 0.5) * total[-1] / max(count, 1)), 1)


@dataclass(frozen=True)
class GaussianMixture:
    # (components, 16). Its product with the quadratic features is each component's log weighted density.
    exponents: np.ndarray

    @classmethod
    def fit(cls, colors: np.ndarray, components: int = COMPONENT_COUNT, steps: int = EM_STEPS) -> Self:
        """Start from equal bands of brightness, so that the result depends on no seed."""
        bands = colors[1:4].sum(0).argsort().argsort() * components // max(colors.shape[1], 1)
        responsibilities = (bands == np.arange(components)[:, None]).astype(np.float32)
        for _ in range(steps):
            responsibilities = np.exp(cls.from_sums(responsibilities @ colors.T).exponents @ colors)
            responsibilities /= responsibilities.sum(0) + 1e-30
        return cls.from_sums(responsibilities @ colors.T)

    @classmethod
    def fit_offline(cls, pixels: np.ndarray, components: int = COMPONENT_COUNT) -> Self:
        """Fit with more EM steps to the RGB pixels (n, 3) of a training set."""
        return cls.fit(compute_quadratic_features(pixels[:: len(pixels) // 50_000 + 1]), components, steps=30)

    @classmethod
    def from_sums(cls, sums: np.ndarray) -> Self:
        """The M step, from the sum of each component's quadratic features."""
        sums = sums.reshape(-1, 4, 4) + 1e-3 * UNIFORM_MOMENTS
        counts = sums[:, 0, 0]
        moments = sums / counts[:, None, None] + COVARIANCE_FLOOR
        exponents = -0.5 * np.linalg.inv(moments).reshape(-1, 16)
        exponents[:, 0] += 0.5 + np.log(counts / counts.sum() / np.sqrt((2 * np.pi) ** 3 * np.linalg.det(moments)))
        return cls(exponents.astype(np.float32))

    def compute_density(self, colors: np.ndarray) -> np.ndarray:
        """Return (pixels,), or (mixtures, pixels) where the exponents of several mixtures are stacked."""
        return np.exp(self.exponents @ colors).sum(-2) + np.float32(MIN_DENSITY)
