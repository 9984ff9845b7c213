"""Fuses the observations of one head into a description of its hair."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from streamproc_segmenter.attributes import ATTRIBUTES, CLOTHING_COLORS, Hair, Probabilities
from streamproc_segmenter.color import convert_to_lab
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS
from streamproc_segmenter.output_layout import (
    HIDDEN,
    blend_probabilities,
    build_record_fields,
    compute_weighted_mean,
    get_most_probable_value,
    normalize_vector,
)

MIN_CONFIDENCE = {"color": 0.35, "length": 0.45, "style": 0.35, "hat": 0.5, "hat_color": 0.3}
MIN_HEAD_PX = {"style": 16}  # a smaller head does not show the attribute
MIN_HAIR_FRACTION = 0.2  # with less hair than this beside a hat, the hair's attributes are null
HAIR_ATTRIBUTES = "color", "length", "style"

# The similarity vector: the weight of each attribute, the origin and unit of the tones, and the unit of the outline.
ATTRIBUTE_WEIGHTS = {"color": 1.0, "length": 0.9, "style": 0.5, "hat": 0.7}
LAB_ORIGIN, LAB_UNIT = np.array([35.0, 5.0, 10.0]), np.array([55.0, 35.0, 35.0])
SHAPE_AXIS_COUNT, SHAPE_UNIT = 10, 18.0


@dataclass(frozen=True, kw_only=True, eq=False)
class HairObservation:
    """The evidence of one crop. The fields from `shape_code` on are set only if the crop was segmented."""

    logits: np.ndarray  # calibrated, in the order of HAIR_OUTPUTS
    is_monochrome: bool
    head_px: float
    weight: float = 1.0
    shape_code: np.ndarray | None = None
    tones: np.ndarray | None = None  # (2, 3), from `compute_hair_tones`
    hat_colors: np.ndarray | None = None  # from `classify_hat_color`
    hair_fraction: float | None = None  # of the pixels that are hair or hat
    lee_style: int | None = None


@dataclass(frozen=True, kw_only=True)
class HairDescriptor(Hair):
    """`Hair` with the values that searches rank by."""

    probabilities: Probabilities
    vector: np.ndarray  # (32,), of unit length; the inner product of two is their similarity

    def to_dict(self) -> dict[str, Any]:
        """Return a record's `hair`."""
        return {field.name: getattr(self, field.name) for field in fields(Hair)}


def fuse_observations(observations: Sequence[HairObservation]) -> HairDescriptor:
    """Describe a head. At least one of `observations` must be segmented.

    The crops of one track share their errors, so their logits are averaged, not summed.
    """
    in_color = select_color_observations(observations)
    probabilities = {}
    for name in HAIR_OUTPUTS.values:
        candidates = in_color if name == "color" else observations
        usable = [observation for observation in candidates if observation.head_px >= MIN_HEAD_PX.get(name, 0)]
        if (logits := _average_field(usable, "logits")) is not None:
            distribution = HAIR_OUTPUTS.compute_probabilities(logits, name)
            hidden_probability = distribution.pop(HIDDEN, 0.0)
            if max(distribution.values()) >= max(hidden_probability, MIN_CONFIDENCE[name]):
                probabilities[name] = distribution

    hat_colors = _average_field(in_color, "hat_colors")
    if hat_colors is not None and hat_colors.max() >= MIN_CONFIDENCE["hat_color"]:
        probabilities["hat_color"] = dict(zip(CLOTHING_COLORS, hat_colors.tolist(), strict=True))
    is_covered = _average_field(observations, "hair_fraction") < MIN_HAIR_FRACTION
    probabilities = _remove_inapplicable(probabilities, is_covered)

    tones = _average_field(in_color, "tones") if "color" in probabilities else None
    rgb = None if tones is None else "#" + tones.mean(0).round().astype(np.uint8).tobytes().hex()
    vector = _build_vector(probabilities, tones, _average_field(observations, "shape_code"))
    return _build_descriptor(probabilities, rgb, vector)


def select_color_observations[Observation: Any](observations: Sequence[Observation]) -> list[Observation]:
    """Return the observations that have color, or none if the monochrome ones outweigh them."""
    in_color = [observation for observation in observations if not observation.is_monochrome]
    color_weight = sum(observation.weight for observation in in_color)
    return in_color if 2 * color_weight > sum(observation.weight for observation in observations) else []


def blend_descriptors(main: HairDescriptor, other: HairDescriptor, fraction: float) -> HairDescriptor:
    """Describe two parts of one track, of which `other` has `fraction` of the weight."""
    blended = blend_probabilities(main.probabilities, other.probabilities, fraction)
    probabilities = _remove_inapplicable(blended, is_covered=main.length is None)
    rgb = (main.rgb or other.rgb) if "color" in probabilities else None
    return _build_descriptor(
        probabilities, rgb, normalize_vector(main.vector + fraction * (other.vector - main.vector))
    )


def _remove_inapplicable(probabilities: Probabilities, is_covered: bool) -> dict[str, Any]:
    """A bald head has no style, a bare head has no hat color, and hair that a hat covers has no attributes."""
    predicted = {name: get_most_probable_value(distribution) for name, distribution in probabilities.items()}
    removed = {"style"} if predicted.get("length") == "bald" else set()
    if predicted.get("hat") != "hat":
        removed.add("hat_color")
    elif is_covered:
        removed.update(HAIR_ATTRIBUTES)
    return {name: distribution for name, distribution in probabilities.items() if name not in removed}


def _build_descriptor(probabilities: Probabilities, rgb: str | None, vector: np.ndarray) -> HairDescriptor:
    record_fields = build_record_fields(probabilities, "hair")
    return HairDescriptor(**record_fields, rgb=rgb, probabilities=probabilities, vector=vector)


def _average_field(observations: Sequence[HairObservation], field_name: str) -> Any:
    """Return the weighted mean of a field over the observations that have it, or None if none has it."""
    present = [observation for observation in observations if getattr(observation, field_name) is not None]
    if not present:
        return None
    values = [getattr(observation, field_name) for observation in present]
    return compute_weighted_mean(values, [observation.weight for observation in present])


def _build_vector(probabilities: Probabilities, tones: np.ndarray | None, shape_code: np.ndarray) -> np.ndarray:
    """Concatenate the attributes (16), two tones (6) and the outline (10). The face does not contribute."""
    attributes = [
        weight * probabilities.get(name, {}).get(value, 0) ** 0.5
        for name, weight in ATTRIBUTE_WEIGHTS.items()
        for value in HAIR_OUTPUTS.values[name]
        if value in ATTRIBUTES[name].values
    ]
    lab = np.zeros((2, 3)) if tones is None else (convert_to_lab(tones) - LAB_ORIGIN) / LAB_UNIT
    outline = np.pad(shape_code, (0, SHAPE_AXIS_COUNT))[:SHAPE_AXIS_COUNT] / SHAPE_UNIT
    return normalize_vector(np.concatenate([attributes, lab.ravel(), outline]))
