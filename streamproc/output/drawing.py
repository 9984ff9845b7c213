"""Draws boxes, labels, zones and masks, in place, on RGB uint8 arrays (height, width, 3) and on YUV frames.

Line widths and text sizes are proportional to the size of the image.
"""

import io
from functools import lru_cache

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from streamproc.media.color import get_yuv_matrix
from streamproc.media.frame import get_plane_arrays
from streamproc_segmenter.alignment import HAIR, HAT

type Color = tuple[int, int, int]

PALETTE: tuple[Color, ...] = (
    (0, 229, 255),
    (255, 214, 0),
    (118, 255, 3),
    (255, 110, 199),
    (255, 145, 0),
    (179, 157, 255),
)
MASK_COLORS: dict[int, Color] = {HAIR: PALETTE[0], HAT: PALETTE[1]}
MASK_OPACITY = 0.45
ZONE_OPACITY = 0.2
OVERLAY_BACKGROUND_RGBA = 0, 0, 0, 70
BLACK = 0, 0, 0
FONT = cv2.FONT_HERSHEY_SIMPLEX
LABEL_PADDING_PX = 2
PLANE_STEPS = 1, 2, 2  # the subsampling of Y, U and V


class YuvCanvas:
    """Draws on the planes of a YUV 4:2:0 frame, which saves converting each video frame to RGB and back."""

    def __init__(self, yuv: av.VideoFrame) -> None:
        self._planes = get_plane_arrays(yuv)
        self._font_scale = _get_font_scale(self._planes[0])
        self._to_yuv = tuple(get_yuv_matrix(yuv).ravel().tolist())  # hashable, for the caches

    def draw_box(self, xyxy: ArrayLike, color: Color, label: str | None = None) -> None:
        """Draw the outline of the box `xyxy` (4,), with `label` above it."""
        x1, y1, x2, y2 = (2 * round(edge / 2) for edge in np.asarray(xyxy).tolist())
        line_width = _get_line_width(self._planes[0])
        for plane, step, level in zip(self._planes, PLANE_STEPS, _convert_color(color, self._to_yuv), strict=True):
            corners = (x1 // step, y1 // step), (x2 // step, y2 // step)
            cv2.rectangle(plane, *corners, level, max(1, line_width // step))
        if label:
            label_planes = _render_yuv_label(label, color, self._font_scale, self._to_yuv)
            for plane, step, pixels in zip(self._planes, PLANE_STEPS, label_planes, strict=True):
                _paste_inside(plane, pixels, x1 // step, y1 // step - len(pixels))

    def tint_mask(self, mask: np.ndarray, color: Color, origin: ArrayLike) -> None:
        """Blend `color` into the pixels where `mask` (h, w) is nonzero. `origin` (x, y) is its top left corner."""
        x, y = (round(coordinate / 2) for coordinate in np.asarray(origin).tolist())
        luma, u, v = _convert_color(color, self._to_yuv)
        _blend_mask(self._planes[0], mask, luma, 2 * x, 2 * y, MASK_OPACITY)
        chroma_mask = np.ascontiguousarray(mask[::2, ::2])
        _blend_mask(self._planes[1], chroma_mask, u, x, y, MASK_OPACITY)
        _blend_mask(self._planes[2], chroma_mask, v, x, y, MASK_OPACITY)


def draw_box(rgb: np.ndarray, xyxy: ArrayLike, color: Color, label: str | None = None) -> None:
    """Draw the outline of the box `xyxy` (4,), with `label` above it."""
    x1, y1, x2, y2 = _round_to_pixels(xyxy).tolist()
    cv2.rectangle(rgb, (x1, y1), (x2, y2), color, _get_line_width(rgb))
    if label:
        draw_label(rgb, label, (x1, y1), color)


def draw_label(rgb: np.ndarray, text: str, position: ArrayLike, color: Color, centered: bool = False) -> None:
    """Draw `text` on a rectangle of `color`, moved to lie inside the image.

    `position` (x, y) is the rectangle's bottom left corner, or its center if `centered`.
    """
    label = _render_label(text, color, _get_font_scale(rgb))
    height, width = label.shape[:2]
    x, y = _round_to_pixels(position).tolist()
    left, top = (x - width // 2, y - height // 2) if centered else (x, y - height)
    _paste_inside(rgb, label, left, top)


def draw_zone(rgb: np.ndarray, zone: ArrayLike, color: Color) -> None:
    """Tint and outline the polygon `zone` (n, 2), whose points are in fractions of the image."""
    corners = [_round_to_pixels(np.asarray(zone, float) * rgb.shape[1::-1])]
    mask = cv2.fillPoly(np.zeros(rgb.shape[:2], np.uint8), corners, 1)
    tint_mask(rgb, mask, color, opacity=ZONE_OPACITY)
    cv2.polylines(rgb, corners, True, color, _get_line_width(rgb), cv2.LINE_AA)


def tint_mask(
    rgb: np.ndarray, mask: np.ndarray, color: Color, origin: ArrayLike = (0, 0), opacity: float = MASK_OPACITY
) -> None:
    """Blend `color` into the pixels where `mask` (h, w) is nonzero. `origin` (x, y) is the mask's top left corner."""
    x, y = _round_to_pixels(origin).tolist()
    _blend_mask(rgb, mask.astype(np.uint8, copy=False), color, x, y, opacity)


def tint_labels(rgb: np.ndarray, labels: np.ndarray) -> None:
    """Tint the hair and hat pixels of the label map `labels` (height, width) in MASK_COLORS."""
    for label, color in MASK_COLORS.items():
        tint_mask(rgb, labels == label, color)


def render_mask_overlay(mask_png: bytes) -> bytes:
    """Convert a stored label map to a translucent PNG that shows hair and hat in MASK_COLORS and dims the rest."""
    palette = np.tile(np.uint8(OVERLAY_BACKGROUND_RGBA), (max(MASK_COLORS) + 1, 1))
    for label, color in MASK_COLORS.items():
        palette[label] = *color, round(255 * MASK_OPACITY)
    overlay, output = Image.open(io.BytesIO(mask_png), formats=["PNG"]), io.BytesIO()
    overlay.putpalette(palette.tobytes(), "RGBA")
    overlay.save(output, "PNG")
    return output.getvalue()


def _round_to_pixels(coordinates: ArrayLike) -> np.ndarray:
    return np.asarray(coordinates, float).round().astype(np.int32)


def _blend_mask(image: np.ndarray, mask: np.ndarray, color: Color | int, x: int, y: int, opacity: float) -> None:
    mask = mask[max(-y, 0) :, max(-x, 0) :]
    region = image[max(y, 0) :, max(x, 0) :][: mask.shape[0], : mask.shape[1]]
    if region.size:
        blended = cv2.addWeighted(region, 1 - opacity, np.full_like(region, color), opacity, 0)
        cv2.copyTo(blended, mask[: region.shape[0], : region.shape[1]], region)


def _paste_inside(image: np.ndarray, pixels: np.ndarray, left: int, top: int) -> None:
    """Copy `pixels` to the position nearest to (`left`, `top`) at which they lie inside `image`."""
    pixels = pixels[: image.shape[0], : image.shape[1]]
    height, width = pixels.shape[:2]
    left, top = max(0, min(left, image.shape[1] - width)), max(0, min(top, image.shape[0] - height))
    image[top : top + height, left : left + width] = pixels


def _render_label(text: str, color: Color, font_scale: float) -> np.ndarray:
    """Return black `text` on `color`, as RGB with an even width and height."""
    (text_width, text_height), descent = cv2.getTextSize(text, FONT, font_scale, 1)
    width, height = text_width + 2 * LABEL_PADDING_PX, text_height + descent + LABEL_PADDING_PX
    label = np.full((height + height % 2, width + width % 2, 3), color, np.uint8)
    return cv2.putText(label, text, (LABEL_PADDING_PX, height - descent), FONT, font_scale, BLACK, 1, cv2.LINE_AA)


@lru_cache(maxsize=256)
def _render_yuv_label(text: str, color: Color, font_scale: float, to_yuv: tuple[float, ...]) -> list[np.ndarray]:
    yuv = cv2.transform(_render_label(text, color, font_scale), np.reshape(to_yuv, (3, 4)))
    return [np.ascontiguousarray(yuv[::step, ::step, channel]) for channel, step in enumerate(PLANE_STEPS)]


@lru_cache(maxsize=64)
def _convert_color(color: Color, to_yuv: tuple[float, ...]) -> list[int]:
    return (np.reshape(to_yuv, (3, 4)) @ [*color, 1]).round().clip(0, 255).astype(int).tolist()


def _get_font_scale(image: np.ndarray) -> float:
    return max(0.4, max(image.shape) / 3200)


def _get_line_width(image: np.ndarray) -> int:
    return round(3 * _get_font_scale(image))
