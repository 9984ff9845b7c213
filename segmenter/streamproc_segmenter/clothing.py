"""The clothing network, the body window that it reads, and the fusion of its observations."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from streamproc_segmenter.alignment import estimate_head_height
from streamproc_segmenter.attributes import ATTRIBUTES, Clothing, Probabilities
from streamproc_segmenter.descriptor import select_color_observations
from streamproc_segmenter.network import Network, run_in_batches
from streamproc_segmenter.output_layout import (
    HIDDEN,
    OutputLayout,
    blend_probabilities,
    build_record_fields,
    compute_weighted_mean,
    normalize_vector,
    softmax,
)

CLOTHING_OUTPUTS = OutputLayout("upper_color", "lower_color", "lower_type", "backpack", "bag")
BODY_WINDOW_HEADS = np.array([-1.5, 0, 1.5, 6])  # in head heights from the chin, so the face is not in the window
BODY_VIEW_SIZE = 80, 160  # width and height in pixels
COLOR_ATTRIBUTES = "upper_color", "lower_color"
# How far below the chin, in head heights, the image must extend to show each attribute.
MIN_EXTENT_HEADS = {"upper_color": 0.6, "lower_color": 2.8, "lower_type": 3.4, "backpack": 1.5, "bag": 2.5}
MAX_HIDDEN_PROBABILITY = 0.6  # a view with a higher probability of HIDDEN does not show the attribute
MIN_CONFIDENCE = 0.25


class ClothingPrediction(NamedTuple):
    logits: np.ndarray  # calibrated, in the order of CLOTHING_OUTPUTS
    embedding: np.ndarray  # (64,), of unit length


@dataclass(frozen=True)
class ClothingNetwork:
    run: Network

    def predict(self, views: Sequence[np.ndarray]) -> list[ClothingPrediction]:
        """Return one prediction for each RGB view of a body window, of BODY_VIEW_SIZE."""
        return [ClothingPrediction(*outputs) for outputs in run_in_batches(self.run, views)]


@dataclass(frozen=True, kw_only=True, eq=False)
class ClothingObservation:
    """The evidence of one body crop."""

    logits: np.ndarray
    embedding: np.ndarray
    extent_heads: float  # the distance from the chin to the image's bottom edge, in head heights
    is_monochrome: bool
    weight: float = 1.0


@dataclass(frozen=True, kw_only=True)
class ClothingDescriptor(Clothing):
    """`Clothing` with the values that searches rank by."""

    probabilities: Probabilities
    vector: np.ndarray | None  # of unit length; None if the body is not visible

    def to_dict(self) -> dict[str, Any]:
        """Return a record's `clothing`."""
        return {field.name: getattr(self, field.name) for field in fields(Clothing)}


def get_body_window(xyxy: np.ndarray) -> np.ndarray:
    """Return the body windows (..., 4) below the heads `xyxy` (..., 4). They may extend past the image."""
    chin = np.stack([(xyxy[..., 0] + xyxy[..., 2]) / 2, xyxy[..., 3]], axis=-1)
    return np.tile(chin, 2) + estimate_head_height(xyxy)[..., None] * BODY_WINDOW_HEADS


def fuse_clothing_observations(
    observations: Sequence[ClothingObservation], temperature: float = 1.0
) -> ClothingDescriptor:
    """Describe a person's clothing. Each attribute is averaged over the observations that show it, or is null.

    A `temperature` above 1 flattens the probabilities of the non-boolean attributes, without changing any value.
    """
    in_color = select_color_observations(observations)
    probabilities = {}
    for name in CLOTHING_OUTPUTS.values:
        distribution = _fuse_attribute(in_color if name in COLOR_ATTRIBUTES else observations, name)
        if distribution and max(distribution.values()) >= MIN_CONFIDENCE:
            is_boolean = ATTRIBUTES[name].is_boolean
            probabilities[name] = distribution if is_boolean else _apply_temperature(distribution, temperature)
    return _build_descriptor(probabilities, fuse_embeddings(observations))


def fuse_embeddings(observations: Sequence[ClothingObservation]) -> np.ndarray | None:
    """Return the mean embedding, of unit length, or None if no observation shows the upper body."""
    candidates = select_color_observations(observations) or observations
    visible = [observation for observation in candidates if _get_visibility(observation, "upper_color")]
    embeddings = [observation.weight * observation.embedding for observation in visible]
    return normalize_vector(np.sum(embeddings, axis=0)) if visible else None


def blend_clothing(main: ClothingDescriptor, other: ClothingDescriptor, fraction: float) -> ClothingDescriptor:
    """Describe two parts of one track, of which `other` has `fraction` of the weight."""
    if main.vector is None or other.vector is None:
        vector = other.vector if main.vector is None else main.vector
    else:
        vector = normalize_vector(main.vector + fraction * (other.vector - main.vector))
    return _build_descriptor(blend_probabilities(main.probabilities, other.probabilities, fraction), vector)


def _get_visibility(observation: ClothingObservation, name: str) -> float:
    """Return the probability that `observation` shows the attribute, or 0 if it is too low to use."""
    hidden_probability = CLOTHING_OUTPUTS.compute_probabilities(observation.logits, name).get(HIDDEN, 0.0)
    is_usable = observation.extent_heads >= MIN_EXTENT_HEADS[name] and hidden_probability <= MAX_HIDDEN_PROBABILITY
    return 1 - hidden_probability if is_usable else 0.0


def _fuse_attribute(observations: Sequence[ClothingObservation], name: str) -> dict[str, float]:
    """Return the probability of each value, or an empty dictionary if no observation shows the attribute."""
    weights = [observation.weight * _get_visibility(observation, name) for observation in observations]
    if not any(weights):
        return {}
    values = [value for value in CLOTHING_OUTPUTS.values[name] if value != HIDDEN]
    logits = compute_weighted_mean([observation.logits for observation in observations], weights)
    return dict(zip(values, softmax(logits[CLOTHING_OUTPUTS.spans[name]][: len(values)]).tolist(), strict=True))


def _apply_temperature(distribution: dict[str, float], temperature: float) -> dict[str, float]:
    powers = {value: probability ** (1 / temperature) for value, probability in distribution.items()}
    return {value: power / sum(powers.values()) for value, power in powers.items()}


def _build_descriptor(probabilities: Probabilities, vector: np.ndarray | None) -> ClothingDescriptor:
    record_fields = build_record_fields(probabilities, "clothing")
    return ClothingDescriptor(**record_fields, probabilities=probabilities, vector=vector)
