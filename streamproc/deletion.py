"""Erasing people from the index, on request or by retention. Every deletion is recorded in the audit log."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from streamproc.audit import record_event
from streamproc.config.loader import StrPath
from streamproc.errors import InputError, UsageError
from streamproc.output.text import format_alternatives, format_count
from streamproc.search.resolver import find_cameras
from streamproc.search.time_parser import parse_time
from streamproc.store import open_store
from streamproc_retrieval.records import format_iso
from streamproc_retrieval.sqlite import deletion
from streamproc_retrieval.sqlite.deletion import DeletionResult
from streamproc_retrieval.sqlite.retention import apply_retention
from streamproc_retrieval.sqlite.store import Store

log = logging.getLogger(__name__)


def forget(
    ids: str | Sequence[str] = (),
    *,
    camera: str | None = None,
    before: str | datetime | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> int:
    """Erase tracks permanently, and return their number. Video files that still show them are logged as warnings.

    Args:
        ids: The tracks to erase. Give either these, or `camera`, `before` or both.
        camera: Erase only this camera's tracks.
        before: Erase only the tracks that began before this time. Undated tracks are kept.
        db: The index directory.
        config: A YAML configuration file, whose `db` is used if `db` is not given.

    Raises:
        InputError: If an id is unknown. The other tracks are erased.
    """
    track_ids = [ids] if isinstance(ids, str) else list(ids)
    if bool(track_ids) == (camera is not None or before is not None):
        raise UsageError("say what to forget: either the ids of tracks, or --camera, --before or both")
    cutoff = None if before is None else parse_time(before)
    with open_store(db, config=config) as store:
        unknown_ids = [track_id for track_id in track_ids if not _is_known(store, track_id)]
        result = forget_ids(store, track_ids) if track_ids else _forget_period(store, camera, cutoff)
    if result.deleted_footage:
        log.info("deleted %s", format_count(len(result.deleted_footage), "recorded video file"))
    for path in result.remaining_footage:
        log.warning("note: %r still shows a forgotten person", path)
    if unknown_ids:
        listed_ids = format_alternatives(map(repr, unknown_ids))
        raise InputError(f"the index has no track {listed_ids}; {result.track_count} others were forgotten")
    return result.track_count


def forget_ids(store: Store, track_ids: Sequence[str]) -> DeletionResult:
    """Erase these tracks from an open index. Unknown ids are ignored."""
    details: dict[str, Any] = {"ids": list(track_ids)}
    try:
        result = deletion.forget_tracks(store, track_ids)
        details["track_count"] = result.track_count
    finally:
        record_event(store, "forget", details)
    return result


def enforce_retention(store: Store, *, max_age_s: float | None = None, max_bytes: int | None = None) -> int:
    """Erase what exceeds the limits, and finish any pending erasure. Returns the number of tracks that expired."""
    track_count = apply_retention(store, max_age_s=max_age_s, max_bytes=max_bytes)
    if track_count:
        record_event(store, "expire", {"track_count": track_count, "max_age_s": max_age_s, "max_bytes": max_bytes})
    return track_count


def _forget_period(store: Store, camera: str | None, cutoff: datetime | None) -> DeletionResult:
    camera_id = None if camera is None else _find_camera_id(store, camera)
    details: dict[str, Any] = {"camera": camera, "before": format_iso(cutoff)}
    try:
        result = deletion.forget_period(store, camera_id, cutoff.timestamp() if cutoff else None)
        details["track_count"] = result.track_count
    finally:
        record_event(store, "forget", details)
    if cutoff and (undated_count := deletion.count_undated_tracks(store, camera_id)):
        log.warning("kept %d tracks whose recording time is unknown; forget those by id or by camera", undated_count)
    return result


def _find_camera_id(store: Store, camera: str) -> int:
    camera_ids = store.get_camera_ids()
    names = find_cameras(camera, tuple(camera_ids))
    if len(names) > 1:
        raise UsageError(f"camera {camera!r} could be {format_alternatives(names)}; give the exact name")
    return camera_ids[names[0]]


def _is_known(store: Store, track_id: str) -> bool:
    return bool(store.get_row_id(track_id)) or deletion.was_forgotten(store, track_id)
