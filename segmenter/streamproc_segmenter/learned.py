"""The default segmenter: the hair network's coarse map, refined by IMI and a graph cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from streamproc_segmenter import graphcut
from streamproc_segmenter.alignment import BACKGROUND, HAIR, HAT, SKIN, get_head_window, resample_to_window
from streamproc_segmenter.base import HeadView, Segmentation
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS
from streamproc_segmenter.imi import Basis
from streamproc_segmenter.network import HairNetwork, HairPrediction

CALIBRATED_HEAD_PX = 24, 80  # the head heights of the two rows of the attribute calibration
SHAPE_PX = 48  # the side of the aligned maps that IMI works on
NECK_HEADS = 0.1  # below the head box
MAX_SHORT_HAIR_LONG_PROBABILITY = 0.3
FULL_SMOOTHNESS_PX = 192  # a smaller view gets less smoothness, or the cut would remove its thin hair


@dataclass(frozen=True)
class SegmenterCalibration:
    """The parameters that are fitted after the hair network. The field names are the keys of hair.npz."""

    basis: Basis
    shape_weight: float  # of IMI's map in the cut, against 1 for the coarse map
    smoothness: float
    bias: float
    attribute_scale: np.ndarray  # (2, columns): one row for small heads, one for large heads
    attribute_offset: np.ndarray  # (2, columns)
    head_weights: np.ndarray  # (3,): of the detector's logit, of the verifier's logit, and the intercept

    def calibrate_attributes(self, attribute_logits: np.ndarray, head_px: float) -> np.ndarray:
        """Return the calibrated logits for a head that is `head_px` high."""
        return compute_size_weights(head_px) @ (attribute_logits * self.attribute_scale + self.attribute_offset)

    def fuse_head_logits(self, detector_scores: np.ndarray, verifier_logits: np.ndarray) -> np.ndarray:
        """Return the log-odds (n,) that each detection is a head."""
        detector_weight, verifier_weight, intercept = self.head_weights
        return detector_weight * graphcut.log_odds(detector_scores) + verifier_weight * verifier_logits + intercept


@dataclass(frozen=True)
class LearnedSegmenter:
    network: HairNetwork
    calibration: SegmenterCalibration
    regression: str = "lasso"

    def segment(self, views: Sequence[HeadView]) -> list[Segmentation]:
        predictions = self.network.predict([view.rgb for view in views])
        return [self.segment_prediction(view, prediction) for view, prediction in zip(views, predictions, strict=True)]

    def segment_prediction(self, view: HeadView, prediction: HairPrediction) -> Segmentation:
        """Segment `view.detail`. If the hair is classified as short, the mask ends at the neck."""
        segmentation = self.refine(view, prediction.label_logits)
        logits = self.calibration.calibrate_attributes(prediction.attribute_logits, view.head_px)
        if HAIR_OUTPUTS.compute_probabilities(logits, "length")["long"] < MAX_SHORT_HAIR_LONG_PROBABILITY:
            below_neck = segmentation.labels[_get_neck_row(view) :]
            below_neck[below_neck == HAIR] = BACKGROUND
        return segmentation

    def refine(self, view: HeadView, label_logits: np.ndarray) -> Segmentation:
        """Segment `view.detail`, given the network's `label_logits` for `view.rgb`."""
        calibration, size = self.calibration, view.detail.shape[1::-1]
        head_window, hair_logits = get_head_window(view.box), compute_hair_logits(label_logits)
        shape = calibration.basis.infer(align_coarse_map(hair_logits, view.window, head_window), self.regression)
        aligned_shape_logits = graphcut.log_odds(shape.refined, floor=0.02).astype(np.float32)
        shape_logits = resample_to_window(aligned_shape_logits, head_window, view.window, len(hair_logits))
        gain = hair_logits + calibration.shape_weight * shape_logits + calibration.bias
        smoothness = calibration.smoothness * min(len(view.detail) / FULL_SMOOTHNESS_PX, 1)
        is_hair = graphcut.cut_mask(cv2.resize(gain, size, interpolation=cv2.INTER_CUBIC), view.detail, smoothness)

        skin, hat = (cv2.resize(label_logits[label] - label_logits[BACKGROUND], size) for label in (SKIN, HAT))
        labels = np.where(hat > skin, np.uint8(HAT), np.uint8(SKIN))
        labels[np.maximum(skin, hat) <= 0] = BACKGROUND
        labels[_remove_detached_regions(is_hair, view)] = HAIR
        return Segmentation(labels, shape.code)


def _get_neck_row(view: HeadView) -> int:
    """Return the row of `view.detail` that is NECK_HEADS below the head box."""
    _, top, _, bottom = view.window.tolist()
    return round((float(view.box[3]) + NECK_HEADS * view.head_px - top) * len(view.detail) / (bottom - top))


def _remove_detached_regions(is_hair: np.ndarray, view: HeadView) -> np.ndarray:
    """Remove the connected regions that lie wholly below the neck: they are clothing of the hair's color."""
    neck_row = _get_neck_row(view)
    if not is_hair[neck_row:].any():
        return is_hair
    region_count, regions = cv2.connectedComponents(is_hair.view(np.uint8))
    is_attached = np.bincount(regions[:neck_row].ravel(), minlength=region_count) > 0
    return is_hair & is_attached[regions]


def compute_size_weights(head_px: float) -> np.ndarray:
    """Return the weights (2,) of the calibrations for small and for large heads."""
    large_weight = np.interp(head_px, CALIBRATED_HEAD_PX, (0, 1))
    return np.array([1 - large_weight, large_weight])


def compute_hair_logits(label_logits: np.ndarray) -> np.ndarray:
    """Return the log-odds of hair (h, w), from the logits of the four labels (4, h, w)."""
    other_logits = label_logits[[BACKGROUND, SKIN, HAT]]
    largest = other_logits.max(0)
    return label_logits[HAIR] - largest - np.log(np.exp(other_logits - largest).sum(0))


def align_coarse_map(hair_logits: np.ndarray, window: np.ndarray, head_window: np.ndarray) -> np.ndarray:
    """Convert `hair_logits` over `window` to IMI's input: probabilities (SHAPE_PX, SHAPE_PX) over `head_window`."""
    return resample_to_window(1 / (1 + np.exp(-hair_logits.clip(-30, 30))), window, head_window, SHAPE_PX)
