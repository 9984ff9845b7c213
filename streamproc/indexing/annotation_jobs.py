"""`--annotate`: chooses an output file and the tracks for each video stream, and runs the jobs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from streamproc.execution.pool import map_ordered
from streamproc.indexing.annotation import AnnotationJob, annotate_video
from streamproc.indexing.discovery import ANNOTATED_SUFFIX
from streamproc.indexing.file_task import IndexedStream
from streamproc.indexing.results import EventHandler, Progress, StageStart
from streamproc_retrieval.records import Track
from streamproc_retrieval.sqlite.recordings import get_earlier_links, list_source_tracks
from streamproc_retrieval.sqlite.store import Store


def annotate_streams(
    store: Store, streams: Mapping[str, IndexedStream], directory: Path, workers: int | None, on_event: EventHandler
) -> None:
    """Write DIRECTORY/<stem>.annotated.mp4 for each stream, keeping subdirectories."""
    sizes = [stream.file.size for stream in streams.values()]
    on_event(StageStart("Annotating", sum(sizes)))
    durations_s = map_ordered(annotate_video, _iter_jobs(store, streams, directory), workers)
    for duration_s, size in zip(durations_s, sizes, strict=True):
        on_event(Progress(size, duration_s))


def _iter_jobs(store: Store, streams: Mapping[str, IndexedStream], directory: Path) -> Iterator[AnnotationJob]:
    used_paths: set[Path] = set()
    for key, stream in streams.items():
        relative_path = stream.file.relative_path
        content_hash = key.partition("/")[0][-8:]
        suffix = ANNOTATED_SUFFIX if stream.stream_index is None else f".stream{stream.stream_index}{ANNOTATED_SUFFIX}"
        names = relative_path.with_suffix(""), relative_path, f"{relative_path}.{content_hash}"
        output_path = next(path for name in names if (path := directory / f"{name}{suffix}") not in used_paths)
        used_paths.add(output_path)
        tracks = _list_visible_tracks(store, key)
        yield AnnotationJob(stream.file.path, output_path, tracks, stream.settings, stream.stream_index)


def _list_visible_tracks(store: Store, key: str) -> list[Track]:
    """Return a source's tracks, after those that continue into it from earlier files, on its own time axis."""
    continued_tracks = [
        replace(
            track,
            start_s=track.start_s - offset_s,
            end_s=track.end_s - offset_s,
            path=[[seconds - offset_s, *box] for seconds, *box in track.path],
        )
        for earlier_key, offset_s in get_earlier_links(store, key).items()
        for track in list_source_tracks(store, earlier_key, since_s=offset_s)
    ]
    return continued_tracks + list_source_tracks(store, key)
