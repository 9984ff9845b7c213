"""Parses one day, clock time or duration. A time without an offset is local."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from streamproc.errors import UsageError

EXAMPLES = "use a form like 2027-01-04T09:00, '2027-01-04 09:00+01:00', 09:00, 'yesterday 9pm' or '2h ago'"
SECONDS_BY_UNIT = {
    name: seconds
    for names, seconds in {
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w week weeks": 604800,
    }.items()
    for name in names.split()
}
WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
HOUR_WORDS = "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"
NUMBERS_BY_WORD: dict[str, float] = {word: number for number, word in enumerate(HOUR_WORDS, 1)} | {
    **{"thirteen": 13, "fourteen": 14, "fifteen": 15, "twenty": 20, "twenty five": 25, "twenty-five": 25},
    **{"thirty": 30, "forty": 40, "forty five": 45, "forty-five": 45, "fifty": 50, "sixty": 60, "ninety": 90},
    **{"a": 1, "an": 1, "half a": 0.5, "half an": 0.5, "a half": 0.5, "a quarter of an": 0.25},
    **{"a couple": 2, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3},
}
MINUTES_BY_WORD = {"half": 30, "quarter": 15, "a quarter": 15} | {
    word: int(number) for word, number in NUMBERS_BY_WORD.items() if 5 <= number < 60 and number % 5 == 0
}
HOURS_BY_NAME = {"noon": 12, "midday": 12, "midnight": 0}


def _match_any(words: Iterable[str]) -> str:
    """Return a pattern for any of `words`, which prefers the longest."""
    return "(?:" + "|".join(sorted(words, key=len, reverse=True)) + ")"


_HOUR_WORD, _MINUTE_WORD = _match_any(HOUR_WORDS), _match_any(MINUTES_BY_WORD)
_MONTH = _match_any({*MONTHS, *(name[:3] for name in MONTHS), "sept"})
_WEEKDAY = _match_any(WEEKDAYS)
_ORDINAL = r"\d\d?(?:st|nd|rd|th)?"
_MERIDIEM = r" ?[ap]\.?m\b\.?"
_AMOUNT = rf"(?:\d{{1,6}}(?:\.\d+)? ?|{_match_any(NUMBERS_BY_WORD)} )"
_DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    rf"|(?:(?:the )?{_ORDINAL} (?:of )?{_MONTH}|{_MONTH}\.? (?:the )?{_ORDINAL}(?![:.]?\d))"
    r"(?:,? (?:19[7-9]|20[0-9])\d\b(?! ?h))?)"
)

HOUR = rf"(?:\d\d?|{_HOUR_WORD})"
DURATION = rf"{_AMOUNT}{_match_any(SECONDS_BY_UNIT)}(?: and a half)?"
DAY = (
    rf"(?:(?:(?:{_WEEKDAY}|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun),? )?{_DATE}|today|(?:the )?day before yesterday"
    rf"|yesterday|(?:last |this )?{_WEEKDAY}|{_AMOUNT}(?:days?|weeks?|d|w) ago|the \d\d?(?:st|nd|rd|th)(?! floor))"
)
CLOCK = (
    rf"(?:(?:(?:{_MINUTE_WORD}|\d\d?)(?: minutes)? past |(?:a )?quarter to |half )?"
    rf"(?:(?:12 )?(?:noon|midday|midnight)|[012]\d[0-5]\d(?: ?(?:hours|hrs|h))?|\d\d?h\d\d"
    rf"|(?:\d\d?(?:[:.]\d\d(?::\d\d(?:\.\d+)?)?)?|{_HOUR_WORD}(?:[ -]{_MINUTE_WORD})?)"
    rf"(?: ?o'? ?clock|(?<=[:.]\d\d) ?(?:hours|hrs|h))?(?:{_MERIDIEM})?)"
    r"(?: ?(?:z|utc|gmt)|(?<=:\d\d)\+\d\d(?::?\d\d)?)?)"
)
ISO = (
    r"(?:\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:z|[+-]\d\d(?::?\d\d)?)"
    r"|\d{8}(?:t\d{4,6}z?)?)"
)


class TimeSpan(NamedTuple):
    """A day or a part of one; or an instant, if both ends are equal."""

    start: datetime
    end: datetime


class ClockTime(NamedTuple):
    time: time  # on a 24-hour clock
    may_be_pm: bool  # whether the text could also mean twelve hours later


def parse_time(text: str | datetime, now: datetime | None = None) -> datetime:
    """Return an aware time. A day alone means its start."""
    return parse_span(text, now).start


def parse_span(text: str | datetime, now: datetime | None = None) -> TimeSpan:
    """Return the day or the instant that `text` names. A clock time without a day is its latest occurrence."""
    now = (now or datetime.now(UTC)).astimezone()
    try:
        if isinstance(text, datetime):
            span = TimeSpan(localize(text), localize(text))
        else:
            span = _parse_span(" ".join(text.lower().split()), now)
        if not 1970 <= span.start.year < 3000:
            raise ValueError("the year is out of range")
    except UsageError:
        raise
    except (ValueError, OverflowError) as error:
        raise make_time_error(str(text), error) from error
    return span


def make_time_error(text: str, cause: Exception) -> UsageError:
    return UsageError(f"can't read the time {text[:60]!r} ({cause}); {EXAMPLES}")


def parse_duration(text: str) -> float:
    """Return the seconds in "90s", "2h", "30 days" or "half an hour"."""
    words = text.strip().lower()
    if not re.fullmatch(DURATION, words):
        raise UsageError(f"can't read the duration {text!r}; use a form like 90s, 15m, 2h or 30d")
    whole_part = words.removesuffix(" and a half")
    [(amount, unit)] = re.findall(r"^(.*?) ?([a-z]+)$", whole_part)
    count = NUMBERS_BY_WORD.get(amount) or float(amount)
    return (count + 0.5 * (whole_part != words)) * SECONDS_BY_UNIT[unit]


def parse_clock(text: str) -> ClockTime:
    """Parse text that matches CLOCK. Raises ValueError for an hour or minute that does not exist."""
    shift_minutes = 0
    if relative := re.match(r"(.+?)(?: minutes)? (past|to) |half ", text):
        amount = relative[1] or "half"
        shift_minutes = (MINUTES_BY_WORD.get(amount) or int(amount)) * (-1 if relative[2] == "to" else 1)
        text = text[relative.end() :]
    clock = _parse_absolute_clock(text)
    shifted = datetime.combine(date(2000, 1, 1), clock.time) + timedelta(minutes=shift_minutes)
    return clock._replace(time=shifted.timetz())


def parse_day(text: str, today: date) -> date:
    """Parse text that matches DAY. A weekday, or a date without a year, is its latest occurrence."""
    days_back = {"today": 0, "yesterday": 1, "day before yesterday": 2}.get(text.removeprefix("the "))
    if days_back is not None:
        return today - timedelta(days_back)
    if text.endswith(" ago"):
        return today - timedelta(round(parse_duration(text.removesuffix(" ago")) / 86400))
    if (name := text.split()[-1]) in WEEKDAYS:
        days_back = (today.weekday() - WEEKDAYS.index(name)) % 7
        return today - timedelta(days_back or 7 * text.startswith("last "))
    digit_groups = re.findall(r"\d+", text)
    if month_name := re.search(_MONTH, text):
        month = [name[:3] for name in MONTHS].index(month_name[0][:3]) + 1
        day, *year = map(int, digit_groups)
        return date(year[0], month, day) if year else _find_latest_date(today, day, month)
    if len(digit_groups) == 1:
        return _find_latest_date(today, int(digit_groups[0]))
    return _parse_numeric_date(text, digit_groups)


def get_day_span(day: date) -> TimeSpan:
    return TimeSpan(
        convert_wall_time(datetime.combine(day, time())),
        convert_wall_time(datetime.combine(day + timedelta(1), time())),
    )


def convert_wall_time(wall_time: datetime) -> datetime:
    """Give a boundary that the user did not type an offset: its first occurrence, or the time after a skipped hour."""
    return datetime.fromtimestamp(wall_time.timestamp(), UTC).astimezone()


def localize(timestamp: datetime) -> datetime:
    """Give a naive local time its offset. One that the clocks skipped or repeated raises UsageError."""
    instants = list_instants(timestamp)
    if not instants:
        raise UsageError(f"{timestamp} did not occur here, as the clocks went forward; correct it or add an offset")
    if len(instants) > 1:
        choices = " or ".join(instant.isoformat() for instant in instants)
        raise UsageError(f"{timestamp} occurred twice here, as the clocks went back; write {choices}")
    return instants[0]


def list_instants(wall_time: datetime) -> list[datetime]:
    """Return the instants at which local clocks showed `wall_time`: none, one or two."""
    if wall_time.tzinfo:
        return [wall_time]
    candidates = {wall_time.replace(fold=fold).astimezone() for fold in (0, 1)}
    return sorted(instant for instant in candidates if instant.replace(tzinfo=None) == wall_time)


def list_occurrences(clock_time: time, near: datetime) -> list[datetime]:
    """Return the instants of a time of day from two days before `near` to two days after it."""
    days = (near.date() + timedelta(offset) for offset in range(-2, 3))
    return [instant for day in days for instant in list_instants(datetime.combine(day, clock_time))]


def _parse_span(text: str, now: datetime) -> TimeSpan:
    if text == "now":
        instant = now
    elif text.endswith(" ago") and re.fullmatch(DURATION, duration := text.removesuffix(" ago")):
        instant = (now - timedelta(seconds=parse_duration(duration))).astimezone()
    elif re.fullmatch(r"\d{8}", text):
        return get_day_span(date.fromisoformat(text))
    elif re.fullmatch(ISO, text):
        instant = localize(datetime.fromisoformat(re.sub(r" (?=[z+-])", "", text).upper()))
    elif re.fullmatch(DAY, text):
        return get_day_span(parse_day(text, now.date()))
    elif re.fullmatch(CLOCK, text) and not re.fullmatch(r"\d{4}", text):  # four digits alone may be a year
        instant = max(instant for instant in list_occurrences(parse_clock(text).time, now) if instant <= now)
    elif parts := re.fullmatch(rf"(?P<day>{DAY})(?:t|,? (?:at )?)(?P<clock>{CLOCK})", text) or re.fullmatch(
        rf"(?P<clock>{CLOCK}),? (?:on )?(?P<day>{DAY})", text
    ):
        instant = localize(datetime.combine(parse_day(parts["day"], now.date()), parse_clock(parts["clock"]).time))
    else:
        raise ValueError("unknown form")
    return TimeSpan(instant, instant)


def _parse_absolute_clock(text: str) -> ClockTime:
    zone = re.search(r"(?:z|utc|gmt|\+[\d:]+)$", text)
    offset = "" if not zone else "Z" if zone[0].isalpha() else zone[0]
    if name := re.search("|".join(HOURS_BY_NAME), text):
        return ClockTime(time.fromisoformat(f"{HOURS_BY_NAME[name[0]]:02}:00{offset}"), may_be_pm=False)
    pattern = rf"(\d\d?|{_HOUR_WORD})(?:[:.h]?(\d\d(?::[\d.]+)?)|[ -]({_MINUTE_WORD}))?"
    hour_text, minute_digits, minute_word = re.findall(pattern, text)[0]
    hour = int(NUMBERS_BY_WORD.get(hour_text, hour_text))
    minutes = minute_digits or f"{MINUTES_BY_WORD.get(minute_word, 0):02}"
    if meridiem := re.search(_MERIDIEM, text):
        if not 1 <= hour <= 12:
            raise ValueError(f"{hour} is no hour of a 12-hour clock")
        hour = hour % 12 + 12 * ("p" in meridiem[0])
    hour = 0 if (hour, minutes) == (24, "00") else hour
    may_be_pm = not meridiem and 1 <= hour <= 12 and not re.match(r"0|\d{4}", text)
    return ClockTime(time.fromisoformat(f"{hour:02}:{minutes}{offset}"), may_be_pm)


def _find_latest_date(today: date, day: int, month: int | None = None) -> date:
    for days_back in range(8 * 366):  # the longest interval between two leap days
        candidate = today - timedelta(days_back)
        if candidate.day == day and month in (None, candidate.month):
            return candidate
    raise ValueError("there is no such day")


def _parse_numeric_date(text: str, digit_groups: list[str]) -> date:
    first, second, third = map(int, digit_groups)
    if len(digit_groups[0]) == 4:
        return date(first, second, third)
    if len(digit_groups[2]) != 4:
        raise UsageError(f"the date {text!r} is ambiguous, as any part may be the year; write it like 2027-01-04")
    dates = set()
    for month, day in (first, second), (second, first):
        with suppress(ValueError):
            dates.add(date(third, month, day))
    if len(dates) > 1:
        choices = " or ".join(f"{each} for {each.day} {each:%B}" for each in sorted(dates))
        raise UsageError(f"the date {text!r} is ambiguous, as the day or the month may come first; write {choices}")
    if not dates:
        raise ValueError("there is no such day")
    return dates.pop()
