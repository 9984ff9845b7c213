"""Adds a file's video streams to the index as sources, or brings their rows up to date."""

import math
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from streamproc.config.settings import Settings
from streamproc.indexing.camera_name import find_camera_name
from streamproc.indexing.checkpoint import IndexingCheckpoint
from streamproc.indexing.consecutive_files import join_consecutive_files
from streamproc.indexing.discovery import InputFile
from streamproc.indexing.frame_digests import thin_times
from streamproc.indexing.options import IndexingOptions
from streamproc.indexing.recognition import (
    RecognizedFile,
    Relation,
    has_indexed_content,
    is_file_unchanged,
    iter_chunk_digests,
)
from streamproc.indexing.transforms import rotate_stored_track
from streamproc_retrieval.records import Gap, Source, make_track_id, to_local_time
from streamproc_retrieval.sqlite import recordings
from streamproc_retrieval.sqlite.store import Store


def register_stream(
    store: Store,
    options: IndexingOptions,
    file: InputFile,
    content: RecognizedFile,
    stream_index: int | None,
    start: datetime | None,
) -> tuple[Source, Settings]:
    """Store the source of one video stream, and return it with its settings.

    Unless the source is done, its checkpoint names the chunk at which to resume.

    Args:
        stream_index: None for the file's default stream.
        start: The start that the options give the file, which overrides the stored one and the container's.
    """
    key = content.source_key if stream_index is None else f"{content.source_key}/{stream_index}"
    container_start = None if content.container_start is None else to_local_time(content.container_start)
    with store.write_transaction():
        stored = store.get_source(key) or _create_source(store, file, content.source_key, key, stream_index)
        camera = options.camera or _correct_default_camera(stored)
        source = replace(stored, camera=camera, start=start or stored.start or container_start)
        checkpoint = IndexingCheckpoint.from_progress(stored.progress)
        settings = options.resolve_settings(camera, checkpoint)
        checkpoint = replace(checkpoint, rotate_option=options.resolve_rotate_option(checkpoint))

        was_expired_by_wrong_start = source.start != stored.start and store.get_expired_s(key) is not None
        has_new_content = stored.sha256 != content.sha256
        if (
            checkpoint.is_outdated(settings, compare_models=options.reanalyze)
            or was_expired_by_wrong_start
            or (has_new_content and not _can_resume(store, key, content.relation, checkpoint))
        ):
            source, checkpoint = replace(source, done=False), checkpoint.restart(settings)
        elif has_new_content:  # the last chunk was cut short, so it is analyzed again
            source = replace(source, done=False)

        if has_new_content or not is_file_unchanged(stored):  # otherwise this file is the source's, or a copy of it
            size, _ = content.stamp
            source = replace(source, name=str(file.path), path=str(content.path), size=size, sha256=content.sha256)
            checkpoint = replace(checkpoint, file_stamp=content.stamp, container_start=content.container_start)
        source = replace(source, rotate=settings.rotate, progress=checkpoint.to_progress())
        store.put_source(source)
        if source.rotate != stored.rotate:
            _rotate_tracks(store, source, source.rotate - stored.rotate)
        if source.done and (source.camera, source.start) != (stored.camera, stored.start):
            join_consecutive_files(store, source)
    return source, settings


def remove_placeholders(store: Store, content: RecognizedFile) -> None:
    """Remove the sources of files at this path that were replaced before any of their footage was stored."""
    for source in recordings.find_sources_by_path(store, str(content.path)):
        is_unstarted = not IndexingCheckpoint.from_progress(source.progress).fingerprint
        if is_unstarted and source.key != content.source_key:
            recordings.remove_empty_source(store, source.key)


def register_unreadable_file(
    store: Store, file: InputFile, camera: str | None, start: datetime | None, reason: str
) -> None:
    """Add a placeholder source, so that queries mention a recording that could not be opened."""
    path = file.path.resolve()
    key, camera = f"unread-{make_track_id(path)}", camera or find_camera_name(file.path)
    source = Source(key, camera, str(file.path), str(path), start, file.size, done=True)
    store.put_source(source, gaps=[Gap(0, None, reason)])


def add_missing_frame_digests(store: Store) -> None:
    """Hash the frames that show heads in recordings of format 1 with tombstones, so that copies are recognized."""
    for source in filter(has_indexed_content, recordings.list_tombstoned_sources_without_digests(store)):
        tracks = recordings.list_overlapping_tracks(store, source.key, 0, math.inf)  # they may be forgotten later
        trajectories = [track.trajectory for track in tracks]
        trajectories += [tombstone.trajectory for tombstone in recordings.list_tombstones(store, source.key)]
        head_times_s = [seconds for trajectory in trajectories for seconds in thin_times(trajectory.times_s)]
        digests = []
        for chunk in iter_chunk_digests(Path(str(source.path)), source.stream_index):
            digests += chunk.select_for_storage(filter(chunk.contains_time, head_times_s))
        recordings.put_frame_digests(store, source.key, digests)


def _create_source(store: Store, file: InputFile, default_key: str, key: str, stream_index: int | None) -> Source:
    """A further stream takes the camera and the start of the file's default stream."""
    if default_stream := store.get_source(default_key):
        return Source(key, default_stream.camera, str(file.path), start=default_stream.start, stream_index=stream_index)
    return Source(key, find_camera_name(file.path), str(file.path), stream_index=stream_index)


def _can_resume(store: Store, key: str, relation: Relation, checkpoint: IndexingCheckpoint) -> bool:
    """A tombstone of format 1 is one point. Only analysis from the start tells if its person reaches the last chunk."""
    has_format_1_tombstones = checkpoint.analysis_id is None and bool(recordings.list_tombstones(store, key))
    return relation == Relation.EXTENDED and not has_format_1_tombstones


def _correct_default_camera(source: Source) -> str:
    """Format 1 named a camera after the file's directory even if that was a date."""
    path = Path(source.path or "")
    return find_camera_name(path) if source.camera == path.parent.name else source.camera


def _rotate_tracks(store: Store, source: Source, degrees: int) -> None:
    """Keep the stored tracks in the coordinates of `source.rotate`, so that the new analysis can match them."""
    for track_id in store.list_track_ids(source.key):
        if track := store.get_stored_track(track_id):
            store.put_source(source, [rotate_stored_track(track, degrees)])
