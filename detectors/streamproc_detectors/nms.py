"""Non-maximum suppression."""

import cv2
import numpy as np

from streamproc_detectors.boxes import compute_intersection_over_smaller, compute_iou
from streamproc_detectors.detections import Detections

SUPPRESSION_IOU = 0.35
VOTING_IOU = 0.55
NESTED_OVERLAP = 0.85
NESTED_SCORE_RATIO = 0.75
BATCH_SIZE = 64  # bounds the pairwise matrices, which would take gigabytes for a crowd


def apply_weighted_nms(candidates: Detections) -> Detections:
    """Keep the best of each group of overlapping boxes, moved to the weighted mean of its close matches.

    A box inside or around one with a much higher score is removed too: it is the same head at the wrong scale.
    The result has the highest score first.
    """
    xywh = np.column_stack([candidates.xyxy[:, :2], candidates.sizes])
    kept = candidates[np.array(cv2.dnn.NMSBoxes(xywh, candidates.scores.astype(np.float32), 0, SUPPRESSION_IOU), int)]
    is_nested = np.zeros(len(kept), bool)
    for start in range(0, len(kept), BATCH_SIZE):
        batch = kept[start : start + BATCH_SIZE]  # a view, so that the assignment below changes `kept`
        votes = (compute_iou(batch.xyxy, candidates.xyxy) > VOTING_IOU) * candidates.scores**2
        batch.xyxy[:] = votes @ candidates.xyxy / votes.sum(1, keepdims=True)
        overlaps = compute_intersection_over_smaller(batch.xyxy, kept.xyxy) > NESTED_OVERLAP
        is_weaker = kept.scores < NESTED_SCORE_RATIO * batch.scores[:, None]
        is_nested |= (overlaps & is_weaker).any(0)
    return kept[~is_nested]
