"""The service's copy of the tracks that the workers report."""

from dataclasses import dataclass, field, replace

from streamproc.live.messages import Position, TrackUpdate, WorkerReport
from streamproc_detectors.tracking.trajectory import MAX_POINTS, Trajectory
from streamproc_retrieval.alert_records import Alert
from streamproc_retrieval.records import Source, StoredImage, StoredTrack, Track


@dataclass(eq=False)
class LiveTrack:
    source: Source
    described: StoredTrack  # the worker's latest description
    is_settled: bool = False
    has_ended: bool = False
    later_positions: list[Position] = field(default_factory=list)  # after the end of `described.trajectory`
    unstored_images: dict[str, StoredImage] = field(default_factory=dict)
    thumbnail: bytes | None = None
    scores: dict[object, float | None] = field(default_factory=dict)  # of `described`, by watch list
    alerts: dict[str, Alert] = field(default_factory=dict)  # by the watch list's name
    stored_alert_ids: set[str] = field(default_factory=set)
    is_announced: bool = False  # `track.new` was published
    is_stored: bool = False
    is_forgotten: bool = False  # the index refuses it

    @property
    def id(self) -> str:
        return self.described.id

    def apply_update(self, update: TrackUpdate) -> None:
        self.described, self.is_settled, self.has_ended = update
        self.unstored_images |= update.track.images
        if thumbnail := update.track.images.get("thumbnail"):
            self.thumbnail = thumbnail.data
        self.later_positions.clear()
        self.scores.clear()

    def apply_position(self, position: Position) -> bool:
        """Returns whether the position is later than the last one."""
        end_s = self.later_positions[-1][0] if self.later_positions else self.described.trajectory.end_s
        if is_later := position[0] > end_s:
            self.later_positions.append(position)
        return is_later

    def get_trajectory(self) -> Trajectory:
        if not self.later_positions:
            return self.described.trajectory
        trajectory = self.described.trajectory.concatenate(Trajectory.from_rows(self.later_positions))
        return trajectory.simplify() if len(trajectory) > MAX_POINTS else trajectory

    def to_stored_track(self, images: dict[str, StoredImage]) -> StoredTrack:
        return replace(self.described, trajectory=self.get_trajectory(), images=images)

    def to_track(self) -> Track:
        return (self.to_stored_track({}) if self.later_positions else self.described).to_track(self.source)


class CameraTracks:
    """The tracks in view of one camera."""

    def __init__(self) -> None:
        self._tracks: dict[str, LiveTrack] = {}

    def __contains__(self, track_id: str) -> bool:
        return track_id in self._tracks

    def apply_report(self, report: WorkerReport) -> list[LiveTrack]:
        """Return the tracks that changed. A disconnect ends those that a lost worker could not end itself."""
        changed: dict[str, LiveTrack] = {}
        for update in report.updates:
            assert report.source
            track_id = update.track.id
            if track_id not in self._tracks:
                self._tracks[track_id] = LiveTrack(report.source, update.track)
            changed[track_id] = self._tracks[track_id]
            changed[track_id].apply_update(update)
        for track_id, position in report.positions.items():
            if (track := self._tracks.get(track_id)) and not track.has_ended and track.apply_position(position):
                changed[track_id] = track
        if report.disconnect:
            changed |= self._tracks
        for track in changed.values():
            track.has_ended |= report.disconnect is not None
            if track.has_ended:
                del self._tracks[track.id]
        return list(changed.values())
