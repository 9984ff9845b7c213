"""Recognizes a file as a recording that is already indexed, although it was moved, copied, extended or repaired."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from pathlib import Path

from streamproc.errors import InputError
from streamproc.indexing.checkpoint import IndexingCheckpoint
from streamproc.indexing.chunks import iter_fingerprinted_packets, split_into_chunks
from streamproc.indexing.frame_digests import ChunkDigests
from streamproc.media.files import hash_file
from streamproc.media.video_file import open_file
from streamproc_retrieval.records import Source
from streamproc_retrieval.sqlite import recordings
from streamproc_retrieval.sqlite.recordings import FrameDigest
from streamproc_retrieval.sqlite.store import Store

MIN_FINGERPRINT_PACKETS = 25  # fewer could be a title card that many recordings start with
MIN_MATCHING_DIGESTS = 2
DAMAGE_MARGIN_S = 1.0  # frames are reordered, so damage may affect one that is displayed before the gap


class Relation(Enum):
    """How a file's content relates to that of a source."""

    NEW = auto()
    SAME = auto()
    EXTENDED = auto()  # it starts with the source's packets
    REWRITTEN = auto()  # it has the source's intact frames in other packets, as after a repair or a remux


@dataclass(frozen=True)
class RecognizedFile:
    path: Path  # absolute
    stamp: tuple[int, int]  # as in `IndexingCheckpoint.file_stamp`
    sha256: str
    container_start: float | None  # as in `IndexingCheckpoint`
    source_key: str  # of the default stream
    relation: Relation


def recognize_file(store: Store, path: Path, first_packet: bytes, container_start: float | None) -> RecognizedFile:
    """Find the source that has the content of the file at the absolute `path`, or else choose a new key."""
    stamp = read_file_stamp(path)
    sources_at_path = recordings.find_sources_by_path(store, str(path))
    unchanged_source = next((source for source in sources_at_path if _get_checkpoint(source).file_stamp == stamp), None)
    sha256 = (unchanged_source and unchanged_source.sha256) or _hash_prefix(path, stamp[0])
    if source := unchanged_source or recordings.find_source_by_sha256(store, sha256):
        return RecognizedFile(path, stamp, sha256, container_start, source.key, Relation.SAME)

    key_prefix = hashlib.sha256(first_packet).hexdigest()[: recordings.KEY_PREFIX_LENGTH]
    for source in _iter_earlier_versions(store, sources_at_path, key_prefix):
        if (relation := _compare_content(store, source, path, stamp[0], container_start)) != Relation.NEW:
            return RecognizedFile(path, stamp, sha256, container_start, source.key, relation)
    key = f"{key_prefix}-{sha256[:16]}"
    while store.get_source(key):  # this file is an old copy of one that has grown since
        key += "+"
    return RecognizedFile(path, stamp, sha256, container_start, key, Relation.NEW)


def read_file_stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path and its permissions") from error
    return status.st_size, status.st_mtime_ns


def is_file_unchanged(source: Source) -> bool:
    """Whether the source's file is still at its path, with the same size and modification time."""
    with suppress(InputError):
        return read_file_stamp(Path(str(source.path))) == _get_checkpoint(source).file_stamp
    return False


def has_indexed_content(source: Source) -> bool:
    """Whether the file at the source's path starts with the bytes that were indexed."""
    with suppress(InputError):
        return is_file_unchanged(source) or _hash_prefix(Path(str(source.path)), source.size) == source.sha256
    return False


def iter_chunk_digests(path: Path, stream_index: int | None = None) -> Iterator[ChunkDigests]:
    """Read a whole file without decoding it."""
    with suppress(InputError), open_file(path, stream_index=stream_index) as video:
        yield from map(ChunkDigests.from_chunk, split_into_chunks(video))


def _get_checkpoint(source: Source) -> IndexingCheckpoint:
    return IndexingCheckpoint.from_progress(source.progress)


def _hash_prefix(path: Path, size: int) -> str:
    """Only `size` bytes count, because a recorder may be appending to the file."""
    try:
        return hash_file(path, size)
    except OSError as error:
        raise InputError(f"{error.strerror}; copy the file to an intact disk") from error


def _iter_earlier_versions(store: Store, sources_at_path: list[Source], key_prefix: str) -> Iterator[Source]:
    """Yield the sources that a file may be a later version of. One whose own file is still there is not."""
    yield from (source for source in sources_at_path[:1] if source.sha256)
    keys_at_path = {source.key for source in sources_at_path}
    for source in recordings.find_sources_by_key_prefix(store, key_prefix):
        packet_count, _ = _get_checkpoint(source).fingerprint or (0, 0)
        if source.key not in keys_at_path and packet_count >= MIN_FINGERPRINT_PACKETS and not is_file_unchanged(source):
            yield source


def _compare_content(store: Store, source: Source, path: Path, size: int, container_start: float | None) -> Relation:
    """Return NEW unless the file provably holds the source's footage. A name or a first frame proves nothing."""
    if source.size < size and _hash_prefix(path, source.size) == source.sha256:
        return Relation.EXTENDED
    checkpoint = _get_checkpoint(source)
    common_end_s = _match_fingerprint(path, checkpoint.fingerprint)
    if common_end_s is None and source.path != str(path):
        return Relation.NEW
    if stored_digests := recordings.list_frame_digests(store, source.key):
        digests = _select_intact_digests(store, source, stored_digests)
        has_common_head = any(digest.shows_head for digest in digests)
        is_same_footage = len(digests) >= MIN_MATCHING_DIGESTS and _has_all_frames(path, digests)
    else:  # format 1 has only the fingerprint
        packet_count, _ = checkpoint.fingerprint or (0, 0)
        common_tracks = recordings.list_overlapping_tracks(store, source.key, 0, common_end_s or 0)
        has_common_head = bool(common_tracks)
        is_same_footage = (
            common_end_s is not None
            and packet_count >= MIN_FINGERPRINT_PACKETS
            and (has_common_head or not recordings.count_source_tracks(store, source.key))
        )
    # Frames of an empty scene can be equal in two recordings, so without a head their clocks must agree too.
    if not is_same_footage or not (has_common_head or checkpoint.container_start == container_start):
        return Relation.NEW
    return Relation.REWRITTEN if common_end_s is None else Relation.EXTENDED


def _match_fingerprint(path: Path, fingerprint: tuple[int, int] | None) -> float | None:
    """Return the time of the last packet that `fingerprint` covers, if the file starts with those packets."""
    if fingerprint and fingerprint[0]:
        with suppress(InputError), open_file(path) as video:
            for packet, actual in islice(iter_fingerprinted_packets(video), fingerprint[0] - 1, fingerprint[0]):
                return packet.seconds if actual == fingerprint else None
    return None


def _select_intact_digests(store: Store, source: Source, digests: list[FrameDigest]) -> list[FrameDigest]:
    """Leave out the frames in and next to gaps, and those at the end, which may have been written only in part."""
    spans_s = [(gap.start_s, math.inf if gap.end_s is None else gap.end_s) for gap in store.list_gaps(source.key)]
    spans_s.append((source.duration_s or math.inf, math.inf))
    return [
        digest
        for digest in digests
        if not any(start_s - DAMAGE_MARGIN_S <= digest.seconds <= end_s + DAMAGE_MARGIN_S for start_s, end_s in spans_s)
    ]


def _has_all_frames(path: Path, digests: list[FrameDigest]) -> bool:
    missing_digests = {digest.digest for digest in digests}
    for chunk_digests in iter_chunk_digests(path):
        missing_digests.difference_update(chunk_digests.digests.tolist())
        if not missing_digests:
            return True
    return False
