"""Calibrates the exported networks' probabilities on held-out samples."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from streamproc.analysis.crops import BodyCrop, HeadCrop
from streamproc.analysis.heads import HeadAnalyzer
from streamproc.datasets.samples import LabeledSample
from streamproc.inference.models import Models
from streamproc.media.image import ArrayImage, resample
from streamproc.training.subjects import encode_labels
from streamproc_detectors.boxes import compute_iou, get_sizes
from streamproc_segmenter.clothing import CLOTHING_OUTPUTS
from streamproc_segmenter.graphcut import log_odds
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS
from streamproc_segmenter.learned import compute_size_weights
from streamproc_segmenter.output_layout import HIDDEN

log = logging.getLogger(__name__)

SMALL_HEAD_PX = 24
BALANCING_EXPONENT = 0.3  # weakens the data's priors: users' footage is not four fifths black hair, for example
REGULARIZATION = 3.0
MIN_FUSED_HEAD_PX, MAX_HEADS_PER_IMAGE = 16, 8


def simulate_low_resolution(sample: LabeledSample) -> LabeledSample:
    """Return `sample`, downscaled until its head is at most SMALL_HEAD_PX high."""
    zoom = min(SMALL_HEAD_PX / get_sizes(sample.boxes)[0, 1], 1)
    height, width = (max(round(side * zoom), 1) for side in sample.image.shape[:2])
    small, longest_px = replace(sample, boxes=sample.boxes * zoom), max(sample.image.shape[:2])
    small.image = resample(sample.image, (width, height))
    if sample.mask is not None:
        small.mask = sample.crop_mask(np.array([0, 0, longest_px, longest_px]), max(height, width))[:height, :width]
    return small


def fit_logit_scaling(
    logits: np.ndarray, accepted: np.ndarray, weights: np.ndarray, balancing_exponent: float = BALANCING_EXPONENT
) -> tuple[float, np.ndarray]:
    """Fit one field's scale, and an offset for each value, by weighted maximum likelihood.

    `logits` and `accepted` are (n, values), and `weights` is (n,). Rows that accept all values or none are ignored.
    Each row's weight is multiplied by its label's frequency to the power of `-balancing_exponent`.
    """
    is_labeled = accepted.any(1) & ~accepted.all(1)
    logits, accepted, weights = logits[is_labeled], accepted[is_labeled], weights[is_labeled]
    distributions = accepted / accepted.sum(1, keepdims=True)
    frequencies = (weights @ distributions + 1) / (weights.sum() + 1)
    weights = weights * (distributions @ frequencies + 0.02) ** -balancing_exponent

    def compute_cross_entropy(parameters: np.ndarray) -> float:
        scaled = logits * np.exp(parameters[0]) + parameters[1:]
        log_likelihoods = logsumexp(scaled, 1, accepted) - logsumexp(scaled, 1)
        return -weights @ log_likelihoods + REGULARIZATION * np.square(parameters).sum()

    fitted = minimize(compute_cross_entropy, np.zeros(1 + logits.shape[1])).x
    return float(np.exp(fitted[0])), fitted[1:]


def calibrate_hair(models: Models, subjects: Sequence[LabeledSample]) -> tuple[np.ndarray, np.ndarray]:
    """Return the scale and the offset of the attribute logits, each (2, columns): for small and for large heads."""
    subjects = [subject for subject in subjects if not subject.labels.keys().isdisjoint(HAIR_OUTPUTS.values)]
    subjects += [simulate_low_resolution(s) for s in subjects if get_sizes(s.boxes)[0, 1] > 2 * SMALL_HEAD_PX]
    logits = np.zeros((len(subjects), len(HAIR_OUTPUTS.columns)))
    accepted, size_weights = np.zeros(logits.shape, bool), np.zeros((len(subjects), 2))
    for row, subject in enumerate(subjects):
        crop = HeadCrop.from_image(ArrayImage(subject.image), subject.boxes[0])
        predictions = models.hair_network.predict([crop.rgb, crop.rgb[:, ::-1]])
        logits[row] = np.mean([prediction.attribute_logits for prediction in predictions], axis=0)
        accepted[row] = encode_labels(subject.labels, HAIR_OUTPUTS)
        size_weights[row] = compute_size_weights(crop.head_px)
    scale, offset = np.ones((2, logits.shape[1])), np.zeros((2, logits.shape[1]))
    for size, weights in enumerate(size_weights.T):
        for span in HAIR_OUTPUTS.spans.values():
            scale[size, span], offset[size, span] = fit_logit_scaling(logits[:, span], accepted[:, span], weights)
    return scale, offset


def calibrate_clothing(models: Models, subjects: Sequence[LabeledSample]) -> tuple[np.ndarray, np.ndarray]:
    """Return the scale and the offset of the attribute logits, each (columns,)."""
    assert models.clothing_network is not None
    subjects = [subject for subject in subjects if not subject.labels.keys().isdisjoint(CLOTHING_OUTPUTS.values)]
    logits = np.zeros((len(subjects), len(CLOTHING_OUTPUTS.columns)))
    accepted = np.zeros(logits.shape, bool)
    for row, subject in enumerate(subjects):
        view = BodyCrop.from_image(ArrayImage(subject.image), subject.boxes[0]).view
        logits[row] = models.clothing_network.predict([view])[0].logits
        accepted[row] = encode_labels(subject.labels, CLOTHING_OUTPUTS)
    scale, offset = np.ones(logits.shape[1]), np.zeros(logits.shape[1])
    for field, span in CLOTHING_OUTPUTS.spans.items():
        # No label says `hidden`, so its offset cannot be fitted.
        visible = slice(span.start, span.stop - (HIDDEN in CLOTHING_OUTPUTS.values[field]))
        scale[span], offset[visible] = fit_logit_scaling(logits[:, visible], accepted[:, visible], np.ones(len(logits)))
    return scale, offset


def fit_score_fusion(analyzer: HeadAnalyzer, samples: Sequence[LabeledSample]) -> np.ndarray:
    """Return the logistic regression of being a head on the detector's logit, the verifier's logit and 1."""
    features, is_head, weights = [], [], []
    for sample in samples:
        image = ArrayImage(sample.image)
        candidates = analyzer.detect_candidates(image)
        candidates = candidates[candidates.sizes[:, 1] >= MIN_FUSED_HEAD_PX].sort_by_score()
        overlaps = compute_iou(candidates.xyxy, sample.boxes).max(1, initial=0)
        positives = np.flatnonzero(overlaps >= 0.4)[: len(sample.boxes)]
        negatives = np.flatnonzero((overlaps < 0.15) & (sample.kind == "heads"))  # elsewhere, bystanders have no box
        selected = candidates[np.concatenate([positives, negatives])]
        verifier_logits = analyzer.compute_verifier_logits(image, selected.xyxy)
        features += np.column_stack([log_odds(selected.scores), verifier_logits]).tolist()
        is_head += [True] * len(positives) + [False] * len(negatives)
        weight = MAX_HEADS_PER_IMAGE / max(len(selected), MAX_HEADS_PER_IMAGE) if sample.kind == "heads" else 0.3
        weights += [weight] * len(selected)
    if len(set(is_head)) < 2:
        log.warning("the held-out images lack true or false detections; the detector and verifier get equal weights")
        return np.array([0.5, 0.5, 0.0])
    regression = LogisticRegression().fit(features, is_head, weights)
    return np.append(regression.coef_[0], regression.intercept_)
