"""Writing tracks, and refusing those that were forgotten or have expired."""

import sqlite3
from collections.abc import Iterable

from streamproc_retrieval.blanking import TIME_MARGIN_S
from streamproc_retrieval.records import StoredTrack
from streamproc_retrieval.sqlite import images
from streamproc_retrieval.sqlite.rows import encode_json, encode_vector
from streamproc_retrieval.sqlite.spacer import compute_spacer_bytes
from streamproc_retrieval.sqlite.state import increment_revision
from streamproc_retrieval.sqlite.tombstones import has_tombstone

UPSERT_TRACK = """
    INSERT INTO tracks
        (id, revision, source, start_s, end_s, model, spacer, rgb, probabilities, vector, clothing_vector, details)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, zeroblob(?7), ?8, ?9, ?10, ?11, ?12)
    ON CONFLICT (id) DO UPDATE SET revision = ?2, source = ?3, start_s = ?4, end_s = ?5, model = ?6,
        spacer = zeroblob(?7), rgb = ?8, probabilities = ?9, vector = ?10, clothing_vector = ?11, details = ?12
    RETURNING number"""


def put_tracks(
    connection: sqlite3.Connection, source_row_id: int, tracks: Iterable[StoredTrack], *, keep_other_images: bool
) -> list[str]:
    """Add or replace tracks of one source, and return the ids of those that were not refused."""
    query = "SELECT coalesce(forgotten_s, -9e999), coalesce(expired_s, -9e999) FROM sources WHERE number = ?"
    forgotten_s, expired_s = connection.execute(query, [source_row_id]).fetchone()
    accepted_tracks = []
    for track in tracks:
        start_s = round(track.trajectory.start_s, 3)
        if start_s < forgotten_s:
            if overlaps_kept_period(track, forgotten_s):
                _blank_in_stored_images(connection, source_row_id, track)
        elif has_tombstone(connection, track.id):
            _blank_in_stored_images(connection, source_row_id, track)
        elif start_s >= expired_s or _is_in_case(connection, track.id):
            accepted_tracks.append(track)
    if not accepted_tracks:
        return []

    revision = increment_revision(connection)
    for track in accepted_tracks:
        row_id = _put_track_row(connection, source_row_id, revision, track)
        if not keep_other_images:
            connection.execute("DELETE FROM pictures WHERE track = ?", [row_id])
        images.put_images(connection, row_id, images.blank_new_images(connection, source_row_id, track))
    return [track.id for track in accepted_tracks]


def overlaps_kept_period(track: StoredTrack, forgotten_s: float) -> bool:
    """Return whether a track of a forgotten period can appear in the images of the tracks after that period."""
    return track.trajectory.end_s + TIME_MARGIN_S >= forgotten_s


def _put_track_row(connection: sqlite3.Connection, source_row_id: int, revision: int, track: StoredTrack) -> int:
    span_s = round(track.trajectory.start_s, 3), round(track.trajectory.end_s, 3)
    rgb = int(track.hair.rgb[1:], 16) if track.hair.rgb else None
    blobs = [encode_vector(array) for array in (track.to_probability_array(), track.hair_vector, track.clothing_vector)]
    details = encode_json(track.to_details())
    text_bytes = len((track.id + track.model + details).encode())
    spacer_bytes = compute_spacer_bytes(text_bytes + sum(map(len, filter(None, blobs))))
    values = [track.id, revision, source_row_id, *span_s, track.model, spacer_bytes, rgb, *blobs, details]
    return connection.execute(UPSERT_TRACK, values).fetchone()[0]


def _blank_in_stored_images(connection: sqlite3.Connection, source_row_id: int, track: StoredTrack) -> None:
    if person := images.add_redaction(connection, source_row_id, track):
        for job in images.list_blanking_jobs(connection, source_row_id, [person]):
            images.run_blanking_job(connection, job)


def _is_in_case(connection: sqlite3.Connection, track_id: str) -> bool:
    query = "SELECT 1 FROM case_tracks JOIN tracks ON number = track WHERE id = ?"
    return bool(connection.execute(query, [track_id]).fetchone())
