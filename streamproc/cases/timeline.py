"""Renders the printable HTML timeline of a case report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from streamproc.output.text import format_offset
from streamproc_retrieval.case_records import Case, CaseTrack
from streamproc_retrieval.records import Track
from streamproc_segmenter.attributes import ATTRIBUTES


@dataclass(frozen=True)
class ExportedTrack:
    entry: CaseTrack
    record: Mapping[str, Any]  # the content of its record.json
    paths: Mapping[str, str]  # of its files in the report, by file name


def render_timeline(case: Case, tracks: Sequence[ExportedTrack], generated_at: datetime) -> str:
    """Return a page that needs no script and no network. Every time is in the local zone, with its UTC offset."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"time": _format_time, "offset": format_offset, "attributes": _format_attributes}
    return environment.get_template("timeline.html").render(
        case=case,
        tracks=tracks,
        intervals=_format_intervals([track.entry.track for track in tracks]),
        generated_at=generated_at,
        version=version("streamproc"),
    )


def _format_time(timestamp: datetime | None) -> str:
    return f"{timestamp.astimezone():%Y-%m-%d %H:%M:%S UTC%:z}" if timestamp else "time unknown"


def _format_intervals(tracks: Sequence[Track]) -> list[str]:
    """Return, for each track, the time for which no earlier one was in view."""
    intervals, last_seen_at = [], None
    for track in tracks:
        if not track.started_at or not track.ended_at:
            intervals.append("")
            continue
        if last_seen_at is None:
            intervals.append("")
        elif track.started_at < last_seen_at:
            intervals.append("overlaps")
        else:
            intervals.append(str(timedelta(seconds=round((track.started_at - last_seen_at).total_seconds()))))
        last_seen_at = max(last_seen_at or track.ended_at, track.ended_at)
    return intervals


def _format_attributes(track: Track) -> dict[str, str]:
    """Return the value and confidence of each visible attribute, by its label."""
    descriptions = {}
    for name, attribute in ATTRIBUTES.items():
        value = track.get_attribute(name)
        if value is not None:
            text = ("yes" if value else "no") if attribute.is_boolean else str(value)
            confidence = getattr(track, attribute.group).confidence.get(name)
            descriptions[attribute.label] = f"{text} ({confidence:.0%})" if confidence else text
    return descriptions
