"""The crops of a person that the networks read. They are copies, so that the frame can be released."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamproc.media.image import ImageSource, crop_window
from streamproc_detectors.boxes import get_sizes
from streamproc_segmenter import alignment
from streamproc_segmenter.base import HeadView
from streamproc_segmenter.clothing import BODY_VIEW_SIZE, get_body_window
from streamproc_segmenter.color import SceneSample

VIDEO_CLOSE_UP_MIN_PX = 140  # video is softer than a photo, so the costly close-up view helps only from this height
HEAD_INSET = 0.12  # the fraction of each side of a head box that may be background
SCENE_SIDE_PX = 640


@dataclass(frozen=True, eq=False)
class HeadCrop(HeadView):
    @classmethod
    def from_image(
        cls, image: ImageSource, box: np.ndarray, close_up_min_px: int = alignment.STILL_CLOSE_UP_MIN_PX
    ) -> Self:
        """Crop the head `box` (4,). Its `detail` is the network's view."""
        window, side = alignment.get_view_window(box, image.size, close_up_min_px)
        aligned = rgb = crop_window(image, window, side, alignment.OUTSIDE_GRAY)
        if side != alignment.FAR_VIEW_PX:
            aligned = crop_window(image, alignment.get_head_window(box), side, alignment.OUTSIDE_GRAY)
        return cls(box, window, rgb, aligned, rgb)

    def get_head_pixels(self) -> np.ndarray:
        """Return the part of `rgb` in the interior of the head box."""
        scale = len(self.rgb) / (self.window[2] - self.window[0])
        origin: np.ndarray = np.tile(self.window[:2], 2)
        box: np.ndarray = (self.box - origin) * scale
        inset = HEAD_INSET * get_sizes(box)
        x1, y1, x2, y2 = (box + np.concatenate([inset, -inset])).clip(0, len(self.rgb) - 1).astype(int)
        return self.rgb[y1 : y2 + 1, x1 : x2 + 1]


@dataclass(frozen=True, eq=False)
class BodyCrop:
    """The body window of one head, and the head above it."""

    region: np.ndarray  # (4,), the part of the image that `rgb` shows
    rgb: np.ndarray
    extent_heads: float  # the distance from the chin to the image's bottom edge, in head heights

    HEAD_ROWS = BODY_VIEW_SIZE[1] // 5  # the rows of `rgb` above the chin: 1.2 head heights

    @classmethod
    def from_image(cls, image: ImageSource, box: np.ndarray) -> Self:
        """Crop the person whose head is `box` (4,)."""
        (width, body_rows), region = BODY_VIEW_SIZE, get_body_window(box)
        region[1] -= (region[3] - region[1]) * cls.HEAD_ROWS / body_rows
        rgb = crop_region(image, region, (width, cls.HEAD_ROWS + body_rows))
        return cls(region, rgb, float((image.size[1] - box[3]) / alignment.estimate_head_height(box)))

    @property
    def view(self) -> np.ndarray:
        """The clothing network's input, from the chin down."""
        return self.rgb[self.HEAD_ROWS :]

    def get_upper_body_pixels(self) -> np.ndarray:
        """Return the central third of `rgb`'s width, over the head and the torso."""
        third = self.rgb.shape[1] // 3
        torso_rows = round(min(self.extent_heads, 2) * third)  # a head is as high as a third of the width
        return self.rgb[self.HEAD_ROWS // 4 : self.HEAD_ROWS + torso_rows, third:-third]


def crop_region(image: ImageSource, region: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return `region` (4,), which must overlap `image`, as RGB of `size` (width, height), with gray outside it."""
    width, height = size
    visible: list[float] = region.clip(0, [*image.size, *image.size]).tolist()
    left, top, right, bottom = region.tolist()
    x1, x2 = (round((x - left) * width / (right - left)) for x in visible[0::2])
    y1, y2 = (round((y - top) * height / (bottom - top)) for y in visible[1::2])
    x1, y1 = min(x1, width - 1), min(y1, height - 1)
    x2, y2 = max(x2, x1 + 1), max(y2, y1 + 1)
    whole_pixels = math.floor(visible[0]), math.floor(visible[1]), math.ceil(visible[2]), math.ceil(visible[3])
    rgb = image.extract_rgb(whole_pixels, (x2 - x1, y2 - y1))
    padding = y1, height - y2, x1, width - x2
    return cv2.copyMakeBorder(rgb, *padding, cv2.BORDER_CONSTANT, value=(alignment.OUTSIDE_GRAY,) * 3)


def extract_scaled(image: ImageSource, scale: float) -> np.ndarray:
    """Return the whole image as RGB, resized by the factor `scale`."""
    width, height = (max(round(side * scale), 1) for side in image.size)
    return image.extract_rgb((0, 0, *image.size), (width, height))


def sample_scene(image: ImageSource) -> SceneSample:
    return SceneSample.from_rgb(extract_scaled(image, min(SCENE_SIDE_PX / max(image.size), 1)))
