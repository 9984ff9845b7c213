"""Evidence that a recording shows heads which the settings miss: rotated ones, or ones below `min_head_px`."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from streamproc.analysis.frame_detector import DetectedFrame
from streamproc.analysis.heads import MIN_DETECTABLE_PX, HeadAnalyzer
from streamproc.analysis.zones import is_large_enough
from streamproc.config.settings import Settings
from streamproc.media.image import ArrayImage, ImageSource
from streamproc_detectors.boxes import get_areas

SAMPLE_COUNT = 3
MIN_SAMPLE_INTERVAL_S = 1.0
REGION_MARGIN_PX = 32  # in the detector's input
FULL_SEARCH_SIDE_PX, QUICK_SEARCH_SIDE_PX = 1280, 640
MAX_FALSE_TRACK_COUNT = 2
MIN_HEAD_SCORE = 0.9
ROTATIONS = 0, 90, 180, 270
MIN_ROTATED_RATIO = 2.0  # of the evidence for a rotation to the evidence for upright heads


@dataclass(frozen=True)
class ViewEvidence:
    """The evidence of one chunk. Add the chunks of a recording with `+`."""

    track_count: int = 0
    heads_by_rotation: Counter[int] = field(default_factory=Counter)  # by the clockwise rotation that uprights them
    small_heads_px: float = 0  # the height of the largest upright head that is below `min_head_px`

    def __add__(self, other: ViewEvidence) -> ViewEvidence:
        return ViewEvidence(
            self.track_count + other.track_count,
            self.heads_by_rotation + other.heads_by_rotation,
            max(self.small_heads_px, other.small_heads_px),
        )

    def format_warning(self, settings: Settings) -> str | None:
        """Return what is wrong with `settings` for this recording, with the remedy; or None."""
        rotation, head_count = max(self.heads_by_rotation.items(), key=lambda item: item[1], default=(0, 0))
        if rotation and head_count >= MIN_ROTATED_RATIO * max(self.heads_by_rotation[0], 1):
            orientation = "upside down" if rotation == 180 else "sideways"
            return f"the heads are {orientation}; index it again with --rotate {(settings.rotate + rotation) % 360}"
        if self.small_heads_px and not self.track_count:
            suggested_px = max(int(0.8 * self.small_heads_px), MIN_DETECTABLE_PX)
            return (
                f"the heads are about {self.small_heads_px:.0f} px high, below min_head_px ({settings.min_head_px}); "
                f"index it again with --min-head-px {suggested_px}"
            )
        return None


@dataclass(frozen=True)
class MotionSample:
    image: ImageSource
    seconds: float
    region: np.ndarray  # (4,), the largest changed region, in pixels of the image


class ViewSampler:
    """Keeps the frames with the largest changed regions, and searches them if tracking has found few heads."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._samples: list[MotionSample] = []
        self._is_first_frame = True

    def add_frame(self, frame: DetectedFrame, track_count: int) -> None:
        is_first_frame, self._is_first_frame = self._is_first_frame, False
        if is_first_frame or track_count > MAX_FALSE_TRACK_COUNT or not len(regions := frame.change.regions):
            return
        region = regions[get_areas(regions).argmax()] + REGION_MARGIN_PX * np.array([-1, -1, 1, 1])
        region = (region * np.tile(frame.to_image_scale, 2)).round().clip(0, np.tile(frame.image.size, 2))
        candidates = [*self._samples, MotionSample(frame.image, frame.seconds, region)]
        self._samples = []
        for sample in sorted(candidates, key=lambda candidate: -get_areas(candidate.region)):
            is_distinct = all(abs(sample.seconds - kept.seconds) >= MIN_SAMPLE_INTERVAL_S for kept in self._samples)
            if is_distinct and len(self._samples) < SAMPLE_COUNT:
                self._samples.append(sample)

    def collect_evidence(self, track_count: int) -> ViewEvidence:
        """Search the samples, if the `track_count` tracks are few enough to be false positives."""
        evidence = ViewEvidence(track_count, Counter({0: track_count}))
        if not track_count:
            return sum((self._search_sample(sample, FULL_SEARCH_SIDE_PX) for sample in self._samples), evidence)
        if track_count <= MAX_FALSE_TRACK_COUNT and len(self._samples) > 1:  # a one-second file is not worth the cost
            return evidence + self._search_sample(self._samples[0], QUICK_SEARCH_SIDE_PX)
        return evidence

    def _search_sample(self, sample: MotionSample, max_side_px: int) -> ViewEvidence:
        x1, y1, x2, y2 = sample.region.tolist()
        scale = min(max_side_px / max(x2 - x1, y2 - y1), 1)
        size = max(round((x2 - x1) * scale), 1), max(round((y2 - y1) * scale), 1)
        rgb = sample.image.extract_rgb((x1, y1, x2, y2), size)
        analyzer, heads = HeadAnalyzer(self._settings), {}
        for rotation in ROTATIONS:
            rotated = ArrayImage(np.ascontiguousarray(np.rot90(rgb, -rotation // 90)))
            heads[rotation] = analyzer.detect(rotated, MIN_HEAD_SCORE).scale((1 / scale, 1 / scale))
        small_heads = heads[0][~is_large_enough(heads[0], self._settings.min_head_px)]
        counts = Counter({rotation: len(detections) for rotation, detections in heads.items()})
        return ViewEvidence(0, counts, float(small_heads.sizes[:, 1].max(initial=0)))
