"""Draws a camera's zones and heads on a frame."""

from collections.abc import Iterable, Sequence

import numpy as np

from streamproc.analysis.track_images import encode_jpeg
from streamproc.config.settings import Settings
from streamproc.media.frame import Frame
from streamproc.output.drawing import draw_box, draw_zone

PREVIEW_SIDE_PX = 640
PREVIEW_JPEG_QUALITY = 70
WATCHED_COLOR, IGNORED_COLOR, HEAD_COLOR = (40, 220, 90), (240, 50, 50), (255, 225, 40)


def draw_zones(rgb: np.ndarray, settings: Settings) -> None:
    for zones, color in (settings.zones, WATCHED_COLOR), (settings.ignore, IGNORED_COLOR):
        for zone in zones:
            draw_zone(rgb, zone, color)


def render_preview(frame: Frame, settings: Settings, boxes: Iterable[Sequence[float]]) -> bytes:
    """Return the downscaled frame as JPEG, with the zones and each of `boxes` (4,)."""
    width, height = frame.size
    scale = min(PREVIEW_SIDE_PX / max(width, height), 1)
    rgb = frame.extract_rgb((0, 0, width, height), (max(round(width * scale), 1), max(round(height * scale), 1)))
    draw_zones(rgb, settings)
    for xyxy in boxes:
        draw_box(rgb, np.multiply(xyxy, scale), HEAD_COLOR)
    return encode_jpeg(rgb, PREVIEW_JPEG_QUALITY)
