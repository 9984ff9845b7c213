"""What a query's text and filters mean, given the existing cameras and the current time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from streamproc.errors import UsageError
from streamproc.output.text import format_alternatives, format_suggestion
from streamproc.search.parser import ParsedText, parse_text
from streamproc.search.query import Query
from streamproc.search.time_clauses import TIME_WORDS
from streamproc.search.time_parser import parse_time
from streamproc.search.time_ranges import Period, intersect_periods, parse_period
from streamproc.search.tokenizer import HEX_COLOR, expand_hex_color, normalize_name, normalize_text
from streamproc.search.vocabulary import LEXICON
from streamproc_retrieval.records import format_iso
from streamproc_retrieval.scoring import Terms
from streamproc_segmenter.attributes import ATTRIBUTES, Attribute

SEARCHABLE_SUBJECTS = (
    "a description can name hair, a hat, glasses, the colors of upper and lower clothing, a bag, a camera and a time"
)
DEMOGRAPHICS_NOTE = "sex, age and ethnicity are never searched"
# A text of only these words asks for every track.
MATCH_ALL_WORDS = {"find", "show", "me", "a", "all", "the", "hair", "person", "people", "someone", "somebody", "anyone"}
MAX_LISTED_CAMERAS = 20  # in an error message


@dataclass(frozen=True)
class ResolvedQuery:
    query: Query
    parsed: ParsedText
    terms: Terms  # from the text and from the filters
    cameras: tuple[str, ...]  # none means all
    period: Period

    @property
    def since_s(self) -> float:
        return self.period.since.timestamp() if self.period.since else -math.inf

    @property
    def until_s(self) -> float:
        return self.period.until.timestamp() if self.period.until else math.inf

    def get_attribute_filters(self) -> dict[str, Any]:
        """Return the value of every attribute's key, in the form that a query takes."""
        filters: dict[str, Any] = {}
        for name, attribute in ATTRIBUTES.items():
            values = [attribute.to_record_value(value) for value in self.terms.get(name, ())]
            filters[name] = next(iter(values), None) if attribute.is_boolean else values
        return filters

    def to_dict(self) -> dict[str, Any]:
        """Return a reply's `understood`."""
        query = self.query
        return {
            "summary": self.format_summary(),
            **self.get_attribute_filters(),
            "camera": list(self.cameras),
            "since": format_iso(self.period.since),
            "until": format_iso(self.period.until),
            "source": query.source,
            "region": query.region and list(query.region),
            "direction": query.direction,
            "min_duration": query.min_duration,
            "include_stationary": query.include_stationary,
            "like": query.like[0] if query.like else "photo" if query.photo else None,
            "unlike": list(query.unlike),
            "match": query.match,
            "sort": query.sort,
            "min_score": query.min_score,
            "ignored": self.parsed.ignored,
            "ignored_demographic": self.parsed.ignored_demographic,
            "corrected": self.parsed.corrections,
        }

    def format_summary(self) -> str:
        """Return the filters in one line."""
        query = self.query
        parts = [_format_term(ATTRIBUTES[name], values) for name, values in self.terms.items()]
        if query.has_examples:
            parts.append(f"{query.match} like {_format_examples(query)}")
        if parts:
            parts.append(f"score at least {query.min_score:g}" + ", oldest first" * (query.sort == "time"))
        else:
            parts.append(f"anyone, {'oldest' if query.sort == 'time' else 'newest'} first")
        optional_parts = {
            "camera {}": self.cameras and format_alternatives(self.cameras),
            "since {}": self.period.since and self.period.since.astimezone().isoformat(" ", "seconds"),
            "until {}": self.period.until and self.period.until.astimezone().isoformat(" ", "seconds"),
            "source contains {!r}": query.source,
            "through region {}": query.region and ",".join(f"{edge:g}" for edge in query.region),
            "moving {}": query.direction,
            "in view for at least {:g} s": query.min_duration,
        }
        return "; ".join(parts + [template.format(value) for template, value in optional_parts.items() if value])

    def build_notes(self) -> list[str]:
        """Return sentences on the words that were ignored or corrected."""
        notes = [f"ignored: {_format_ignored_words(self.parsed)}"] if self.parsed.ignored else []
        return notes + [f"read {typo!r} as {word!r}" for typo, word in self.parsed.corrections.items()]


def resolve_query(query: Query, cameras: Iterable[str], now: datetime) -> ResolvedQuery:
    """Interpret a query. Values of one attribute add up, from the text and the filters; periods narrow each other.

    Args:
        cameras: The names of all cameras.
        now: What relative times refer to, unless the query has its own `now`.
    """
    now = parse_time(query.now, now).astimezone() if query.now else now
    camera_names = tuple(cameras)
    parsed = parse_text(query.text or "", _group_by_normalized_name(camera_names), now)
    _check_ignored_words(query, parsed, camera_names)
    terms = {}
    for name, attribute in ATTRIBUTES.items():
        values = tuple(dict.fromkeys([*parsed.terms.get(name, ()), *_resolve_filter(attribute, getattr(query, name))]))
        if attribute.is_boolean and len(values) > 1:
            raise UsageError(f"the query asks both for {attribute.label} and for no {attribute.label}; keep one")
        if values:
            terms[name] = values
    selected_cameras = [
        *parsed.cameras,
        *(name for typed in query.camera for name in find_cameras(typed, camera_names)),
    ]
    period = intersect_periods([parsed.period, parse_period(query.since, query.until, now)])
    return ResolvedQuery(query, parsed, terms, tuple(dict.fromkeys(selected_cameras)), period)


def find_cameras(typed_name: str, names: tuple[str, ...]) -> list[str]:
    """Return the camera of exactly this name, or else those whose names differ only in case and separators."""
    if typed_name in names:
        return [typed_name]
    groups = _group_by_normalized_name(names)
    if matches := groups.get(normalize_name(typed_name)):
        return matches
    remedy = f"use {format_alternatives(names[:MAX_LISTED_CAMERAS])}" if names else "the index has no cameras yet"
    raise UsageError(f"unknown camera {typed_name!r}; {format_suggestion(normalize_name(typed_name), groups)}{remedy}")


@lru_cache(maxsize=4)
def _group_by_normalized_name(names: tuple[str, ...]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        if key := normalize_name(name):
            groups.setdefault(key, []).append(name)
    return groups


def _check_ignored_words(query: Query, parsed: ParsedText, camera_names: tuple[str, ...]) -> None:
    """Refuse a text of which nothing can be searched and, in a strict query, one of which anything can't."""
    is_searchable = parsed.terms or parsed.cameras or any(parsed.period)
    if query.strict and parsed.corrections:
        typo, word = next(iter(parsed.corrections.items()))
        words = format_alternatives(map(repr, [*parsed.ignored, *parsed.corrections]))
        raise UsageError(f"can't search for {words}; did you mean {word!r} for {typo!r}? {SEARCHABLE_SUBJECTS}")
    if not is_searchable and not parsed.ignored and set(normalize_name(query.text or "").split()) - MATCH_ALL_WORDS:
        raise UsageError(f"can't search for {query.text!r}; {SEARCHABLE_SUBJECTS}")
    if parsed.ignored and (query.strict or not is_searchable):
        known = [*(phrase for phrase, lexeme in LEXICON.items() if lexeme.terms), *TIME_WORDS]
        unknown = [word for word in parsed.ignored if word not in LEXICON][:10]
        camera_suggestion = format_suggestion(" ".join(parsed.ignored), _group_by_normalized_name(camera_names))
        suggestion = camera_suggestion or next(filter(None, (format_suggestion(word, known) for word in unknown)), "")
        demographics = f"{DEMOGRAPHICS_NOTE}; " * bool(parsed.ignored_demographic)
        words = format_alternatives(map(repr, parsed.ignored))
        raise UsageError(f"can't search for {words}; {suggestion}{demographics}{SEARCHABLE_SUBJECTS}")


def _resolve_filter(attribute: Attribute, given: bool | Sequence[str] | None) -> list[str]:
    if given is None or isinstance(given, bool):
        return [] if given is None else [attribute.from_record_value(given)]
    return [value for item in given for word in item.split(",") for value in _resolve_value(attribute, word)]


def _resolve_value(attribute: Attribute, typed_value: str) -> tuple[str, ...]:
    """Return the values that one word stands for. It may be a synonym, with a shade such as "dark" before it."""
    name, text, phrase = attribute.name, normalize_text(typed_value), normalize_name(typed_value)
    if phrase in attribute.values:
        return (phrase,)
    hex_color = "#" + text.removeprefix("#")
    if name == "color" and HEX_COLOR.fullmatch(hex_color) and (text == hex_color or len(hex_color) == 7):
        return (expand_hex_color(hex_color),)
    synonyms: Mapping[str, tuple[str, ...]] = _get_synonyms(name)
    shade, _, color = phrase.partition(" ")
    has_shade = shade in LEXICON and LEXICON[shade].is_shade
    if values := synonyms.get(phrase) or (has_shade and synonyms.get(color)):
        return values
    suggestion = format_suggestion(text, synonyms)
    raise UsageError(f"unknown {name} {typed_value!r}; {suggestion}use {format_alternatives(attribute.values)}")


@lru_cache
def _get_synonyms(name: str) -> dict[str, tuple[str, ...]]:
    return {phrase: lexeme.terms[name] for phrase, lexeme in LEXICON.items() if name in lexeme.terms}


def _format_term(attribute: Attribute, values: tuple[str, ...]) -> str:
    if attribute.is_boolean:
        return f"{'with' if attribute.to_record_value(values[0]) else 'no'} {attribute.label}"
    return f"{attribute.label} {format_alternatives(values)}"


def _format_examples(query: Query) -> str:
    track_ids = [*query.like, *(each.track_id or "?" for each in query.embeddings if not each.rejected)]
    parts = [f"track {track_ids[0]}" if len(track_ids) == 1 else f"{len(track_ids)} tracks"] if track_ids else []
    if query.photo:
        parts.append("the photo" if len(query.photo) == 1 else f"{len(query.photo)} photos")
    return " and ".join(parts) + f", unlike {len(query.unlike)} rejected" * bool(query.unlike)


def _format_ignored_words(parsed: ParsedText) -> str:
    words = ", ".join(parsed.ignored)
    return (
        f"{words} ({DEMOGRAPHICS_NOTE}: {', '.join(parsed.ignored_demographic)})"
        if parsed.ignored_demographic
        else words
    )
