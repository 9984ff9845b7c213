"""The training samples with their decoded images."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from streamproc.datasets.samples import LabeledSample, SampleSets
from streamproc.training.atlas import Atlas

PEDESTRIAN_MIN_ASPECT = 1.7  # the median height / width of a set of whole-body crops

type HeadBoxes = Sequence[np.ndarray]  # for each sample, (n, 5) rows of x1, y1, x2, y2, score, best first


class Corpus:
    """Sample i is image i of `atlas`. Held-out samples are included; the samplers give them no weight."""

    def __init__(self, sets: SampleSets) -> None:
        self.samples = [sample for samples in sets.values() for sample in samples]
        self.atlas = Atlas(self.samples)
        aspects: dict[str, list[float]] = {}
        for sample, (height, width) in zip(self.samples, self.atlas.shapes, strict=True):
            aspects.setdefault(sample.set_name, []).append(height / width)
        self._tall_sets = {name for name, values in aspects.items() if median(values) >= PEDESTRIAN_MIN_ASPECT}

    def is_pedestrian(self, sample: LabeledSample) -> bool:
        """Whether `sample` is a crop of a whole body, and neither a portrait nor a scene."""
        return sample.kind == "attributes" and sample.set_name in self._tall_sets

    def get_annotated_boxes(self) -> HeadBoxes:
        return [np.column_stack([sample.boxes, np.ones(len(sample.boxes))]) for sample in self.samples]
