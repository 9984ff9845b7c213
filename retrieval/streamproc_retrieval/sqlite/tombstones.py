"""Tombstones: what remains of a forgotten track, so that it is never stored again.

The store refuses a tombstone's id. An indexer that finds the same head again gives its track that id.
"""

import json
import sqlite3
from dataclasses import dataclass

import numpy as np

from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import StoredTrack

BEST_STRETCH_S = 1.2
# A track that crosses consecutive files is on the first one's time axis, so that file's tombstones apply too.
SELECT_TOMBSTONES = """
    WITH owners (source, offset_s) AS (
        SELECT :source, 0.0 UNION ALL SELECT earlier, offset_s FROM source_links WHERE later = :source
    )
    SELECT id, offset_s, rotate, path FROM owners CROSS JOIN tombstone_paths USING (source)
    WHERE end_s >= :start_s + offset_s AND start_s <= :end_s + offset_s
    UNION ALL
    SELECT id, 0.0, 0, json_array(json_array(seconds, x, y, x, y)) FROM tombstones
    WHERE source = :source AND seconds BETWEEN :start_s AND :end_s"""


@dataclass(frozen=True, eq=False)
class Tombstone:
    track_id: str
    trajectory: Trajectory  # a stretch of the track; in format 1, the head's center in its best frame
    rotate: int  # degrees by which the frames that `trajectory` refers to were rotated

    @property
    def is_point(self) -> bool:
        return len(self.trajectory) == 1


def extract_best_stretch(track: StoredTrack) -> Trajectory:
    """Return the part of a track's trajectory around the frame that its thumbnail shows."""
    offsets_s = np.linspace(-BEST_STRETCH_S / 2, BEST_STRETCH_S / 2, 5)
    times_s = np.unique(np.clip(track.best_s + offsets_s, track.trajectory.start_s, track.trajectory.end_s))
    return Trajectory(times_s, track.trajectory.interpolate(times_s))


def add_tombstone(connection: sqlite3.Connection, source_row_id: int, track: StoredTrack) -> None:
    """Record the id and the trajectory of `track`.

    Its best stretch gets a row of its own, which still matches if the rest of the track followed somebody else.
    """
    query = "SELECT coalesce(json_extract(details, '$.rotate'), 0) FROM sources WHERE number = ?"
    (rotate,) = connection.execute(query, [source_row_id]).fetchone()
    for trajectory in extract_best_stretch(track), track.trajectory:
        insert_tombstone(connection, source_row_id, Tombstone(track.id, trajectory, rotate))


def insert_tombstone(connection: sqlite3.Connection, source_row_id: int, tombstone: Tombstone) -> None:
    trajectory = tombstone.trajectory
    rows = [[seconds, *map(round, box)] for seconds, *box in trajectory.to_rows()]
    connection.execute(
        "INSERT INTO tombstone_paths VALUES (?, ?, ?, ?, ?, ?)",
        [tombstone.track_id, source_row_id, rows[0][0], rows[-1][0], tombstone.rotate, json.dumps(rows)],
    )


def select_tombstones(
    connection: sqlite3.Connection, source_row_id: int, start_s: float, end_s: float
) -> list[Tombstone]:
    """Return the tombstones that overlap a span of a source, on that source's time axis."""
    rows = connection.execute(SELECT_TOMBSTONES, {"source": source_row_id, "start_s": start_s, "end_s": end_s})
    return [
        Tombstone(track_id, Trajectory.from_rows(np.subtract(json.loads(path), [offset_s, 0, 0, 0, 0])), rotate)
        for track_id, offset_s, rotate, path in rows
    ]


def has_tombstone(connection: sqlite3.Connection, track_id: str) -> bool:
    query = "SELECT 1 FROM tombstone_paths WHERE id = ?1 UNION ALL SELECT 1 FROM tombstones WHERE id = ?1"
    return connection.execute(query, [track_id]).fetchone() is not None
