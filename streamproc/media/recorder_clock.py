"""Reads the wall-clock time that surveillance recorders embed in their streams."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import av

UNIX_EPOCH = datetime(1970, 1, 1)
MAX_UNSET_CLOCK_YEAR = 2000  # both formats count years from 2000, where a clock that was never set starts
# A program stream map whose first descriptor is Hikvision's: tag 0x40, length, "HK", version, year, packed time.
HIKVISION_DESCRIPTOR = re.compile(rb"\x00\x00\x01\xbc.{6}\x40\x0eHK..(.)(.{4})", re.DOTALL)


def read_recorder_clock(stream: av.VideoStream, header: bytes) -> datetime | None:
    """Return the naive local time of the first frame, if `stream` or `header`, the file's first bytes, carries one."""
    clock = None
    with suppress(ValueError, OverflowError):  # an impossible date
        match stream.container.format.name:
            case "dhav" if stream.start_time is not None:  # FFmpeg converts the local time as if it were UTC
                clock = UNIX_EPOCH + timedelta(seconds=float(stream.start_time * stream.time_base))
            case "mpeg" if descriptor := HIKVISION_DESCRIPTOR.search(header):
                clock = _unpack_hikvision_time(descriptor[1][0], int.from_bytes(descriptor[2]))
    return clock if clock and clock.year > MAX_UNSET_CLOCK_YEAR else None


def _unpack_hikvision_time(year: int, bits: int) -> datetime:
    month, day = bits >> 28, bits >> 23 & 0x1F
    hour, minute, second = bits >> 18 & 0x1F, bits >> 12 & 0x3F, bits >> 6 & 0x3F
    return datetime(2000 + year, month, day, hour, minute, second)
