"""Scores of masks, labels, confidences, rankings and boxes."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from streamproc_detectors.boxes import compute_iou, get_sizes
from streamproc_segmenter.alignment import HAIR

MIN_EVALUATED_HEAD_PX = 20
MIN_CLASS_COUNT = 10
MATCH_IOU = 0.4


def compute_f_measure(predicted: np.ndarray, expected: np.ndarray) -> float:
    """Return the F-measure of two boolean arrays; 0 if both are all false."""
    return 2 * int((predicted & expected).sum()) / max(int(predicted.sum() + expected.sum()), 1)


def compute_hair_f(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """Return the mean F-measure of the hair in (predicted, expected) labels, over the images that have hair."""
    hair_masks = ((predicted == HAIR, expected == HAIR) for predicted, expected in pairs)
    return float(np.mean([compute_f_measure(*masks) for masks in hair_masks if masks[1].any()]))


def compute_class_f1(predicted: Sequence[object], expected: Sequence[object], value: object) -> float:
    return compute_f_measure(*(np.array([label == value for label in labels]) for labels in (predicted, expected)))


def compute_macro_f1(predicted: Sequence[object], expected: Sequence[object]) -> float:
    """Return the mean F1 of the values that are expected at least MIN_CLASS_COUNT times."""
    values = [value for value, count in Counter(expected).items() if count >= MIN_CLASS_COUNT]
    return float(np.mean([compute_class_f1(predicted, expected, value) for value in values]))


def compute_calibration_error(answers: Sequence[tuple[float, bool]], bin_count: int = 10) -> float:
    """Return the expected calibration error of (confidence, is correct) pairs, over bins of equal width."""
    confidences, is_correct = np.transpose(answers)
    bins = np.minimum((confidences * bin_count).astype(int), bin_count - 1)
    return float(abs(np.bincount(bins, confidences - is_correct)).sum() / len(answers))


def compute_average_precision(scores: ArrayLike, is_hit: ArrayLike, positive_count: int) -> float:
    """`positive_count` includes the positives that were never retrieved."""
    ranks = 1 + np.flatnonzero(np.array(is_hit)[np.argsort(-np.array(scores), kind="stable")])
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / max(positive_count, 1))


def compute_head_ap(images: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """Return the average precision of each image's detections (n, 5) against its true boxes (m, 4).

    Heads lower than MIN_EVALUATED_HEAD_PX are neither hits nor misses.
    """
    scores, hits, positive_count = [], [], 0
    for detections, boxes in images:
        detections = detections[np.argsort(-detections[:, 4], kind="stable")]
        is_evaluated = get_sizes(boxes)[:, 1] >= MIN_EVALUATED_HEAD_PX
        overlaps = compute_iou(detections[:, :4], boxes)
        positive_count += int(is_evaluated.sum())
        for detection, row in zip(detections, overlaps, strict=True):
            is_hit, is_counted = row.max(initial=0) >= MATCH_IOU, detection[3] - detection[1] >= MIN_EVALUATED_HEAD_PX
            if is_hit:
                match = row.argmax()
                is_counted, overlaps[:, match] = is_evaluated[match], 0
            if is_counted:
                scores.append(detection[4])
                hits.append(is_hit)
    return compute_average_precision(scores, hits, positive_count)
