from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamproc import UsageError
from streamproc.indexing.name_pattern import NamePattern


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("%Y%m%d%H%M%S", "NVR_ch1_20260104090000_20260104100000.dav", "2026-01-04T09:00:00"),
        ("%Y%m%d%H%M%S_%Y%m%d%H%M%S", "NVR_ch1_20260104090000_20260104100000.dav", "2026-01-04T09:00:00"),
        ("%Y-%m-%d/%H.%M.%S", "door/2026-01-04/09.00.05.mp4", "2026-01-04T09:00:05"),
        ("%d.%m.%y (%H%M%z)", "a 04.01.26 (0900+0530).mp4", "2026-01-04T09:00:00+05:30"),
        ("%Y%m%d%H%M", "serial 999999999999 202601040900.mp4", "2026-01-04T09:00:00"),
        ("%s", "1799053200-1799053202.mp4", "2027-01-04T09:00:00Z"),
        ("%s-%s", "1799053200-1799053202.mp4", "2027-01-04T09:00:00Z"),
        ("%s", "door_1799053200123.mp4", "2027-01-04T09:00:00Z"),
        ("%m-%d-%Y, %I.%M.%S%p", "Front Door - 1-4-2027, 9.00.12pm.mp4", "2027-01-04T21:00:12"),
        ("%m-%d-%Y %I.%M %p", "11-14-2027 12.05 AM.mp4", "2027-11-14T00:05:00"),
        ("%m-%d-%Y %I.%M %p", "11-14-2027 12.05 PM.mp4", "2027-11-14T12:05:00"),
        ("%Y-%m-%d/*/dav/%H/%H.%M.%S", "2027-01-04/001/dav/09/09.00.14-09.00.16[M][0@0][0].mp4", "2027-01-04T09:00:14"),
        ("%Y-%m-%d/*/*/*/%H.%M.%S", "2027-01-04/001/dav/09/09.00.14-09.00.16[M][0@0][0].mp4", "2027-01-04T09:00:14"),
        ("%Y-%m-%d/%H/*/%M.%S", "recordings/2027-01-04/09/door/00.10.mp4", "2027-01-04T09:00:10"),
        ("%Y%m/%y%m%d_%H%M%%", "202701/270104_0900%.mp4", "2027-01-04T09:00:00"),
    ],
)
def test_pattern_matches_anywhere_in_the_path(pattern, path, expected):
    assert NamePattern(pattern).find_time(Path(path)) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("%Y-%m-%d/*/%H.%M", "2027-01-04/a/b/09.00.mp4"),
        ("%m-%d-%Y %I.%M%p", "1-4-2027 13.00pm.mp4"),
        ("%Y-%m-%d %H.%M", "2027-02-30 09.00.mp4"),
    ],
)
def test_path_without_a_valid_time_gives_none(pattern, path):
    assert NamePattern(pattern).find_time(Path(path)) is None


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%Y%m%d%H%M%S", "%y%m%d/%H/%H-%M-%S", "%d.%m.%Y %I.%M.%S %p", "%Y/%m/%d/%Y%m%d_%I%M%S%p"]),
)
def test_pattern_reads_what_strftime_wrote(timestamp, pattern):
    path = Path("/nvr", f"ch_{timestamp.strftime(pattern)}.mp4")
    assert NamePattern(pattern).find_time(path) == timestamp.replace(microsecond=0)


@pytest.mark.parametrize("pattern", ["", "%H%M", "YYYYMMDD", "%Y%m%d%H%M%Q", "%Y%m%d%I%M", "%Y%m%d%H%M%"])
def test_pattern_that_does_not_determine_a_time_is_rejected(pattern):
    with pytest.raises(UsageError, match="as in %Y%m%d_%H%M%S"):
        NamePattern(pattern)
