"""Hashes of coded frames that remuxing does not change. They identify the same footage in another file."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamproc.indexing.chunks import VideoChunk
from streamproc.media.codec import CodecParameters
from streamproc_retrieval.sqlite.recordings import FrameDigest

SAMPLES_PER_CHUNK = 4
MIN_HEAD_FRAME_INTERVAL_S = 1.0
START_CODE = b"\0\0\1"
# By codec: the first bytes of the NAL units that hold slices (H.264 table 7-1, H.265 table 7-1).
SLICE_HEADER_BYTES = {
    "h264": frozenset(byte for byte in range(128) if 1 <= byte & 0x1F <= 5),
    "hevc": frozenset(range(64)),
}
# By codec: the offset of lengthSizeMinusOne in the extradata (ISO/IEC 14496-15).
LENGTH_SIZE_OFFSETS = {"h264": 4, "hevc": 21}


@dataclass(frozen=True, eq=False)
class ChunkDigests:
    """A digest covers every frame from the previous key frame on, so frames with equal digests decode equally."""

    times_s: np.ndarray  # (n,), increasing
    digests: np.ndarray  # (n,) int64

    @classmethod
    def from_chunk(cls, chunk: VideoChunk) -> Self:
        frames = sorted(_iter_digests(chunk))
        return cls(np.array([seconds for seconds, _ in frames]), np.array([digest for _, digest in frames], np.int64))

    def contains_time(self, seconds: float) -> bool:
        return bool(len(self.times_s)) and self.times_s[0] <= seconds <= self.times_s[-1]

    def select_for_storage(self, head_times_s: Iterable[float]) -> list[FrameDigest]:
        """Return the digests of the frames nearest to `head_times_s`, and of a few evenly spaced frames."""
        frame_count = len(self.times_s)
        if not frame_count:
            return []
        head_indices = {int(abs(self.times_s - seconds).argmin()) for seconds in head_times_s}
        sample_indices = {(2 * n + 1) * frame_count // (2 * SAMPLES_PER_CHUNK) for n in range(SAMPLES_PER_CHUNK)}
        return [
            FrameDigest(float(self.times_s[index]), int(self.digests[index]), index in head_indices)
            for index in sorted(head_indices | sample_indices)
        ]


def thin_times(times_s: Sequence[float] | np.ndarray) -> list[float]:
    """Return the first and last of increasing times, and others at least MIN_HEAD_FRAME_INTERVAL_S apart."""
    kept_times_s = [times_s[0]]
    for seconds in times_s[1:-1]:
        if seconds - kept_times_s[-1] >= MIN_HEAD_FRAME_INTERVAL_S:
            kept_times_s.append(seconds)
    return [*kept_times_s, times_s[-1]]


def _iter_digests(chunk: VideoChunk) -> Iterator[tuple[float, int]]:
    codec, running_hash, keyframe_s = chunk.codec, hashlib.sha256(), -np.inf
    for packet in chunk.packets:
        codec = codec.apply_packet(packet)
        if packet.is_keyframe:
            running_hash, keyframe_s = hashlib.sha256(), packet.seconds
        elif packet.is_exact and packet.is_shown and packet.seconds < keyframe_s:
            continue  # a leading frame of an open GOP, which a chunk that starts at this key frame lacks
        for payload in _extract_slices(packet.data, codec):
            running_hash.update(payload)
        if packet.is_shown:
            yield packet.seconds, int.from_bytes(running_hash.digest()[:8], signed=True)


def _extract_slices(data: bytes, codec: CodecParameters) -> list[bytes]:
    """Return a packet's image data, without the framing and parameter sets that depend on the container."""
    if codec.name not in SLICE_HEADER_BYTES:
        return [data]
    extradata, offset = codec.extradata or b"", LENGTH_SIZE_OFFSETS[codec.name]
    if extradata.startswith(b"\1") and len(extradata) > offset:
        units = _split_length_prefixed(data, length_size=(extradata[offset] & 3) + 1)
    else:
        units = data.split(START_CODE)[1:]
    return [unit.rstrip(b"\0") for unit in units if unit and unit[0] in SLICE_HEADER_BYTES[codec.name]]


def _split_length_prefixed(data: bytes, length_size: int) -> list[bytes]:
    units, offset = [], 0
    while length := int.from_bytes(data[offset : offset + length_size]):
        offset += length_size + length
        units.append(data[offset - length : offset])
    return units
