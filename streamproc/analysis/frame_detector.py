"""Head detection in the consecutive frames of one camera."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamproc.analysis.heads import HeadAnalyzer
from streamproc.analysis.track_images import ContextFrame
from streamproc.analysis.zones import filter_by_size_and_zone
from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc.media.image import ImageSource
from streamproc_detectors.detections import Detections
from streamproc_detectors.motion import FrameChange, MotionGate, detect_in_regions
from streamproc_detectors.tracking.appearance import ReliabilityEstimator, compute_appearances
from streamproc_segmenter.color import SceneSample


@dataclass(frozen=True, eq=False)
class DetectedFrame:
    """A frame and its heads. Coordinates are in pixels of `rgb`, which `to_image_scale` converts to the image's."""

    image: ImageSource
    seconds: float
    rgb: np.ndarray  # the image at the size that the detector reads
    to_image_scale: np.ndarray  # (2,)
    change: FrameChange
    detections: Detections
    appearances: np.ndarray  # one row for each detection
    appearance_reliability: float

    @cached_property
    def scene(self) -> SceneSample:
        return SceneSample.from_rgb(self.rgb)

    @cached_property
    def context(self) -> ContextFrame:
        return ContextFrame(self.rgb)


class FrameDetector:
    """Runs the detector on the changed regions of each frame, and keeps the earlier detections elsewhere."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._head_analyzer, self._detector = HeadAnalyzer(settings), load_models(settings).detector
        self._motion_gate, self._reliability_estimator = MotionGate(), ReliabilityEstimator()
        self._detections = Detections.empty()

    def detect(self, image: ImageSource, seconds: float, interval_s: float) -> DetectedFrame:
        """Return the heads that pass the size and zone settings. `interval_s` is the time between frames."""
        rgb = self._head_analyzer.resize_frame(image)
        change = self._motion_gate.update(rgb, self._detections, interval_s)
        self._detections = detections = detect_in_regions(self._detector, rgb, change.regions, self._detections)
        to_image_scale = np.divide(image.size, rgb.shape[1::-1])
        detections = detections[filter_by_size_and_zone(detections.scale(to_image_scale), image.size, self._settings)]
        appearances = compute_appearances(rgb, detections.xyxy)
        reliability = self._reliability_estimator.update(rgb, interval_s)
        return DetectedFrame(image, seconds, rgb, to_image_scale, change, detections, appearances, reliability)
