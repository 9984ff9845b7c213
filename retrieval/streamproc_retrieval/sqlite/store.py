"""Cameras, sources, tracks, images and footage in the index."""

import json
import math
import sqlite3
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from streamproc_retrieval.records import Camera, Gap, Segment, Source, StoredImage, StoredTrack, Track
from streamproc_retrieval.sqlite.connection import Database
from streamproc_retrieval.sqlite.rows import (
    IMAGE_COLUMNS,
    IMAGES,
    SOURCE_COLUMNS,
    SOURCES,
    STORED_TRACK_COLUMNS,
    TRACKS,
    decode_image,
    decode_source,
    decode_stored_track,
    encode_source_details,
)
from streamproc_retrieval.sqlite.state import increment_revision
from streamproc_retrieval.sqlite.timeline import list_linked_sources
from streamproc_retrieval.sqlite.tracks import put_tracks


class Store:
    """Typed operations on one index. Each is atomic; `write_transaction` makes several one commit.

    `database` is for the modules of this package.
    """

    def __init__(self, directory: Path, *, create: bool = False) -> None:
        self.directory = directory
        self.database = Database(directory, create=create)
        self._source_names: dict[int, str] = {}  # a cache, valid while no camera's revision changes
        self._source_names_revisions: list[tuple[int, int]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def read_transaction(self) -> Iterator[None]:
        """Make the enclosed operations see one state of the index."""
        with self.database.read():
            yield

    @contextmanager
    def write_transaction(self) -> Iterator[None]:
        """Store all of the enclosed operations, or none. Other writers wait."""
        with self.database.write():
            yield

    def get_used_bytes(self) -> int:
        """Return the size of the database, less its free pages."""
        query = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        return self.database.fetch_all(query)[0][0]

    # Cameras

    def get_or_create_camera_id(self, name: str) -> int:
        with self.database.write() as connection:
            return _get_or_create_camera_id(connection, name)

    def get_camera_ids(self) -> dict[str, int]:
        """Return each camera's id by its name, in alphabetical order."""
        return dict(self.database.fetch_all("SELECT name, number FROM cameras ORDER BY name"))

    def list_cameras(self) -> list[Camera]:
        rows = self.database.fetch_all("SELECT number, name, reported_at FROM cameras ORDER BY name")
        return [Camera(camera_id, name, reported_at is not None) for camera_id, name, reported_at in rows]

    # Sources

    def put_source(
        self, source: Source, tracks: Iterable[StoredTrack] = (), gaps: Iterable[Gap] | None = None
    ) -> list[str]:
        """Add or replace a source and some of its tracks.

        Args:
            tracks: Each replaces the track with its id, images included.
            gaps: If given, they replace all of the source's gaps.

        Returns:
            The ids of the tracks that were stored. Forgotten and expired tracks are left out.
        """
        with self.database.write() as connection:
            source_row_id = self._put_source_row(connection, source)
            if gaps is not None:
                gap_rows = [(source_row_id, gap.start_s, gap.end_s, gap.reason) for gap in gaps]
                connection.execute("DELETE FROM gaps WHERE source = ?", [source_row_id])
                connection.executemany("INSERT INTO gaps VALUES (?, ?, ?, ?)", gap_rows)
            return put_tracks(connection, source_row_id, tracks, keep_other_images=False)

    def update_tracks(self, source: Source, tracks: Iterable[StoredTrack]) -> list[str]:
        """Like `put_source`, but a track's `images` need hold only those that changed. The others are kept."""
        with self.database.write() as connection:
            source_row_id = self._put_source_row(connection, source)
            return put_tracks(connection, source_row_id, tracks, keep_other_images=True)

    def get_source(self, key: str) -> Source | None:
        rows = self.database.fetch_all(f"SELECT {SOURCE_COLUMNS}, s.progress FROM {SOURCES} WHERE s.key = ?", key)
        return decode_source(*rows[0]) if rows else None

    def get_track_source(self, track_id: str) -> Source | None:
        """Return the source of a track, without its `progress`."""
        rows = self.database.fetch_all(f"SELECT {SOURCE_COLUMNS} FROM {TRACKS} WHERE t.id = ?", track_id)
        return decode_source(*rows[0]) if rows else None

    def get_expired_s(self, key: str) -> float | None:
        """Return the second before which retention removed the source's tracks, if it did."""
        return self.database.fetch_all("SELECT max(expired_s) FROM sources WHERE key = ?", key)[0][0]

    def find_source_ids(self, text: str) -> list[int]:
        """Return the row ids of the sources whose name or path contains `text`, ignoring case."""
        with self.database.read() as connection:
            revisions = connection.execute("SELECT number, revision FROM cameras").fetchall()
            if revisions != self._source_names_revisions:
                rows = connection.execute("SELECT number, details FROM sources")
                self._source_names = {row_id: _decode_searchable_names(details) for row_id, details in rows}
                self._source_names_revisions = revisions
            pattern = _normalize_text(text)
            return [row_id for row_id, names in self._source_names.items() if pattern in names]

    def count_recordings(self) -> int:
        return self.database.fetch_all("SELECT count(*) FROM sources WHERE NOT live")[0][0]

    def list_gaps(self, key: str) -> list[Gap]:
        query = "SELECT start_s, end_s, reason FROM gaps JOIN sources ON number = source WHERE key = ? ORDER BY start_s"
        return [Gap(*row) for row in self.database.fetch_all(query, key)]

    # Footage

    def link_sources(self, earlier_key: str, later_key: str, offset_s: float) -> None:
        """Record that one file continues another: its first frame is at `offset_s` on the earlier one's time axis."""
        with self.database.write() as connection:
            connection.execute(
                """INSERT OR REPLACE INTO source_links
                SELECT a.number, b.number, ? FROM sources a, sources b WHERE a.key = ? AND b.key = ?""",
                [offset_s, earlier_key, later_key],
            )

    def add_segment(self, source: Source, segment: Segment) -> None:
        """Add or update a file recorded from a live source. A relative path starts from the index directory."""
        with self.database.write() as connection:
            connection.execute(
                """INSERT OR REPLACE INTO segments (source, start_s, end_s, path, size, sha256, stream_index, rotate)
                VALUES (:source, :start_s, :end_s, :path, :size, :sha256, :stream_index, :rotate)""",
                vars(segment) | {"source": self._put_source_row(connection, source), "path": str(segment.path)},
            )

    def list_segments(self, source_key: str, start_s: float = -math.inf, end_s: float = math.inf) -> list[Segment]:
        """Return the files that hold a span of a source's footage, in time order and with absolute paths."""
        with self.database.read() as connection:
            row = connection.execute("SELECT number, live FROM sources WHERE key = ?", [source_key]).fetchone()
            if not row:
                return []
            source_row_id, is_live = row
            if is_live:
                rows = connection.execute(
                    """SELECT path, start_s, end_s, size, sha256, stream_index, rotate FROM segments
                    WHERE source = ? AND end_s >= ? AND start_s <= ? ORDER BY start_s""",
                    [source_row_id, start_s, end_s],
                )
                return [Segment(str(self.directory.absolute() / path), *fields) for path, *fields in rows]
            query = f"SELECT {SOURCE_COLUMNS} FROM {SOURCES} WHERE s.number = ?"
            segments = [
                decode_source(*connection.execute(query, [row_id]).fetchone()).to_segment(offset_s)
                for row_id, offset_s in list_linked_sources(connection, source_row_id, start_s, end_s)
            ]
        return [segment for segment in segments if segment.end_s >= start_s and segment.start_s <= end_s]

    # Tracks

    def list_track_ids(self, key: str, since_s: float = -math.inf) -> list[str]:
        """Return the ids of a source's tracks that end at `since_s` or later, in the order of their starts."""
        query = f"SELECT id FROM {TRACKS} WHERE s.key = ? AND end_s >= ? ORDER BY start_s, id"
        return [track_id for (track_id,) in self.database.fetch_all(query, key, since_s)]

    def get_row_id(self, track_id: str) -> int:
        """Return a track's row id, or 0 if there is no such track. Row ids increase and are never reused."""
        return self.database.fetch_all("SELECT max(number) FROM tracks WHERE id = ?", track_id)[0][0] or 0

    def get_track(self, track_id: str) -> Track | None:
        return next(iter(self._select_tracks("t.id = ?", track_id).values()), None)

    def get_tracks(self, row_ids: list[int]) -> list[Track]:
        """Return the tracks with these row ids, in the same order. All must exist."""
        tracks = self._select_tracks("t.number IN (SELECT value FROM json_each(?))", json.dumps(row_ids))
        return [tracks[row_id] for row_id in row_ids]

    def get_stored_track(self, track_id: str, *, with_images: bool = True) -> StoredTrack | None:
        with self.database.read() as connection:
            row = connection.execute(f"SELECT {STORED_TRACK_COLUMNS} FROM tracks t WHERE id = ?", [track_id]).fetchone()
            if not row:
                return None
            track = decode_stored_track(*row)
            if not with_images:
                return track
            rows = connection.execute(f"SELECT name, {IMAGE_COLUMNS} FROM {IMAGES} WHERE id = ? ORDER BY 1", [track_id])
            return replace(track, images={name: decode_image(*columns) for name, *columns in rows})

    def get_image(self, track_id: str, name: str) -> StoredImage | None:
        rows = self.database.fetch_all(
            f"SELECT {IMAGE_COLUMNS} FROM {IMAGES} WHERE id = ? AND name = ?", track_id, name
        )
        return decode_image(*rows[0]) if rows else None

    def list_image_names(self, track_id: str) -> list[str]:
        rows = self.database.fetch_all(f"SELECT name FROM {IMAGES} WHERE id = ? ORDER BY name", track_id)
        return [name for (name,) in rows]

    def drop_tracks(self, track_ids: Iterable[str]) -> int:
        """Delete tracks, and the derived files, which hold copies. Without a tombstone, a track may be stored again.

        Returns:
            The number of tracks that existed.
        """
        with self.database.write() as connection:
            statement = "DELETE FROM tracks WHERE id IN (SELECT value FROM json_each(?))"
            track_count = connection.execute(statement, [json.dumps(list(track_ids))]).rowcount
            if track_count:
                connection.execute("UPDATE state SET removed_at = ?", [increment_revision(connection)])
                self.discard_derived()
            return track_count

    def discard_derived(self) -> None:
        """Delete the snapshot of the search index."""
        with self.database.write() as connection:
            connection.execute("UPDATE state SET snapshot = NULL")
            for path in self.directory.glob("derived.*"):
                path.unlink(missing_ok=True)

    def _select_tracks(self, condition: str, value: str) -> dict[int, Track]:
        query = f"SELECT t.number, t.id, t.model, t.details, {SOURCE_COLUMNS} FROM {TRACKS} WHERE {condition}"
        return {
            row_id: Track.from_details(decode_source(*source_columns), track_id, model, json.loads(details))
            for row_id, track_id, model, details, *source_columns in self.database.fetch_all(query, value)
        }

    def _put_source_row(self, connection: sqlite3.Connection, source: Source) -> int:
        camera_id = _get_or_create_camera_id(connection, source.camera)
        origin = source.start.timestamp() if source.start else None
        values = camera_id, origin, source.done, encode_source_details(source), json.dumps(source.progress)
        query = "SELECT number, camera, origin, done, details, progress FROM sources WHERE key = ?"
        row = connection.execute(query, [source.key]).fetchone()
        if not row:
            statement = """INSERT INTO sources
                (camera, origin, done, details, progress, key, added_at, live, pauses_omitted_from_s)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL) RETURNING number"""
            return connection.execute(statement, [*values, source.key, time.time(), source.live]).fetchone()[0]
        row_id, stored_camera_id, stored_origin, *_ = row
        if row[1:] != values:
            connection.execute(
                """UPDATE sources SET camera = ?1, origin = ?2, done = ?3, details = ?4, progress = ?5,
                expired_s = iif(origin IS ?2, expired_s, NULL) WHERE number = ?6""",
                [*values, row_id],
            )
        if (stored_camera_id, stored_origin) != (camera_id, origin):
            connection.execute(
                "UPDATE tracks SET revision = ? WHERE source = ?", [increment_revision(connection), row_id]
            )
            connection.execute(
                "DELETE FROM cameras WHERE reported_at IS NULL AND number NOT IN (SELECT camera FROM sources)"
            )
        return row_id


def _get_or_create_camera_id(connection: sqlite3.Connection, name: str) -> int:
    name = name.encode(errors="replace").decode()  # a directory name need not be valid Unicode
    row = connection.execute("SELECT number FROM cameras WHERE name = ?", [name]).fetchone()
    row = row or connection.execute("INSERT INTO cameras (name) VALUES (?) RETURNING number", [name]).fetchone()
    return row[0]


def _decode_searchable_names(details: str) -> str:
    fields = json.loads(details)
    return _normalize_text(f"{fields['name']}\0{fields['path'] or ''}")


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
