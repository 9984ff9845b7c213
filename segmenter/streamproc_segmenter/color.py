"""Whether an image has color, and the colors of hair and hats."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from streamproc_segmenter.attributes import CLOTHING_COLORS

GRID_PX = 24
FLAT_LEVELS = 0.9  # the chroma that compression alone leaves in a monochrome image
INFRARED_LEVELS = 6.5  # a sensor without its infrared filter keeps a trace of color under its magenta cast
MAGENTA_LEVELS = 10.0  # by which red and blue both exceed green under that cast, at full brightness
SCENE_NOISE_GAIN = 0.2  # the fraction of the per-pixel chroma noise that remains after smoothing a whole scene
HEAD_NOISE_GAIN = 1.5  # a head is too small for smoothing to remove coarse noise
MAX_SAMPLED_PIXELS = 500

# Typical sRGB values of each color in camera images, in light and in shade.
COLOR_PROTOTYPES = {
    "black": ("101010", "2a2a2e", "383430"),
    "blue": ("18285a", "2850b4", "506e96", "78aadc", "28a0c8"),
    "brown": ("503220", "82583a", "a08c6e", "c8b48c"),
    "gray": ("5a5a5c", "7c7c7e", "98989a"),
    "green": ("1e4628", "32964b", "646e3c", "96d278", "28826e"),
    "orange": ("e67828", "c85a1e", "f5a050"),
    "pink": ("f096b4", "dc508c", "dcb4be"),
    "purple": ("46235a", "783ca0", "a582c8"),
    "red": ("6e1920", "be2328", "e64646"),
    "white": ("f5f5f5", "c8c8cd", "dcd7cd", "c3cddc"),
    "yellow": ("f0dc3c", "c8aa28", "f0e68c"),
}
PROTOTYPE_SIGMA = 12.0  # in CIELAB units


@dataclass(frozen=True, eq=False)
class SceneSample:
    """A sparse sample of a whole image's pixels, from which its illumination is classified."""

    rgb: np.ndarray

    @classmethod
    def from_rgb(cls, rgb: np.ndarray) -> SceneSample:
        return cls(_subsample_image(rgb).copy())

    def is_monochrome(self, head_rgb: np.ndarray | None = None) -> bool:
        """Return True for gray, tinted and infrared images, whose chroma is a function of luma plus noise.

        Except under infrared, `head_rgb` must lack color too: a gray room can hold a blond head.
        """
        max_head_colorfulness = self._max_head_colorfulness
        if head_rgb is None or max_head_colorfulness in (0, np.inf):
            return max_head_colorfulness > 0
        return _compute_colorfulness(*_sample_luma_and_chroma(head_rgb)) < max_head_colorfulness

    @cached_property
    def _max_head_colorfulness(self) -> float:
        """The colorfulness below which a head in this scene is monochrome: 0 in a color scene, inf under infrared."""
        luma, chroma = _sample_luma_and_chroma(self.rgb)
        colorfulness = _compute_colorfulness(luma, chroma)
        is_lit = (luma > 0.04) & (luma < 0.92)
        is_magenta = is_lit & (chroma.min(1) > MAGENTA_LEVELS * luma)
        if np.count_nonzero(is_magenta) > 0.75 * np.count_nonzero(is_lit):
            return np.inf if colorfulness < INFRARED_LEVELS else 0
        tint = abs(chroma).mean()  # the stronger the tint, the more of it compression smears over a small head
        noise = _estimate_chroma_noise(self.rgb)
        is_flat = colorfulness < FLAT_LEVELS + 0.02 * tint + SCENE_NOISE_GAIN * noise
        return FLAT_LEVELS + 0.08 * tint + HEAD_NOISE_GAIN * noise if is_flat else 0


def _subsample_image(rgb: np.ndarray) -> np.ndarray:
    stride = max(min(rgb.shape[:2]) // (3 * GRID_PX), 1)
    return rgb[::stride, ::stride]


def _sample_luma_and_chroma(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return luma (n,) from 0 to 1, and red and blue minus green (n, 2) in levels, on a smoothed grid."""
    grid = cv2.resize(_subsample_image(rgb), (GRID_PX, GRID_PX), interpolation=cv2.INTER_AREA)
    smoothed = cv2.GaussianBlur(grid.astype(np.float32), (0, 0), 1.3)  # codecs store chroma coarser than luma
    red, green, blue = smoothed.reshape(-1, 3).T.astype(float)
    return (0.3 * red + 0.59 * green + 0.11 * blue) / 255, np.column_stack([red - green, blue - green])


def _compute_colorfulness(luma: np.ndarray, chroma: np.ndarray) -> float:
    """Return the chroma that a cubic in luma does not explain. The top tenth is ignored, for on-screen text."""
    powers = np.vander(luma - luma.mean(), 4)
    residual = chroma - powers @ np.linalg.solve(powers.T @ powers + 1e-6 * np.eye(4), powers.T @ chroma)
    return float(np.sort(np.hypot(*residual.T))[int(0.9 * len(luma))] / 2)


def _estimate_chroma_noise(rgb: np.ndarray) -> float:
    """Return the lower quartile of the chroma difference between neighboring samples, in levels.

    Colored objects change chroma at their edges only; noise changes it everywhere.
    """
    chroma = rgb[..., ::2].astype(np.float32) - rgb[..., 1:2]
    differences = np.hypot(*np.diff(chroma, axis=1).reshape(-1, 2).T)
    return float(np.sort(differences)[len(differences) // 4]) if len(differences) else 0.0


def compute_hair_tones(rgb: np.ndarray, is_hair: np.ndarray) -> np.ndarray | None:
    """Return the mean RGB (2, 3) of the darker and of the lighter half of the hair, or None if there is no hair."""
    pixels = _sample_interior_pixels(rgb, is_hair)
    if len(pixels) < 2:
        return None
    by_brightness = pixels[np.argsort(pixels.sum(1), kind="stable")]
    return np.array([half.mean(0) for half in np.array_split(by_brightness, 2)])


def classify_hat_color(rgb: np.ndarray, is_hat: np.ndarray) -> np.ndarray | None:
    """Return the fraction of the hat's pixels in each of CLOTHING_COLORS, or None if there is no hat."""
    pixels = _sample_interior_pixels(rgb, is_hat)
    if len(pixels) < 8:
        return None
    prototypes, color_indices = _get_prototypes()
    squared_distances = ((convert_to_lab(pixels)[:, None] - prototypes) ** 2).sum(-1)
    affinities = np.exp((squared_distances.min(1, keepdims=True) - squared_distances) / (2 * PROTOTYPE_SIGMA**2))
    prototype_fractions = (affinities / affinities.sum(1, keepdims=True)).mean(0)
    return np.bincount(color_indices, prototype_fractions)


def convert_to_lab(rgb: np.ndarray) -> np.ndarray:
    """Convert sRGB colors (n, 3) in levels from 0 to 255 to CIELAB."""
    return cv2.cvtColor(rgb[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0]


def _sample_interior_pixels(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return pixels (n, 3) of `mask`. Its border is omitted where possible, because it is mixed with the background."""
    interior = cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    pixels = rgb[interior if np.count_nonzero(interior) >= 8 else mask]
    return pixels[:: len(pixels) // MAX_SAMPLED_PIXELS + 1]


@cache
def _get_prototypes() -> tuple[np.ndarray, list[int]]:
    """Return the prototypes in CIELAB (n, 3), and the index in CLOTHING_COLORS of each."""
    indexed = [(index, code) for index, name in enumerate(CLOTHING_COLORS) for code in COLOR_PROTOTYPES[name]]
    rgb = np.array([list(bytes.fromhex(code)) for _, code in indexed])
    return convert_to_lab(rgb), [index for index, _ in indexed]
