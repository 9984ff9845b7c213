"""Writing a track's images, and keeping forgotten people out of them.

A redaction is the head trajectory of a forgotten person. It applies to the images that are stored, and to later ones.
"""

import json
import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.blanking import TIME_MARGIN_S, blank_person
from streamproc_retrieval.records import StoredImage, StoredTrack
from streamproc_retrieval.sqlite.rows import (
    IMAGE_COLUMNS,
    IMAGES,
    STORED_TRACK_COLUMNS,
    decode_image,
    decode_stored_track,
    encode_json,
    encode_region,
)
from streamproc_retrieval.sqlite.spacer import compute_spacer_bytes
from streamproc_retrieval.sqlite.state import mark_erasure_pending
from streamproc_retrieval.sqlite.timeline import list_linked_sources

MAX_LINKED_TRACK_S = 3600  # how long before a redaction a track of another file is assumed to start, at most


class BlankingJob(NamedTuple):
    """A stored image that may show a forgotten person."""

    track_row_id: int
    image_name: str
    person: Trajectory  # on the time axis of the track's source


def put_images(connection: sqlite3.Connection, track_row_id: int, images: Mapping[str, StoredImage]) -> None:
    """Add or replace these images of a track."""
    statement = """INSERT OR REPLACE INTO pictures (track, name, seconds, spacer, data, region)
        VALUES (?, ?, ?, zeroblob(?), ?, ?)"""
    for name, image in images.items():
        spacer_bytes = compute_spacer_bytes(len(name.encode()) + len(image.data))
        connection.execute(
            statement, [track_row_id, name, image.seconds, spacer_bytes, image.data, encode_region(image)]
        )


def blank_new_images(
    connection: sqlite3.Connection, source_row_id: int, track: StoredTrack
) -> Mapping[str, StoredImage]:
    """Return the images of a track that is about to be stored, with every forgotten person blanked."""
    if not track.images or not connection.execute("SELECT 1 FROM redactions LIMIT 1").fetchone():
        return track.images
    images = dict(track.images)
    start_s, end_s = track.trajectory.start_s - TIME_MARGIN_S, track.trajectory.end_s + TIME_MARGIN_S
    for row_id, offset_s in _list_nearby_sources(connection, source_row_id, start_s, end_s):
        query = "SELECT path FROM redactions WHERE source = ? AND end_s >= ? AND start_s <= ?"
        for (path,) in connection.execute(query, [row_id, start_s - offset_s, end_s - offset_s]):
            person = _shift_trajectory(decode_path(path), offset_s)
            images = {name: blank_person(track, name, image, person) for name, image in images.items()}
    return images


def add_redaction(connection: sqlite3.Connection, source_row_id: int, track: StoredTrack) -> Trajectory | None:
    """Record the trajectory of a forgotten track, or extend the recorded one, and mark an erasure as pending.

    Returns:
        The redaction's trajectory, or None if it already covered the track.
    """
    trajectory = track.trajectory
    query = "SELECT path FROM redactions WHERE source = ? AND track_id = ?"
    if row := connection.execute(query, [source_row_id, track.id]).fetchone():
        recorded = decode_path(row[0])
        if recorded.start_s <= round(trajectory.start_s, 3) and round(trajectory.end_s, 3) <= recorded.end_s:
            return None
        first, second = sorted((recorded, trajectory), key=lambda part: part.start_s)
        trajectory = first.concatenate(second)
    connection.execute(
        "INSERT OR REPLACE INTO redactions (source, track_id, start_s, end_s, path) VALUES (?, ?, ?, ?, ?)",
        [source_row_id, track.id, trajectory.start_s, trajectory.end_s, encode_json(trajectory.to_rows())],
    )
    mark_erasure_pending(connection)
    return trajectory


def list_blanking_jobs(
    connection: sqlite3.Connection, source_row_id: int, people: Sequence[Trajectory]
) -> list[BlankingJob]:
    """Return a job for each stored image that was taken while one of a source's forgotten `people` was in view."""
    start_s = min(person.start_s for person in people) - TIME_MARGIN_S
    end_s = max(person.end_s for person in people) + TIME_MARGIN_S
    query = f"""SELECT seconds, t.number, name FROM {IMAGES}
        WHERE source = ? AND end_s >= ? AND start_s <= ? ORDER BY seconds"""
    jobs = []
    for row_id, offset_s in _list_nearby_sources(connection, source_row_id, start_s, end_s):
        image_rows = connection.execute(query, [row_id, start_s - offset_s, end_s - offset_s]).fetchall()
        times_s = [seconds for seconds, _, _ in image_rows]
        for person in (_shift_trajectory(person, -offset_s) for person in people):
            first = bisect_left(times_s, person.start_s - TIME_MARGIN_S)
            last = bisect_right(times_s, person.end_s + TIME_MARGIN_S)
            jobs += [BlankingJob(track_row_id, name, person) for _, track_row_id, name in image_rows[first:last]]
    return jobs


def run_blanking_job(connection: sqlite3.Connection, job: BlankingJob) -> None:
    query = f"SELECT {IMAGE_COLUMNS}, {STORED_TRACK_COLUMNS} FROM {IMAGES} WHERE t.number = ? AND name = ?"
    for seconds, data, region, *track_columns in connection.execute(
        query, [job.track_row_id, job.image_name]
    ).fetchall():
        image = decode_image(seconds, data, region)
        blanked = blank_person(decode_stored_track(*track_columns), job.image_name, image, job.person)
        if blanked is not image:
            put_images(connection, job.track_row_id, {job.image_name: blanked})


def decode_path(path: str) -> Trajectory:
    """Build a trajectory from the `redactions.path` column."""
    return Trajectory.from_rows(json.loads(path))


def _list_nearby_sources(
    connection: sqlite3.Connection, source_row_id: int, start_s: float, end_s: float
) -> list[tuple[int, float]]:
    return list_linked_sources(connection, source_row_id, start_s - MAX_LINKED_TRACK_S, end_s + MAX_LINKED_TRACK_S)


def _shift_trajectory(trajectory: Trajectory, offset_s: float) -> Trajectory:
    return Trajectory(trajectory.times_s + offset_s, trajectory.xyxy)
