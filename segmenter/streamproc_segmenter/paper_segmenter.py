"""A paper's method as a `Segmenter`."""

from collections.abc import Sequence
from dataclasses import dataclass

from streamproc_segmenter.alignment import get_head_window, resample_to_window
from streamproc_segmenter.base import HeadView, Segmentation
from streamproc_segmenter.papers.adapters import Method


@dataclass(frozen=True)
class PaperSegmenter:
    method: Method

    def segment(self, views: Sequence[HeadView]) -> list[Segmentation]:
        return [self._segment_view(view) for view in views]

    def _segment_view(self, view: HeadView) -> Segmentation:
        aligned_labels, lee_style, length = self.method(view.aligned)
        labels = resample_to_window(aligned_labels, get_head_window(view.box), view.window, len(view.detail))
        return Segmentation(labels, lee_style=lee_style, length=length)
