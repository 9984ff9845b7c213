"""Operations on the cases of an open index, shared by every interface. Changes are recorded in the audit log."""

import unicodedata
from collections.abc import Sequence

from streamproc.audit import record_event
from streamproc.errors import NotFoundError, UsageError
from streamproc.store import TrackNotFoundError
from streamproc_retrieval.case_records import Case
from streamproc_retrieval.sqlite import cases
from streamproc_retrieval.sqlite.cases import list_cases
from streamproc_retrieval.sqlite.store import Store

__all__ = ["add_to_case", "delete_case", "get_case", "list_cases", "remove_from_case"]

MAX_NAME_LENGTH = 200
MAX_NOTE_LENGTH = 20_000


def add_to_case(store: Store, name: str, track_ids: Sequence[str] = (), *, note: str | None = None) -> Case:
    """Add tracks to a case, which is created if it does not exist. If an id is unknown, nothing changes.

    Args:
        note: Replaces the note of these tracks or, if there are none, that of the case.
    """
    name = _normalize_name(name)
    if note is not None:
        _check_text("note", note, MAX_NOTE_LENGTH)
    with store.write_transaction():
        for track_id in track_ids:
            if not store.get_row_id(track_id):
                raise TrackNotFoundError(track_id)
        cases.put_case(store, name, None if track_ids else note)
        cases.put_case_tracks(store, name, track_ids, note)
        case = get_case(store, name)
    record_event(store, "add_to_case", {"case": name, "ids": list(track_ids)})
    return case


def remove_from_case(store: Store, name: str, track_ids: Sequence[str]) -> Case:
    """Remove tracks and their notes from a case. If one is not in the case, nothing changes."""
    with store.write_transaction():
        case = get_case(store, name)
        member_ids = {entry.track.id for entry in case.tracks}
        for track_id in track_ids:
            if track_id not in member_ids:
                raise NotFoundError(f"case {case.name!r} has no track {track_id!r}")
        cases.remove_case_tracks(store, case.name, track_ids)
        case = get_case(store, name)
    record_event(store, "remove_from_case", {"case": case.name, "ids": list(track_ids)})
    return case


def delete_case(store: Store, name: str) -> None:
    """Delete a case and its notes. Its tracks stay in the index, and are subject to retention again."""
    with store.write_transaction():
        case = get_case(store, name)
        cases.delete_case(store, case.name)
    record_event(store, "delete_case", {"case": case.name, "ids": [entry.track.id for entry in case.tracks]})


def get_case(store: Store, name: str) -> Case:
    case = cases.get_case(store, _normalize_name(name))
    if case is None:
        raise NotFoundError(f"the index has no case {name!r}; check its name in the list of cases")
    return case


def _normalize_name(name: str) -> str:
    """Names that look the same must be the same case, however their accents and spaces were typed."""
    _check_text("case name", name, MAX_NAME_LENGTH)
    normalized = unicodedata.normalize("NFC", " ".join(name.split()))
    if not normalized:
        raise UsageError(f"case name must not be blank, got {name!r}")
    return normalized


def _check_text(parameter: str, text: str, max_length: int) -> None:
    if len(text) > max_length:
        raise UsageError(f"{parameter} must have at most {max_length:,} characters, got {len(text):,}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UsageError(
            f"{parameter} must be valid Unicode, got {text[error.start]!r} at index {error.start}"
        ) from None
