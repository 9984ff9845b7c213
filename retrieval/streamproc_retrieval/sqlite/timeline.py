"""Sources that share a time axis, because they are consecutive files of one camera."""

import sqlite3

# Follows links in both directions, and stops where the files leave the span.
LINKED_SOURCES_QUERY = """
    WITH RECURSIVE
        later_sources(number, offset_s) AS (
            SELECT :source, 0.0
            UNION SELECT later, round(f.offset_s + l.offset_s, 4)
                FROM later_sources f JOIN source_links l ON earlier = number
                WHERE f.offset_s + l.offset_s <= :end_s LIMIT :limit),
        earlier_sources(number, offset_s) AS (
            SELECT :source, 0.0
            UNION SELECT earlier, round(f.offset_s - l.offset_s, 4)
                FROM earlier_sources f JOIN source_links l ON later = number
                WHERE f.offset_s > :start_s LIMIT :limit)
    SELECT number, min(offset_s) FROM (SELECT * FROM later_sources UNION SELECT * FROM earlier_sources)
    GROUP BY number ORDER BY 2"""
MAX_LINKED_SOURCES = 100_000


def list_linked_sources(
    connection: sqlite3.Connection, source_row_id: int, start_s: float, end_s: float
) -> list[tuple[int, float]]:
    """Return the source and those linked to it, as far as needed to reach `start_s` and `end_s` on its time axis.

    Returns:
        The row id of each source and the time of its first frame on that axis, in time order.
    """
    parameters = {"source": source_row_id, "start_s": start_s, "end_s": end_s, "limit": MAX_LINKED_SOURCES}
    return connection.execute(LINKED_SOURCES_QUERY, parameters).fetchall()
