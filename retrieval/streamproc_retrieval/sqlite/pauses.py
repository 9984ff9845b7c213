"""Format 1 removed a recorder's pauses from the time axis. Its deletions move when a new analysis restores them."""

import json

from streamproc_retrieval.records import Gap
from streamproc_retrieval.sqlite.store import Store

MIN_REMOVED_PAUSE_S = 10.0  # format 1 kept shorter pauses


def shift_deletions_after_pause(store: Store, source_key: str, pause: Gap) -> None:
    """Delay the deletions after `pause` by its duration, unless their times include it already.

    Call it for each of a source's pauses in time order. Repeating a call changes nothing.
    """
    duration_s = (pause.end_s or pause.start_s) - pause.start_s
    if duration_s <= MIN_REMOVED_PAUSE_S:
        return

    def shift(seconds: float) -> float:
        return seconds + duration_s if seconds >= pause.start_s else seconds

    with store.database.write() as connection:
        source_row = connection.execute(
            """UPDATE sources SET pauses_omitted_from_s = :end_s,
                forgotten_s = forgotten_s + iif(forgotten_s > :start_s, :duration_s, 0)
            WHERE key = :key AND pauses_omitted_from_s <= :start_s RETURNING number""",
            {"key": source_key, "start_s": pause.start_s, "end_s": pause.end_s, "duration_s": duration_s},
        ).fetchone()
        if not source_row:
            return
        selection = *source_row, pause.start_s
        statement = "UPDATE tombstones SET seconds = seconds + ? WHERE source = ? AND seconds >= ?"
        connection.execute(statement, [duration_s, *selection])
        query = "SELECT rowid, path FROM tombstone_paths WHERE source = ? AND end_s >= ?"
        for row_id, path in connection.execute(query, selection).fetchall():
            rows = [[shift(seconds), *box] for seconds, *box in json.loads(path)]
            statement = "UPDATE tombstone_paths SET start_s = ?, end_s = ?, path = ? WHERE rowid = ?"
            connection.execute(statement, [rows[0][0], rows[-1][0], json.dumps(rows), row_id])
