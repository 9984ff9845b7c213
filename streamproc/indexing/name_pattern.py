"""`--name-time`: reads a recording's start from its path."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from streamproc.errors import UsageError

REGEX_BY_FIELD = {
    "%Y": r"\d{4}",
    "%s": r"\d{10}",  # seconds since 1970, from 2001 on
    "%p": r"(?i:[ap]m)",
    "%z": r"Z|[+-]\d\d:?\d\d",
    **dict.fromkeys(["%y", "%m", "%d", "%H", "%I", "%M", "%S"], r"\d\d"),
}
REGEX_BY_LITERAL = {"%%": "%", "*": "[^/]*?"}
# These may lack their leading zero, unless another number adjoins them and makes the split ambiguous.
UNPADDED_FIELDS = frozenset({"%m", "%d", "%H", "%I"})
NUMERIC_FIELDS = REGEX_BY_FIELD.keys() - {"%p", "%z"}


class NamePattern:
    """A pattern such as `%Y%m%d_%H%M%S`, which may match anywhere in a path.

    `*` matches any text within one path component. Of a repeated field, the first occurrence is used.
    """

    def __init__(self, pattern: str) -> None:
        tokens = [token for token in re.split(r"(%.?|\*)", pattern) if token]
        self._fields = [token for token in tokens if token.startswith("%") and token != "%%"]
        if not _determines_time(set(self._fields)):
            raise UsageError(
                f"--name-time {pattern!r}: expected %s alone, or %Y (or %y), %m, %d, %H (or %I and %p) and %M, "
                "optionally with %S and %z, as in %Y%m%d_%H%M%S"
            )
        body = "".join(map(_compile_token, ["", *tokens[:-1]], tokens, [*tokens[1:], ""], strict=True))
        self._regex = re.compile(rf"(?<!\d)(?={body})")  # the lookahead lets matches overlap

    def find_time(self, path: Path) -> datetime | None:
        """Return the first valid time in the file's name, or else the last one in its absolute path.

        The result is naive unless the pattern has %z or %s.
        """
        for match in self._iter_matches(path):
            values: dict[str, str] = {}
            for field, text in zip(self._fields, match.groups(), strict=True):
                values.setdefault(field, text)
            with suppress(ValueError):
                return _parse_fields(values)
        return None

    def _iter_matches(self, path: Path) -> Iterator[re.Match[str]]:
        yield from self._regex.finditer(path.name)
        yield from reversed(list(self._regex.finditer(path.absolute().as_posix())))


def _determines_time(fields: set[str]) -> bool:
    has_date = {"%m", "%d"} <= fields and bool({"%Y", "%y"} & fields)
    has_time = "%M" in fields and ("%H" in fields or {"%I", "%p"} <= fields)
    return fields <= REGEX_BY_FIELD.keys() and ("%s" in fields or (has_date and has_time))


def _compile_token(previous_token: str, token: str, next_token: str) -> str:
    if token in UNPADDED_FIELDS and not {previous_token, next_token} & NUMERIC_FIELDS:
        return r"(?<!\d)(\d\d?+)" if previous_token == "*" else r"(\d\d?+)"
    if token in REGEX_BY_FIELD:
        return f"({REGEX_BY_FIELD[token]})"
    return REGEX_BY_LITERAL.get(token, re.escape(token))


def _parse_fields(values: dict[str, str]) -> datetime:
    if "%s" in values:
        return datetime.fromtimestamp(int(values["%s"]), UTC).astimezone()
    meridiem = values.pop("%p", "").lower()  # strptime's %p depends on the locale
    if "%Y" in values:
        values.pop("%y", None)
    if meridiem and int(hour := values.pop("%I", None) or values["%H"]) <= 12:
        values["%H"] = str(int(hour) % 12 + 12 * (meridiem == "pm"))
    elif "%H" in values:
        values.pop("%I", None)
    else:
        raise ValueError("the hour of a 12-hour clock is above 12")
    return datetime.strptime(" ".join(values.values()), " ".join(values))
