"""Finds the phrases of a free-text query that state a time. `time_ranges` interprets them."""

import re
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from streamproc.search.time_parser import CLOCK, DAY, DURATION, HOUR, ISO, MONTHS, NUMBERS_BY_WORD, WEEKDAYS

ClauseKind = Literal["at", "range", "recent", "since", "after", "until", "before", "just after", "just before"]

# The first and last hour of each part of a day. Hours above 24 are on the next day.
DAY_PARTS = {
    **{"morning": (5, 12), "early morning": (3, 9), "late morning": (9, 12), "mid morning": (9, 11.5)},
    **{"afternoon": (12, 18), "early afternoon": (12, 15), "late afternoon": (15, 19), "mid afternoon": (14, 16.5)},
    **{"evening": (17, 24), "early evening": (16, 20), "late evening": (20, 25)},
    **{"night": (18, 30), "late night": (21, 30), "overnight": (18, 32), "middle of the night": (23, 29)},
    **{"early hours": (0, 6), "small hours": (0, 6), "lunchtime": (11.5, 14.5), "lunch time": (11.5, 14.5)},
}
PART = (
    r"(?:(?P<modifier>early|late|mid)[ -](?:in the |on |at )?)?"
    rf"(?:(?P<day>this|last|to|{DAY})(?:'s)?(?:(?<=to)|(?<!to) ))?"
    rf"(?P<part>{'|'.join(DAY_PARTS)}|nite)(?: of the morning)?(?! ?(?:club|dress|gown|vision|guard|shift|bus)\b)"
)
NIGHTS_AGO = r"(?:the )?night before last|(?P<count>\w+(?: couple(?: of)?| few)?) nights ago"
CALENDAR_PERIOD = r"(?:last|this) week(?:end)?|(?:over |at |on )?the weekend"
RECENT = (
    r"(?:(?:in|within|during|over) )?(?:the (?:last|past)|past|last(?! week\b)) "
    rf"(?P<duration>{DURATION}|minute|half hour|hour|day|week)"
)
APPROXIMATELY = r"(?:around|round about|about|approximately|approx\.?|roughly|circa|near|close to|~)"
PREPOSITION = r"(?:(?:some ?time|earlier) )?(?:(?:at|on|in|during|of) |@ ?)?"
EDGE = (
    r"(?P<just>(?:just|shortly|right|a little|a bit|soon) )?"
    r"(?P<edge>since|after|from|until|till|up to|before|by|no later than|prior to) "
)
KINDS_BY_EDGE: dict[str, ClauseKind] = {
    "since": "since",
    "from": "since",
    "after": "after",
    "before": "before",
    "prior to": "before",
}
END = r"(?: ?-?ish| or so)?(?![\w:]|[.,/]\d)"
# What follows a number that is a height, an age, a count or an address.
NOT_AN_HOUR = re.compile(
    r"""\s*(?:['"%]|-?(?:ft|feet|foot|f|in(?:ch(?:es)?)?(?= tall|[,.]|$)|inches|cm|m|met(?:er|re)s?"""
    r"|yards?|miles?|km|mph"
    r"|kgs?|kilos?|lbs?|pounds|stone|years?|yrs?|yo|y/o|months?|weeks?|days?|hours?|minutes?|mins?|seconds?|times?"
    r"|people|persons?|men|women|males?|females?|guys?|others?|kids|of them|point|side|end|stage|tall)\b"
    r"|(?:\w+ ){1,2}(?:street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd)\b)"
)
AGE_OR_HEIGHT_LABEL = re.compile(r"\b(?:aged?|height|hgt|ht|tall|old|looked|looks|stood)\W+(?:(?:was|is|of) )?$")
TIME_WORDS = (
    *("today", "tonight", "yesterday", "morning", "afternoon", "evening", "night", "midnight", "noon", "midday"),
    *("around", "between", "before", "after", "since", "until", "minutes", "hours", *WEEKDAYS),
)
# Text without any of these has no time clause, so the large patterns need not be compiled.
TIME_HINT = re.compile(
    rf"\d|\b(?:{'|'.join([*TIME_WORDS, *MONTHS, *DAY_PARTS, *(word for word in NUMBERS_BY_WORD if len(word) > 2)])}"
    r"|ago|now|last|past|week|weekend|nite|tonite)"
)


@dataclass(frozen=True)
class TimeReference:
    """A day, a part of a day and a clock time, of which any may be missing; or else an `expression`."""

    day: str | None = None  # matches DAY, or is "tonight"
    part: str | None = None  # a key of DAY_PARTS
    clock: str | None = None  # matches CLOCK
    expression: str | None = None  # an instant for `parse_time`, or matches CALENDAR_PERIOD
    is_approximate: bool = False

    @property
    def is_window(self) -> bool:
        """Whether this names a day or a part of one, which places the clock times of the other clauses."""
        return not self.clock and not self.expression

    @property
    def is_bare_number(self) -> bool:
        """Whether this could also be an age, a height or a count."""
        return not (self.day or self.part) and bool(re.fullmatch(rf"{HOUR}|\d\d?\.\d\d|\d{{4}}", self.clock or ""))


class TimeClause(NamedTuple):
    kind: ClauseKind
    text: str
    first: TimeReference  # for "recent", `expression` holds the duration
    last: TimeReference | None = None  # of a range


def match_time_clause(text: str, start: int, *, describes_person: bool) -> TimeClause | None:
    """Return the longest time clause that starts at `text[start]`.

    Args:
        text: The whole query, after `normalize_text`.
        describes_person: Whether the text has words for a person, beside which "about 20" is an age.
    """
    if recent := _match(RECENT + END, text, start):
        duration = recent["duration"].replace("half hour", "half an hour")
        return TimeClause(
            "recent", recent[0], TimeReference(expression=f"1 {duration}" if duration.isalpha() else duration)
        )
    clause = _match_range(text, start) or _match_edge(text, start) or _match_point(text, start)
    if not clause or (clause.text == "now" and not text.endswith("now")):  # "now running"
        return None
    references = [clause.first, clause.last] if clause.last else [clause.first]
    if all(reference.is_bare_number for reference in references):
        is_time = _is_hour(clause, references, describes_person) and not AGE_OR_HEIGHT_LABEL.search(text, 0, start)
        return clause if is_time else None
    return clause


def _match(pattern: str, text: str, position: int) -> re.Match[str] | None:
    return re.compile(pattern).match(text, position)


def _match_range(text: str, start: int) -> TimeClause | None:
    opening = _match(r"(?:(?:some ?time )?(between) (?:the hours of )?|from )?", text, start)
    assert opening
    if not (first := _match_reference(text, opening.end())):
        return None
    separator = _match(rf" (?:{'and|' * bool(opening[1])}to|until|till|through|or) | ?- ?", text, first[1])
    if not separator or not (last := _match_reference(text, separator.end())):
        return None
    first_reference = first[0]
    unit = re.search(r"[a-z]+ ago$", last[0].expression or last[0].day or "")
    if unit and first_reference.is_bare_number:  # "2 to 3 hours ago"
        relative_time = f"{first_reference.clock} {unit[0]}"
        first_reference = TimeReference(day=relative_time) if last[0].day else TimeReference(expression=relative_time)
    return TimeClause("range", text[start : last[1]], first_reference, last[0])


def _match_edge(text: str, start: int) -> TimeClause | None:
    edge = _match(rf"(?:some ?time )?{EDGE}", text, start)
    if not edge or not (reference := _match_reference(text, edge.end())):
        return None
    kind = KINDS_BY_EDGE.get(edge["edge"], "until")
    if edge["just"] and kind in ("after", "before") and not reference[0].is_window:
        kind = "just after" if kind == "after" else "just before"
    return TimeClause(kind, text[start : reference[1]], reference[0])


def _match_point(text: str, start: int) -> TimeClause | None:
    reference = _match_reference(text, start)
    return reference and TimeClause("at", text[start : reference[1]], reference[0])


def _match_reference(text: str, start: int) -> tuple[TimeReference, int] | None:
    """Read adjacent day, part and clock phrases in any order. Return them and the index at which they end."""
    reference, end = TimeReference(), start
    while not reference.expression and (extended := _extend_reference(reference, text, end, is_first=end == start)):
        reference, end = extended
    return (reference, end) if end > start else None


def _extend_reference(
    reference: TimeReference, text: str, position: int, *, is_first: bool
) -> tuple[TimeReference, int] | None:
    separator = "" if is_first else r"(?:,? |(?<=\d)t(?=\d))"
    prefix = _match(rf"{separator}{PREPOSITION}(?P<approximately>{APPROXIMATELY} ?(?:at )?)?", text, position)
    if not prefix:
        return None
    reference = replace(reference, is_approximate=reference.is_approximate or bool(prefix["approximately"]))
    start = prefix.end()
    if not (reference.day or reference.part) and (nights := _match(rf"(?:{NIGHTS_AGO}){END}", text, start)):
        day = f"{nights['count'] or 2} days ago"
        return (replace(reference, day=day, part="night"), nights.end()) if re.fullmatch(DAY, day) else None
    if not reference.part and (part := _match(rf"(?:the )?{PART}{END}", text, start)):
        day = {"this": "today", "last": "yesterday", "to": "tonight"}.get(part["day"], part["day"])
        name = part["part"].replace("nite", "night")
        name = f"{part['modifier']} {name}" if f"{part['modifier']} {name}" in DAY_PARTS else name
        return None if day and reference.day else (replace(reference, day=day or reference.day, part=name), part.end())

    # In "2027-01-04 09:00-10:00" the last part ends a range, but after a "t" it is an offset.
    if is_first and (stamp := _match(rf"(?![\d-]+ [\d:]+ ?-){ISO}{END}", text, start)):
        return replace(reference, expression=stamp[0]), stamp.end()
    if not reference.day and (day_match := _match(rf"({DAY})(?:{END}|(?=t\d))", text, start)):
        return replace(reference, day=day_match[1]), day_match.end()
    if is_first and (
        other := _match(rf"(?:(?:just |right )?(now)|({DURATION} ago|{CALENDAR_PERIOD})){END}", text, start)
    ):
        return replace(reference, expression=other[1] or other[2]), other.end()
    if not reference.clock and (clock := _match(rf"({CLOCK})({END})", text, start)) and _is_clock(clock, text):
        return replace(
            reference, clock=clock[1], is_approximate=reference.is_approximate or bool(clock[2])
        ), clock.end()
    return None


def _is_clock(match: re.Match[str], text: str) -> bool:
    if not TimeReference(clock=match[1]).is_bare_number:
        return True
    is_too_large = re.match(r"2[5-9]|[3-9]\d|\d\d?\.[6-9]", match[1])
    return not is_too_large and not NOT_AN_HOUR.match(text, match.end())


def _is_hour(clause: TimeClause, references: list[TimeReference], describes_person: bool) -> bool:
    """Decide whether a clause of bare numbers, such as "at 9", "about 20" or "5-10", is a time."""
    clocks = [reference.clock or "" for reference in references]
    opening = clause.text.partition(clocks[0])[0]
    if not opening and not clause.text.endswith("ish"):
        return not describes_person and (clause.kind == "range" or "." in clause.text)
    if opening.split()[:1] in (["on"], ["in"], ["of"], ["by"], ["near"], ["the"]):
        return False
    if not describes_person or re.match("at|@", opening) or clause.kind not in ("at", "range"):
        return True
    is_age = any(re.fullmatch(r"1[3-9]|2\d", clock) for clock in clocks)
    is_height = re.search(r"\b(?:[56]-\d\d?|1\.[4-9]\d)\b", clause.text)
    return not is_age and not is_height
