"""The changes that bring an in-memory copy of the tracks up to date. Call these inside one read transaction."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamproc_retrieval.records import VECTOR_SIZE, TrackBatch
from streamproc_retrieval.sqlite.rows import decode_vector
from streamproc_retrieval.sqlite.store import Store
from streamproc_segmenter.attributes import TERMS

BATCH_SIZE = 2_000
BATCH_QUERY = """
    SELECT t.number, id, camera, source, origin, start_s, end_s, model, rgb, probabilities, vector, clothing_vector,
        json_extract(t.details, '$.path', '$.frame_size', '$.stationary')
    FROM tracks t CROSS JOIN sources s ON s.number = source"""
NULL_PROBABILITIES = np.full(len(TERMS), np.nan, "<f4").tobytes()


class Revisions(NamedTuple):
    latest: int  # increases with every change to the tracks
    last_removal: int  # the revision at which a track was last removed


def get_revisions(store: Store) -> Revisions:
    return Revisions(*store.database.fetch_all("SELECT revision, removed_at FROM state")[0])


def count_changed_tracks(store: Store, after_revision: int, limit: int) -> int:
    """Count the tracks that were added or updated after a revision, up to `limit`."""
    query = "SELECT count(*) FROM (SELECT 1 FROM tracks WHERE revision > ? LIMIT ?)"
    return store.database.fetch_all(query, after_revision, limit)[0][0]


def list_row_ids(store: Store) -> np.ndarray:
    """Return the row ids (n,) of all tracks, in no particular order."""
    [(row_ids,)] = store.database.fetch_all("SELECT coalesce(group_concat(number), '') FROM tracks")
    return np.fromstring(row_ids, np.int64, sep=",")


def iter_new_tracks(store: Store, after_row_id: int) -> Iterator[TrackBatch]:
    """Yield the tracks whose row id exceeds `after_row_id`, in the order of their row ids."""
    return _iter_batches(store, "t.number > ? ORDER BY t.number", after_row_id)


def iter_updated_tracks(store: Store, after_revision: int, max_row_id: int) -> Iterator[TrackBatch]:
    """Yield the tracks up to `max_row_id` that changed after `after_revision`, in no particular order."""
    # The unary plus makes SQLite use the index on revision instead of scanning by row id.
    return _iter_batches(store, "revision > ? AND +t.number <= ?", after_revision, max_row_id)


def _iter_batches(store: Store, condition: str, *values: int) -> Iterator[TrackBatch]:
    with store.database.read() as connection:
        cursor = connection.execute(f"{BATCH_QUERY} WHERE {condition}", values)
        while rows := cursor.fetchmany(BATCH_SIZE):
            yield _decode_batch(rows)


def _decode_batch(rows: Sequence[Sequence[Any]]) -> TrackBatch:
    row_ids, ids, camera_ids, source_ids, origins, start_s, end_s, models, rgb, *blobs = zip(*rows, strict=True)
    probability_blobs, hair_blobs, clothing_blobs, detail_texts = blobs
    padded_probabilities = b"".join(blob + NULL_PROBABILITIES[len(blob) :] for blob in probability_blobs)
    paths, frame_sizes, stationary = zip(*json.loads(f"[{','.join(detail_texts)}]"), strict=True)
    return TrackBatch(
        row_ids=np.array(row_ids, np.int64),
        ids=ids,
        camera_ids=np.array(camera_ids, np.int64),
        source_ids=np.array(source_ids, np.int64),
        origins=np.array(origins, float),
        start_s=np.array(start_s, float),
        end_s=np.array(end_s, float),
        models=models,
        rgb=np.array(rgb, float),
        probabilities=np.frombuffer(padded_probabilities, "<f4").reshape(-1, len(TERMS)),
        term_counts=np.array([len(blob) // 4 for blob in probability_blobs], np.int64),
        hair_vectors=np.frombuffer(b"".join(hair_blobs), "<f4").reshape(-1, VECTOR_SIZE),
        clothing_vectors=[decode_vector(blob) for blob in clothing_blobs],
        stationary=np.array(stationary, bool),  # null in format 1, which becomes False
        frame_sizes=np.array(frame_sizes, np.int64),
        paths=paths,
    )
