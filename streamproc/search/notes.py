"""The caveats of a search result as sentences: why "no match" may not mean that nobody was there."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from streamproc.output.text import format_count, format_local_time, format_zone_name
from streamproc.search.options import UNDETECTED_ATTRIBUTES
from streamproc.search.resolver import ResolvedQuery
from streamproc.search.results import SearchResult
from streamproc_segmenter.attributes import ATTRIBUTES

MAX_LISTED = 5  # gaps, or cameras with the same caveat; the rest are counted
REANALYSIS = "`streamproc index --reanalyze` updates them"
NOT_IDENTIFICATION = {
    "hair": "these people have similar hair; that does not identify anyone",
    "appearance": "these people have similar hair and clothing; that does not identify anyone",
}


def build_notes(resolved: ResolvedQuery, result: SearchResult) -> list[str]:
    notes = resolved.build_notes()
    notes += [f"{failure['server']} was not searched: {failure['error']}" for failure in result.failed_servers]
    if resolved.query.has_examples:
        notes.append(NOT_IDENTIFICATION[result.understood["match"]])
        if result.understood["match"] != resolved.query.match:
            notes.append("the example shows no clothing, so only its hair was compared")
    return [*notes, *_describe_omissions(result), *_describe_gaps(result), *_describe_uncovered_time(result)]


def _describe_omissions(result: SearchResult) -> Iterator[str]:
    causes = {"time": "the recording time is unknown", "model": f"another model described them; {REANALYSIS}"}
    hidden_parts: list[str] = []
    for cause, count in result.unjudged.items():
        if cause in causes:
            yield f"{format_count(count, 'track')} not judged: {causes[cause]}"
        elif cause in UNDETECTED_ATTRIBUTES:
            yield f"the models do not detect {ATTRIBUTES[cause].label}, so that term selects nobody and excludes nobody"
        elif hidden_count := count - result.missing_attributes.get(cause, 0):
            subject = f"{hidden_count:,}" if hidden_parts else f"{format_count(hidden_count, 'track')} not judged"
            hidden_parts.append(f"{subject} on {ATTRIBUTES[cause].label}")
    if hidden_parts:
        yield f"{', '.join(hidden_parts)}: it is not visible"
    if missing_names := [name for name in result.missing_attributes if name not in UNDETECTED_ATTRIBUTES]:
        labels = ", ".join(ATTRIBUTES[name].label for name in missing_names)
        tracks = format_count(max(result.missing_attributes.values()), "track")
        yield f"{tracks} not judged on {labels}: an older model described them; {REANALYSIS}"
    if result.stationary_count:
        tracks = format_count(result.stationary_count, "stationary track")
        yield f"{tracks} left out, as a poster or a lamp never moves; include stationary tracks to see them"


def _describe_gaps(result: SearchResult) -> Iterator[str]:
    for gap in result.gaps[:MAX_LISTED]:
        end = "the end" if gap["end_s"] is None else f"{gap['end_s']:.1f} s"
        yield f"gap in {gap['source']} from {gap['start_s']:.1f} s to {end}: {gap['reason']}"
    if result.gap_count > MAX_LISTED:
        yield f"and {result.gap_count - MAX_LISTED:,} more gaps in recordings"


def _describe_uncovered_time(result: SearchResult) -> Iterator[str]:
    latest_outages = {outage["camera"]: outage for outage in reversed(result.outages)}
    for camera, seconds in list(result.blind_s.items())[:MAX_LISTED]:
        latest = latest_outages.get(camera)
        detail = f", last from {_format_time(latest['started_at'])}: {latest['reason']}" if latest else ""
        yield f"camera {camera} was offline for {_format_duration(seconds)}{detail}"
    if len(result.blind_s) > MAX_LISTED:
        yield f"and {format_count(len(result.blind_s) - MAX_LISTED, 'more camera')} offline"

    for reason, seconds_by_camera in result.uncovered_s.items():
        for camera, seconds in list(seconds_by_camera.items())[:MAX_LISTED]:
            spans = [span for span in result.uncovered if (span["camera"], span["reason"]) == (camera, reason)]
            detail = ""
            if spans:
                start, end = _format_time(spans[0]["started_at"]), _format_time(spans[0]["ended_at"])
                detail = f", {'last ' * (len(spans) > 1)}from {start} to {end}"
            yield f"camera {camera}: {_format_duration(seconds)} of the period {reason}{detail}"
        if len(seconds_by_camera) > MAX_LISTED:
            yield f"and {format_count(len(seconds_by_camera) - MAX_LISTED, 'more camera')} with time {reason}"


def _format_time(iso_time: str) -> str:
    timestamp = datetime.fromisoformat(iso_time)
    return f"{format_local_time(timestamp)} {format_zone_name([timestamp])}"


def _format_duration(seconds: float) -> str:
    return f"{seconds:g} s" if seconds < 120 else str(timedelta(seconds=round(seconds)))
