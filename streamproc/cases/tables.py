"""Cases as tables for the terminal."""

from collections.abc import Sequence

from streamproc.output.text import (
    escape_unprintable,
    format_clothing,
    format_hair,
    format_local_time,
    format_rows,
    format_zone_name,
)
from streamproc_retrieval.case_records import Case, CaseSummary


def format_case_list(cases: Sequence[CaseSummary]) -> str:
    header = "case", "tracks", f"created ({format_zone_name(case.created_at for case in cases)})", "note"
    rows = [(case.name, str(case.track_count), format_local_time(case.created_at), case.note) for case in cases]
    return format_rows([header, *rows])


def format_case(case: Case) -> str:
    """Return the case's note, if it has one, and a table of its tracks."""
    zone_name = format_zone_name(entry.track.started_at for entry in case.tracks)
    rows = [("id", f"time ({zone_name})", "camera", "hair", "clothing", "note")]
    for entry in case.tracks:
        track = entry.track
        started_at = format_local_time(track.started_at) if track.started_at else "unknown"
        description = format_hair(track.hair), format_clothing(track.clothing)
        rows.append((track.id, started_at, track.camera, *description, entry.note))
    heading = f"{escape_unprintable(case.note)}\n\n" if case.note else ""
    return heading + format_rows(rows)
