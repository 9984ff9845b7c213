"""`streamproc.index`: recordings in, searchable tracks out.

`discovery` finds the files, and a `FileTask` splits each into chunks. The `Indexer` has workers analyze those, and
`chunk_writer` stores each result. `reanalysis` creates the tasks for what is already in the index.
"""

import os
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from streamproc.config.choices import DetectorName, MethodName, RegressionName
from streamproc.config.loader import StrPath, resolve_config
from streamproc.errors import UsageError
from streamproc.indexing.annotation_jobs import annotate_streams
from streamproc.indexing.discovery import find_files
from streamproc.indexing.file_task import SINGLE_START_MESSAGE, FileTask, IndexedStream
from streamproc.indexing.indexer import Indexer
from streamproc.indexing.name_pattern import NamePattern
from streamproc.indexing.options import IndexingOptions
from streamproc.indexing.reanalysis import list_reanalysis_tasks
from streamproc.indexing.results import EventHandler, IndexingError, Outcome, StageStart
from streamproc.indexing.sources import add_missing_frame_digests
from streamproc.indexing.start_time import parse_zone
from streamproc.indexing.tasks import IndexingTask
from streamproc.search.time_parser import parse_time
from streamproc.store import open_store


def index(
    *paths: StrPath | Iterable[StrPath],
    db: StrPath | None = None,
    config: StrPath | None = None,
    camera: str | None = None,
    start: str | datetime | None = None,
    name_time: str | None = None,
    name_zone: str | None = None,
    rotate: int | None = None,
    min_head_px: int | None = None,
    reanalyze: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    annotate: StrPath | None = None,
    detector: DetectorName | None = None,
    method: MethodName | None = None,
    regression: RegressionName | None = None,
    on_progress: EventHandler = lambda event: None,
) -> list[Outcome]:
    """Make the people in recordings searchable, and return the outcome of each file.

    Args:
        paths: Video files, and directories of them. With `reanalyze` and no paths, everything in the index.
        db: The index directory.
        config: A YAML configuration file.
        camera: Default: the innermost directory of each file that is not a date or a time.
        start: The time of the first frame, for a single file.
        name_time: A pattern such as `%Y%m%d_%H%M%S`, which reads each file's start from its path.
        name_zone: The time zone of those times, such as `UTC`. Default: the local one.
        rotate: Degrees by which to rotate frames clockwise: 0, 90, 180 or 270. A recording keeps its last value.
        min_head_px: The height of the smallest head to detect.
        reanalyze: Also analyze the recordings that were indexed with other models than the installed ones.
        workers: The number of processes. Default: one per usable core.
        ray: The address of a Ray cluster, which replaces the local processes.
        annotate: A directory for a copy of each video with boxes, hair masks and labels.
        detector: Overrides the setting of that name, as do `method` and `regression`.
        on_progress: Called with each `StageStart`, `Progress` and `Outcome`.

    Raises:
        InputError: A file failed or was read only in part. The rest is indexed, and `.outcomes` lists every file.
        UsageError: An option is invalid, or `paths` contain no video.
    """
    roots = [Path(path) for item in paths for path in ([item] if isinstance(item, str | os.PathLike) else item)]
    options = IndexingOptions(
        config=resolve_config(config, db=db),
        has_config_file=config is not None,
        setting_flags={
            "detector": detector,
            "method": method,
            "regression": regression,
            "rotate": rotate,
            "min_head_px": min_head_px,
        },
        camera=camera,
        start=None if start is None else parse_time(start),
        name_pattern=None if name_time is None else NamePattern(name_time),
        name_zone=None if name_zone is None else parse_zone(name_zone),
        reanalyze=reanalyze,
    )
    _validate_arguments(roots, options, workers)
    if annotate is not None:
        Path(annotate).mkdir(parents=True, exist_ok=True)

    streams: dict[str, IndexedStream] = {}
    with open_store(options.config.db, create=bool(roots)) as store:
        tasks: Iterable[IndexingTask]
        if roots:
            files = list(find_files(roots, excluded_directory=store.directory))
            if options.start and sum(file.is_expected_video for file in files) > 1:
                raise UsageError(SINGLE_START_MESSAGE)
            tasks, total_bytes = (FileTask(store, options, file, streams) for file in files), sum(f.size for f in files)
        else:
            tasks = list_reanalysis_tasks(store, options, streams)
            total_bytes = sum(task.size for task in tasks)
        add_missing_frame_digests(store)
        on_progress(StageStart("Indexing", total_bytes))
        outcomes = Indexer(on_progress).run(tasks, workers, ray)
        if annotate is not None:
            annotate_streams(store, streams, Path(annotate), workers, on_progress)

    if any(outcome.problem for outcome in outcomes):
        raise IndexingError(outcomes)
    if roots and not streams:
        raise UsageError(f"no video in {', '.join(map(str, roots))} ({len(outcomes)} other files); check the path")
    return outcomes


def _validate_arguments(roots: list[Path], options: IndexingOptions, workers: int | None) -> None:
    if not roots and not options.reanalyze:
        raise UsageError("paths must contain at least one file or directory, unless --reanalyze is given")
    if not roots and (options.camera or options.start or options.setting_flags["rotate"] is not None):
        raise UsageError("--camera, --start and --rotate would apply to every recording in the index; give the paths")
    if any(re.match(r"\w{2,}:/", str(root)) and not root.exists() for root in roots):
        # The message omits the URL, which may contain a password.
        raise UsageError("index reads files and directories; for a stream's URL use `streamproc watch`")
    if workers is not None and workers < 1:
        raise UsageError(f"workers must be at least 1, got {workers}")
    if options.camera is not None and not options.camera.strip():
        raise UsageError(f"camera must not be blank, got {options.camera!r}")
    if options.name_zone and not options.name_pattern:
        raise UsageError("--name-zone is the time zone of the times that --name-time reads; give that too")
    options.config.resolve_settings(options.camera, **options.setting_flags)
