from pathlib import Path

import pytest

from streamproc.indexing.camera_name import find_camera_name


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ("exports/door", "door"),
        ("nvr/door/2027-01-04", "door"),
        ("nvr/door/20270104/09", "door"),
        ("nvr/door/2027/01/04/09", "door"),
        ("nvr/door/2027/1/4/9", "door"),
        ("nvr/door/2027-01/04", "door"),
        ("nvr/door/04.01.2027/0900-1000", "door"),
        ("nvr/door/2027010409", "door"),
        ("nvr/door/2027Y01M04D09H", "door"),
        ("nvr/door/20270104AM", "door"),
        ("nvr/door/2027-01-04_09-00-00", "door"),
        ("recordings/2027-01-04/09/door", "door"),
        ("recordings/2027-01-04/door/09", "door"),
        ("recordings/2027-01-04/101", "101"),
        ("nvr/door/2027-01-04/001/dav/09", "door"),
        ("nvr/door/2027-01-04/002/dav/09", "door-002"),
        ("nvr/01", "01"),
        ("nvr/01/2027-01-04/09", "01"),
        ("nvr/2027", "2027"),
        ("nvr/door 2027-01-04", "door 2027-01-04"),
        ("nvr/192.168.1.20/2027-01-04", "192.168.1.20"),
        ("2027-01-04", "camera"),
    ],
)
def test_camera_is_the_innermost_directory_that_is_not_a_date_or_time(directory, expected):
    assert find_camera_name(Path("/", directory, "a.mp4")) == expected
