"""Runs the product on labeled images, through the calls that users make, and scores its boxes and masks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from streamproc.analysis.hair import crop_with_detail
from streamproc.analysis.heads import HeadAnalyzer
from streamproc.datasets.samples import LabeledSample
from streamproc.evaluation.scores import compute_hair_f, compute_head_ap
from streamproc.inference.models import load_models
from streamproc.media.image import ArrayImage
from streamproc.stills import api as stills
from streamproc_detectors.boxes import get_centers
from streamproc_segmenter.alignment import HAIR, paste_labels
from streamproc_segmenter.attributes import ATTRIBUTES
from streamproc_segmenter.clothing import ClothingDescriptor
from streamproc_segmenter.descriptor import HairDescriptor

type Scores = dict[str, float]
type Overrides = Mapping[str, Any]  # keyword arguments of the stills API: `config` and single settings

AP_MIN_SCORE = 0.05
# The calibration of each stage of the ablation.
ABLATIONS: dict[str, dict[str, Any]] = {
    "coarse": {"shape_weight": 0, "smoothness": 0, "bias": 0},
    "imi_alone": {"shape_weight": 1e4, "smoothness": 0, "bias": 0},
    "cut_alone": {"shape_weight": 0},
    "all": {},
}


@dataclass(frozen=True)
class EvaluatedSample:
    """A subject and the product's output for it. `hair_f` and `is_detected` are None where they were not measured."""

    sample: LabeledSample
    hair: HairDescriptor
    clothing: ClothingDescriptor
    hair_f: float | None
    is_detected: bool | None

    def get_prediction(self, field: str) -> str | None:
        """Return the predicted value of `field` in the vocabulary of label tables."""
        value = getattr(getattr(self, ATTRIBUTES[field].group), field)
        return None if value is None else ATTRIBUTES[field].from_record_value(value)

    def get_probability(self, field: str, value: str | None) -> float:
        return getattr(self, ATTRIBUTES[field].group).probabilities.get(field, {}).get(value, 0.0)


def score_heads(samples: Sequence[LabeledSample], overrides: Overrides) -> Scores:
    if not any(len(sample.boxes) for sample in samples):
        return {"false_heads": float(np.mean([len(stills.detect(sample.path, **overrides)) for sample in samples]))}
    pairs = []
    for sample in samples:
        heads = stills.detect(sample.path, min_score=AP_MIN_SCORE, **overrides)
        pairs.append((np.reshape([[*head.box, head.score] for head in heads], (-1, 5)), sample.boxes))
    return {"head_ap": compute_head_ap(pairs)}


def evaluate_sample(sample: LabeledSample, overrides: Overrides, *, measure_detection: bool) -> EvaluatedSample:
    [subject] = stills.describe(sample.image, single=True, **overrides)
    hair_f = is_detected = None
    if sample.mask is not None and HAIR in sample.mask:
        hair_f = compute_hair_f([(stills.segment(sample.image, single=True, **overrides), sample.mask)])
    if sample.mask is not None and measure_detection:  # some head is centered on the subject's hair, skin or hat
        x, y, width, height = cv2.boundingRect(sample.mask)
        centers = get_centers(np.reshape([head.box for head in stills.detect(sample.image, **overrides)], (-1, 4)))
        is_detected = bool(((centers >= (x, y)) & (centers <= (x + width, y + height))).all(1).any())
    return EvaluatedSample(sample, subject.hair, subject.clothing, hair_f, is_detected)


def score_masks(results: Sequence[EvaluatedSample]) -> Scores:
    measurements = {
        "hair_f": [result.hair_f for result in results if result.hair_f is not None],
        "recall": [float(result.is_detected) for result in results if result.is_detected is not None],
    }
    return {name: float(np.mean(values)) for name, values in measurements.items() if values}


def score_ablation(samples: Sequence[LabeledSample], overrides: Overrides) -> Scores:
    """Return the hair F of the coarse map, of IMI's map alone, of the cut without IMI, and of all three."""
    settings = stills.resolve_settings(**overrides)
    head_analyzer, segmenter = HeadAnalyzer(settings), load_models(settings).learned_segmenter
    pairs: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in ABLATIONS}
    for sample in samples:
        image = ArrayImage(sample.image)
        crop = crop_with_detail(image, head_analyzer.select_primary_head(image))
        label_logits = segmenter.network.predict([crop.rgb])[0].label_logits
        for name, changes in ABLATIONS.items():
            variant = replace(segmenter, calibration=replace(segmenter.calibration, **changes))
            labels = np.zeros(sample.image.shape[:2], np.uint8)
            paste_labels(variant.refine(crop, label_logits).labels, crop.window, labels)
            pairs[name].append((labels, np.asarray(sample.mask)))
    return {f"hair_f_{name}": compute_hair_f(pairs[name]) for name in ABLATIONS}
