"""Turns `since` and `until`, or the time clauses of a free-text query, into one period."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from streamproc.errors import UsageError
from streamproc.search.time_clauses import CALENDAR_PERIOD, DAY_PARTS, TimeClause, TimeReference
from streamproc.search.time_parser import (
    CLOCK,
    WEEKDAYS,
    ClockTime,
    TimeSpan,
    convert_wall_time,
    get_day_span,
    list_occurrences,
    localize,
    make_time_error,
    parse_clock,
    parse_day,
    parse_duration,
    parse_span,
    parse_time,
)

MARGIN = timedelta(minutes=30)  # on each side of a single time
NIGHT_END_HOUR = 6

Side = Literal["start", "end"]
SIDES_BY_KIND: dict[str, Side] = {"since": "start", "before": "end", "until": "end"}


class Period(NamedTuple):
    since: datetime | None = None  # None means open
    until: datetime | None = None


def parse_period(since: str | datetime | None, until: str | datetime | None, now: datetime) -> Period:
    """A day counts whole at either end. A clock time without a day moves, if it must, to keep the ends in order."""
    start = parse_time(since, now) if since else None
    end = parse_span(until, now).end if until else None
    if end and isinstance(until, str) and "midnight" in until.lower() and not _is_clock(until):
        end = get_day_span(end.date()).end  # "yesterday midnight"
    if start and end and start > end:
        if isinstance(until, str) and _is_clock(until):
            end = _find_next_occurrence(until.strip().lower(), start, allow_pm=False)
        elif isinstance(since, str) and _is_clock(since):
            start = parse_time(since, end)
    return Period(start, end)


def intersect_periods(periods: Sequence[Period]) -> Period:
    since = max((period.since for period in periods if period.since), default=None)
    until = min((period.until for period in periods if period.until), default=None)
    if since and until and since > until:
        raise UsageError(f"the period is empty: {since:%Y-%m-%d %H:%M} comes after {until:%Y-%m-%d %H:%M}")
    return Period(since, until)


def resolve_clauses(clauses: Sequence[TimeClause], now: datetime) -> Period:
    """Return the period that all of a text's clauses describe. A day, or a part of one, places the clock times."""
    try:
        period = _resolve_clauses(clauses, now)
        if not all(1970 <= end.year < 3000 for end in period if end):
            raise ValueError("the year is out of range")
    except UsageError:
        raise
    except (ValueError, OverflowError) as error:
        raise make_time_error(", ".join(clause.text for clause in clauses), error) from error
    return period


def _resolve_clauses(clauses: Sequence[TimeClause], now: datetime) -> Period:
    windows = [clause for clause in clauses if clause.kind == "at" and clause.first.is_window]
    others = [clause for clause in clauses if clause not in windows]
    window = _merge_windows((clause.first for clause in windows), now)
    periods: list[Period] = []
    for clause in others:
        earlier_start = periods[-1].since if periods else None
        period = _resolve_clause(clause, window, now)
        if earlier_start and clause.kind in ("before", "until") and _is_bare_clock(clause.first):
            period = Period(
                None, _find_next_occurrence(clause.first.clock or "", earlier_start)
            )  # "after 22, before 2"
        periods.append(period)
    period = intersect_periods(periods)
    if not window:
        return period
    span = _resolve_reference(window, now)
    if not others:
        return _add_margins(*span, _get_margin(window))
    if all(clause.first.clock and not clause.first.day for clause in others):
        return _close_period(period, span)  # the window has placed these times, so they may lie outside it
    return intersect_periods([period, Period(*span)])


def _merge_windows(references: Iterable[TimeReference], now: datetime) -> TimeReference | None:
    merged = None
    for reference in references:
        merged = merged or reference
        days = {_resolve_day(each, now) for each in (merged, reference) if each.day}
        if len(days) > 1 or len({merged.part, reference.part} - {None}) > 1:
            raise UsageError("the text names more than one day or part of a day; write a range: 'monday to friday'")
        merged = _inherit(merged, reference)
    return merged


def _inherit(reference: TimeReference, window: TimeReference | None) -> TimeReference:
    """Complete a reference that names no day with the day, and if need be the part, of `window`."""
    if not window or reference.expression or (reference.day and window.day):
        return reference
    return replace(reference, day=reference.day or window.day, part=reference.part or window.part)


def _close_period(period: Period, window: TimeSpan) -> Period:
    """End an open side of `period` at the window's edge or, if the period starts outside it, a few hours away."""
    fallback = timedelta(hours=NIGHT_END_HOUR)
    since, until = period
    if not since:
        since = window.start if not until or window.start < until else (until - fallback).astimezone()
    if not until:
        until = window.end if since < window.end else (since + fallback).astimezone()
    return Period(since, until)


def _resolve_clause(clause: TimeClause, window: TimeReference | None, now: datetime) -> Period:
    if clause.kind == "recent":
        return Period((now - timedelta(seconds=parse_duration(clause.first.expression or ""))).astimezone(), None)
    if clause.last:
        return _resolve_range(clause, clause.first, clause.last, window, now)
    reference = _inherit(clause.first, window)
    start, end = _resolve_reference(reference, now, side=SIDES_BY_KIND.get(clause.kind))
    match clause.kind:
        case "at":
            return _add_margins(start, end, _get_margin(reference))
        case "just after":
            return Period(start, (end + 2 * MARGIN).astimezone())
        case "just before":
            return Period((start - 2 * MARGIN).astimezone(), end)
        case "since":
            return Period(start, None)
        case "until":
            return Period(None, end)
    period = Period(end, None) if clause.kind == "after" else Period(None, start)
    if clause.first.clock and clause.first.part:  # "after 10 last night" ends with the night
        return _close_period(period, _resolve_reference(replace(reference, clock=None), now))
    return period


def _resolve_range(
    clause: TimeClause, first: TimeReference, last: TimeReference, window: TimeReference | None, now: datetime
) -> Period:
    if _is_bare_clock(first) and (last.expression or (last.clock and last.part)):
        # "From 9 until now", "between 11 and 1 last night": only the end is placed.
        end = _resolve_reference(_inherit(last, window), now).end
        readings = _list_readings(first.clock or "", end, allow_pm=bool(last.part))
        start = max(reading for reading in readings if reading < end)
    else:
        if _is_bare_clock(first) and last.clock and last.day:  # "between 9 and 10 yesterday"
            window, last = _inherit(replace(last, clock=None), window), replace(last, day=None)
        first = _inherit(_inherit_meridiem(first, last), window)
        start = _resolve_reference(first, now, side="start").start
        if _is_bare_clock(last):
            end = _find_next_occurrence(last.clock or "", start)
        else:
            end = _resolve_reference(_inherit(last, replace(first, part=None)), now, side="end").end
    if start >= end and first.day in WEEKDAYS:  # "monday to friday", asked on a wednesday
        start = _resolve_reference(first, end, side="start").start
    elif start >= end and all((each.day or each.expression or "").endswith(" ago") for each in (first, last)):
        start, end = _resolve_reference(last, now).start, _resolve_reference(first, now).end  # "2 to 3 hours ago"
    return _add_margins(start, end, MARGIN) if " or " in clause.text and first.clock else Period(start, end)


def _inherit_meridiem(first: TimeReference, last: TimeReference) -> TimeReference:
    """In "9 to 10pm", "pm" holds for both ends, but not in "11 to 1pm"."""
    if not (first.clock and last.clock and re.search(r"p\.?m|midnight", last.clock)):
        return first
    start, end = parse_clock(first.clock), parse_clock(last.clock)
    if start.may_be_pm and start.time.hour % 12 + 12 <= (end.time.hour or 24):
        return replace(first, clock=start.time.replace(hour=start.time.hour % 12 + 12).isoformat())
    return first


def _resolve_reference(reference: TimeReference, now: datetime, *, side: Side | None = None) -> TimeSpan:
    """Return the span of a day or a part of one, or an instant.

    Args:
        side: The end of a period that the reference sets, which says whether a day's midnight is its start or its end.
            Without one, it is the end of a past day and the start of today.
    """
    if reference.expression:
        if re.fullmatch(CALENDAR_PERIOD, reference.expression):
            return _resolve_calendar_period(reference.expression, now.date())
        return parse_span(reference.expression, now)
    if not reference.clock:
        midnight = datetime.combine(_resolve_day(reference, now), time())
        hours = DAY_PARTS[reference.part] if reference.part else (0, 24)
        return TimeSpan(*(convert_wall_time(midnight + timedelta(hours=hour)) for hour in hours))

    clock = parse_clock(reference.clock)
    if _is_bare_clock(reference):
        instant = max(instant for instant in list_occurrences(clock.time, now) if instant <= now)
        return TimeSpan(instant, instant)
    day = _resolve_day(reference, now)
    if reference.part:
        shift_hours = _choose_shift_hours(clock, *DAY_PARTS[reference.part])
    else:
        is_midnight = clock.time.hour == 0 and re.search("midnight|^24", reference.clock)
        is_end_of_day = side == "end" if side else day < now.date()
        shift_hours = 24 if is_midnight and is_end_of_day else 0
    instant = localize(datetime.combine(day, clock.time) + timedelta(hours=shift_hours))
    return TimeSpan(instant, instant)


def _choose_shift_hours(clock: ClockTime, first_hour: float, last_hour: float) -> int:
    """Of the times that a clock may mean, choose the nearest to a part of a day: at night, "12" is hour 24."""
    hour = clock.time.hour + clock.time.minute / 60
    if last_hour <= 12 and hour < 12:
        return 0  # "2 in the morning" is never 14:00
    is_ambiguous = clock.may_be_pm or clock.time.hour == 12  # witnesses also say "12pm" for midnight
    shifts = [shift for shift in ((-12, 0, 12, 24) if is_ambiguous else (0, 24)) if hour + shift >= 0]
    return min(shifts, key=lambda shift: abs(hour + shift - (first_hour + last_hour) / 2))


def _resolve_day(reference: TimeReference, now: datetime) -> date:
    today = now.date()
    if reference.day == "tonight":
        return today - timedelta(days=now.hour < NIGHT_END_HOUR)
    if reference.day:
        return parse_day(reference.day, today)
    has_started = now.hour + now.minute / 60 >= DAY_PARTS[reference.part or ""][0]
    return today if has_started else today - timedelta(1)


def _resolve_calendar_period(text: str, today: date) -> TimeSpan:
    monday = today - timedelta(today.weekday())
    if text.endswith("weekend"):
        is_current = today.weekday() >= 5 and not text.startswith("last")
        first_day, day_count = monday + timedelta(5 if is_current else -2), 2
    else:
        first_day, day_count = monday - timedelta(7 * text.startswith("last")), 7
    return TimeSpan(get_day_span(first_day).start, get_day_span(first_day + timedelta(day_count - 1)).end)


def _get_margin(reference: TimeReference) -> timedelta:
    """Return the uncertainty on each side: "a few hours ago" is one to five hours, and "yesterday" is exact."""
    text = reference.expression or reference.day or ""
    vague_units = 2 if "few" in text else int("couple" in text)
    if not reference.is_window:
        is_calendar_period = re.fullmatch(CALENDAR_PERIOD, text)
        return timedelta(0) if is_calendar_period else max(MARGIN, timedelta(hours=vague_units * ("hours" in text)))
    is_approximate_day = reference.is_approximate and text.endswith(" ago") and not reference.part
    return timedelta(days=vague_units or is_approximate_day)


def _add_margins(start: datetime, end: datetime, margin: timedelta) -> Period:
    return Period((start - margin).astimezone(), (end + margin).astimezone())


def _is_clock(text: str) -> bool:
    return bool(re.fullmatch(CLOCK, text.strip().lower()))


def _is_bare_clock(reference: TimeReference) -> bool:
    return bool(reference.clock) and not reference.day and not reference.part


def _find_next_occurrence(clock_text: str, after: datetime, *, allow_pm: bool = True) -> datetime:
    """Return the first time after `after` that the clock may mean: "11 to 1" lasts two hours."""
    return min(instant for instant in _list_readings(clock_text, after, allow_pm=allow_pm) if instant > after)


def _list_readings(clock_text: str, near: datetime, *, allow_pm: bool) -> list[datetime]:
    clock = parse_clock(clock_text)
    instants = list_occurrences(clock.time, near)
    if allow_pm and clock.may_be_pm:
        instants += list_occurrences(clock.time.replace(hour=(clock.time.hour + 12) % 24), near)
    return instants
