"""Head detection and verification in one image."""

from collections.abc import Sequence

import numpy as np

from streamproc.analysis.crops import extract_scaled
from streamproc.config.choices import MIN_HEAD_SCORE
from streamproc.config.settings import Settings
from streamproc.inference.models import Models, load_models
from streamproc.media.image import ImageSource, crop_window
from streamproc_detectors.detections import Detections
from streamproc_segmenter.alignment import OUTSIDE_GRAY, VERIFIER_VIEW_PX, get_head_window

MIN_DETECTABLE_PX = 10  # the smallest head height that the detector finds in its input
STILL_SIDE_RANGE_PX = (128, 1280)  # the detector reads a still image at its own size, within this range
MIN_FRAME_SIDE_PX = 640  # a video frame is not downscaled below this, because small frames cost little
PEDESTRIAN_ASPECT_RATIO = 1.8  # an image with this ratio of height to width is a pedestrian crop
PRIMARY_CANDIDATE_COUNT = 3
MIN_PRIMARY_SCORE = 0.05
# A confident candidate is not verified if every other one rates below this fraction of it.
CONFIDENT_SCORE, MIN_CONTENDER_RATIO = 0.6, 0.4


class HeadAnalyzer:
    def __init__(self, settings: Settings, models: Models | None = None) -> None:
        self._min_scale = MIN_DETECTABLE_PX / settings.min_head_px
        self._models = models or load_models(settings)

    def resize_frame(self, frame: ImageSource) -> np.ndarray:
        """Return a video frame as RGB, at the size that the detector reads."""
        return extract_scaled(frame, max(min(MIN_FRAME_SIDE_PX / max(frame.size), 1), self._min_scale))

    def detect(self, image: ImageSource, min_score: float = MIN_HEAD_SCORE) -> Detections:
        """Return a still image's verified heads, with the highest score first."""
        detections = self.rescore_detections(image, self.detect_candidates(image))
        return detections[detections.scores >= min_score].sort_by_score()

    def detect_candidates(self, image: ImageSource) -> Detections:
        """Return the detector's unverified output for a still image."""
        longest_side = max(image.size)
        rgb = extract_scaled(image, max(np.clip(longest_side, *STILL_SIDE_RANGE_PX) / longest_side, self._min_scale))
        return self._models.detector(rgb).scale(np.divide(image.size, rgb.shape[1::-1]))

    def compute_verifier_logits(self, image: ImageSource, xyxy: np.ndarray) -> np.ndarray:
        """Return the hair network's log-odds (n,) that each box of `xyxy` (n, 4) is a head."""
        return self.verify_views([crop_verifier_view(image, box) for box in xyxy])

    def verify_views(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """Return the hair network's log-odds (n,) that each view from `crop_verifier_view` shows a head."""
        return np.array([prediction.head_logit for prediction in self._models.hair_network.predict(views)])

    def rescore_detections(self, image: ImageSource, candidates: Detections) -> Detections:
        """Replace the detector's scores by their fusion with the verifier's."""
        verifier_logits = self.compute_verifier_logits(image, candidates.xyxy)
        logits = self._models.calibration.fuse_head_logits(candidates.scores, verifier_logits)
        return Detections(candidates.xyxy, 1 / (1 + np.exp(-logits)))

    def select_primary_head(self, image: ImageSource) -> np.ndarray:
        """Return the box (4,) of the head nearest the center of a portrait or the top of a pedestrian crop.

        If no head is detected, the box is where one is expected.
        """
        width, height = image.size
        is_pedestrian = height >= PEDESTRIAN_ASPECT_RATIO * width
        expected_px = min(0.17 * height, 0.8 * width) if is_pedestrian else 0.6 * min(width, height)
        expected_center = np.array([width / 2, 0.6 * expected_px if is_pedestrian else 0.42 * height])

        candidates = self.detect_candidates(image)
        head_px = candidates.sizes.max(1)
        distances = np.hypot(*(candidates.centers - expected_center).T) / np.sqrt(expected_px * head_px)
        priors = np.exp(-1.5 * distances) * np.minimum(head_px / expected_px, 1) ** 0.5
        ratings = priors * candidates.scores
        shortlist = np.argsort(-ratings, kind="stable")[:PRIMARY_CANDIDATE_COUNT]
        is_contender = ratings >= MIN_CONTENDER_RATIO * ratings.max(initial=0)
        if np.count_nonzero(is_contender) == 1 and candidates.scores[shortlist[0]] >= CONFIDENT_SCORE:
            return candidates.xyxy[shortlist[0]]
        verified = self.rescore_detections(image, candidates[shortlist])
        if verified.scores.max(initial=0) >= MIN_PRIMARY_SCORE:
            return verified.xyxy[np.argmax(np.minimum(verified.scores, 0.7) * priors[shortlist])]
        half_size = expected_px * np.array([0.42, 0.5])
        expected_box = np.concatenate([expected_center - half_size, expected_center + half_size])
        return expected_box.clip(0, [width, height, width, height])


def crop_verifier_view(image: ImageSource, box: np.ndarray) -> np.ndarray:
    return crop_window(image, get_head_window(box), VERIFIER_VIEW_PX, OUTSIDE_GRAY)
