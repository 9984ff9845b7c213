"""The position between two pages of a search."""

import math
import struct
import time
from typing import NamedTuple, Self

from streamproc.errors import UsageError
from streamproc_retrieval.ranking import SortKey

LAYOUT = struct.Struct("<4d")


class Cursor(NamedTuple):
    requested_at: float  # the POSIX time of the first page, so that "2h ago" means the same on every page
    last_key: SortKey | None  # of the previous page's last match; None on the first page

    @classmethod
    def decode(cls, text: str | None) -> Self:
        if not text:
            return cls(time.time(), None)
        try:
            requested_at, *key = LAYOUT.unpack(bytes.fromhex(text))
            if not (1e9 < requested_at < 1e10 and all(abs(value) < 1e12 and math.isfinite(value) for value in key)):
                raise ValueError("a value is out of range")
        except (ValueError, struct.error) as error:
            raise UsageError("the cursor is not one that a reply gave; pass `next` unchanged") from error
        return cls(requested_at, SortKey(*key))

    def encode_next(self, last_key: SortKey) -> str:
        """Return the cursor of the page after the match with `last_key`."""
        return LAYOUT.pack(self.requested_at, *last_key).hex()
