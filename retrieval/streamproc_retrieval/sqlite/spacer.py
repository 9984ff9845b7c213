"""The size of a row's `spacer` column, which makes deletion leave no copy of the columns after it.

SQLite overwrites a deleted row, but not the copies that it left when it moved the row between B-tree pages. Only the
start of a long row is in such a page; the rest is in overflow pages. The spacer covers that start.
See "B-tree Pages" in https://sqlite.org/fileformat2.html for the formulas.
"""

from streamproc_retrieval.sqlite.schema import PAGE_BYTES

OVERFLOW_PAGE_BYTES = PAGE_BYTES - 4
MIN_LOCAL_BYTES = (PAGE_BYTES - 12) * 32 // 255 - 23
MAX_UNCOUNTED_BYTES = 80  # of a row's header, numeric columns and image region
MIN_SPACER_BYTES = MIN_LOCAL_BYTES + MAX_UNCOUNTED_BYTES


def compute_spacer_bytes(value_bytes: int) -> int:
    """Return the spacer size for a row whose text and blob values have `value_bytes` bytes in all.

    The B-tree page holds MIN_LOCAL_BYTES, plus whatever does not fill a whole overflow page. The spacer pads the
    values to whole overflow pages, so the B-tree page holds at most MIN_SPACER_BYTES.
    """
    return MIN_SPACER_BYTES + (MIN_LOCAL_BYTES - MIN_SPACER_BYTES - value_bytes) % OVERFLOW_PAGE_BYTES
