"""Scores the predicted attributes of evaluated samples. A null prediction is a miss."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from streamproc.datasets.labels import LABEL_VALUES
from streamproc.evaluation import scores
from streamproc.evaluation.images import EvaluatedSample, Scores, score_masks
from streamproc.search.options import DEFAULT_MIN_SCORE
from streamproc_segmenter.attributes import ATTRIBUTES

CLOTHING_CLASS_FIELDS = "upper_color", "lower_color", "lower_type"
ACCESSORY_FIELDS = "glasses", "backpack", "bag"


def score_attributes(results: Sequence[EvaluatedSample]) -> Scores:
    """Hair is scored on people without a hat. A field with too few labels is left out."""
    bare = [result for result in results if result.sample.get_label("hat") != "hat"]
    measured: Scores = {}
    for field in "color", "length", "style", "hat", *ACCESSORY_FIELDS:
        candidates = bare if field in ("color", "length", "style") else results
        measured |= _score_single_valued_field([r for r in candidates if r.sample.get_label(field)], field)
    measured |= _score_retrieval([r for r in bare if r.sample.get_label("color") and r.sample.get_label("length")])
    for field in CLOTHING_CLASS_FIELDS:
        is_correct = [r.get_prediction(field) in r.sample.labels[field] for r in results if field in r.sample.labels]
        if len(is_correct) >= scores.MIN_CLASS_COUNT:
            measured[f"{field}_accuracy"] = float(np.mean(is_correct))
    return measured


def score_groups(results: Sequence[EvaluatedSample]) -> Iterator[tuple[str, Scores]]:
    """Yield, for each labeled value: its count, hair F, detection recall, and how often it is predicted."""
    for field, values in LABEL_VALUES.items():
        for value in values:
            if group := [result for result in results if result.sample.get_label(field) == value]:
                measured = {"count": len(group)} | score_masks(group)
                if field in ATTRIBUTES:
                    measured["named"] = float(np.mean([result.get_prediction(field) == value for result in group]))
                yield f"{field}={value}", measured


def _score_single_valued_field(results: Sequence[EvaluatedSample], field: str) -> Scores:
    expected = [result.sample.get_label(field) for result in results]
    predicted = [result.get_prediction(field) for result in results]
    if max(Counter(expected).values(), default=0) < scores.MIN_CLASS_COUNT:
        return {}
    is_correct = [prediction == label for prediction, label in zip(predicted, expected, strict=True)]
    measured = {}
    match field:
        case "color":
            measured["color_macro_f1"] = scores.compute_macro_f1(predicted, expected)
        case "style":
            measured["style_accuracy"] = float(np.mean(is_correct))
        case "length" if "long" in expected:
            measured["long_f1"] = scores.compute_class_f1(predicted, expected, "long")
        case "hat" if "hat" in expected:
            measured["hat_f1"] = scores.compute_class_f1(predicted, expected, "hat")
        case _ if "yes" in expected:
            hit_count = sum(flag and label == "yes" for flag, label in zip(is_correct, expected, strict=True))
            measured[f"{field}_precision"] = hit_count / max(predicted.count("yes"), 1)
            measured[f"{field}_recall"] = hit_count / expected.count("yes")
    if field in ("color", "length") and any(predicted):
        rows = zip(results, predicted, is_correct, strict=True)
        answers = [(result.get_probability(field, prediction), flag) for result, prediction, flag in rows if prediction]
        measured[f"{field}_ece"] = scores.compute_calibration_error(answers)
    return measured


def _score_retrieval(results: Sequence[EvaluatedSample]) -> Scores:
    """Score each color-and-length query that enough people match, as a ranking and at the default minimum score."""
    labels = [(result.sample.get_label("color"), result.sample.get_label("length")) for result in results]
    rows = []
    for (color, length), count in Counter(labels).items():
        if count >= scores.MIN_CLASS_COUNT:
            is_relevant = np.array([label == (color, length) for label in labels])
            joint = np.array([r.get_probability("color", color) * r.get_probability("length", length) for r in results])
            is_returned = np.sqrt(joint) >= DEFAULT_MIN_SCORE  # a search scores by the geometric mean
            hit_count = int((is_returned & is_relevant).sum())
            average_precision = scores.compute_average_precision(joint, is_relevant & (joint > 0), count)
            rows.append((average_precision, hit_count / max(int(is_returned.sum()), 1), hit_count / count))
    names = "retrieval_map", "query_precision", "query_recall"
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True)) if rows else {}
