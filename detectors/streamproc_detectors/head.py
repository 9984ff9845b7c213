"""The default head detector: one small network over an image pyramid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from streamproc_detectors.detections import MIN_SCORE, Detections
from streamproc_detectors.nms import apply_weighted_nms

STRIDE_PX = 8
SIDE_STEP_PX = 32  # the network's coarsest stride, of which its input's sides must be multiples
UNIT_BOX_PX = 32
HEAD_RANGE_PX = (9.0, 110.0)  # the head heights that the network is trained on
NEXT_LEVEL_MIN_PX = 80  # heads from this height are also detected at the next level, which is a quarter as large
MIN_BOX_PX = 3
PADDING_RGB = (114, 114, 114)


@dataclass(frozen=True)
class HeadDetector:
    """A `Detector`. `network` maps images (n, h, w, 3) to score logits and box codes, one for each 8 px cell."""

    network: Callable[[np.ndarray], Sequence[np.ndarray]]

    def __call__(self, rgb: np.ndarray, min_score: float = MIN_SCORE) -> Detections:
        image_size = rgb.shape[1::-1]
        levels = [self._detect_level(rgb, min_score)]
        while min(rgb.shape[:2]) > 1.2 * NEXT_LEVEL_MIN_PX:
            for _ in range(2):
                rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR)
            detections = self._detect_level(rgb, min_score)
            is_large = detections.sizes[:, 1] >= NEXT_LEVEL_MIN_PX / 4
            levels.append(detections[is_large].scale(np.divide(image_size, rgb.shape[1::-1])))
        return apply_weighted_nms(Detections.concatenate(levels))

    def _detect_level(self, rgb: np.ndarray, min_score: float) -> Detections:
        height, width = rgb.shape[:2]
        if height % SIDE_STEP_PX or width % SIDE_STEP_PX:
            padding = 0, -height % SIDE_STEP_PX, 0, -width % SIDE_STEP_PX
            rgb = cv2.copyMakeBorder(rgb, *padding, cv2.BORDER_CONSTANT, value=PADDING_RGB)
        score_logits, box_codes = (output[0] for output in self.network(np.ascontiguousarray(rgb[None])))
        rows, columns = np.nonzero(score_logits[0] > np.log(min_score / (1 - min_score)))
        codes = box_codes[:, rows, columns].T
        sizes = UNIT_BOX_PX * np.exp(codes[:, 2:])
        centers = (np.column_stack([columns, rows]) + 0.5) * STRIDE_PX + codes[:, :2] * sizes
        xyxy = np.hstack([centers - sizes / 2, centers + sizes / 2]).clip(0, [width, height, width, height])
        detections = Detections(xyxy, 1 / (1 + np.exp(-score_logits[0, rows, columns].astype(float))))
        return detections[detections.sizes.min(1) >= MIN_BOX_PX]
