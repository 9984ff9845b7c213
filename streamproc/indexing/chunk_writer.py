"""Stores the result of one chunk of a file: tracks, gaps and checkpoint, in one transaction."""

from dataclasses import replace

from streamproc.indexing.checkpoint import IndexingCheckpoint
from streamproc.indexing.chunks import VideoChunk
from streamproc.indexing.consecutive_files import join_consecutive_files
from streamproc.indexing.recognition import is_file_unchanged
from streamproc.indexing.span import AnalyzedSpan
from streamproc.indexing.track_writer import TrackWriter
from streamproc_retrieval.records import Source
from streamproc_retrieval.sqlite.pauses import shift_deletions_after_pause
from streamproc_retrieval.sqlite.recordings import get_later_links
from streamproc_retrieval.sqlite.store import Store


def store_chunk(store: Store, planned_source: Source, chunk: VideoChunk, span: AnalyzedSpan) -> None:
    """Do nothing if another indexer has stored the chunk, or has changed the source, since it was planned."""
    with store.write_transaction():
        source = store.get_source(planned_source.key)
        if not source or source.done or _get_analysis_key(source) != _get_analysis_key(planned_source):
            return
        checkpoint = IndexingCheckpoint.from_progress(source.progress)
        if checkpoint.chunk_number != chunk.number:
            return

        for pause in chunk.pauses:
            shift_deletions_after_pause(store, source.key, pause)
        writer = TrackWriter(store, source, span, checkpoint.open_track_ids)
        open_track_ids = writer.write()
        checkpoint = replace(checkpoint, fingerprint=chunk.fingerprint)
        if not chunk.is_last:
            checkpoint = replace(checkpoint, chunk_number=chunk.number + 1, open_track_ids=open_track_ids)
        duration_s = chunk.end_s if chunk.is_last else None
        source = replace(source, done=chunk.is_last, duration_s=duration_s, progress=checkpoint.to_progress())
        earlier_gaps = [gap for gap in store.list_gaps(source.key) if gap.start_s < chunk.start_s]
        store.put_source(source, gaps=[*earlier_gaps, *span.gaps, *chunk.pauses])

        _reopen_later_files(store, source, writer.truncated_end_s)
        if source.done:
            join_consecutive_files(store, source)


def _get_analysis_key(source: Source) -> tuple[str | None, ...]:
    checkpoint = IndexingCheckpoint.from_progress(source.progress)
    return source.sha256, checkpoint.settings_hash, checkpoint.analysis_id


def _reopen_later_files(store: Store, source: Source, truncated_end_s: float) -> None:
    """Mark as unfinished the later files that a truncated track reached, since their part of it is gone too."""
    for key, offset_s in get_later_links(store, source.key).items():
        later_file = store.get_source(key) if offset_s < truncated_end_s else None
        if later_file and later_file.done and is_file_unchanged(later_file):
            checkpoint = IndexingCheckpoint.from_progress(later_file.progress).rewind()
            store.put_source(replace(later_file, done=False, progress=checkpoint.to_progress()))
