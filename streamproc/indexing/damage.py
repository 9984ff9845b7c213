"""Converts a chunk's damaged packets to the spans that are reported as unread."""

import math
from dataclasses import replace

from streamproc.indexing.chunks import DAMAGED, VideoChunk
from streamproc.media.sampling import TIMESTAMP_TOLERANCE_S
from streamproc_retrieval.records import Gap


def compute_gaps(chunk: VideoChunk, damaged_times_s: list[float]) -> list[Gap]:
    """Return the disjoint spans affected by `chunk.gaps` and by decoding errors at `damaged_times_s`."""
    damage = [Gap(seconds, seconds, DAMAGED) for seconds in {min(seconds, chunk.end_s) for seconds in damaged_times_s}]
    if chunk.packets and not chunk.packets[0].is_keyframe:
        damage.append(Gap(chunk.start_s, chunk.start_s + TIMESTAMP_TOLERANCE_S, "the file begins between key frames"))
    keyframe_times_s = [packet.seconds for packet in chunk.packets if packet.is_keyframe]
    gaps = [
        _extend_to_keyframe(gap, keyframe_times_s, chunk)
        for gap in sorted(damage + chunk.gaps, key=lambda gap: gap.start_s)
        if gap.start_s < chunk.end_s or chunk.is_last  # the next chunk reports damage in the overlap
    ]
    return [
        Gap(round(max(gap.start_s, 0), 3), gap.end_s and round(gap.end_s, 3), gap.reason) for gap in _merge_gaps(gaps)
    ]


def _extend_to_keyframe(gap: Gap, keyframe_times_s: list[float], chunk: VideoChunk) -> Gap:
    """Damage propagates to every frame up to the next key frame."""
    if gap.end_s is None or gap.end_s > chunk.end_s:
        return gap
    for seconds in keyframe_times_s:
        if seconds > gap.start_s and seconds >= gap.end_s - TIMESTAMP_TOLERANCE_S:
            return replace(gap, end_s=seconds)
    return replace(gap, end_s=None if chunk.is_last else chunk.end_s)


def _merge_gaps(gaps: list[Gap]) -> list[Gap]:
    """Merge adjacent and overlapping gaps, which are sorted by their start."""
    merged: list[Gap] = []
    for gap in gaps:
        if merged and gap.start_s <= (merged[-1].end_s or math.inf) + TIMESTAMP_TOLERANCE_S:
            previous = merged.pop()
            end_s = gap.end_s and max(gap.end_s, previous.end_s or 0)  # a known end replaces an earlier unknown one
            gap = Gap(previous.start_s, end_s, gap.reason)
        merged.append(gap)
    return merged
