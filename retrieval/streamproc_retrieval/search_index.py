"""The in-memory copy of what queries read, kept up to date with the store."""

import zlib
from typing import Final, Literal, Self

import numpy as np

from streamproc_retrieval.columns import (
    COLUMN_TYPES,
    NULL_PROBABILITY,
    VECTOR_SIZES,
    Columns,
    build_columns,
    build_vector_columns,
)
from streamproc_retrieval.paths import gather_points
from streamproc_retrieval.records import TrackBatch
from streamproc_retrieval.sqlite import changes
from streamproc_retrieval.sqlite.snapshot import Snapshot, read_snapshot, write_snapshot
from streamproc_retrieval.sqlite.store import Store

COLUMNS_FILE, PATHS_FILE, VECTORS_FILE = "derived.columns", "derived.paths", "derived.vectors"
VECTOR_ORDER: Final = "F"  # component by component, which BLAS scans a quarter faster than vector by vector
LAYOUT_VERSION = zlib.crc32(
    repr((COLUMN_TYPES, VECTOR_SIZES, NULL_PROBABILITY, VECTOR_ORDER)).encode()
)  # a snapshot of another layout is ignored
MAX_SNAPSHOT_LAG = 20_000  # changed tracks; a process that had to read this many writes a new snapshot
GROWTH_FACTOR = 1.25


def open_search_index(store: Store, *, with_vectors: bool) -> SearchIndex:
    """Load the snapshot and the later changes, and write a new snapshot if there was none or it lagged far behind."""
    with store.read_transaction():
        index = SearchIndex.load_snapshot(store, with_vectors=with_vectors)
        is_stale = (
            not index or changes.count_changed_tracks(store, index.revision, MAX_SNAPSHOT_LAG) == MAX_SNAPSHOT_LAG
        )
        if is_stale and index and not index.has_vectors:  # a snapshot is written whole
            index = SearchIndex.load_snapshot(store, with_vectors=True)
        index = index or SearchIndex.create_empty(store)
        index.refresh()
    if is_stale:
        index.save_snapshot()
    return index


class SearchIndex:
    """Columns whose rows are in the order of the tracks' row ids. The arrays have spare capacity for appending."""

    def __init__(self, store: Store, revision: int, columns: Columns, path_points: np.ndarray) -> None:
        self.revision = revision
        self._store = store
        self._arrays, self._track_count = columns, len(columns["row_id"])
        self._points, self._point_count = path_points, len(path_points)

    @classmethod
    def create_empty(cls, store: Store) -> Self:
        columns = {name: np.empty(0, dtype) for name, dtype in COLUMN_TYPES.items()}
        columns |= {name: np.empty((0, size), "<f4") for name, size in VECTOR_SIZES.items()}
        return cls(store, 0, columns, np.empty((0, 2), "<f4"))

    @classmethod
    def load_snapshot(cls, store: Store, *, with_vectors: bool) -> Self | None:
        """Return the index as it was saved, or None if the snapshot is missing or damaged."""
        file_names = [COLUMNS_FILE, PATHS_FILE, VECTORS_FILE] if with_vectors else [COLUMNS_FILE, PATHS_FILE]
        if not (snapshot := read_snapshot(store, LAYOUT_VERSION, file_names)):
            return None
        contents = {name: data for name, [data] in snapshot.files.items()}
        columns = _decode_columns(contents[COLUMNS_FILE])
        if with_vectors:
            columns |= _decode_vector_columns(contents[VECTORS_FILE])
        return cls(store, snapshot.revision, columns, contents[PATHS_FILE].view("<f4").reshape(-1, 2))

    @property
    def columns(self) -> Columns:
        return {name: array[: self._track_count] for name, array in self._arrays.items()}

    @property
    def path_points(self) -> np.ndarray:
        """The points (m, 2) that the column `path_offset` refers to, among them unused ones of updated tracks."""
        return self._points[: self._point_count]

    @property
    def has_vectors(self) -> bool:
        return VECTOR_SIZES.keys() <= self._arrays.keys()

    def save_snapshot(self) -> None:
        self._compact_points()
        columns = self.columns
        files = {
            COLUMNS_FILE: [columns[name] for name in COLUMN_TYPES],
            VECTORS_FILE: [component for name in VECTOR_SIZES for component in columns[name].T],
            PATHS_FILE: [self.path_points],
        }
        write_snapshot(self._store, LAYOUT_VERSION, Snapshot(self.revision, files))

    def refresh(self) -> None:
        """Apply the store's changes. Inside `store.read_transaction()`, the two then agree until it ends."""
        with self._store.read_transaction():
            revisions = changes.get_revisions(self._store)
            if revisions.latest == self.revision:
                return
            if self._track_count and revisions.last_removal > self.revision:
                self._keep_rows(np.isin(self.columns["row_id"], changes.list_row_ids(self._store)))
            last_row_id = 0
            if self._track_count:
                last_row_id = int(self.columns["row_id"][-1])
                for batch in changes.iter_updated_tracks(self._store, self.revision, last_row_id):
                    self._write_rows(np.searchsorted(self.columns["row_id"], batch.row_ids), batch)
            for batch in changes.iter_new_tracks(self._store, last_row_id):
                self._append_rows(batch)
            self.revision = revisions.latest

    def _keep_rows(self, mask: np.ndarray) -> None:
        kept_count = int(np.count_nonzero(mask))
        for column in self.columns.values():
            column[:kept_count] = column[mask]
        self._track_count = kept_count

    def _append_rows(self, batch: TrackBatch) -> None:
        rows = slice(self._track_count, self._track_count + len(batch))
        for name, array in self._arrays.items():
            if rows.stop > len(array):
                self._arrays[name] = _reallocate(array[: rows.start], rows.stop, VECTOR_ORDER)
        self._write_rows(rows, batch)
        self._track_count = rows.stop

    def _write_rows(self, rows: np.ndarray | slice, batch: TrackBatch) -> None:
        columns, points = build_columns(batch)
        if self.has_vectors:
            columns |= build_vector_columns(batch)
        columns["path_offset"] += self._append_points(points)
        for name, array in self._arrays.items():
            array[rows] = columns[name]

    def _append_points(self, points: np.ndarray) -> int:
        """Return the offset at which `points` were stored."""
        if self._point_count + len(points) > len(self._points):
            self._compact_points()
            self._points = _reallocate(self.path_points, self._point_count + len(points), "C")
        offset = self._point_count
        self._point_count += len(points)
        self._points[offset : self._point_count] = points
        return offset

    def _compact_points(self) -> None:
        """Drop the points of removed tracks, and the earlier paths of updated ones."""
        columns = self.columns
        offsets, point_counts = columns["path_offset"], columns["point_count"]
        if point_counts.sum() < self._point_count:
            self._points = gather_points(self._points, offsets, point_counts)
            self._point_count = len(self._points)
            offsets[:] = point_counts.cumsum() - point_counts


def _decode_columns(data: np.ndarray) -> Columns:
    """Return views of the equally long columns that are concatenated in the bytes `data`."""
    item_sizes = np.array([np.dtype(dtype).itemsize for dtype in COLUMN_TYPES.values()])
    parts = np.split(data, item_sizes.cumsum()[:-1] * (len(data) // item_sizes.sum()))
    return {name: part.view(dtype) for (name, dtype), part in zip(COLUMN_TYPES.items(), parts, strict=True)}


def _decode_vector_columns(data: np.ndarray) -> Columns:
    ends = np.cumsum(list(VECTOR_SIZES.values()))
    vectors = data.view("<f4").reshape((-1, ends[-1]), order=VECTOR_ORDER)
    return dict(zip(VECTOR_SIZES, np.split(vectors, ends[:-1], axis=1), strict=True))


def _reallocate(array: np.ndarray, min_length: int, order: Literal["C", "F"]) -> np.ndarray:
    """Return a copy of `array` with capacity for more than `min_length` rows."""
    larger = np.empty((int(min_length * GROWTH_FACTOR) + 1, *array.shape[1:]), array.dtype, order)
    larger[: len(array)] = array
    return larger
