"""The data that is kept of a track while it lasts, in bounded memory. Nothing here runs a network."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from streamproc.analysis.crops import BodyCrop, HeadCrop
from streamproc.analysis.track_images import ContextFrame
from streamproc.analysis.track_result import TrackResult
from streamproc_detectors.tracking.appearance import APPEARANCE_SIZE
from streamproc_detectors.tracking.movement import MovementDetector
from streamproc_detectors.tracking.trajectory import MAX_POINTS, Trajectory
from streamproc_segmenter.clothing import ClothingObservation
from streamproc_segmenter.color import SceneSample
from streamproc_segmenter.descriptor import HairObservation

MAX_RECENT_POINTS = 50
MAX_VIEW_COUNT = 4
MIN_VIEW_INTERVAL_S = 0.7  # views that are closer in time are redundant
MIN_QUALITY_RATIO = 1.2  # of a view to the one that it replaces


@dataclass(eq=False, kw_only=True)
class CropCandidate:
    seconds: float
    quality: float
    scene: SceneSample


@dataclass(eq=False, kw_only=True)
class HeadCandidate(CropCandidate):
    """`TrackAnalyzer` fills in the optional fields when it needs them."""

    crop: HeadCrop
    detector_score: float
    head_logit: float | None = None
    observation: HairObservation | None = None
    labels: np.ndarray | None = None


@dataclass(eq=False, kw_only=True)
class BodyCandidate(CropCandidate):
    crop: BodyCrop
    observation: ClothingObservation | None = None


@dataclass(eq=False)
class TrackBuffer:
    tracker_id: int
    frame_size: tuple[int, int]
    start_s: float
    movement: MovementDetector
    predecessor_costs: dict[int, float]  # from the tracker; emptied once relinking has been decided
    hit_count: int = 0
    confident_hit_count: int = 0
    appearance_sum: np.ndarray = field(default_factory=lambda: np.zeros(APPEARANCE_SIZE, np.float32))  # by quality
    heads: list[HeadCandidate] = field(default_factory=list)  # best first
    bodies: list[BodyCandidate] = field(default_factory=list)  # best first
    context: ContextFrame = field(init=False)  # of the best head only, or frames would dominate a camera's memory
    is_confirmed: bool = False
    description: TrackResult | None = None  # cached until the candidates change
    _recent_points: list[list[float]] = field(default_factory=list)  # rows of seconds, x1, y1, x2, y2
    _earlier_trajectory: Trajectory | None = None

    @property
    def end_s(self) -> float:
        return self._recent_points[-1][0]

    @property
    def last_box(self) -> list[float]:
        return self._recent_points[-1][1:]

    def add_point(self, seconds: float, box: list[float]) -> None:
        self._recent_points.append([seconds, *box])
        if len(self._recent_points) > MAX_RECENT_POINTS:
            trajectory, self._recent_points = self.build_trajectory(), self._recent_points[-1:]
            is_too_long = len(trajectory) > MAX_POINTS + MAX_RECENT_POINTS
            self._earlier_trajectory = trajectory.simplify() if is_too_long else trajectory

    def build_trajectory(self) -> Trajectory:
        recent = Trajectory.from_rows(self._recent_points).simplify()
        return self._earlier_trajectory.concatenate(recent) if self._earlier_trajectory else recent

    def append_track(self, later: TrackBuffer) -> None:
        """Continue this track with `later`, which starts after its end."""
        self._earlier_trajectory = self.build_trajectory().concatenate(later.build_trajectory())
        self._recent_points = later._recent_points[-1:]
        if later.heads[0].quality > self.heads[0].quality:
            self.context = later.context
        self.heads = sorted(self.heads + later.heads, key=lambda head: -head.quality)[:MAX_VIEW_COUNT]
        self.bodies = sorted(self.bodies + later.bodies, key=lambda body: -body.quality)[:MAX_VIEW_COUNT]
        self.hit_count += later.hit_count
        self.confident_hit_count += later.confident_hit_count
        self.is_confirmed |= later.is_confirmed
        self.predecessor_costs = {}
        self.appearance_sum += later.appearance_sum
        self.movement.has_moved |= later.movement.has_moved
        self.description = None

    def add_candidate[Candidate: CropCandidate](
        self, candidates: list[Candidate], age_limit_s: float, quality: float, make_candidate: Callable[[], Candidate]
    ) -> bool:
        """Add a view to `candidates`, which is `heads` or `bodies`, if its `quality` is among the best.

        It competes with the views after `age_limit_s`, or else with the worst of a full list. `make_candidate` crops
        it, and is called only if it is added. Returns whether it is now the best.
        """
        competing = [other for other in candidates if other.seconds > age_limit_s] or candidates[MAX_VIEW_COUNT - 1 :]
        if competing and quality < MIN_QUALITY_RATIO * competing[-1].quality:
            return False
        if competing:
            candidates.remove(competing[-1])
        candidates.append(candidate := make_candidate())
        candidates.sort(key=lambda other: -other.quality)
        self.description = None
        return candidates[0] is candidate
