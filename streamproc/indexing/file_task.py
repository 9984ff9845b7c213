"""Indexes one file: recognizes it, registers each of its video streams, and splits them into chunks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from streamproc.analysis.view_evidence import ViewEvidence
from streamproc.config.settings import Settings
from streamproc.errors import InputError, UsageError
from streamproc.indexing.checkpoint import IndexingCheckpoint
from streamproc.indexing.chunk_writer import store_chunk
from streamproc.indexing.chunks import VideoChunk, split_into_chunks
from streamproc.indexing.discovery import VIDEO_SUFFIXES, InputFile
from streamproc.indexing.options import IndexingOptions
from streamproc.indexing.recognition import recognize_file
from streamproc.indexing.results import Outcome
from streamproc.indexing.sources import register_stream, register_unreadable_file, remove_placeholders
from streamproc.indexing.span import AnalyzedSpan
from streamproc.indexing.start_time import read_container_start
from streamproc.indexing.tasks import ChunkJob
from streamproc.media.demuxer import Video
from streamproc.media.errors import NotVideoError
from streamproc.media.video_file import open_file
from streamproc_retrieval.coverage_records import NOT_RECORDED
from streamproc_retrieval.records import Source, format_iso
from streamproc_retrieval.sqlite.recordings import count_source_tracks
from streamproc_retrieval.sqlite.store import Store

SINGLE_START_MESSAGE = "--start is the start of one recording; for several, use --name-time or index them one at a time"


@dataclass(frozen=True, slots=True)
class IndexedStream:
    file: InputFile
    stream_index: int | None
    settings: Settings


class FileTask:
    """An `IndexingTask`.

    Args:
        streams: Those that this command has met so far, by source key. The task adds its own.
    """

    def __init__(
        self, store: Store, options: IndexingOptions, file: InputFile, streams: dict[str, IndexedStream]
    ) -> None:
        self._store, self._options, self._file, self._streams = store, options, file, streams
        self._start: datetime | None = None
        self._source_keys: list[str] = []
        self._evidence_by_key: dict[str, ViewEvidence] = defaultdict(ViewEvidence)  # of the analyzed streams
        self._error: InputError | None = None

    @property
    def size(self) -> int:
        return self._file.size

    def iter_jobs(self) -> Iterator[ChunkJob]:
        try:
            with open_file(self._file.path) as video:
                for source, settings in self._register_streams(video):
                    if source.stream_index is None and not settings.rotate:
                        yield from self._split_stream(video, source, settings)
                        continue
                    with open_file(self._file.path, stream_index=source.stream_index, rotate=settings.rotate) as stream:
                        yield from self._split_stream(stream, source, settings)
        except InputError as error:
            self._error = error
            is_video = self._file.path.suffix.lower() in VIDEO_SUFFIXES or not isinstance(error, NotVideoError)
            if is_video and self._file.size and not self._source_keys and not self._is_skipped():
                start = self._options.resolve_start(self._file.path)
                register_unreadable_file(self._store, self._file, self._options.camera, start, str(error))

    def build_outcome(self) -> Outcome:
        name = str(self._file.path)
        if self._is_skipped():
            return Outcome(name, "not video")
        sources = [source for key in self._source_keys if (source := self._store.get_source(key))]
        if self._error or not sources:
            return Outcome(name, "failed", error=str(self._error or "another indexer removed it; run `index` again"))
        warnings = (
            evidence.format_warning(self._streams[key].settings) for key, evidence in self._evidence_by_key.items()
        )
        return Outcome(
            name,
            "indexed" if self._evidence_by_key else "already indexed",
            camera=sources[0].camera,
            started_at=format_iso(sources[0].start),
            duration_s=round(max(source.duration_s or 0 for source in sources), 3),
            tracks=sum(count_source_tracks(self._store, source.key) for source in sources),
            gaps=[gap for key in self._source_keys for gap in self._store.list_gaps(key) if gap.reason != NOT_RECORDED],
            warning=next(filter(None, warnings), None),
        )

    def _is_skipped(self) -> bool:
        return isinstance(self._error, NotVideoError) and not self._file.is_expected_video

    def _register_streams(self, video: Video) -> list[tuple[Source, Settings]]:
        """Return the streams that need analysis. Those of a copy of a file that this command has met do not."""
        store, file = self._store, self._file
        if self._options.start and self._streams:
            raise UsageError(SINGLE_START_MESSAGE)
        start, container_start = self._options.resolve_start(file.path), read_container_start(video)
        container_timestamp = container_start.timestamp() if container_start else None
        content = recognize_file(store, file.path.resolve(), video.first_packet, container_timestamp)
        unfinished_streams = []
        with store.write_transaction():
            remove_placeholders(store, content)
            for stream_index in None, *video.stream_indices[1:]:
                source, settings = register_stream(store, self._options, file, content, stream_index, start)
                self._source_keys.append(source.key)
                if source.key not in self._streams:
                    self._streams[source.key] = IndexedStream(file, stream_index, settings)
                    if not source.done:
                        unfinished_streams.append((source, settings))
        return unfinished_streams

    def _split_stream(self, video: Video, source: Source, settings: Settings) -> Iterator[ChunkJob]:
        first_chunk_number = IndexingCheckpoint.from_progress(source.progress).chunk_number
        for chunk in split_into_chunks(video):
            if chunk.number >= first_chunk_number:
                yield ChunkJob(chunk, settings, partial(self._store_result, source))

    def _store_result(self, source: Source, chunk: VideoChunk, span: AnalyzedSpan) -> None:
        store_chunk(self._store, source, chunk, span)
        self._evidence_by_key[source.key] += span.view_evidence
