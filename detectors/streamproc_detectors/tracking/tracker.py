"""The life cycle of tracks: activation, association with each frame's detections, and expiry."""

from dataclasses import dataclass

import numpy as np

from streamproc_detectors.boxes import compute_intersection_over_smaller
from streamproc_detectors.camera_motion import transform_points
from streamproc_detectors.detections import Detections
from streamproc_detectors.tracking import kalman
from streamproc_detectors.tracking.appearance import APPEARANCE_SIZE
from streamproc_detectors.tracking.association import compute_geometry_costs, match_greedily

ACTIVATION_THRESHOLD = 0.45  # a detection with a lower score can only continue a track
ASSOCIATION_THRESHOLD = 0.25  # the lowest score that is worth passing to the tracker
MAX_ACTIVATION_OVERLAP = 0.4  # with a detection that continues a track
ESTABLISHED_HIT_COUNT = 3
TENTATIVE_TRACK_TIMEOUT_S = 0.5
LOST_TRACK_TIMEOUT_S = 4.0
# One frame's colors cannot bridge a longer gap reliably. After it, a detection starts a new track, which names the
# lost tracks that it may continue; the caller decides once it has seen more of the person.
MAX_ASSOCIATION_GAP_S = 0.7
MAX_PREDECESSOR_COST = 20.0
MAX_PREDICTION_S = 3.0
MAX_RESTING_DISTANCE = 0.2  # of appearances, for a resting track to be matched after a longer gap
# A track that has not moved for RESTING_AFTER_S expires after RESTING_TRACK_TIMEOUT_S instead, so that occluding a
# poster or a seated person does not create a new track.
RESTING_AFTER_S = 3.0
RESTING_TRACK_TIMEOUT_S = 30.0
RESTING_RADIUS_HEADS = 0.5
MAX_RESTING_PREDICTION_S = 0.5

MAX_COST = 10.0
APPEARANCE_WEIGHT = 18.0
TENTATIVE_TRACK_COST = 0.7
MISSED_FRAME_COST = 1.0
APPEARANCE_UPDATE_RATE = 0.3
SIZE_UPDATE_RATE = 0.4

TRACK_STATE = np.dtype(
    [
        ("tracker_id", int),
        ("hit_count", int),
        ("last_seen_s", float),
        ("kalman", kalman.KALMAN_STATE),  # at last_seen_s
        ("head_px", float),
        ("last_moved_s", float),
        ("rest_position", float, 2),  # at last_moved_s
        ("appearance", np.float32, APPEARANCE_SIZE),
    ]
)


@dataclass(frozen=True)
class TrackedDetections:
    """The detections of one frame that belong to a track."""

    tracker_ids: list[int]
    detections: Detections
    appearances: np.ndarray  # one row for each detection
    # For each track that starts in this frame: the geometry cost of continuing each lost track, by that track's id.
    predecessor_costs: dict[int, dict[int, float]]


class Tracker:
    """Links detections by position, size and color. A tracker id is never used twice."""

    def __init__(self) -> None:
        self._tracks = np.empty(0, TRACK_STATE)
        self._next_id = 0
        self._now_s = -np.inf

    @property
    def tracker_ids(self) -> set[int]:
        """The ids of the tracks that have not expired."""
        return set(self._tracks["tracker_id"].tolist())

    @property
    def last_motion_s(self) -> float:
        """The last time at which a current track started or moved."""
        return float(self._tracks["last_moved_s"].max(initial=-np.inf))

    def update(
        self,
        detections: Detections,
        appearances: np.ndarray,
        seconds: float,
        camera_motion: np.ndarray,
        appearance_reliability: float = 1.0,
    ) -> TrackedDetections:
        """Process the `detections` of the frame at `seconds`.

        `appearances` (n, APPEARANCE_SIZE) has a row for each detection. `camera_motion` (2, 3) maps the previous
        frame's pixels to this one's. `appearance_reliability`, from 0 to 1, scales the weight of the appearances.
        """
        previous_s = self._now_s
        self._expire_tracks(seconds)
        self._compensate_camera_motion(camera_motion)
        tracks = self._tracks
        is_resting, is_lost = _is_resting(tracks), tracks["last_seen_s"] < previous_s
        elapsed_s = np.minimum(seconds - tracks["last_seen_s"], MAX_PREDICTION_S)
        prediction_s = np.where(is_resting & is_lost, np.minimum(elapsed_s, MAX_RESTING_PREDICTION_S), elapsed_s)
        predicted = kalman.predict_states(tracks["kalman"], prediction_s)

        geometry_costs = compute_geometry_costs(predicted, tracks["head_px"], elapsed_s, detections)
        distances = appearance_reliability * (1 - tracks["appearance"] @ appearances.T)
        track_costs = TENTATIVE_TRACK_COST * (tracks["hit_count"] < ESTABLISHED_HIT_COUNT) + MISSED_FRAME_COST * is_lost
        costs = geometry_costs + APPEARANCE_WEIGHT * distances + track_costs[:, None]
        is_recent = ~is_lost | (elapsed_s <= MAX_ASSOCIATION_GAP_S)
        is_allowed = is_recent[:, None] | (is_resting[:, None] & (distances <= MAX_RESTING_DISTANCE))
        costs[~is_allowed] = np.inf
        rows, columns = match_greedily(costs, MAX_COST)
        matched = detections[columns]
        tracks[rows] = _correct_tracks(tracks[rows], predicted[rows], matched, appearances[columns], seconds)

        overlaps = compute_intersection_over_smaller(detections.xyxy, matched.xyxy).max(1, initial=0)
        new_columns = np.flatnonzero((detections.scores >= ACTIVATION_THRESHOLD) & (overlaps < MAX_ACTIVATION_OVERLAP))
        new_ids = self._activate_tracks(detections[new_columns], appearances[new_columns], seconds)
        geometry_costs[rows] = np.inf
        predecessor_costs = {
            new_id: _select_predecessors(tracks["tracker_id"], geometry_costs[:, column])
            for new_id, column in zip(new_ids, new_columns, strict=True)
        }
        tracked_columns = np.concatenate([columns, new_columns])
        tracker_ids = tracks["tracker_id"][rows].tolist() + new_ids
        return TrackedDetections(
            tracker_ids, detections[tracked_columns], appearances[tracked_columns], predecessor_costs
        )

    def extend_visible_tracks(self, seconds: float) -> list[int]:
        """Advance to `seconds`, given that the scene has not changed. Returns the ids of the tracks still in view."""
        tracks = self._tracks
        is_visible = tracks["last_seen_s"] == self._now_s
        tracks["last_seen_s"][is_visible] = seconds
        tracks["kalman"]["velocity"][is_visible] = 0
        self._expire_tracks(seconds)
        return tracks["tracker_id"][is_visible].tolist()

    def remove_tracks(self, tracker_ids: set[int]) -> None:
        self._tracks = self._tracks[~np.isin(self._tracks["tracker_id"], list(tracker_ids))]

    def _expire_tracks(self, seconds: float) -> None:
        """A track that the previous frame showed has missed no frame, so it is kept however late this one comes."""
        tracks = self._tracks
        is_tentative = tracks["hit_count"] < ESTABLISHED_HIT_COUNT
        timeouts_s = np.where(is_tentative, TENTATIVE_TRACK_TIMEOUT_S, LOST_TRACK_TIMEOUT_S)
        timeouts_s[_is_resting(tracks)] = RESTING_TRACK_TIMEOUT_S
        self._tracks = tracks[(tracks["last_seen_s"] == self._now_s) | (seconds - tracks["last_seen_s"] <= timeouts_s)]
        self._now_s = seconds

    def _compensate_camera_motion(self, camera_motion: np.ndarray) -> None:
        tracks = self._tracks
        tracks["kalman"]["position"] = transform_points(tracks["kalman"]["position"], camera_motion)
        tracks["rest_position"] = transform_points(tracks["rest_position"], camera_motion)
        tracks["head_px"] *= np.hypot(*camera_motion[0, :2])

    def _activate_tracks(self, detections: Detections, appearances: np.ndarray, seconds: float) -> list[int]:
        tracks = np.zeros(len(detections), TRACK_STATE)
        tracks["tracker_id"] = self._next_id + np.arange(len(detections))
        tracks["hit_count"] = 1
        tracks["last_seen_s"] = tracks["last_moved_s"] = seconds
        tracks["kalman"] = kalman.initialize_states(detections.centers)
        tracks["head_px"] = detections.sizes.max(1)
        tracks["rest_position"] = detections.centers
        tracks["appearance"] = appearances
        if len(tracks):
            self._tracks = np.concatenate([self._tracks, tracks])
            self._next_id += len(tracks)
        return tracks["tracker_id"].tolist()


def _is_resting(tracks: np.ndarray) -> np.ndarray:
    return tracks["last_seen_s"] - tracks["last_moved_s"] >= RESTING_AFTER_S


def _select_predecessors(tracker_ids: np.ndarray, costs: np.ndarray) -> dict[int, float]:
    is_near = costs < MAX_PREDECESSOR_COST
    return dict(zip(tracker_ids[is_near].tolist(), costs[is_near].tolist(), strict=True))


def _correct_tracks(
    tracks: np.ndarray, predicted: np.ndarray, detections: Detections, appearances: np.ndarray, seconds: float
) -> np.ndarray:
    tracks["kalman"] = kalman.correct_states(predicted, detections.centers)
    tracks["head_px"] += SIZE_UPDATE_RATE * (detections.sizes.max(1) - tracks["head_px"])
    rates = APPEARANCE_UPDATE_RATE * detections.scores[:, None]
    blended = tracks["appearance"] + rates * (appearances - tracks["appearance"])
    tracks["appearance"] = blended / np.linalg.norm(blended, axis=1, keepdims=True)
    tracks["last_seen_s"] = seconds
    tracks["hit_count"] += 1
    positions = tracks["kalman"]["position"]
    has_moved = np.hypot(*(positions - tracks["rest_position"]).T) > RESTING_RADIUS_HEADS * tracks["head_px"]
    tracks["rest_position"][has_moved] = positions[has_moved]
    tracks["last_moved_s"][has_moved] = seconds
    return tracks
