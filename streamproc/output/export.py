"""Exports a track as files: its clip, best frame, stored images and record."""

import filecmp
import json
import logging
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streamproc.audit import record_event
from streamproc.config.loader import StrPath
from streamproc.errors import InputError, UsageError
from streamproc.output.footage import Footage, NoFootageError, find_footage
from streamproc.output.text import escape_unprintable
from streamproc.store import TrackNotFoundError, open_store
from streamproc_retrieval.sqlite.alerts import list_track_alerts
from streamproc_retrieval.sqlite.store import Store

RECORD_NAME = "record.json"
EXPORTED_NAME = re.compile(r"clip(\.marked)?\.mp4|(frame(\.marked)?|thumbnail|context|body|crop\d+)\.jpg|mask\.png")

log = logging.getLogger(__name__)


class ExportConflictError(InputError):
    """The output directory holds an export of the same track with different content."""


def export(
    ids: str | Iterable[str],
    out: StrPath,
    *,
    db: StrPath | None = None,
    config: StrPath | None = None,
    marked: bool = False,
    overwrite: bool = False,
    on_export: Callable[[Path], object] | None = None,
) -> list[Path]:
    """Write each track's clip, best frame, stored images and record to `out`/ID, and return those directories.

    Args:
        ids: One track id or several.
        out: The output directory, which is created if necessary.
        db: The index directory.
        config: A YAML configuration, whose `db` is the default.
        marked: Also write a clip and a frame with the head outlined.
        overwrite: Replace an earlier export of a track even if its content differs.
        on_export: Called with each track's directory when it is complete.

    Raises:
        InputError: After exporting all other tracks, if an id is unknown or an earlier export differs.
    """
    if Path(out).exists() and not Path(out).is_dir():
        raise UsageError(f"out must be a directory, but {out} is a file")
    directories, failures = [], []
    with open_store(db, config=config) as store:
        for track_id in dict.fromkeys([ids] if isinstance(ids, str) else ids):
            try:
                record = export_track(store, track_id, Path(out), marked=marked, overwrite=overwrite)
            except (TrackNotFoundError, ExportConflictError) as error:
                failures.append(str(error))
                continue
            directories.append(Path(out) / track_id)
            if on_export:
                on_export(directories[-1])
            if record["no_clip"]:
                log.warning("%s: stored images only, no clip: %s", track_id, escape_unprintable(record["no_clip"]))
    if failures:
        raise InputError("\n".join(failures))
    return directories


def export_track(
    store: Store, track_id: str, output_directory: Path, *, marked: bool = False, overwrite: bool = False
) -> dict[str, Any]:
    """Write a track's files to `output_directory`/`track_id`, and return the content of its record.json."""
    with store.read_transaction():
        track, source = store.get_track(track_id), store.get_track_source(track_id)
        stored_track = store.get_stored_track(track_id)
        alerts = [alert.to_dict(include_track=False) for alert in list_track_alerts(store, track_id)]
    if not track or not source or not stored_track:
        raise TrackNotFoundError(track_id)
    record = track.to_dict() | {"source_path": source.path, "source_sha256": source.sha256, "alerts": alerts}
    del record["score"]

    output_directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=output_directory) as temporary_name:
        staging_directory = Path(temporary_name)
        for name, image in stored_track.images.items():
            (staging_directory / f"{name}.{'png' if name == 'mask' else 'jpg'}").write_bytes(image.data)
        try:
            footage = find_footage(store, track_id)
            record |= _write_footage(footage, staging_directory, marked)
            record["source_sha256"] = footage.file_hashes.get(source.path or "", source.sha256)
        except NoFootageError as error:
            record |= {"clip_start_s": None, "no_clip": str(error), "segments": []}
        (staging_directory / RECORD_NAME).write_text(json.dumps(record, indent=2) + "\n")
        _publish_files(staging_directory, output_directory / track_id, overwrite)
    record_event(store, "export", {"track": track_id, "directory": str((output_directory / track_id).absolute())})
    return record


def _write_footage(footage: Footage, directory: Path, marked: bool) -> dict[str, Any]:
    """Write the clip and the best frame, and return the record's keys that describe them."""
    clip_start_s = footage.write_clip(directory / "clip.mp4")
    if marked:
        footage.write_clip(directory / "clip.marked.mp4", marked=True)
    with suppress(NoFootageError):  # a live recording may end before the best frame
        footage.write_frame(directory / "frame.jpg")
        if marked:
            footage.write_frame(directory / "frame.marked.jpg", marked=True)
    segments = [
        {"path": segment.path, "start_s": round(segment.start_s, 3), "sha256": footage.file_hashes[segment.path]}
        for segment in footage.segments
    ]
    return {"clip_start_s": round(clip_start_s, 3), "no_clip": None, "segments": segments}


def _publish_files(staging_directory: Path, directory: Path, overwrite: bool) -> None:
    """Move the staged files into `directory`. Unless `overwrite` is set, no existing file changes."""
    names = {path.name for path in staging_directory.iterdir()}
    existing_names = {path.name for path in directory.iterdir()} if directory.is_dir() else set()
    changed_names = sorted(
        name for name in names & existing_names if not filecmp.cmp(staging_directory / name, directory / name, False)
    )
    if changed_names and not overwrite:
        raise ExportConflictError(
            f"{directory} holds an earlier export with a different {', '.join(changed_names)}, and is unchanged; "
            "choose another output directory, or pass --overwrite"
        )
    directory.mkdir(exist_ok=True)
    if changed_names:  # the earlier export's other files may no longer agree with the record
        for name in filter(EXPORTED_NAME.fullmatch, existing_names - names):
            (directory / name).unlink()
    for name in names:
        (staging_directory / name).replace(directory / name)
