"""Tracks as text: a table for the terminal, CSV for spreadsheets, and the phrases of messages."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from streamproc_retrieval.matches import Match
from streamproc_retrieval.records import Track
from streamproc_segmenter.attributes import ATTRIBUTES, Clothing, Hair

# The columns of release 0.1 keep their positions, and those of any later attribute follow them.
FIRST_ATTRIBUTES = "color", "length", "style", "hat"
LATER_ATTRIBUTES = tuple(name for name in ATTRIBUTES if name not in FIRST_ATTRIBUTES)
CSV_COLUMNS = (
    *("id", "camera", "source", "start_s", "end_s", "started_at", "ended_at", *FIRST_ATTRIBUTES, "rgb"),
    *(f"{name}_confidence" for name in FIRST_ATTRIBUTES),
    *("score", *LATER_ATTRIBUTES),
    *(f"{name}_confidence" for name in LATER_ATTRIBUTES),
    *("stationary", "mismatched_terms", "unknown_terms", "server"),
)
FORMULA_PREFIXES = "=", "+", "-", "@"
NOT_VISIBLE = "not seen"


def escape_unprintable(text: str) -> str:
    """Return the text with line breaks and terminal escapes written as Python escapes."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def format_alternatives(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} or {last}" if first else last


def format_suggestion(word: str, known_words: Iterable[str]) -> str:
    """Return "did you mean ...? " with the closest of `known_words`, or "" if none is close."""
    close_matches = get_close_matches(word, list(known_words), n=1, cutoff=0.75)
    return f"did you mean {close_matches[0]!r}? " if close_matches else ""


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_hair(hair: Hair) -> str:
    description = _join_words(hair.length, hair.style, hair.color)
    return _join_phrases(description, hair.hat and _join_words(hair.hat_color, "hat"), hair.glasses and "glasses")


def format_clothing(clothing: Clothing) -> str:
    upper = clothing.upper_color and f"{clothing.upper_color} top"
    lower = _join_words(clothing.lower_color, clothing.lower_type or (clothing.lower_color and "bottoms"))
    return _join_phrases(upper, lower, clothing.backpack and "backpack", clothing.bag and "bag")


def format_fit(track: Track) -> str:
    """Return how many of a query's terms a match fits, and which it does not; "" if there are no terms."""
    if not isinstance(track, Match) or not track.fit:
        return ""
    parts = [f"{len(_list_terms(track, 'match'))}/{len(track.fit)}"]
    for status, prefix in ("mismatch", "differs:"), ("unknown", f"{NOT_VISIBLE}:"):
        if names := _list_terms(track, status):
            parts.append(f"{prefix} {', '.join(ATTRIBUTES[name].label for name in names)}")
    return "; ".join(parts)


def format_offset(seconds: float) -> str:
    """Return a position in a file as a player shows it, such as 1:02:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours_and_minutes = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{hours_and_minutes}:{tenths / 10:04.1f}"


def format_local_time(timestamp: datetime) -> str:
    """Return the time in the local zone, whatever offset it was recorded with."""
    return f"{timestamp.astimezone():%Y-%m-%d %H:%M:%S}"


def format_zone_name(timestamps: Iterable[datetime | None] = ()) -> str:
    """Name the local zone at the given times, or else now: "CET", or "CET/CEST" across a change of the clocks."""
    local_times = sorted(timestamp.astimezone() for timestamp in timestamps if timestamp) or [
        datetime.now().astimezone()
    ]
    names = dict.fromkeys(f"{local_time:%Z}" for local_time in local_times)
    return "/".join(name if name.isalpha() else f"UTC{name}" for name in names)


def format_rows(rows: Sequence[Sequence[str]]) -> str:
    """Align rows of cells, escaping any control characters."""
    escaped_rows = [list(map(escape_unprintable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*escaped_rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() + "\n" for row in escaped_rows)


def format_table(tracks: Sequence[Track]) -> str:
    """Return a table of one or more tracks. The columns `fit` and `server` appear only where they have content."""
    zone_name = format_zone_name(track.started_at for track in tracks)
    rows = [("id", "score", "hair", "clothing", "camera", f"time ({zone_name})", "lasts", "source", "server", "fit")]
    for track in tracks:
        time_cell = format_local_time(track.started_at) if track.started_at else "unknown"
        if track.started_at and "/" in zone_name:
            time_cell += f" {format_zone_name([track.started_at])}"
        rows.append(
            (
                track.id,
                f"{track.score:.2f}",
                format_hair(track.hair),
                format_clothing(track.clothing),
                track.camera,
                time_cell,
                f"{track.end_s - track.start_s:.1f} s" + ", stationary" * track.stationary,
                "live" if track.live else f"{track.source} at {format_offset(track.start_s)}",
                _get_server(track) or "",
                format_fit(track),
            )
        )
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return format_rows(list(zip(*columns, strict=True)))


def format_csv(tracks: Iterable[Track]) -> str:
    """Return CSV to be encoded as UTF-8. Non-ASCII text gets a byte-order mark, without which Excel misreads it."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(CSV_COLUMNS)
    for track in tracks:
        confidences = track.hair.confidence | track.clothing.confidence
        values = track.to_dict() | vars(track.hair) | vars(track.clothing)
        values |= {f"{name}_confidence": confidence for name, confidence in confidences.items()}
        values["mismatched_terms"] = " ".join(_list_terms(track, "mismatch"))
        values["unknown_terms"] = " ".join(_list_terms(track, "unknown"))
        writer.writerow(_escape_cell(values.get(name)) for name in CSV_COLUMNS)
    text = file.getvalue()
    return text if text.isascii() else "\ufeff" + text


def _join_words(*words: str | None) -> str:
    return " ".join(filter(None, words))


def _join_phrases(*phrases: str | bool | None) -> str:
    return ", ".join(str(phrase) for phrase in phrases if phrase) or NOT_VISIBLE


def _list_terms(track: Track, status: str) -> list[str]:
    return [name for name, fit in track.fit.items() if fit.status == status] if isinstance(track, Match) else []


def _get_server(track: Track) -> str | None:
    return track.server if isinstance(track, Match) else None


def _escape_cell(value: Any) -> Any:
    """A spreadsheet would evaluate text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = escape_unprintable(value)
    return "'" + text if text.lstrip().startswith(FORMULA_PREFIXES) else text
