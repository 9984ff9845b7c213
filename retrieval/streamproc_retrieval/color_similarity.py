"""Perceptual similarity between a requested color and the mean color of a track's hair."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

# Linear sRGB to cone responses, and their cube roots to Oklab (Ottosson 2020).
RGB_TO_LMS = np.array([[0.41222, 0.53633, 0.05145], [0.21190, 0.68070, 0.10740], [0.08830, 0.28172, 0.62998]])
LMS_TO_OKLAB = np.array([[0.21045, 0.79362, -0.00407], [1.97800, -2.42859, 0.45059], [0.02590, 0.78277, -0.80868]])
FLARE = 0.01  # linear light added to every color, so that sensor noise in black hair has no hue
LIGHTNESS_WEIGHT = 0.3  # hair on camera is far darker than the color that users type for it
MAX_SATURATION = 0.2  # saturation is compressed to this: users type #0000ff, and no hair is that blue on camera
TOLERANCE = 0.12  # the distance at which the similarity is 1/e


def embed_colors(rgb: np.ndarray) -> np.ndarray:
    """Convert integer colors (n,), as 0xRRGGBB, to points (3, n) in units of TOLERANCE."""
    encoded = (rgb >> np.array([[16], [8], [0]]) & 255) / 255
    linear = np.where(encoded < 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    oklab = LMS_TO_OKLAB @ np.cbrt(RGB_TO_LMS @ (linear + FLARE))
    chromaticity = oklab[1:] / oklab[0]  # independent of the exposure
    saturation = np.hypot(*chromaticity) / MAX_SATURATION + 1e-9
    compressed_saturation = np.tanh(saturation)
    # A dye is recognized by its hue, so lightness counts less in saturated colors.
    lightness = (oklab[0] - 0.5) * LIGHTNESS_WEIGHT * (1 - compressed_saturation**2 / 2)
    points = np.vstack([lightness, chromaticity * compressed_saturation / saturation])
    return (points / TOLERANCE).astype(np.float32)


@lru_cache(maxsize=256)
def embed_hex_color(color: str) -> tuple[np.float32, ...]:
    """Convert "#rrggbb" to the three coordinates of `embed_colors`."""
    return tuple(embed_colors(np.array([int(color[1:], 16)]))[:, 0])


def compute_color_similarity(coordinates: Sequence[np.ndarray | np.float32], color: str) -> np.ndarray:
    """Return the similarity, from 0 to 1, between "#rrggbb" and points given as three arrays (n,) or scalars."""
    differences = (axis - target for axis, target in zip(coordinates, embed_hex_color(color), strict=True))
    return np.exp(-sum(map(np.square, differences)))
