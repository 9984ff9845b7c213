"""Stores recorded segments under the index directory, within a reserve of free disk space."""

import hashlib
import logging
import os
import secrets
import shutil
import threading
from collections.abc import Iterable
from datetime import UTC
from pathlib import Path

from streamproc.config.live import Retention
from streamproc.live.messages import RecordedSegment, WorkerReport
from streamproc.output.slug import make_slug
from streamproc_retrieval.records import Segment, Source
from streamproc_retrieval.sqlite.footage import evict_segments, get_segment_bytes
from streamproc_retrieval.sqlite.segments import has_segment
from streamproc_retrieval.sqlite.store import Store

RECORDINGS_DIRECTORY = "recordings"
STAGED_SUFFIX = ".partial"
RETENTION_STEP_FRACTION = 0.02  # of `retention.gigabytes`: after so many new bytes, retention is due

log = logging.getLogger(__name__)


class SegmentArchive:
    """A file is staged, entered in the index, and then renamed, so that a crash leaves no unlisted footage.

    Each camera's thread calls `save_segments`.
    """

    def __init__(self, store: Store, retention: Retention) -> None:
        self.retention_due = threading.Event()
        self._store, self._retention = store, retention
        self._reserve_lock = threading.Lock()
        self._new_bytes = 0
        self._problems: dict[str, str] = {}  # by camera

    def recover_staged_files(self, cameras: Iterable[str]) -> None:
        """Finish or undo the saves that a crash interrupted."""
        for camera in cameras:
            for staged_path in self._get_camera_directory(camera).glob(f"*{STAGED_SUFFIX}"):
                final_path = _get_final_path(staged_path)
                if has_segment(self._store, self._to_stored_path(final_path)):
                    staged_path.replace(final_path)
                else:
                    staged_path.unlink()

    def save_segments(self, report: WorkerReport) -> None:
        """A failure loses the segment and sets the camera's problem, until a later segment is saved."""
        if report.recording_error:
            self._set_problem(report.camera, report.recording_error)
        for segment in report.segments:
            assert report.source
            try:
                self._save_segment(report.source, segment)
            except OSError as error:
                self._set_problem(report.camera, error.strerror or str(error))
            else:
                self._problems.pop(report.camera, None)

    def get_problem(self) -> str | None:
        return next(iter(self._problems.copy().values()), None)

    def _set_problem(self, camera: str, cause: str) -> None:
        problem = f"video of {camera} is not being recorded: {cause}"
        if self._problems.get(camera) != problem:
            log.error("error: %s", problem)
        self._problems[camera] = problem

    def _save_segment(self, source: Source, segment: RecordedSegment) -> None:
        started_at = source.time_at(segment.start_s)
        assert started_at
        name = f"{started_at.astimezone(UTC):%Y-%m-%dT%H-%M-%SZ}_{secrets.token_hex(4)}.mkv"
        staged_path = self._get_camera_directory(source.camera) / f"{name}{STAGED_SUFFIX}"
        final_path = _get_final_path(staged_path)
        for directory in reversed(final_path.parents[:3]):
            directory.mkdir(0o700, exist_ok=True)
        size, sha256 = len(segment.data), hashlib.sha256(segment.data).hexdigest()
        self._reserve_space(staged_path.parent, size)
        try:
            _write_private_file(staged_path, segment.data)
            path = self._to_stored_path(final_path)
            row = Segment(path, segment.start_s, segment.end_s, size, sha256, rotate=source.rotate)
            self._store.add_segment(source, row)
            staged_path.replace(final_path)
        finally:
            staged_path.unlink(missing_ok=True)

    def _reserve_space(self, directory: Path, size: int) -> None:
        """Evict the oldest segments if the free space is short. Raises OSError if that cannot free enough."""
        min_free_gigabytes, max_gigabytes = self._retention.min_free_gigabytes, self._retention.gigabytes
        with self._reserve_lock:
            missing_bytes = round(min_free_gigabytes * 1e9) + size - shutil.disk_usage(directory).free
            if missing_bytes > 0 and (
                get_segment_bytes(self._store) < missing_bytes  # then evicting would lose footage and gain nothing
                or evict_segments(self._store, missing_bytes) < missing_bytes
            ):
                raise OSError(
                    f"the disk has less than {min_free_gigabytes:g} GB free; "
                    "free some space, or lower retention.min_free_gigabytes"
                )
            self._new_bytes += size
            if max_gigabytes and self._new_bytes > RETENTION_STEP_FRACTION * max_gigabytes * 1e9:
                self._new_bytes = 0
                self.retention_due.set()

    def _get_camera_directory(self, camera: str) -> Path:
        return self._store.directory / RECORDINGS_DIRECTORY / make_slug(camera)

    def _to_stored_path(self, path: Path) -> str:
        return path.relative_to(self._store.directory).as_posix()


def _get_final_path(staged_path: Path) -> Path:
    """A file's name starts with its date, which is also its directory's name."""
    return staged_path.parent / staged_path.name.partition("T")[0] / staged_path.stem


def _write_private_file(path: Path, data: bytes) -> None:
    path.touch(0o600)
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
