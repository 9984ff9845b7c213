"""The interface that still images and video frames share, and resampling."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

type Box = tuple[float, float, float, float]  # x1, y1, x2, y2


class ImageSource(Protocol):
    """Sizes and boxes are in pixels of the displayed image."""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height."""

    def extract_rgb(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """Return the region `box`, which must lie inside the image, resampled to RGB (size[1], size[0], 3)."""


@dataclass(frozen=True)
class ArrayImage:
    """An `ImageSource` over an RGB array (height, width, 3)."""

    rgb: np.ndarray

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]

    def extract_rgb(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        x1, y1, x2, y2 = (round(edge) for edge in box)
        return resample(self.rgb[y1:y2, x1:x2], size)


def resample(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize `pixels` to `size` (width, height) without aliasing. The result may be `pixels` itself."""
    # Repeated halving is many times faster than OpenCV's area filter at any other ratio.
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        half_size = pixels.shape[1] // 2, pixels.shape[0] // 2
        pixels = cv2.resize(pixels, half_size, interpolation=cv2.INTER_LINEAR)
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def crop_window(image: ImageSource, window: np.ndarray, side: int, outside: int) -> np.ndarray:
    """Return the square `window` (4,) as RGB (side, side, 3), padded beyond the image with the gray level `outside`."""
    visible_box = window.clip(0, [*image.size, *image.size])
    scale = side / (window[2] - window[0])
    x1, y1, x2, y2 = (round(edge) for edge in (visible_box - np.tile(window[:2], 2)) * scale)
    x1, y1 = min(x1, side - 1), min(y1, side - 1)
    x2, y2 = max(x2, x1 + 1), max(y2, y1 + 1)
    visible_rgb = image.extract_rgb(tuple(visible_box.tolist()), (x2 - x1, y2 - y1))
    return cv2.copyMakeBorder(visible_rgb, y1, side - y2, x1, side - x2, cv2.BORDER_CONSTANT, value=(outside,) * 3)
