"""Cases in the index."""

import time
from collections.abc import Iterable

from streamproc_retrieval.case_records import Case, CaseSummary, CaseTrack
from streamproc_retrieval.records import to_local_time
from streamproc_retrieval.sqlite.store import Store


def put_case(store: Store, name: str, note: str | None = None) -> None:
    """Create a case if it does not exist, and replace its note unless `note` is None."""
    with store.database.write() as connection:
        connection.execute(
            """INSERT INTO cases (name, created_at, note) VALUES (?1, ?2, coalesce(?3, ''))
            ON CONFLICT (name) DO UPDATE SET note = coalesce(?3, note)""",
            [name, time.time(), note],
        )


def put_case_tracks(store: Store, name: str, track_ids: Iterable[str], note: str | None = None) -> None:
    """Add tracks to an existing case, and replace their notes unless `note` is None."""
    with store.database.write() as connection:
        connection.executemany(
            """INSERT INTO case_tracks (case_number, track, added_at, note)
            SELECT c.number, t.number, ?3, coalesce(?4, '') FROM cases c, tracks t WHERE name = ?1 AND id = ?2
            ON CONFLICT (case_number, track) DO UPDATE SET note = coalesce(?4, note)""",
            [(name, track_id, time.time(), note) for track_id in track_ids],
        )


def remove_case_tracks(store: Store, name: str, track_ids: Iterable[str]) -> None:
    with store.database.write() as connection:
        connection.executemany(
            """DELETE FROM case_tracks WHERE case_number = (SELECT number FROM cases WHERE name = ?)
                AND track = (SELECT number FROM tracks WHERE id = ?)""",
            [(name, track_id) for track_id in track_ids],
        )


def delete_case(store: Store, name: str) -> None:
    """Delete a case and its notes. Its tracks stay in the index."""
    with store.database.write() as connection:
        connection.execute("DELETE FROM cases WHERE name = ?", [name])


def get_case(store: Store, name: str) -> Case | None:
    with store.database.read() as connection:
        row = connection.execute("SELECT number, note, created_at FROM cases WHERE name = ?", [name]).fetchone()
        if not row:
            return None
        case_row_id, case_note, created_at = row
        rows = connection.execute(
            """SELECT track, note, case_tracks.added_at
            FROM case_tracks JOIN tracks t ON t.number = track JOIN sources s ON s.number = source
            WHERE case_number = ? ORDER BY origin + start_s NULLS LAST, source, start_s, id""",
            [case_row_id],
        ).fetchall()
        tracks = store.get_tracks([track_row_id for track_row_id, _, _ in rows])
    entries = [
        CaseTrack(track, note, to_local_time(added_at)) for track, (_, note, added_at) in zip(tracks, rows, strict=True)
    ]
    return Case(name, case_note, to_local_time(created_at), entries)


def list_cases(store: Store, track_id: str | None = None) -> list[CaseSummary]:
    """Return all cases, or those that contain a track, newest first."""
    rows = store.database.fetch_all(
        """SELECT name, note, created_at, (SELECT count(*) FROM case_tracks WHERE case_number = c.number) FROM cases c
        WHERE ?1 IS NULL
            OR number IN (SELECT case_number FROM case_tracks JOIN tracks t ON t.number = track WHERE id = ?1)
        ORDER BY number DESC""",
        track_id,
    )
    return [CaseSummary(name, note, to_local_time(created_at), count) for name, note, created_at, count in rows]
