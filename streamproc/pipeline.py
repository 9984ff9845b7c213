"""The flow for one camera or one chunk of a file: frames, detections, tracks, attributes."""

from collections.abc import Iterable

from streamproc.analysis.frame_clock import FrameClock
from streamproc.analysis.frame_detector import FrameDetector
from streamproc.analysis.time_lapse import LinkCounter
from streamproc.analysis.track_collector import ActiveTrack, TrackCollector
from streamproc.analysis.track_result import TrackResult
from streamproc.analysis.view_evidence import ViewEvidence, ViewSampler
from streamproc.config.settings import Settings
from streamproc.media.image import ImageSource
from streamproc_detectors.tracking.tracker import Tracker

RECENT_MOTION_S = 1.5


class Pipeline:
    """Turns frames of one size into tracks. The same frames always give the same tracks.

    `time_scale` is the number of seconds that pass in the scene for each second of a time-lapse recording.
    """

    def __init__(self, settings: Settings, time_scale: float = 1.0) -> None:
        self._time_scale = time_scale
        self._detector, self._tracker = FrameDetector(settings), Tracker()
        self._collector = TrackCollector(settings, self._tracker, time_scale)
        self._link_counter, self._view_sampler = LinkCounter(), ViewSampler(settings)
        self._clock = FrameClock(1 / settings.fps)

    def update(self, image: ImageSource, seconds: float) -> list[TrackResult]:
        """Analyze the frame at `seconds`, and return the tracks that have ended."""
        scene_s = seconds * self._time_scale
        interval_s = self._clock.advance(scene_s)
        if self._clock.is_after_outage:
            self._tracker.remove_tracks(self._tracker.tracker_ids)
        frame = self._detector.detect(image, seconds, interval_s)
        tracked = self._tracker.update(
            frame.detections, frame.appearances, scene_s, frame.change.camera_motion, frame.appearance_reliability
        )
        self._collector.add_frame(frame, tracked, interval_s)
        self._link_counter.update(tracked)
        self._view_sampler.add_frame(frame, self._collector.reported_count)
        return self._collector.close_ended_tracks()

    def hold(self, seconds: float) -> None:
        """Extend the visible tracks to `seconds`, given that the scene has not changed since the last frame."""
        if (scene_s := seconds * self._time_scale) > self._clock.now_s:
            self._collector.extend_tracks(self._tracker.extend_visible_tracks(scene_s), seconds)
            self._clock.now_s = scene_s

    def finish(self) -> list[TrackResult]:
        """End every track, and return them."""
        self._tracker.remove_tracks(self._tracker.tracker_ids)
        return self._collector.close_ended_tracks()

    def list_active_tracks(self) -> list[ActiveTrack]:
        """Confirm the tracks that qualify, and return the last position of each confirmed track that has not ended."""
        return self._collector.confirm_active_tracks()

    def describe_tracks(self, tracker_ids: Iterable[int]) -> list[TrackResult]:
        """Describe tracks from `list_active_tracks` as seen so far. The networks run on new views only."""
        return self._collector.describe_active_tracks(tracker_ids)

    def collect_view_evidence(self) -> ViewEvidence:
        """After `finish`, search a few frames for heads that are rotated or too small."""
        return self._view_sampler.collect_evidence(self._collector.reported_count)

    @property
    def has_recent_motion(self) -> bool:
        """Whether a head has moved or come into view within RECENT_MOTION_S."""
        return self._clock.now_s - self._tracker.last_motion_s < RECENT_MOTION_S

    @property
    def is_undersampled(self) -> bool:
        """Whether many heads could not be linked to the previous frame, as in a time-lapse recording."""
        return self._link_counter.is_undersampled
