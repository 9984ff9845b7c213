"""Collects the best views of a camera's tracks, and decides which tracks are reported."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamproc.analysis.crops import VIDEO_CLOSE_UP_MIN_PX, BodyCrop, HeadCrop
from streamproc.analysis.frame_detector import DetectedFrame
from streamproc.analysis.relinking import find_predecessor
from streamproc.analysis.track_analyzer import TrackAnalyzer
from streamproc.analysis.track_buffer import MIN_VIEW_INTERVAL_S, BodyCandidate, HeadCandidate, TrackBuffer
from streamproc.analysis.track_result import STATIONARY_AFTER_S, TrackResult
from streamproc.analysis.view_quality import rate_body_views, rate_head_views
from streamproc.config.settings import Settings
from streamproc_detectors.tracking.movement import MovementDetector
from streamproc_detectors.tracking.tracker import ACTIVATION_THRESHOLD, TrackedDetections, Tracker

# A track is confirmed once its detections cover MIN_OBSERVED_S, each counting for one frame interval, and its head
# logit reaches a threshold that falls with its duration: most short tracks are hands and bags.
MIN_OBSERVED_S, MAX_REQUIRED_HITS = 0.55, 3
DURATIONS_S, REQUIRED_HEAD_LOGITS = (0.6, 1.6), (5.0, 1.5)
# This fraction of a track's detections, within this range, must reach ACTIVATION_THRESHOLD.
CONFIDENT_FRACTION, CONFIDENT_HIT_RANGE = 0.3, (2, 8)
RELINK_AFTER_S = 2.0  # a new track is compared with the lost ones at this age, or when it ends or is first reported
SETTLED_AFTER_S = 1.2  # for a track that has moved
MONOCHROME_QUALITY_FACTOR = 0.2  # so that views in color replace those from before a camera left infrared mode


class ActiveTrack(NamedTuple):
    tracker_id: int
    last_seen_s: float
    box: list[float]  # x1, y1, x2, y2 at last_seen_s
    stationary: bool  # as in `TrackResult`
    is_settled: bool


class TrackCollector:
    """Times are the source's seconds. Multiplied by `time_scale`, they are the scene's."""

    def __init__(self, settings: Settings, tracker: Tracker, time_scale: float) -> None:
        self._analyzer, self._tracker = TrackAnalyzer(settings), tracker
        self._time_scale = time_scale
        # By the tracker's current id. After relinking, a buffer's own `tracker_id` stays that of its first part.
        self._buffers: dict[int, TrackBuffer] = {}
        self._now_s = self._interval_s = 0.0
        self.reported_count = 0

    def add_frame(self, frame: DetectedFrame, tracked: TrackedDetections, interval_s: float) -> None:
        """Extend the trajectories, and crop the views that are among their track's best."""
        self._now_s, self._interval_s = frame.seconds, interval_s
        self._update_movement(frame, tracked)
        if not tracked.tracker_ids:
            return
        heads = tracked.detections.scale(frame.to_image_scale)
        color_factor = MONOCHROME_QUALITY_FACTOR if frame.scene.is_monochrome() else 1
        head_qualities = color_factor * rate_head_views(heads, frame.image.size)
        body_qualities = color_factor * rate_body_views(heads, frame.image.size)
        for index, tracker_id in enumerate(tracked.tracker_ids):
            buffer, box = self._buffers[tracker_id], heads.xyxy[index]
            buffer.add_point(frame.seconds, box.tolist())
            buffer.hit_count += 1
            buffer.appearance_sum += body_qualities[index] * tracked.appearances[index]
            if heads.scores[index] >= ACTIVATION_THRESHOLD:
                buffer.confident_hit_count += 1
                self._add_views(buffer, frame, box, heads.scores[index], head_qualities[index], body_qualities[index])

    def extend_tracks(self, tracker_ids: Iterable[int], seconds: float) -> None:
        """Repeat the last box of each track at `seconds`."""
        self._now_s = seconds
        for tracker_id in tracker_ids:
            buffer = self._buffers[tracker_id]
            buffer.add_point(seconds, buffer.last_box)

    def confirm_active_tracks(self) -> list[ActiveTrack]:
        """Return the confirmed tracks. They are relinked first, so that a reported id never changes."""
        self._confirm(list(self._buffers.values()))
        self._relink(lambda _, buffer: buffer.is_confirmed)
        return [self._get_status(buffer) for buffer in self._buffers.values() if buffer.is_confirmed]

    def describe_active_tracks(self, tracker_ids: Iterable[int]) -> list[TrackResult]:
        buffers_by_id = {buffer.tracker_id: buffer for buffer in self._buffers.values()}
        buffers = [buffers_by_id[tracker_id] for tracker_id in tracker_ids]
        return [
            replace(result, stationary=status.stationary, is_settled=status.is_settled)
            for status, result in zip(
                map(self._get_status, buffers), self._analyzer.describe_tracks(buffers), strict=True
            )
        ]

    def close_ended_tracks(self) -> list[TrackResult]:
        """Return the confirmed tracks that the tracker has expired, unless a newer track may still continue them."""
        current_ids = self._tracker.tracker_ids
        latest_start_s = self._now_s - RELINK_AFTER_S / self._time_scale
        self._relink(lambda key, buffer: key not in current_ids or buffer.start_s <= latest_start_s)
        kept_ids = current_ids.union(*(buffer.predecessor_costs for buffer in self._buffers.values()))
        ended = [self._buffers.pop(key) for key in list(self._buffers) if key not in kept_ids]
        if not ended:
            return []
        self._confirm(ended)
        confirmed = [buffer for buffer in ended if buffer.is_confirmed]
        self.reported_count += len(confirmed)
        return [
            replace(result, stationary=self._is_stationary(buffer))
            for buffer, result in zip(confirmed, self._analyzer.describe_tracks(confirmed), strict=True)
        ]

    def _relink(self, is_due: Callable[[int, TrackBuffer], bool]) -> None:
        """Decide, once, whether each track that `is_due` continues a lost track."""
        for key, buffer in list(self._buffers.items()):
            if not (buffer.predecessor_costs and is_due(key, buffer)):
                continue
            lost_key = (
                find_predecessor(buffer, self._buffers, self._analyzer, self._time_scale) if buffer.bodies else None
            )
            buffer.predecessor_costs = {}
            if lost_key is not None:
                self._buffers[key] = self._buffers.pop(lost_key)
                self._buffers[key].append_track(buffer)
                self._tracker.remove_tracks({lost_key})

    def _get_status(self, buffer: TrackBuffer) -> ActiveTrack:
        has_moved = buffer.movement.has_moved or buffer.start_s == buffer.end_s  # one frame, at a low frame rate
        observed_s = self._get_duration_s(buffer) + (self._interval_s if has_moved else 0)
        is_settled = observed_s >= (SETTLED_AFTER_S if has_moved else STATIONARY_AFTER_S)
        return ActiveTrack(buffer.tracker_id, buffer.end_s, buffer.last_box, not has_moved, is_settled)

    def _is_plausible(self, buffer: TrackBuffer) -> bool:
        """Whether the detector's scores alone justify running the other networks on this track."""
        min_count, max_count = CONFIDENT_HIT_RANGE
        min_count = min(min_count, self._get_required_hits())
        return buffer.confident_hit_count >= min(max(CONFIDENT_FRACTION * buffer.hit_count, min_count), max_count)

    def _get_required_hits(self) -> int:
        return min(math.ceil(MIN_OBSERVED_S / max(self._interval_s, 1e-3)), MAX_REQUIRED_HITS)

    def _update_movement(self, frame: DetectedFrame, tracked: TrackedDetections) -> None:
        """Also creates the buffers of new tracks."""
        for tracker_id, box in zip(tracked.tracker_ids, tracked.detections.xyxy, strict=True):
            if tracker_id not in self._buffers:
                movement = MovementDetector(frame.rgb, box)
                self._buffers[tracker_id] = TrackBuffer(
                    tracker_id, frame.image.size, frame.seconds, movement, tracked.predecessor_costs[tracker_id]
                )
            elif not (movement := self._buffers[tracker_id].movement).has_moved:
                movement.update(frame.rgb, box)

    def _add_views(
        self,
        buffer: TrackBuffer,
        frame: DetectedFrame,
        box: np.ndarray,
        score: float,
        head_quality: float,
        body_quality: float,
    ) -> None:
        def crop_head() -> HeadCandidate:
            crop = HeadCrop.from_image(frame.image, box, VIDEO_CLOSE_UP_MIN_PX)
            return HeadCandidate(
                seconds=frame.seconds, quality=head_quality, scene=frame.scene, crop=crop, detector_score=score
            )

        def crop_body() -> BodyCandidate:
            crop = BodyCrop.from_image(frame.image, box)
            return BodyCandidate(seconds=frame.seconds, quality=body_quality, scene=frame.scene, crop=crop)

        age_limit_s = frame.seconds - MIN_VIEW_INTERVAL_S / self._time_scale
        if buffer.add_candidate(buffer.heads, age_limit_s, head_quality, crop_head):
            buffer.context = frame.context
        if self._is_plausible(buffer):  # most tracks end before this, and need no body
            buffer.add_candidate(buffer.bodies, age_limit_s, body_quality, crop_body)

    def _confirm(self, buffers: list[TrackBuffer]) -> None:
        """Confirmation is permanent, because the track may have been published."""
        required_hits = self._get_required_hits()
        pending = [buffer for buffer in buffers if not buffer.is_confirmed and buffer.hit_count >= required_hits]
        pending = [buffer for buffer in pending if buffer.bodies and self._is_plausible(buffer)]
        durations_s = [self._get_duration_s(buffer) + self._interval_s for buffer in pending]
        required_logits = np.interp(durations_s, DURATIONS_S, REQUIRED_HEAD_LOGITS).tolist()
        for buffer, is_head in zip(pending, self._analyzer.verify_tracks(pending, required_logits), strict=True):
            buffer.is_confirmed = is_head

    def _is_stationary(self, buffer: TrackBuffer) -> bool:
        return not buffer.movement.has_moved and self._get_duration_s(buffer) >= STATIONARY_AFTER_S

    def _get_duration_s(self, buffer: TrackBuffer) -> float:
        return (buffer.end_s - buffer.start_s) * self._time_scale
