"""Splits a recording into independently decodable chunks, the unit of parallel work and of stored progress.

The boundaries depend only on the file, so one worker, many workers and a resumed run give the same index.
"""

import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from streamproc.errors import InputError
from streamproc.media.codec import CodecParameters
from streamproc.media.decoder import Decoder
from streamproc.media.demuxer import Video
from streamproc.media.errors import NotVideoError
from streamproc.media.packet import MAX_REORDER_FRAMES, Packet
from streamproc_retrieval.coverage_records import NOT_RECORDED
from streamproc_retrieval.records import Gap

# A chunk ends at the first key frame after any of these (seconds, bytes). Static footage is small and cheap to analyze.
CUT_AFTER = (30, 8_000_000), (120, 0), (2, 64_000_000)
FORCED_CUT_BYTES = 256_000_000  # above this size, a chunk also ends at a key frame that does not decode cleanly
OVERLAP_S = 1.0  # a chunk includes this much of the next, so that both detect a person at the boundary
DURATION_TOLERANCE_S = 0.5  # declared durations are rounded, and count frames that are never displayed
MAX_UNSTABLE_PACKETS = 64  # at the end of a file that is still being written
DAMAGED = "damaged"
TRUNCATED = "the file ends early"

type Fingerprint = tuple[int, int]  # a count of the file's first packets, and their CRC-32


@dataclass(frozen=True)
class VideoChunk:
    number: int
    codec: CodecParameters
    packets: list[Packet]  # including the overlap
    size: int  # in bytes, without the overlap
    start_s: float
    end_s: float
    is_last: bool
    gaps: list[Gap]  # spans that the demuxer could not read
    pauses: list[Gap]  # spans that were never recorded, which is not damage
    fingerprint: Fingerprint  # identifies the file after it has grown


def split_into_chunks(video: Video) -> Iterator[VideoChunk]:
    """Yield at least one chunk, holding only one chunk's packets in memory."""
    number, codec, start_s, size = 0, video.codec, 0.0, 0
    packets: list[Packet] = []
    cut_index, next_codec = None, codec  # the key frame at which to cut, once the overlap after it has been read
    fingerprints: deque[Fingerprint] = deque(maxlen=MAX_UNSTABLE_PACKETS)
    read_error = None
    try:
        for packet, fingerprint in iter_fingerprinted_packets(video):
            fingerprints.append(fingerprint)
            can_cut = cut_index is None and packets and packet.is_keyframe and packet.is_shown
            if can_cut and _is_cut_due(packet.seconds - start_s, size):
                cut_index, next_codec = len(packets), video.codec
            packets.append(packet)
            size += len(packet.data)
            if cut_index is None or packet.seconds < packets[cut_index].seconds + OVERLAP_S:
                continue
            next_packets = _select_decodable_packets(next_codec, packets[cut_index:], force=size > FORCED_CUT_BYTES)
            if next_packets:
                end_s, next_size = next_packets[0].seconds, sum(len(packet.data) for packet in next_packets)
                gaps, pauses = _list_interruptions(packets[: cut_index + 1])
                yield VideoChunk(
                    number, codec, packets, size - next_size, start_s, end_s, False, gaps, pauses, fingerprint
                )
                number, codec, packets, size, start_s = number + 1, next_codec, next_packets, next_size, end_s
                # A file that matches the stored fingerprint must have the same boundaries up to here.
                fingerprints = deque([fingerprint], maxlen=MAX_UNSTABLE_PACKETS)
            cut_index = None
    except InputError as error:
        read_error = DAMAGED if isinstance(error, NotVideoError) else str(error)
    gaps, pauses = _list_interruptions(packets)
    gaps += _list_missing_end(video, read_error)
    stable_fingerprint = fingerprints[0] if fingerprints else (0, 0)
    yield VideoChunk(
        number, codec, packets, size, start_s, video.timeline.end_s, True, gaps, pauses, stable_fingerprint
    )


def iter_fingerprinted_packets(video: Video) -> Iterator[tuple[Packet, Fingerprint]]:
    """Yield each packet with the fingerprint of the file up to and including it."""
    crc = 0
    for count, packet in enumerate(video.packets, 1):
        crc = zlib.crc32(packet.data, crc)
        yield packet, (count, crc)


def _is_cut_due(duration_s: float, size: int) -> bool:
    return any(duration_s >= min_duration_s and size >= min_size for min_duration_s, min_size in CUT_AFTER)


def _select_decodable_packets(codec: CodecParameters, packets: list[Packet], force: bool) -> list[Packet]:
    """Return `packets`, which start at a key frame, without those that refer to earlier frames.

    The result is empty if decoding cannot start at that key frame, unless `force` is set.
    """
    keyframe = packets[0]
    is_exact = all(packet.is_exact for packet in packets)
    trial_packets = packets[: 1 if is_exact else MAX_REORDER_FRAMES + 1]
    damaged_packets: list[Packet] = []
    frames = list(Decoder(codec, on_damage=damaged_packets.append).decode_all(trial_packets))
    if not frames or keyframe in damaged_packets or not frames[0].raw.key_frame:
        return packets if force else []
    if is_exact:
        return [packet for packet in packets if packet.seconds >= keyframe.seconds]
    # In an open GOP, the packets that follow the key frame are displayed before it, and yield no frame here.
    leading_count = len(trial_packets) - len(frames)
    slot_s = packets[leading_count].display_slot_s
    keyframe = keyframe._replace(seconds=keyframe.seconds if keyframe.is_exact else slot_s, display_slot_s=slot_s)
    return [keyframe, *packets[leading_count + 1 :]]


def _list_interruptions(packets: list[Packet]) -> tuple[list[Gap], list[Gap]]:
    """Return the losses and the pauses between `packets`."""
    losses, pauses = [], []
    for index, packet in enumerate(packets[1:], 1):
        end_s = packet.display_slot_s
        if packet.lost_s:
            losses.append(Gap(end_s - packet.lost_s, end_s, DAMAGED))
        later_packet = packets[min(index + MAX_REORDER_FRAMES + 1, len(packets) - 1)]
        if packet.paused_s and later_packet.display_slot_s > end_s - packet.paused_s / 2:  # else a corrupt timestamp
            pauses.append(Gap(round(end_s - packet.paused_s, 3), round(end_s, 3), NOT_RECORDED))
    return losses, pauses


def _list_missing_end(video: Video, read_error: str | None) -> list[Gap]:
    """Return the span after the last packet that could not be read, if there is one."""
    end_s, declared_s = video.timeline.end_s, video.declared_duration_s
    has_error = bool(read_error) or video.demux_error_logged
    if declared_s:
        tolerance_s = 0.5 / video.fps if has_error else max(DURATION_TOLERANCE_S, 2 / video.fps)
        if declared_s - end_s > tolerance_s:
            return [Gap(end_s, declared_s, read_error or TRUNCATED)]
        # Every declared frame was read, so what FFmpeg cannot parse is a trailer, such as a vendor's index. If there
        # are more frames than declared, the header is out of date and proves nothing.
        if not read_error or end_s - declared_s <= DURATION_TOLERANCE_S:
            return []
    return [Gap(end_s, None, read_error or TRUNCATED)] if has_error or not end_s else []
