"""The searchable values of many tracks, one array each, so that a query reads only those that it names."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamproc_retrieval.color_similarity import embed_colors
from streamproc_retrieval.paths import Paths
from streamproc_retrieval.records import VECTOR_SIZE, TrackBatch
from streamproc_segmenter.attributes import TERMS

Columns = dict[str, np.ndarray]  # by name; the first axis of each is the track

CLOTHING_VECTOR_SIZE = 64
# The width of each float32 vector column. These are the largest columns, and only a search by example loads them.
VECTOR_SIZES = {"hair_vector": VECTOR_SIZE, "clothing_vector": CLOTHING_VECTOR_SIZE}
# What a null attribute counts as. It is just above the default threshold, so it never takes a track below that.
NEUTRAL_PROBABILITY = np.float32(1 / 3)
# Stands for a null attribute's probabilities. Scoring then needs only `abs`, which is faster than replacing NaN.
NULL_PROBABILITY = -NEUTRAL_PROBABILITY
COLOR_COLUMNS = "hair_lightness", "hair_chromaticity_a", "hair_chromaticity_b"  # NaN where the color is null
BOUND_COLUMNS = "path_x1", "path_y1", "path_x2", "path_y2"
TERM_COLUMNS = {(name, value): f"{name}.{value}" for name, value in TERMS}
COLUMN_TYPES = {
    "row_id": "<i8",
    "start": "<f8",  # POSIX time; for an undated track, seconds in the file, which sorts as oldest
    "end": "<f8",
    "path_offset": "<i8",  # of the track's first point in the array of all points
    "point_count": "<i4",
    "camera_id": "<i4",
    "source_id": "<i4",
    "model_hash": "<u4",
    "id_hash": "<u4",  # breaks ties, so that the order of results never depends on the order of indexing
    **dict.fromkeys([*TERM_COLUMNS.values(), *COLOR_COLUMNS, *BOUND_COLUMNS], "<f4"),
    "term_count": "<u2",  # how many of TERMS the track's model knew
    "directions": "u1",
    "is_dated": "?",
    "is_stationary": "?",
    "has_clothing_vector": "?",
}


def hash_text(text: str) -> int:
    return zlib.crc32(text.encode())


def build_columns(batch: TrackBatch) -> tuple[Columns, np.ndarray]:
    """Return the columns of COLUMN_TYPES, and the path points (m, 2) that their `path_offset` refers to."""
    origins = np.nan_to_num(batch.origins)
    colors = np.where(np.isnan(batch.rgb), np.nan, embed_colors(np.nan_to_num(batch.rgb).astype(int)))
    paths = Paths.from_rows(batch.paths, batch.frame_sizes)
    values: dict[str, Any] = {
        "row_id": batch.row_ids,
        "start": origins + batch.start_s,
        "end": origins + batch.end_s,
        "path_offset": paths.offsets,
        "point_count": paths.point_counts,
        "camera_id": batch.camera_ids,
        "source_id": batch.source_ids,
        "model_hash": list(map(hash_text, batch.models)),
        "id_hash": list(map(hash_text, batch.ids)),
        **dict(zip(TERM_COLUMNS.values(), np.fmax(batch.probabilities, NULL_PROBABILITY).T, strict=True)),
        **dict(zip(COLOR_COLUMNS, colors, strict=True)),
        **dict(zip(BOUND_COLUMNS, paths.compute_bounds().T, strict=True)),
        "term_count": batch.term_counts,
        "directions": paths.directions,
        "is_dated": ~np.isnan(batch.origins),
        "is_stationary": batch.stationary,
        "has_clothing_vector": [vector is not None for vector in batch.clothing_vectors],
    }
    return {name: np.asarray(values[name], dtype) for name, dtype in COLUMN_TYPES.items()}, paths.points


def build_vector_columns(batch: TrackBatch) -> Columns:
    """Return the columns of VECTOR_SIZES."""
    return {"hair_vector": batch.hair_vectors, "clothing_vector": stack_clothing_vectors(batch.clothing_vectors)}


def stack_clothing_vectors(vectors: Sequence[np.ndarray | None]) -> np.ndarray:
    """Return an array (n, CLOTHING_VECTOR_SIZE), with zeros for a missing vector and after a shorter one."""
    stacked = np.zeros((len(vectors), CLOTHING_VECTOR_SIZE), np.float32)
    for index, vector in enumerate(vectors):
        if vector is not None:
            stacked[index, : len(vector)] = vector
    return stacked
