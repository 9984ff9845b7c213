"""A decoded frame in display coordinates. Only the requested pixels are converted to RGB."""

from dataclasses import dataclass
from functools import cached_property

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from streamproc.media.color import convert_to_planar_sdr, get_rgb_matrix, is_full_range
from streamproc.media.image import Box, resample
from streamproc.media.orientation import UPRIGHT, Orientation


@dataclass(frozen=True)
class Frame:
    """An `ImageSource` over a decoder's YUV planes."""

    raw: av.VideoFrame
    seconds: float
    size: tuple[int, int]  # the displayed width and height
    orientation: Orientation = UPRIGHT

    def to_rgb(self) -> np.ndarray:
        """Return the whole frame as RGB (height, width, 3)."""
        return self.extract_rgb((0, 0, *self.size), self.size)

    def extract_rgb(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """Return the region `box`, resampled to RGB (size[1], size[0], 3)."""
        yuv = cv2.merge([self._sample_plane(plane, box, size) for plane in self._planes])
        return cv2.transform(yuv, get_rgb_matrix(self._yuv))

    def extract_luma(self, size: tuple[int, int]) -> np.ndarray:
        """Return the whole frame's Y plane, resampled to (size[1], size[0]). It is cheaper than `extract_rgb`."""
        return self._sample_plane(self._planes[0], (0, 0, *self.size), size)

    def extract_yuv(self, size: tuple[int, int]) -> av.VideoFrame:
        """Return a writable, upright YUV 4:2:0 copy at `size`, rounded up to even numbers."""
        width, height = (side + side % 2 for side in size)
        yuv = av.VideoFrame(width, height, "yuv420p")
        yuv.colorspace = self._yuv.colorspace
        yuv.color_range = ColorRange.JPEG if is_full_range(self._yuv) else ColorRange.MPEG
        for source, target in zip(self._planes, get_plane_arrays(yuv), strict=True):
            target[:] = self._sample_plane(source, (0, 0, *self.size), target.shape[::-1])
        return yuv

    @cached_property
    def _yuv(self) -> av.VideoFrame:
        return convert_to_planar_sdr(self.raw)

    @cached_property
    def _planes(self) -> list[np.ndarray]:
        row_step = 2 if self.raw.interlaced_frame else 1  # the two fields were captured at different times
        return [plane[::row_step] for plane in get_plane_arrays(self._yuv)]

    def _sample_plane(self, plane: np.ndarray, box: Box, size: tuple[int, int]) -> np.ndarray:
        is_transposed, is_mirrored_x, is_mirrored_y = self.orientation
        x1, y1, x2, y2 = (round(edge) / side for edge, side in zip(box, self.size * 2, strict=True))
        if is_mirrored_x:
            x1, x2 = 1 - x2, 1 - x1
        if is_mirrored_y:
            y1, y2 = 1 - y2, 1 - y1
        if is_transposed:
            x1, y1, x2, y2 = y1, x1, y2, x2
            size = size[1], size[0]
        height, width = plane.shape
        pixels = _resample_region(plane, (x1 * width, y1 * height, x2 * width, y2 * height), size)
        if is_transposed:
            pixels = cv2.transpose(pixels)
        if is_mirrored_x:
            pixels = cv2.flip(pixels, 1)
        return cv2.flip(pixels, 0) if is_mirrored_y else pixels


def get_plane_arrays(yuv: av.VideoFrame) -> list[np.ndarray]:
    """Return views (height, width) of the planes of an 8-bit planar frame."""
    return [
        np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
        for plane in yuv.planes
    ]


def _resample_region(plane: np.ndarray, box: Box, size: tuple[int, int]) -> np.ndarray:
    """Upscaling keeps the fractional edges of `box`; rounding them would shift chroma against luma."""
    x1, y1, x2, y2 = rounded_box = [round(edge) for edge in box]
    step_x, step_y = (box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1]
    rounding_error = max(abs(rounded - exact) for rounded, exact in zip(rounded_box, box, strict=True))
    if min(step_x, step_y) > 1 or rounding_error < 0.01:
        return resample(plane[y1:y2, x1:x2], size)
    output_to_plane = np.array([[step_x, 0, box[0] + step_x / 2 - 0.5], [0, step_y, box[1] + step_y / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, output_to_plane, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
