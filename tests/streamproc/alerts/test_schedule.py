from datetime import datetime

import pytest

from streamproc.config.schedule import parse_weekly_period


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("mon-fri 18:00-07:00", ["mon 18:00", "sat 06:59"], ["mon 06:00", "tue 07:00", "sat 18:00"]),
        ("Saturday, Sun", ["sat 00:00", "sun 23:59"], ["mon 00:00", "fri 23:59"]),
        ("9:30 \N{EN DASH} 24:00", ["wed 09:30", "sun 23:59"], ["wed 09:29", "thu 00:00"]),
        ("fri-mon", ["sun 12:00", "mon 12:00"], ["tue 12:00"]),
        ("sun 22:00-22:00", ["mon 21:59"], ["mon 22:00", "sun 21:59"]),
    ],
)
def test_period_contains_its_times(text, inside, outside):
    def contains(weekday_and_time):
        weekday, clock = weekday_and_time.split()
        day = 5 + ["mon", "tue", "wed", "thu", "fri", "sat", "sun"].index(weekday)
        return parse_weekly_period(text).contains(datetime.fromisoformat(f"2026-01-{day:02}T{clock}"))

    assert list(filter(contains, inside + outside)) == inside


@pytest.mark.parametrize("text", ["", ",", "nights", "25:00-26:00", "mon-tue-wed", "22:00", "10pm-6am"])
def test_invalid_period_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="mon-fri 18:00-07:00"):
        parse_weekly_period(text)
