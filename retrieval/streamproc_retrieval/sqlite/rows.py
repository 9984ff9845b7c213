"""Conversions between records and table rows, and the SQL fragments that select those rows."""

import json
import struct
from datetime import datetime

import numpy as np

from streamproc_retrieval.records import Source, StoredImage, StoredTrack
from streamproc_segmenter.attributes import TERMS

SOURCES = "sources s JOIN cameras c ON c.number = s.camera"
TRACKS = f"{SOURCES} JOIN tracks t ON t.source = s.number"
IMAGES = "tracks t JOIN pictures p ON p.track = t.number"
SOURCE_COLUMNS = "s.key, c.name, s.done, s.details"
STORED_TRACK_COLUMNS = "t.id, t.model, t.probabilities, t.vector, t.clothing_vector, t.details"
IMAGE_COLUMNS = "p.seconds, p.data, p.region"
SOURCE_DETAIL_FIELDS = "name", "path", "size", "sha256", "duration_s", "stream_index", "rotate"
REGION_LAYOUT = struct.Struct("<4f")

encode_json = json.JSONEncoder(separators=(",", ":")).encode


def encode_source_details(source: Source) -> str:
    """Return the `sources.details` column."""
    details = {name: getattr(source, name) for name in SOURCE_DETAIL_FIELDS}
    return encode_json(details | {"start": source.start and source.start.isoformat()})


def decode_source(key: str, camera: str, done: int, details: str, progress: str = "{}") -> Source:
    """Build a source from SOURCE_COLUMNS, optionally followed by `s.progress`."""
    fields = json.loads(details)
    fields["start"] = fields["start"] and datetime.fromisoformat(fields["start"])
    return Source(key, camera, done=bool(done), progress=json.loads(progress), **fields)


def encode_vector(vector: np.ndarray | None) -> bytes | None:
    return None if vector is None else np.asarray(vector, "<f4").tobytes()


def decode_vector(blob: bytes | None) -> np.ndarray | None:
    return None if blob is None else np.frombuffer(blob, "<f4")


def decode_stored_track(
    track_id: str, model: str, probability_blob: bytes, hair_blob: bytes, clothing_blob: bytes | None, details: str
) -> StoredTrack:
    """Build a track without images from STORED_TRACK_COLUMNS."""
    probabilities: dict[str, dict[str, float]] = {}
    # An older track's array is a prefix of TERMS.
    for (name, value), probability in zip(TERMS, np.frombuffer(probability_blob, "<f4").tolist(), strict=False):
        if not np.isnan(probability):
            probabilities.setdefault(name, {})[value] = probability
    return StoredTrack.from_details(
        json.loads(details),
        id=track_id,
        probabilities=probabilities,
        hair_vector=decode_vector(hair_blob),
        clothing_vector=decode_vector(clothing_blob),
        model=model,
        images={},
    )


def encode_region(image: StoredImage) -> bytes | None:
    return None if image.region is None else REGION_LAYOUT.pack(*image.region)


def decode_image(seconds: float, data: bytes, region: bytes | None) -> StoredImage:
    """Build an image from IMAGE_COLUMNS."""
    return StoredImage(seconds, data, None if region is None else REGION_LAYOUT.unpack(region))
