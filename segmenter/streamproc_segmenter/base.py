"""The interface that the default segmenter and the papers' segmenters share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True, eq=False)
class HeadView:
    """The pixels around one head. Boxes are x1, y1, x2, y2 in pixels of the whole image."""

    box: np.ndarray  # (4,), the head
    window: np.ndarray  # (4,), the square that `rgb` and `detail` show
    rgb: np.ndarray  # the hair network's input
    aligned: np.ndarray  # the square `get_head_window(box)`; the same array as `rgb` unless the head is a close-up
    detail: np.ndarray  # the window at the resolution that the labels should have

    @property
    def head_px(self) -> float:
        return float((self.box[2:] - self.box[:2]).max())


@dataclass(frozen=True, eq=False)
class Segmentation:
    labels: np.ndarray  # uint8, with the height and width of the view's `detail`: BACKGROUND, HAIR, SKIN or HAT
    shape_code: np.ndarray | None = None  # IMI's low-rank code of the hair's outline, from the default segmenter
    lee_style: int | None = None  # the index of the nearest location mask, from Lee's methods
    length: str | None = None  # "long" or "short", from Lee's methods


class Segmenter(Protocol):
    def segment(self, views: Sequence[HeadView]) -> list[Segmentation]:
        """Return one segmentation for each view. A result does not depend on the other views."""
