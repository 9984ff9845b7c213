"""Paints over a forgotten person in the stored images of another track."""

import io
import math
from dataclasses import replace

import numpy as np

from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import StoredImage, StoredTrack

TIME_MARGIN_S = 0.5  # a person is partly visible before the first detection and after the last
BLANK_GRAY = 114
# Rectangles as x1, y1, x2, y2 in head heights from the center of the head. They include long hair and a stride.
HEAD_EXTENT = np.array([-0.8, -0.8, 0.8, 0.8])
PERSON_EXTENT = np.array([-1.7, -0.9, 1.7, 8.0])


def blank_person(track: StoredTrack, name: str, image: StoredImage, person: Trajectory) -> StoredImage:
    """Return one of `track`'s images with `person` painted gray, or `image` itself if it does not show them.

    The track's own head stays visible, except where the person's head overlaps it.
    """
    is_in_view = person.start_s - TIME_MARGIN_S <= image.seconds <= person.end_s + TIME_MARGIN_S
    if name == "mask" or not is_in_view:  # a mask holds labels, not pixels
        return image
    own_head = track.trajectory.interpolate(image.seconds)
    region = np.array(image.region or _get_format_1_region(name, own_head, track))
    head = person.interpolate(image.seconds)
    body = _expand_head(head, PERSON_EXTENT)
    if (body[2:] <= region[:2]).any() or (body[:2] >= region[2:]).any():
        return image
    boxes = [(body, True), (own_head, False), (_expand_head(head, HEAD_EXTENT), True)]
    return replace(image, data=_paint_boxes(image.data, region, boxes))


def _paint_boxes(data: bytes, region: np.ndarray, boxes: list[tuple[np.ndarray, bool]]) -> bytes:
    """Return the encoded image with each pixel gray whose last containing box is paired with True."""
    from PIL import Image

    output = io.BytesIO()
    try:
        original = Image.open(io.BytesIO(data))
        pixels = np.array(original.convert("RGB"))
    except OSError:  # a damaged image must not block the erasure, and its intact part may show the person
        Image.new("L", (8, 8), BLANK_GRAY).save(output, "JPEG")
        return output.getvalue()
    is_blanked = np.zeros(pixels.shape[:2], bool)
    for box, value in boxes:
        is_blanked[_to_slices(box, region, original.size)] = value
    pixels[is_blanked] = BLANK_GRAY
    # A JPEG's own quantization tables leave the other pixels almost unchanged.
    quantization_tables = getattr(original, "quantization", None)
    Image.fromarray(pixels).save(output, original.format, optimize=True, qtables=quantization_tables)
    return output.getvalue()


def _expand_head(head: np.ndarray, extent: np.ndarray) -> np.ndarray:
    center = (head[:2] + head[2:]) / 2
    head_size = (head[2:] - head[:2]).max()
    return np.tile(center, 2) + head_size * extent


def _to_slices(box: np.ndarray, region: np.ndarray, size: tuple[int, int]) -> tuple[slice, slice]:
    """Return the rows and columns that `box` covers in an image of `size` that shows `region`."""
    left, top, right, bottom = region.tolist()
    x1, y1, x2, y2 = box.tolist()

    def to_slice(first: float, last: float, scale: float) -> slice:
        return slice(max(math.floor(first * scale), 0), max(math.ceil(last * scale), 0))

    return to_slice(y1 - top, y2 - top, size[1] / (bottom - top)), to_slice(
        x1 - left, x2 - left, size[0] / (right - left)
    )


def _get_format_1_region(name: str, head: np.ndarray, track: StoredTrack) -> list[float]:
    """Format 1 stored no regions. These numbers are the crop geometry of release 0.1, and never change."""
    frame_size = np.array(track.frame_size)
    if name == "context":
        return [0, 0, *frame_size]
    width, height = head[2:] - head[:2]
    side = 2.4 * math.sqrt(height * max(height, width / 0.85))
    corner = (head[:2] + head[2:]) / 2 - side * np.array([0.5, 0.375])
    is_close_up = side >= 2.4 * 140
    if is_close_up:
        first = (corner + side * np.array([-0.15, -0.02])).clip(0, frame_size)
        last = (corner + side * np.array([1.15, 1.28])).clip(0, frame_size)
        side = (last - first).max()
        corner = (first + last - side) / 2
    return [*corner, *corner + side]
