"""The hair network: a coarse segmentation, attribute logits and a verification logit for each view of a head."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np

MAX_BATCH_SIZE = 16  # bounds the memory of the activations

# Maps RGB images (n, h, w, 3) of uint8 to the network's outputs, each with n rows.
type Network = Callable[[np.ndarray], Sequence[np.ndarray]]


class HairPrediction(NamedTuple):
    label_logits: np.ndarray  # (4, s/2, s/2) for a view (s, s, 3): background, hair, skin and hat
    attribute_logits: np.ndarray  # uncalibrated, in the order of HAIR_OUTPUTS
    head_logit: float  # that the view shows a head


@dataclass(frozen=True)
class HairNetwork:
    run: Network

    def predict(self, views: Sequence[np.ndarray]) -> list[HairPrediction]:
        """Return one prediction for each square RGB view. The views may differ in size."""
        outputs = run_in_batches(self.run, views)
        return [HairPrediction(labels, attributes, float(head[0])) for labels, attributes, head in outputs]


def run_in_batches(network: Network, views: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the outputs for each view, in order. Consecutive views of one shape share a batch."""
    for _, same_shape_views in groupby(views, np.shape):
        for batch in batched(same_shape_views, MAX_BATCH_SIZE, strict=False):
            yield from zip(*network(np.stack(batch)), strict=True)
