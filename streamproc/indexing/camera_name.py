"""A recording's default camera: the innermost directory of its path that is not a date or a time."""

import os
import re
from itertools import pairwise
from pathlib import Path

YEAR = r"(?:19|20)\d\d"
MONTH = r"(?:0?[1-9]|1[0-2])"
DAY = r"(?:0?[1-9]|[12]\d|3[01])"
SEPARATOR = r"[-_. ]"
TIME_OF_DAY = r"(?:[01]\d|2[0-4])(?:[-_.:h]?[0-5]\d){0,2}h?"
TIME_RANGE = rf"{TIME_OF_DAY}(?:-{TIME_OF_DAY})?"
DATE_FORMS = (
    rf"{YEAR}{SEPARATOR}{MONTH}(?:{SEPARATOR}{DAY})?",  # 2027-01-04, 2027-01
    rf"{YEAR}(?:0[1-9]|1[0-2])(?:[0-3]\d)?",  # 20270104, 202701
    rf"{YEAR}Y\d\dM\d\dD",  # 2027Y01M04D
    rf"\d\d?{SEPARATOR}\d\d?{SEPARATOR}(?:{YEAR}|\d\d)",  # 04.01.2027, 1-4-27
    rf"[0-3]\d[0-3]\d{YEAR}",  # 04012027
    r"[12]\d(?:0[1-9]|1[0-2])[0-3]\d",  # 270104
    r"1\d{9}",  # seconds since 1970
)
DATE_DIRECTORY = re.compile(rf"(?:{'|'.join(DATE_FORMS)})(?:[-_. T]?(?:{TIME_RANGE}|[ap]m))?", re.IGNORECASE)
# These are a day, an hour or a minute only below a date. Elsewhere `01` is a channel.
TIME_DIRECTORY = re.compile(rf"[0-5]?\d|{TIME_RANGE}|\d?\d ?[ap]m|[ap]m", re.IGNORECASE)
DAHUA_CHANNEL = re.compile(r"\d{3}")  # CAMERA/DATE/001/dav/HOUR/
DEFAULT_CAMERA = "camera"


def find_camera_name(path: Path) -> str:
    """Return `door` for door/a.mp4, door/2027-01-04/09/a.mp4 and 2027-01-04/09/door/a.mp4."""
    directories = Path(os.path.abspath(path)).parts[1:-1]  # noqa: PTH100, as a symbolic link's own directory counts
    camera = DEFAULT_CAMERA
    is_below_date = False
    for name, next_name in pairwise([*directories, ""]):
        if DATE_DIRECTORY.fullmatch(name) or re.fullmatch(f"{YEAR}/{MONTH}", f"{name}/{next_name}"):
            is_below_date = True
        elif not is_below_date:
            camera = name
        elif DAHUA_CHANNEL.fullmatch(name) and next_name == "dav":
            camera = camera if int(name) == 1 else f"{camera}-{name}"
        elif name != "dav" and not TIME_DIRECTORY.fullmatch(name):
            camera = name
    return camera
