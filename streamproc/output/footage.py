"""Frames and clips of a track, from one recording, several consecutive files or a live camera's segments."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from operator import methodcaller
from pathlib import Path

import numpy as np
from PIL import Image

from streamproc.errors import InputError
from streamproc.media.clip import NotCopyableError, PacketRun, copy_clip
from streamproc.media.demuxer import Video
from streamproc.media.encoder import VideoWriter
from streamproc.media.files import hash_file, write_atomically
from streamproc.media.frame import Frame
from streamproc.media.sampling import TIMESTAMP_TOLERANCE_S
from streamproc.media.video_file import open_file
from streamproc.output.drawing import PALETTE, YuvCanvas, draw_box
from streamproc.store import TrackNotFoundError
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.coverage_records import NOT_RECORDED
from streamproc_retrieval.records import Segment, Track
from streamproc_retrieval.sqlite.store import Store

MARGIN_S = 1.0  # of a clip, before and after the track
FRAME_TOLERANCE_S = 0.015  # a live track's times differ from those of its recording by network jitter
JPEG_QUALITY = 95
FORMAT_1_MODEL_PREFIX = "hair-"  # the times of these tracks omit the pauses of DHAV and MPEG-PS files
MARK_COLOR = PALETTE[0]
MARK_PADDING = 0.15  # in head sizes, so that the outline does not cover the hair


class NoFootageError(InputError):
    """A track's video was not recorded, cannot be read, or has been moved or changed."""


@dataclass(frozen=True)
class Footage:
    """The verified video files that show a track. All times are on the axis of the track's source."""

    track: Track
    segments: list[Segment]  # in time order
    file_hashes: dict[str, str]  # the current SHA-256 of each whole file, by path
    is_damaged: bool  # browsers stop at a damaged packet, so such footage is re-encoded

    @property
    def start_s(self) -> float:
        return max(self.track.start_s - MARGIN_S, self.segments[0].start_s)

    @property
    def end_s(self) -> float:
        return min(self.track.end_s + MARGIN_S, self.segments[-1].end_s)

    def write_frame(self, path: Path, seconds: float | None = None, *, marked: bool = False) -> None:
        """Write the frame at `seconds`, by default the best frame, as a full-size JPEG. `marked` outlines the head."""
        frame = self._best_frame if seconds is None else self._read_frame(seconds)
        rgb = frame.to_rgb()
        if marked and (box := self._get_mark(frame.seconds, frame.size)) is not None:
            draw_box(rgb, box, MARK_COLOR)
        with write_atomically(path) as temporary_path:
            Image.fromarray(rgb).save(temporary_path, "JPEG", quality=JPEG_QUALITY)

    def write_clip(
        self,
        path: Path,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
        max_side_px: int | None = None,
        marked: bool = False,
    ) -> float:
        """Write H.264 in MP4, and return the source's time at the clip's time 0.

        Args:
            path: The .mp4 file to write.
            start_s, end_s: The span to write. By default, the track with its margins.
            max_side_px: Downscales a clip that must be re-encoded. Copied packets keep their size.
            marked: Whether to outline the head, which requires re-encoding.
        """
        start_s = (self.start_s if start_s is None else start_s) - TIMESTAMP_TOLERANCE_S
        end_s = (self.end_s if end_s is None else end_s) + TIMESTAMP_TOLERANCE_S
        with write_atomically(path) as temporary_path:
            if not marked and not self.is_damaged:
                # A read error also falls through to re-encoding, which reports it with the file's name.
                with suppress(NotCopyableError, InputError), closing(self._iter_packet_runs(start_s, end_s)) as runs:
                    return copy_clip(runs, temporary_path, start_s, end_s)
            return self._encode_clip(temporary_path, start_s, end_s, max_side_px or math.inf, marked)

    def _encode_clip(self, path: Path, start_s: float, end_s: float, max_side_px: float, marked: bool) -> float:
        with closing(self._iter_frames(start_s, end_s)) as frames:
            first_frame = self._get_first_frame(frames, start_s)
            scale = min(1, max_side_px / max(first_frame.size))
            width, height = (max(1, round(side * scale)) for side in first_frame.size)
            with VideoWriter(path) as writer:
                for frame in chain([first_frame], frames):
                    yuv = frame.extract_yuv((width, height))
                    if marked and (box := self._get_mark(frame.seconds, (width, height))) is not None:
                        YuvCanvas(yuv).draw_box(box, MARK_COLOR)
                    writer.write_yuv(yuv, frame.seconds - first_frame.seconds)
        return first_frame.seconds

    def _get_mark(self, seconds: float, size: tuple[int, int]) -> np.ndarray | None:
        """Return the box (4,) around the head in a frame scaled to `size`, or None outside the track's span."""
        if not self.track.start_s - FRAME_TOLERANCE_S <= seconds <= self.track.end_s + FRAME_TOLERANCE_S:
            return None
        corners = self._trajectory.interpolate(seconds).reshape(2, 2)
        padding = MARK_PADDING * (corners[1] - corners[0])
        padded_corners = corners + np.stack([-padding, padding])
        return (padded_corners * np.divide(size, self.track.frame_size)).ravel()

    @cached_property
    def _trajectory(self) -> Trajectory:
        return Trajectory.from_rows(self.track.path)

    @cached_property
    def _best_frame(self) -> Frame:
        return self._read_frame(self.track.best_s)

    def _read_frame(self, seconds: float) -> Frame:
        with closing(self._iter_frames(seconds - FRAME_TOLERANCE_S, math.inf)) as frames:
            return self._get_first_frame(frames, seconds)

    def _get_first_frame(self, frames: Iterator[Frame], seconds: float) -> Frame:
        for frame in frames:
            return frame
        raise NoFootageError(f"{self.segments[0].path}: it has no readable frame at {max(seconds, 0):.1f} s")

    def _iter_frames(self, start_s: float, end_s: float) -> Generator[Frame]:
        """Yield frames in strictly increasing time, also where segments overlap."""
        last_frame_s = -math.inf
        for segment in self._select_segments(start_s, end_s):
            with self._open_segment(segment) as video:
                for frame in video.decode_frames(start_s - segment.start_s, end_s - segment.start_s):
                    if (seconds := frame.seconds + segment.start_s) > last_frame_s:
                        last_frame_s = seconds
                        yield replace(frame, seconds=seconds)

    def _iter_packet_runs(self, start_s: float, end_s: float) -> Generator[PacketRun]:
        for segment in self._select_segments(start_s, end_s):
            with self._open_segment(segment) as video:
                packets = video.skip_to_keyframe(start_s - segment.start_s)
                yield PacketRun(video.codec, map(methodcaller("shift", segment.start_s), packets))

    @contextmanager
    def _open_segment(self, segment: Segment) -> Iterator[Video]:
        keep_pauses = not self.track.model.startswith(FORMAT_1_MODEL_PREFIX)
        try:
            with open_file(
                segment.path, stream_index=segment.stream_index, rotate=segment.rotate, keep_pauses=keep_pauses
            ) as video:
                yield video
        except InputError as error:
            raise NoFootageError(f"{segment.path}: {error}") from error

    def _select_segments(self, start_s: float, end_s: float) -> list[Segment]:
        return [segment for segment in self.segments if segment.end_s > start_s and segment.start_s <= end_s]


def find_footage(store: Store, track_id: str) -> Footage:
    """Return a track's footage, after checking each file against its stored SHA-256.

    Raises:
        NotFoundError: The index has no such track.
        NoFootageError: The track has no usable video. The message gives the reason.
    """
    with store.read_transaction():
        track, source = store.get_track(track_id), store.get_track_source(track_id)
        if not track or not source:
            raise TrackNotFoundError(track_id)
        segments = store.list_segments(source.key, track.start_s - MARGIN_S, track.end_s + MARGIN_S)
        is_damaged = any(gap.reason != NOT_RECORDED for gap in store.list_gaps(source.key))
    file_hashes = {}
    for segment in segments:
        try:
            file_hashes[segment.path] = _verify_segment(segment)
        except NoFootageError:
            if segment.start_s <= track.end_s and segment.end_s > track.start_s:  # otherwise it holds only a margin
                raise
    if not file_hashes:
        raise NoFootageError("the track is from a live camera, whose video was not recorded or has been removed")
    verified_segments = [segment for segment in segments if segment.path in file_hashes]
    return Footage(track, verified_segments, file_hashes, is_damaged)


def _verify_segment(segment: Segment) -> str:
    """Return the SHA-256 of the whole file, which must still begin with the bytes that were indexed."""
    path = Path(segment.path)
    if not path.is_file():
        raise NoFootageError(f"{path} has been moved or deleted; index it at its new path, then try again")
    try:
        status = path.stat()
        version = status.st_ino, status.st_size, status.st_ctime_ns
        if segment.sha256 and segment.sha256 != _hash_file_version(path, segment.size, version):
            raise NoFootageError(f"{path} has changed since it was indexed; restore it, or index it again")
        return _hash_file_version(path, status.st_size, version)
    except OSError as error:
        raise NoFootageError(f"{path}: {error.strerror}; check its permissions") from error


@lru_cache(maxsize=256)
def _hash_file_version(path: Path, size: int, version: object) -> str:
    """`version` is part of the cache key only, so that a modified file is hashed again."""
    return hash_file(path, size)
