"""A case as one self-contained directory or ZIP file: a timeline, each track's footage, and a manifest of hashes."""

import json
import logging
import time
import zipfile
from collections.abc import Callable
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from streamproc.audit import record_event
from streamproc.cases.operations import get_case
from streamproc.cases.timeline import ExportedTrack, render_timeline
from streamproc.errors import UsageError
from streamproc.media.files import hash_file
from streamproc.output.drawing import PALETTE, draw_box
from streamproc.output.export import export_track
from streamproc.output.text import escape_unprintable
from streamproc_retrieval.case_records import Case, CaseTrack
from streamproc_retrieval.records import Track, format_iso, to_local_time
from streamproc_retrieval.sqlite.store import Store

TIMELINE_NAME = "report.html"
MANIFEST_NAME = "manifest.json"
CHECKSUMS_NAME = "SHA256SUMS"
TRACKS_DIRECTORY_NAME = "tracks"

log = logging.getLogger(__name__)


def write_report(
    store: Store, name: str, output_path: Path, on_progress: Callable[[int, int], object] | None = None
) -> None:
    """Write the report of a case. It appears whole or not at all, and only its owner can read it.

    Args:
        output_path: A new or empty directory, or a new file whose name ends in .zip.
        on_progress: Called with the number of exported tracks and the number of all.
    """
    case = get_case(store, name)
    if not case.tracks:
        raise UsageError(f"case {case.name!r} has no tracks; add some before making its report")
    is_archive = output_path.suffix.lower() == ".zip"
    is_empty_directory = output_path.is_dir() and not any(output_path.iterdir())
    if output_path.exists() and (is_archive or not is_empty_directory):
        raise UsageError(f"{output_path} already exists, and a report replaces nothing; choose another path")

    output_path = output_path.resolve()
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(
        prefix=".partial-", dir=output_path if is_empty_directory else output_path.parent
    ) as staging:
        directory = Path(staging, "report")
        directory.mkdir(0o700)
        _write_files(store, case, directory, on_progress)
        manifest_sha256 = hash_file(directory / MANIFEST_NAME)
        if is_archive:
            _write_archive(directory, Path(staging, "report.zip")).replace(output_path)
        elif is_empty_directory:  # it may be a mount point or the working directory, so it is filled, not replaced
            for path in list(directory.iterdir()):
                path.move_into(output_path)
        else:
            directory.replace(output_path)
    record_event(store, "report", {"case": case.name, "path": str(output_path), "manifest_sha256": manifest_sha256})


def _write_files(store: Store, case: Case, directory: Path, on_progress: Callable[[int, int], object] | None) -> None:
    exported_tracks = []
    for entry in case.tracks:
        exported_tracks.append(_export_case_track(store, entry, directory))
        if on_progress:
            on_progress(len(exported_tracks), len(case.tracks))
    generated_at = to_local_time(time.time())
    timeline = render_timeline(case, exported_tracks, generated_at)
    (directory / TIMELINE_NAME).write_text(timeline, "utf-8", errors="backslashreplace")
    manifest = _build_manifest(case, exported_tracks, generated_at, directory)
    (directory / MANIFEST_NAME).write_text(json.dumps(manifest, indent=2) + "\n")
    hashes = {file["path"]: file["sha256"] for file in manifest["files"]}
    hashes[MANIFEST_NAME] = hash_file(directory / MANIFEST_NAME)
    (directory / CHECKSUMS_NAME).write_text("".join(f"{sha256}  {path}\n" for path, sha256 in hashes.items()))


def _export_case_track(store: Store, entry: CaseTrack, directory: Path) -> ExportedTrack:
    track = entry.track
    record = export_track(store, track.id, directory / TRACKS_DIRECTORY_NAME, marked=True)
    if record["no_clip"]:
        log.warning("%s: stored images only, no clip: %s", track.id, escape_unprintable(record["no_clip"]))
    track_directory = directory / TRACKS_DIRECTORY_NAME / track.id
    context = store.get_image(track.id, "context")
    if context and not (track_directory / "frame.jpg").exists():
        _mark_context_image(track, context.region or (0, 0, *track.frame_size), track_directory)
    paths = {path.name: path.relative_to(directory).as_posix() for path in track_directory.iterdir()}
    return ExportedTrack(entry, record, paths)


def _mark_context_image(track: Track, region: tuple[float, ...], directory: Path) -> None:
    """Without footage, the stored, downscaled frame is the only view of the scene."""
    with Image.open(directory / "context.jpg") as image:
        rgb = np.array(image.convert("RGB"))
    scale = rgb.shape[1] / (region[2] - region[0])
    draw_box(rgb, (np.array(track.best_box) - np.tile(region[:2], 2)) * scale, PALETTE[0])
    Image.fromarray(rgb).save(directory / "context.marked.jpg", quality=90)


def _build_manifest(case: Case, tracks: list[ExportedTrack], generated_at: datetime, directory: Path) -> dict[str, Any]:
    record_keys = "id", "camera", "started_at", "ended_at", "source", "start_s", "end_s", "model", "segments", "no_clip"
    return {
        "product": "streamproc",
        "version": version("streamproc"),
        "generated_at": format_iso(generated_at),
        "case": {"name": case.name, "note": case.note, "created_at": format_iso(case.created_at)},
        "tracks": [
            {key: track.record[key] for key in (*record_keys, "source_sha256")}
            | {"note": track.entry.note, "added_at": format_iso(track.entry.added_at)}
            for track in tracks
        ],
        "files": [
            {"path": path.relative_to(directory).as_posix(), "bytes": path.stat().st_size, "sha256": hash_file(path)}
            for path in _list_files(directory)
        ],
    }


def _write_archive(directory: Path, archive_path: Path) -> Path:
    archive_path.touch(0o600)
    with zipfile.ZipFile(archive_path, "w") as archive:  # clips and images are already compressed
        for path in _list_files(directory):
            archive.write(path, path.relative_to(directory))
    return archive_path


def _list_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("*") if path.is_file())
