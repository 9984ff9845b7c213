"""Runs the pipeline on an uninterrupted run of a camera's frames, and reports what changes."""

import time
import uuid
from dataclasses import dataclass, replace

from streamproc.analysis.track_collector import ActiveTrack
from streamproc.analysis.track_result import TrackResult
from streamproc.indexing.checkpoint import IndexingCheckpoint
from streamproc.live.messages import CameraJob, TrackUpdate, WorkerReport
from streamproc.live.preview import render_preview
from streamproc.media.frame import Frame
from streamproc.pipeline import Pipeline
from streamproc_retrieval.records import Source, make_track_id, to_local_time
from streamproc_segmenter.attributes import Probabilities

DESCRIPTION_INTERVAL_S = 2.0  # of a track that can alert; each description runs the networks on the new views
TRAJECTORY_INTERVAL_S = 10.0  # every track is described and sent this often, with its full trajectory
MIN_PROBABILITY_CHANGE = 0.1  # a smaller change of a description waits for the next update
PREVIEW_INTERVAL_S = 2.0
MAX_BOX_AGE_S = 0.5  # the preview omits a track that has been lost for longer
MAX_CLOCK_STEP_S = 2.0  # setting the system clock by more ends the session


@dataclass
class ReportedTrack:
    id: str
    result: TrackResult  # as last sent
    described_s: float  # when it was last described, whether or not that was sent


class StreamSession:
    """Frames of one size, on one clock. It is stored as one source."""

    def __init__(self, job: CameraJob, first_frame: Frame) -> None:
        self.origin_s = first_frame.seconds  # time.monotonic() at the source's second 0
        self._origin_at = _to_posix_time(self.origin_s)
        self._settings, self._frame_size = job.settings, first_frame.size
        self._pipeline = Pipeline(job.settings)
        self._reported: dict[int, ReportedTrack] = {}  # the active tracks, by tracker id
        self._next_preview_s = 0.0
        self.source = Source(
            uuid.uuid4().hex,
            job.camera,
            job.url.redacted,
            start=to_local_time(self._origin_at),
            progress=IndexingCheckpoint.from_settings(job.settings).to_progress(),  # for `index --reanalyze`
            rotate=job.settings.rotate,
        )

    def accepts(self, frame: Frame) -> bool:
        clock_step_s = _to_posix_time(self.origin_s) - self._origin_at
        return frame.size == self._frame_size and abs(clock_step_s) < MAX_CLOCK_STEP_S

    def update(self, frame: Frame, report: WorkerReport) -> bool:
        """Analyze a frame, and add the outcome to `report`. Returns whether a track is new or may raise an alert."""
        seconds = frame.seconds - self.origin_s
        self._report_ended(self._pipeline.update(frame, seconds), report)

        active_tracks = self._pipeline.list_active_tracks()
        is_urgent = any(map(self._is_urgent, active_tracks))
        if due_ids := [track.tracker_id for track in active_tracks if self._is_description_due(track, seconds)]:
            for result in self._pipeline.describe_tracks(due_ids):
                self._report_active(result, seconds, report)

        report.positions = {
            self._reported[track.tracker_id].id: (track.last_seen_s, *track.box) for track in active_tracks
        }
        report.frame_times.append(_to_posix_time(frame.seconds))
        if seconds >= self._next_preview_s:
            self._next_preview_s = seconds + PREVIEW_INTERVAL_S
            visible_boxes = [track.box for track in active_tracks if seconds - track.last_seen_s < MAX_BOX_AGE_S]
            report.preview = render_preview(frame, self._settings, visible_boxes)
        if report.updates:
            report.source = self.source
        return is_urgent

    def finish(self, report: WorkerReport) -> None:
        self._report_ended(self._pipeline.finish(), report)
        report.source = self.source

    def _is_urgent(self, track: ActiveTrack) -> bool:
        """Return whether the track is new, or has just become able to raise an alert."""
        reported = self._reported.get(track.tracker_id)
        return not reported or (_can_alert(track) and not _can_alert(reported.result))

    def _is_description_due(self, track: ActiveTrack, seconds: float) -> bool:
        interval_s = DESCRIPTION_INTERVAL_S if _can_alert(track) else TRAJECTORY_INTERVAL_S
        return self._is_urgent(track) or seconds - self._reported[track.tracker_id].described_s >= interval_s

    def _report_ended(self, results: list[TrackResult], report: WorkerReport) -> None:
        for result in results:
            reported = self._reported.pop(result.tracker_id, None)
            report.updates.append(self._make_update(result, reported, has_ended=True))

    def _report_active(self, result: TrackResult, seconds: float, report: WorkerReport) -> None:
        reported = self._reported.get(result.tracker_id)
        if reported and not _needs_update(reported.result, result):
            reported.described_s = seconds
            return
        update = self._make_update(result, reported, has_ended=False)
        report.updates.append(update)
        self._reported[result.tracker_id] = ReportedTrack(update.track.id, result, seconds)

    def _make_update(self, result: TrackResult, reported: ReportedTrack | None, *, has_ended: bool) -> TrackUpdate:
        sent_images = reported.result.images if reported else {}
        new_images = {name: image for name, image in result.images.items() if image != sent_images.get(name)}
        track = result.to_stored_track(make_track_id(self.source.key, result.tracker_id))
        return TrackUpdate(replace(track, images=new_images), result.is_settled, has_ended)


def _can_alert(track: ActiveTrack | TrackResult) -> bool:
    return track.is_settled and not track.stationary


def _needs_update(sent: TrackResult, current: TrackResult) -> bool:
    """Return whether the difference could change an alert, or the full trajectory is due."""
    return (
        _can_alert(sent) != _can_alert(current)
        or current.trajectory.end_s - sent.trajectory.end_s >= TRAJECTORY_INTERVAL_S
        or _have_diverged(sent.hair.probabilities, current.hair.probabilities)
        or _have_diverged(sent.clothing.probabilities, current.clothing.probabilities)
    )


def _have_diverged(sent: Probabilities, current: Probabilities) -> bool:
    return sent.keys() != current.keys() or any(
        abs(probability - sent[name].get(value, 0)) >= MIN_PROBABILITY_CHANGE
        for name, distribution in current.items()
        for value, probability in distribution.items()
    )


def _to_posix_time(monotonic_s: float) -> float:
    return time.time() - time.monotonic() + monotonic_s
