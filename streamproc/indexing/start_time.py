"""When a recording started. A file's modification time is never used, because copying changes it."""

import logging
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from streamproc.errors import UsageError
from streamproc.indexing.name_pattern import NamePattern
from streamproc.media.demuxer import Video
from streamproc.search.time_parser import localize

log = logging.getLogger(__name__)

# In order of preference: an iPhone overwrites `creation_time` when it shares a video.
CREATION_TAGS = "com.apple.quicktime.creationdate", "creation_time"
MAX_UNSET_YEAR = 2000  # a clock that was never set starts in 1904, 1970, 1980 or 2000


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo("UTC" if name.upper() == "UTC" else name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise UsageError(f"--name-zone {name!r}: expected UTC or an IANA name such as Europe/Berlin") from error


def read_name_start(path: Path, pattern: NamePattern, zone: ZoneInfo | None) -> datetime | None:
    """Return the time in `path`, read in `zone` (default: the local one) unless it has its own offset.

    If the path has no unambiguous time, log a warning and return None: the footage is still worth indexing.
    """
    start = pattern.find_time(path)
    if start is None:
        log.warning("%s: --name-time does not match this path, so its start is the container's, or unknown", path)
        return None
    if start.tzinfo:
        return start
    try:
        return _localize_in_zone(start, zone) if zone else localize(start)
    except UsageError as error:
        log.warning("%s: %s, with --start; until then its start is the container's, or unknown", path, error)
        return None


def read_container_start(video: Video) -> datetime | None:
    """Return the time of the recorder's clock in the packets, or else of the container's creation tag."""
    candidates = [video.clock_start] if video.clock_start else []
    for tag in CREATION_TAGS:
        with suppress(KeyError, ValueError):
            candidates.append(datetime.fromisoformat(video.metadata[tag]))
    for start in candidates:
        if start.year > MAX_UNSET_YEAR:
            with suppress(UsageError, OverflowError, ValueError):  # a local time that is ambiguous or out of range
                return localize(start).astimezone()
    return None


def _localize_in_zone(wall_time: datetime, zone: ZoneInfo) -> datetime:
    first, second = (wall_time.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        raise UsageError(f"the clocks of {zone} skipped or repeated {wall_time}; give the time and its offset")
    return first.astimezone()
