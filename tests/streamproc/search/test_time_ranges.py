from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc.errors import UsageError
from streamproc.search.query import Query
from streamproc.search.resolver import resolve_query
from streamproc.search.time_ranges import parse_period

pytestmark = pytest.mark.usefixtures("central_european_time")

NOW = "2027-01-06T15:10+01:00"  # a Wednesday
PERIODS = """
yesterday                                     | 05 00:00 | 06 00:00
long blond hair, yesterday around 9:00        | 05 08:30 | 05 09:30
long blond hair, around nine                  | 06 08:30 | 06 09:30
around 16:00                                  | 05 15:30 | 05 16:30
lobby at 9 on monday                          | 04 08:30 | 04 09:30
9pm blond                                     | 05 20:30 | 05 21:30
He left at 9 p.m. in a red coat.              | 05 20:30 | 05 21:30
She came in at about half past two yesterday afternoon | 05 14:00 | 05 15:00
quarter to ten this morning                   | 06 09:15 | 06 10:15
ten past nine last night                      | 05 20:40 | 05 21:40
nine thirty yesterday evening                 | 05 21:00 | 05 22:00
9ish this morning                             | 06 08:30 | 06 09:30
male seen at 2130 hrs on monday               | 04 21:00 | 04 22:00
at approximately 0915 hours                   | 06 08:45 | 06 09:45
yesterday at 14.30                            | 05 14:00 | 05 15:00
yesterday, red coat, around 14:30             | 05 14:00 | 05 15:00
yesterday at noon                             | 05 11:30 | 05 12:30
yesterday lunchtime                           | 05 11:30 | 05 14:30
on Mon 4 Jan at 3pm                           | 04 14:30 | 04 15:30
on the 4th of January                         | 04 00:00 | 05 00:00
January 4th, 2027, in the evening             | 04 17:00 | 05 00:00
on the 3rd                                    | 03 00:00 | 04 00:00
2027-01-04T09:00                              | 04 08:30 | 04 09:30
2027-01-04T09:00-05:00                        | 04 14:30 | 04 15:30
2027-01-04 09:00-10:00                        | 04 09:00 | 04 10:00
yesterday between 9 and 10                    | 05 09:00 | 05 10:00
between 9 and 10 yesterday                    | 05 09:00 | 05 10:00
between 11 and 1                              | 06 11:00 | 06 13:00
between 11 and 1pm yesterday                  | 05 11:00 | 05 13:00
from 9 to 10pm yesterday                      | 05 21:00 | 05 22:00
yesterday 22:00-02:00                         | 05 22:00 | 06 02:00
22:00-02:00                                   | 05 22:00 | 06 02:00
yesterday after 22:00                         | 05 22:00 | 06 00:00
after 15:00 before 16:00                      | 06 15:00 | 06 16:00
yesterday evening around nine                 | 05 20:30 | 05 21:30
around nine yesterday evening                 | 05 20:30 | 05 21:30
yesterday at 9 in the morning                 | 05 08:30 | 05 09:30
yesterday at 2 in the morning                 | 05 01:30 | 05 02:30
yesterday at 3 in the afternoon               | 05 14:30 | 05 15:30
yesterday at 11 at night                      | 05 22:30 | 05 23:30
at 9 or 10 last night                         | 05 20:30 | 05 22:30
this morning                                  | 06 05:00 | 06 12:00
early this morning                            | 06 03:00 | 06 09:00
earlier today                                 | 06 00:00 | 07 00:00
in the early hours of tuesday                 | 05 00:00 | 05 06:00
last night                                    | 05 18:00 | 06 06:00
late last night                               | 05 21:00 | 06 06:00
overnight                                     | 05 18:00 | 06 08:00
last night around 2                           | 06 01:30 | 06 02:30
last night around 11                          | 05 22:30 | 05 23:30
last night around 12                          | 05 23:30 | 06 00:30
last night around 12:30                       | 06 00:00 | 06 01:00
last night at 7                               | 05 18:30 | 05 19:30
last night at 5am                             | 06 04:30 | 06 05:30
around midnight last night                    | 05 23:30 | 06 00:30
last night before midnight                    | 05 18:00 | 06 00:00
last night after midnight                     | 06 00:00 | 06 06:00
just after midnight last night                | 06 00:00 | 06 01:00
last night before 11                          | 05 18:00 | 05 23:00
after 10 last night                           | 05 22:00 | 06 06:00
last night between 11 and 1                   | 05 23:00 | 06 01:00
between 11 and 1 last night                   | 05 23:00 | 06 01:00
between 12 and 2 last night                   | 06 00:00 | 06 02:00
last night from 10 to 12                      | 05 22:00 | 06 00:00
between 10pm last night and 2am this morning  | 05 22:00 | 06 02:00
between 11pm and 1am this morning             | 05 23:00 | 06 01:00
monday night at 1am                           | 05 00:30 | 05 01:30
yesterday evening around 12                   | 05 23:30 | 06 00:30
this afternoon around 12                      | 06 11:30 | 06 12:30
yesterday around 12                           | 05 11:30 | 05 12:30
yesterday before midnight                     | 05 00:00 | 06 00:00
today before midnight                         | 06 00:00 | 07 00:00
one day ago                                   | 05 00:00 | 06 00:00
one o'clock last night                        | 06 00:30 | 06 01:30
last night at 12pm                            | 05 23:30 | 06 00:30
yesterday until midnight                      | 05 00:00 | 06 00:00
yesterday at midnight                         | 05 23:30 | 06 00:30
yesterday just before midnight                | 05 23:00 | 06 00:00
yesterday from 10 to midnight                 | 05 22:00 | 06 00:00
yesterday between 22:00 and 24:00             | 05 22:00 | 06 00:00
between midnight and 2am yesterday            | 05 00:00 | 05 02:00
monday after midnight                         | 05 00:00 | 05 06:00
today after midnight                          | 06 00:00 | 07 00:00
yesterday before noon                         | 05 00:00 | 05 12:00
before noon yesterday                         |          | 05 12:00
2 days ago                                    | 04 00:00 | 05 00:00
two days ago around 14:30                     | 04 14:00 | 04 15:00
at 9pm three days ago                         | 03 20:30 | 03 21:30
2 days ago in the morning                     | 04 05:00 | 04 12:00
two days ago between 9 and 11                 | 04 09:00 | 04 11:00
a couple of days ago                          | 03 00:00 | 06 00:00
a few days ago                                | 01 00:00 | 06 00:00
a week ago                                    | 30 00:00 | 31 00:00
the day before yesterday                      | 04 00:00 | 05 00:00
the day before yesterday at 8pm               | 04 19:30 | 04 20:30
the night before last                         | 04 18:00 | 05 06:00
two nights ago around 1                       | 05 00:30 | 05 01:30
2h ago                                        | 06 12:40 | 06 13:40
about an hour and a half ago                  | 06 13:10 | 06 14:10
twenty minutes ago                            | 06 14:20 | 06 15:20
a few hours ago                               | 06 10:10 | 06 14:10
between 3 and 2 hours ago                     | 06 12:10 | 06 13:10
2-3 hours ago                                 | 06 12:10 | 06 13:10
2 or 3 days ago                               | 03 00:00 | 05 00:00
monday to tuesday                             | 04 00:00 | 06 00:00
from monday to friday                         | 28 00:00 | 02 00:00
yesterday or today                            | 05 00:00 | 07 00:00
last friday                                   | 01 00:00 | 02 00:00
last week                                     | 28 00:00 | 04 00:00
this week                                     | 04 00:00 | 11 00:00
over the weekend                              | 02 00:00 | 04 00:00
yesterday, last 24 hours                      | 05 15:10 | 06 00:00
in the last 2 hours                           | 06 13:10 |
in the past half hour                         | 06 14:40 |
in the last week                              | 30 15:10 |
since 2h ago                                  | 06 13:10 |
since last night                              | 05 18:00 |
since 10 last night                           | 05 22:00 |
since 2 days ago                              | 04 00:00 |
from 9 until now                              | 06 09:00 | 06 15:10
before yesterday                              |          | 05 00:00
"""
CASES = [[cell.strip() for cell in line.split("|")] for line in PERIODS.strip().splitlines()]


def resolve_period(text, now=NOW):
    period = resolve_query(Query(text, now=now), ["lobby"], datetime.now().astimezone()).period
    return [f"{end.astimezone():%d %H:%M}" if end else "" for end in period]


@pytest.mark.parametrize(("text", "since", "until"), CASES, ids=[case[0] for case in CASES])
def test_time_phrase_gives_its_period(text, since, until):
    assert resolve_period(text) == [since, until]


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        ("tonight around 11", "2027-01-06T02:00", ["05 22:30", "05 23:30"]),
        ("tonight", "2027-01-06T20:00", ["06 18:00", "07 06:00"]),
        ("last night", "2027-03-28T12:00", ["27 18:00", "28 06:00"]),
        ("2 days ago", "2027-03-29T00:30", ["27 00:00", "28 00:00"]),
    ],
)
def test_period_depends_on_the_time_of_asking(text, now, expected):
    assert resolve_period(text, now) == expected


@pytest.mark.parametrize(
    "text",
    [
        "male, about 20, red cap",
        "man between 20 and 25, red cap",
        "W/M 5-10, red cap",
        "he was around 5'9, red cap",
        "about 6 ft, red cap",
        "man about 1.80 m, red cap",
        "around 30, red cap",
        "at one point he had a red cap",
        "red cap, 2019 Honda",
        "red cap, with 2 others",
        "red cap outside the night club",
        "she may have had a red cap",
        "he sat down, red cap",
        "red cap, now running",
    ],
)
def test_age_height_or_count_is_not_a_time(text):
    assert resolve_period(text) == ["", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("today yesterday", "more than one day"),
        ("on 03/04/2027", "ambiguous"),
        ("after today before yesterday", "empty"),
        ("blond at 25:00", "hour"),
        ("blond on 30 February", "no such day"),
    ],
)
def test_impossible_or_ambiguous_time_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        resolve_period(text)


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        ("15:00", "16:00", ("06 15", "06 16")),
        ("22:00", "02:00", ("05 22", "06 02")),
        ("yesterday", "yesterday", ("05 00", "06 00")),
        ("yesterday 22:00", "yesterday midnight", ("05 22", "06 00")),
        ("09:00", "2027-01-02 10:00", ("02 09", "02 10")),
        ("two days ago 14:00", "2h ago", ("04 14", "06 13")),
    ],
)
def test_since_and_until_stay_in_order(since, until, expected):
    assert tuple(f"{end:%d %H}" for end in parse_period(since, until, datetime.fromisoformat(NOW))) == expected


TIME_WORDS = (
    "around at between and to or since after before until just last this 9 nine 12 23:59 12am 2h 2 days ago jan"
)


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*TIME_WORDS.split(), "yesterday", "night", "evening", "midnight", "week"]), max_size=6)
)
def test_any_time_words_give_an_ordered_period_or_a_usage_error(words):
    with suppress(UsageError):
        since, until = resolve_query(Query(" ".join(words)), [], datetime.fromisoformat(NOW)).period
        assert not (since and until) or since <= until
