"""The head-aligned windows that the networks and segmenters work in, and the segmentation labels."""

import cv2
import numpy as np

BACKGROUND, HAIR, SKIN, HAT = range(4)

WINDOW_HEADS = 2.4  # the side of the head window, in head heights
HEAD_CENTER = (0.5, 0.375)  # the position of the head's center in the head window, as fractions of its side
HEAD_ASPECT_RATIO = 0.85  # width over height of an upright, whole head
CLOSE_UP_MARGINS = np.array([-0.15, -0.02, 0.15, 0.28])  # room for long hair, as fractions of the head window's side
STILL_CLOSE_UP_MIN_PX = 80
VERIFIER_VIEW_PX, FAR_VIEW_PX, CLOSE_VIEW_PX = 64, 96, 192
OUTSIDE_GRAY = 114  # the level of a view beyond the edge of the image


def estimate_head_height(xyxy: np.ndarray) -> np.ndarray:
    """Return the full height (...) of heads (..., 4). A box that is too wide is a cut-off or bowed head."""
    width, height = xyxy[..., 2] - xyxy[..., 0], xyxy[..., 3] - xyxy[..., 1]
    return np.sqrt(height * np.maximum(height, width / HEAD_ASPECT_RATIO))


def get_head_window(box: np.ndarray) -> np.ndarray:
    """Return the head-and-shoulders square (4,) around the head `box` (4,). It may extend past the image."""
    side = WINDOW_HEADS * float(estimate_head_height(box))
    center = (box[:2] + box[2:4]) / 2
    return _make_square(center - side * np.array(HEAD_CENTER), side)


def get_view_window(
    box: np.ndarray, image_size: tuple[int, int], close_up_min_px: int = STILL_CLOSE_UP_MIN_PX
) -> tuple[np.ndarray, int]:
    """Return the square (4,) that the hair network reads for the head `box`, and the side of its view in pixels.

    A head of at least `close_up_min_px` gets a larger view with more room for long hair, clipped to the image.
    """
    window = get_head_window(box)
    side = window[2] - window[0]
    if side < WINDOW_HEADS * close_up_min_px:
        return window, FAR_VIEW_PX
    visible = (window + side * CLOSE_UP_MARGINS).clip(0, [*image_size, *image_size])
    side = (visible[2:] - visible[:2]).max()
    return _make_square((visible[:2] + visible[2:] - side) / 2, side), CLOSE_VIEW_PX


def resample_to_window(values: np.ndarray, source: np.ndarray, target: np.ndarray, side: int) -> np.ndarray:
    """Resample a map of floats or labels from the square `source` to (side, side) over `target`, with 0 outside."""
    scale = len(values) / (source[2] - source[0])
    step = scale * (target[2] - target[0]) / side
    matrix = np.column_stack([step * np.eye(2), scale * (target[:2] - source[:2]) + step / 2 - 0.5])
    interpolation = cv2.INTER_NEAREST if values.dtype == np.uint8 else cv2.INTER_LINEAR
    return cv2.warpAffine(values, matrix, (side, side), flags=interpolation | cv2.WARP_INVERSE_MAP)


def paste_labels(labels: np.ndarray, window: np.ndarray, canvas: np.ndarray) -> None:
    """Copy the foreground `labels` of `window` into `canvas`, the labels of the whole image."""
    left, top, right, bottom = window.astype(int)
    labels = cv2.resize(labels, (right - left, bottom - top), interpolation=cv2.INTER_NEAREST_EXACT)
    target = canvas[max(top, 0) : bottom, max(left, 0) : right]
    labels = labels[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
    np.copyto(target, labels, where=labels != BACKGROUND)


def _make_square(corner: np.ndarray, side: float) -> np.ndarray:
    """The square lies on whole pixels, so that labels map back to the image exactly."""
    return np.concatenate([corner.round(), corner.round() + max(round(side), 2)])
