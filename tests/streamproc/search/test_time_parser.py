from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamproc.errors import UsageError
from streamproc.search.time_parser import CLOCK, DAY, DURATION, ISO, parse_duration, parse_span, parse_time
from tests.support.factories import LOBBY

pytestmark = pytest.mark.usefixtures("central_european_time")

NOW = datetime.fromisoformat("2027-01-06T15:10+01:00")  # a Wednesday


def format_minutes(timestamp):
    return timestamp.isoformat(timespec="minutes")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-01-04T09:00", "2027-01-04T09:00+01:00"),
        ("2027-07-04 09:00:00", "2027-07-04T09:00+02:00"),
        ("2027-01-04T09:00:12.400Z", "2027-01-04T09:00+00:00"),
        ("2027-01-04 09:00 -0500", "2027-01-04T09:00-05:00"),
        ("2027-01-04 09:00 UTC", "2027-01-04T09:00+00:00"),
        ("20270104T090000", "2027-01-04T09:00+01:00"),
        ("2027/1/4 9:00", "2027-01-04T09:00+01:00"),
        ("2027-01-04", "2027-01-04T00:00+01:00"),
        ("25.12.2026 9.30", "2026-12-25T09:30+01:00"),
        ("12/25/2026 9:30 PM", "2026-12-25T21:30+01:00"),
        ("04/04/2027", "2027-04-04T00:00+02:00"),
        ("4 March 2027, 12am", "2027-03-04T00:00+01:00"),
        ("Dec 24th", "2026-12-24T00:00+01:00"),
        ("09:00", "2027-01-06T09:00+01:00"),
        ("16:00", "2027-01-05T16:00+01:00"),
        ("noon", "2027-01-06T12:00+01:00"),
        ("  Yesterday ", "2027-01-05T00:00+01:00"),
        ("yesterday at 9pm", "2027-01-05T21:00+01:00"),
        ("9:00 on monday", "2027-01-04T09:00+01:00"),
        ("last wednesday", "2026-12-30T00:00+01:00"),
        ("2h ago", "2027-01-06T13:10+01:00"),
        ("half an hour ago", "2027-01-06T14:40+01:00"),
        ("three days ago", "2027-01-03T15:10+01:00"),
        ("now", "2027-01-06T15:10+01:00"),
    ],
)
def test_typed_time_is_parsed(text, expected):
    assert format_minutes(parse_time(text, NOW)) == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("03/04/2027", "ambiguous.*2027-03-04 for 4 March or 2027-04-03 for 3 April"),
        ("3.4.2027 09:00", "ambiguous"),
        ("13/04/27", "ambiguous"),
        ("2027-03-28 02:30", "did not occur"),
        ("2027-10-31 02:30", r"twice.*02:30:00\+02:00 or .*02:30:00\+01:00"),
        ("2027-02-30", "day"),
        ("25:00", "hour"),
        ("13pm", "12-hour"),
        ("0001-01-01", "year must be in"),
        ("soon", "use a form like"),
    ],
)
def test_ambiguous_or_invalid_time_is_refused_with_the_reason(text, reason):
    with pytest.raises(UsageError, match=reason):
        parse_time(text, NOW)


@pytest.mark.parametrize(("day", "hours"), [("2027-03-28", 23), ("2027-10-31", 25), ("2027-01-04", 24)])
def test_day_lasts_from_midnight_to_midnight(day, hours):
    span = parse_span(day)
    assert (span.end - span.start).total_seconds() == hours * 3600


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        ("2h ago", "2027-03-28T03:30+02:00", "2027-03-28T00:30+01:00"),
        ("yesterday 9:00", "2027-03-28T12:00+02:00", "2027-03-27T09:00+01:00"),
        ("02:30", "2027-03-28T12:00+02:00", "2027-03-27T02:30+01:00"),
        ("02:30", "2027-10-31T02:10+01:00", "2027-10-31T02:30+02:00"),
        ("02:30", "2027-10-31T12:00+01:00", "2027-10-31T02:30+01:00"),
    ],
)
def test_relative_times_cross_a_daylight_saving_transition(text, now, expected):
    assert format_minutes(parse_time(text, datetime.fromisoformat(now))) == expected


def test_recording_across_a_daylight_saving_transition_shows_local_times():
    assert (
        format_minutes(replace(LOBBY, start=parse_time("2027-03-28 01:30")).time_at(3600)) == "2027-03-28T03:30+02:00"
    )
    assert (
        format_minutes(replace(LOBBY, start=parse_time("2027-03-28T01:30-05:00")).time_at(3600))
        == "2027-03-28T02:30-05:00"
    )


def test_duration_is_parsed_to_seconds():
    assert [parse_duration(text) for text in ("90s", "1.5 h", "30 Days", "a week")] == [90, 5400, 2592000, 604800]


@given(st.datetimes(datetime(1971, 1, 1), datetime(2100, 1, 1)), st.integers(-720, 840))
def test_any_iso_time_round_trips(naive, minutes):
    text = f"{naive.isoformat()}{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    assert parse_time(text).isoformat() == datetime.fromisoformat(text).isoformat()


@given(st.from_regex(f"{ISO}|{DURATION} ago|{DAY}|(?:{DAY} )?{CLOCK}", fullmatch=True) | st.text())
def test_any_text_is_a_time_with_an_offset_or_a_usage_error(text):
    with suppress(UsageError):
        assert parse_time(text, NOW).utcoffset() is not None
