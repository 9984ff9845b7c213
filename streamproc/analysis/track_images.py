"""Encodes the images that are stored with a track. Sizes and qualities keep a track at about 30 kB."""

from functools import cached_property

import cv2
import numpy as np

from streamproc.media.image import resample

CONTEXT_SIDE_PX = 448
THUMBNAIL_QUALITY, CROP_QUALITY, BODY_QUALITY, CONTEXT_QUALITY = 80, 70, 75, 42


class ContextFrame:
    """A downscaled copy of a whole frame, shared by the tracks whose best crop is from that frame."""

    def __init__(self, rgb: np.ndarray) -> None:
        height, width = rgb.shape[:2]
        scale = min(CONTEXT_SIDE_PX / max(height, width), 1)
        self._rgb = resample(rgb, (max(round(width * scale), 1), max(round(height * scale), 1)))

    @cached_property
    def jpeg(self) -> bytes:
        return encode_jpeg(self._rgb, CONTEXT_QUALITY)


def encode_jpeg(rgb: np.ndarray, quality: int) -> bytes:
    """Encode an RGB image with a `quality` from 0 to 100."""
    parameters = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), parameters)[1].tobytes()


def encode_mask(labels: np.ndarray) -> bytes:
    """Encode segmentation labels as a gray PNG."""
    return cv2.imencode(".png", labels)[1].tobytes()
