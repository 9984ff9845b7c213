"""Weekly periods in local time, such as `mon-fri 18:00-07:00`."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
WEEKDAY_INDICES = {name[:length]: index for index, name in enumerate(WEEKDAYS) for length in range(3, len(name) + 1)}
MINUTES_PER_DAY = 24 * 60
TIME = r"(?:[01]?\d|2[0-3]):[0-5]\d|24:00"
PERIOD = re.compile(rf"(?P<days>[a-z]+(?:[-, ][a-z]+)*)?[ ,]?(?:(?P<start>{TIME})-(?P<end>{TIME}))?")
PERIOD_MESSAGE = "expected days, hours or both, as in `sat,sun`, `22:00-06:00` or `mon-fri 18:00-07:00`"


@dataclass(frozen=True)
class WeeklyPeriod:
    weekdays: frozenset[int]  # on which the period starts; 0 is Monday
    start_minute: int
    duration_minutes: int

    def contains(self, timestamp: datetime) -> bool:
        days_before, elapsed_minutes = divmod(
            timestamp.hour * 60 + timestamp.minute - self.start_minute, MINUTES_PER_DAY
        )
        start_weekday = (timestamp.weekday() + days_before) % 7
        return start_weekday in self.weekdays and elapsed_minutes < self.duration_minutes


@lru_cache(maxsize=1024)
def parse_weekly_period(text: str) -> WeeklyPeriod:
    """Raises ValueError. Hours that end before they start run into the next day."""
    words = " ".join(text.lower().replace("\N{EN DASH}", "-").split())
    match = PERIOD.fullmatch(re.sub(r" ?([-,]) ?", r"\1", words))
    if not match or not any(match.groups()):
        raise ValueError(f"{PERIOD_MESSAGE}; got {text!r}")
    weekdays = _parse_weekdays(match["days"] or "mon-sun")
    start_minute, end_minute = (_parse_minute(match[name] or "0:00") for name in ("start", "end"))
    duration_minutes = (end_minute - start_minute) % MINUTES_PER_DAY or MINUTES_PER_DAY
    return WeeklyPeriod(weekdays, start_minute, duration_minutes)


def _parse_weekdays(text: str) -> frozenset[int]:
    weekdays: set[int] = set()
    for day_range in re.split("[, ]", text):
        names = day_range.split("-")
        if len(names) > 2 or not WEEKDAY_INDICES.keys() >= set(names):
            raise ValueError(f"{PERIOD_MESSAGE}; {day_range!r} is not a weekday or a range of them")
        first, last = WEEKDAY_INDICES[names[0]], WEEKDAY_INDICES[names[-1]]
        weekdays.update((first + offset) % 7 for offset in range((last - first) % 7 + 1))
    return frozenset(weekdays)


def _parse_minute(text: str) -> int:
    hours, minutes = text.split(":")
    return int(hours) * 60 + int(minutes)
