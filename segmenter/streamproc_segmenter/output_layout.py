"""How a network's attribute logits map to the attribute schema, and their conversion to probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamproc_segmenter.attributes import ATTRIBUTES, Probabilities

HIDDEN = "hidden"  # the image does not show the attribute, as with hair color under a helmet


class OutputLayout:
    """The columns of a network's logits for the named attributes, in that order.

    A boolean attribute has the columns of False and True. Any other has one for each value, and one for HIDDEN.
    """

    def __init__(self, *names: str) -> None:
        self.values: dict[str, tuple[str, ...]] = {}
        self.spans: dict[str, slice] = {}
        self.columns: list[tuple[str, str]] = []
        for name in names:
            attribute = ATTRIBUTES[name]
            values = attribute.values[::-1] if attribute.is_boolean else (*attribute.values, HIDDEN)
            self.values[name] = values
            self.spans[name] = slice(len(self.columns), len(self.columns) + len(values))
            self.columns += [(name, value) for value in values]

    def compute_probabilities(self, logits: np.ndarray, name: str) -> dict[str, float]:
        """Return the softmax of one attribute's columns of `logits`, by value, including HIDDEN."""
        return dict(zip(self.values[name], softmax(logits[self.spans[name]]).tolist(), strict=True))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax over the last axis."""
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def compute_weighted_mean(values: Sequence[ArrayLike], weights: Sequence[float]) -> np.ndarray:
    """Return the mean of equally shaped `values`. For a few small arrays, this is much faster than `np.average`."""
    weighted_values = [np.asarray(value) * weight for value, weight in zip(values, weights, strict=True)]
    return np.asarray(sum(weighted_values) / sum(weights))


def get_most_probable_value(distribution: Mapping[str, float]) -> str:
    return max(distribution, key=distribution.__getitem__)


def build_record_fields(probabilities: Probabilities, group: str) -> dict[str, Any]:
    """Return the keyword arguments of `Hair` or `Clothing`: each attribute's most probable value, and `confidence`."""
    names = [name for name, attribute in ATTRIBUTES.items() if attribute.group == group]
    predicted = {name: get_most_probable_value(probabilities[name]) for name in names if name in probabilities}
    confidence = {name: round(probabilities[name][predicted[name]], 3) if name in predicted else None for name in names}
    values = {name: ATTRIBUTES[name].to_record_value(value) for name, value in predicted.items()}
    return {**values, "confidence": confidence}


def blend_probabilities(main: Probabilities, other: Probabilities, fraction: float) -> dict[str, dict[str, float]]:
    """Mix `fraction` of `other` into `main`. An attribute that only one of them has is taken from that one."""
    blended = {}
    for name, distribution in {**other, **main}.items():
        other_distribution = other.get(name, distribution)
        blended[name] = {value: p + fraction * (other_distribution[value] - p) for value, p in distribution.items()}
    return blended


def normalize_vector(vector: np.ndarray) -> np.ndarray:
    """Scale `vector` to unit length, as float32."""
    return (vector / np.linalg.norm(vector)).astype(np.float32)
