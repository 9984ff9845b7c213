"""`index --reanalyze` without paths: finds what the index holds from other models, live recordings included."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from streamproc.config.settings import Settings
from streamproc.errors import InputError
from streamproc.indexing.checkpoint import IndexingCheckpoint
from streamproc.indexing.chunks import VideoChunk, split_into_chunks
from streamproc.indexing.discovery import InputFile
from streamproc.indexing.file_task import FileTask, IndexedStream
from streamproc.indexing.options import IndexingOptions
from streamproc.indexing.recognition import has_indexed_content
from streamproc.indexing.results import Outcome
from streamproc.indexing.span import AnalyzedSpan
from streamproc.indexing.tasks import ChunkJob, IndexingTask
from streamproc.indexing.track_writer import TrackWriter
from streamproc.media.video_file import open_file
from streamproc_retrieval.records import Segment, Source, format_iso
from streamproc_retrieval.sqlite.recordings import count_source_tracks, list_source_keys
from streamproc_retrieval.sqlite.store import Store

MAX_SEGMENT_GAP_S = 0.5  # between two segments of uninterrupted footage
FOOTAGE_TOLERANCE_S = 0.25  # by which a track may extend beyond the footage that shows it


def list_reanalysis_tasks(
    store: Store, options: IndexingOptions, streams: dict[str, IndexedStream]
) -> list[IndexingTask]:
    """Return a task for each recording in the index, and for each live source that has recorded footage."""
    tasks: list[IndexingTask] = []
    for source in filter(None, map(store.get_source, list_source_keys(store))):
        if source.kind == "live":
            if segments := store.list_segments(source.key):
                tasks.append(LiveRecordingTask(store, options, source, segments))
        elif source.sha256 and source.stream_index is None:
            tasks.append(_create_file_task(store, options, source, streams))
    return tasks


def _create_file_task(
    store: Store, options: IndexingOptions, source: Source, streams: dict[str, IndexedStream]
) -> IndexingTask:
    path, checkpoint = Path(str(source.path)), IndexingCheckpoint.from_progress(source.progress)
    settings = options.resolve_settings(source.camera, checkpoint)
    if not has_indexed_content(source):
        if source.done and not checkpoint.is_outdated(settings, compare_models=True):
            return FinishedTask(_describe_source(store, source, was_analyzed=False))
        error = (
            "the recording was moved, deleted or overwritten, so its tracks are unchanged; give its new path, if any"
        )
        return FinishedTask(Outcome(str(path), "failed", error=error))
    has_unknown_settings = checkpoint.settings is None and all(
        checkpoint.is_outdated(candidate, compare_models=False)
        for candidate in (settings, settings.model_copy(update={"models": None}))
    )
    if has_unknown_settings and not options.has_config_file:
        error = "it was indexed with settings that the index does not record; give the same --config, or name the file"
        return FinishedTask(Outcome(str(path), "failed", error=error))
    return FileTask(store, options, InputFile(path, Path(path.name), True, source.size), streams)


def _describe_source(store: Store, source: Source, *, was_analyzed: bool, duration_s: float | None = None) -> Outcome:
    return Outcome(
        source.path or source.name,
        "indexed" if was_analyzed else "already indexed",
        camera=source.camera,
        started_at=format_iso(source.start),
        duration_s=duration_s or source.duration_s or 0,
        tracks=count_source_tracks(store, source.key),
    )


@dataclass(frozen=True)
class FinishedTask:
    """An `IndexingTask` whose outcome is known without any analysis."""

    outcome: Outcome
    size: int = 0

    def iter_jobs(self) -> Iterator[ChunkJob]:
        return iter(())

    def build_outcome(self) -> Outcome:
        return self.outcome


class LiveRecordingTask:
    """An `IndexingTask` that analyzes the recorded segments of a live source, each like a chunk of one file."""

    def __init__(self, store: Store, options: IndexingOptions, source: Source, segments: list[Segment]) -> None:
        self._store, self._source, self._segments = store, source, segments
        self._checkpoint = IndexingCheckpoint.from_progress(source.progress)
        # Stored tracks and footage share the rotation that the camera had while it was recorded.
        settings = options.resolve_settings(source.camera, self._checkpoint)
        self._settings: Settings = settings.model_copy(update={"rotate": source.rotate})
        self._is_outdated = self._checkpoint.is_outdated(self._settings, compare_models=True)
        self._open_track_ids: tuple[str, ...] = ()
        self._errors: list[str] = []

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self._segments)

    def iter_jobs(self) -> Iterator[ChunkJob]:
        for run in _group_consecutive_segments(self._segments) if self._is_outdated else []:
            footage_s = run[0].start_s - FOOTAGE_TOLERANCE_S, run[-1].end_s + FOOTAGE_TOLERANCE_S
            for segment in run:
                store_result = partial(self._store_result, segment.start_s, footage_s, segment is run[-1])
                try:
                    with open_file(segment.path, stream_index=segment.stream_index, rotate=segment.rotate) as video:
                        yield from (ChunkJob(chunk, self._settings, store_result) for chunk in split_into_chunks(video))
                except InputError as error:
                    self._errors.append(f"{segment.path}: {error}")

    def build_outcome(self) -> Outcome:
        store = self._store
        if self._errors:
            return Outcome(self._source.name, "failed", self._source.camera, error="; ".join(self._errors[:3]))
        with store.write_transaction():
            if self._is_outdated and (source := store.get_source(self._source.key)):
                store.put_source(replace(source, progress=self._checkpoint.restart(self._settings).to_progress()))
        duration_s = sum(segment.end_s - segment.start_s for segment in self._segments)
        return _describe_source(store, self._source, was_analyzed=self._is_outdated, duration_s=duration_s)

    def _store_result(
        self, offset_s: float, footage_s: tuple[float, float], ends_run: bool, chunk: VideoChunk, span: AnalyzedSpan
    ) -> None:
        span = replace(span.shift(offset_s), is_last=chunk.is_last and ends_run)
        with self._store.write_transaction():
            if source := self._store.get_source(self._source.key):
                open_track_ids = TrackWriter(self._store, source, span, self._open_track_ids, footage_s).write()
                self._open_track_ids = () if span.is_last else open_track_ids


def _group_consecutive_segments(segments: list[Segment]) -> list[list[Segment]]:
    runs: list[list[Segment]] = []
    for segment in segments:
        if not runs or segment.start_s - runs[-1][-1].end_s > MAX_SEGMENT_GAP_S:
            runs.append([])
        runs[-1].append(segment)
    return runs
