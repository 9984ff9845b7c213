"""Recognizes a group of pictures (GOP) in which nothing changes, by decoding a fraction of its packets.

An inter-coded packet describes a change. Decoded out of sequence, against the key frame, it still moves and repaints
the blocks that it would have changed, and no others. So the largest packet of every run of a few is decoded as a probe,
and the GOP is static only if no probe differs from the key frame anywhere in the watched area. A person who moves
changes the packet of every frame, and one who appears or disappears makes the largest packet of a run.

The evidence is a local difference of pixels, so it does not depend on the rest of the scene or on the quantizer.
Packet sizes only rank the packets, and rule out GOPs that are not worth probing.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import batched

import cv2
import numpy as np

from streamproc.config.settings import Settings
from streamproc.media.codec import CodecParameters
from streamproc.media.decoder import Decoder
from streamproc.media.frame import Frame
from streamproc.media.nal_units import MIN_FRAME_NUMBER_PERIOD, is_idr_packet, is_reference, list_slices
from streamproc.media.packet import Packet

MAX_RUN_PACKETS = 6
MIN_RUN_PACKETS = 2
MIN_GOP_PACKETS = 8
MAX_BYTES_PER_PIXEL = 0.001  # in the mean inter-coded packet. Above it, probing seldom succeeds
CELLS_PER_HEAD = 5  # at least, along the height of the smallest head
MAX_CELL_CHANGE = 8  # in gray levels of a well-lit scene
DIM_SCENE_DIVISOR = 12  # in a dim scene the limit is the mean level divided by this, and at least MIN_CELL_CHANGE
MIN_CELL_CHANGE = 2
MAX_BACKOFF_GOPS = 8


class StaticGopDetector:
    """Tests the GOPs of one chunk, in order."""

    def __init__(self, codec: CodecParameters, settings: Settings) -> None:
        self._codec, self._settings = codec, settings
        self._damaged_packets: list[Packet] = []
        self._backoff_gops = 0  # a failed probe costs a key frame, so failures in a row make probing rarer
        self._remaining_backoff_gops = 0

    def find_static_frame(self, gop: list[Packet], next_gop: list[Packet]) -> Frame | None:
        """Return the key frame of `gop` if it represents all of its frames, and `next_gop` does not depend on them."""
        if not self._is_candidate(gop, next_gop):
            return None
        if self._remaining_backoff_gops:
            self._remaining_backoff_gops -= 1
            return None
        keyframe = self._probe(gop)
        self._remaining_backoff_gops = 0 if keyframe else self._backoff_gops
        self._backoff_gops = 0 if keyframe else min(2 * self._backoff_gops + 1, MAX_BACKOFF_GOPS)
        return keyframe

    def _is_candidate(self, gop: list[Packet], next_gop: list[Packet]) -> bool:
        codec = self._codec
        # FFmpeg's H.264 decoder substitutes the previous frame for a missing reference. Its H.265 decoder uses gray.
        if codec.name != "h264" or not codec.size or len(gop) < MIN_GOP_PACKETS:
            return False
        mean_bytes = sum(len(packet.data) for packet in gop[1:]) / (len(gop) - 1)
        return (
            mean_bytes <= MAX_BYTES_PER_PIXEL * math.prod(codec.size)
            and self._get_run_length(gop) >= MIN_RUN_PACKETS
            and all(packet.is_shown and not packet.extradata and not packet.paused_s for packet in gop)
            and all(is_idr_packet(codec, keyframe) for keyframe in gop[:1] + next_gop[:1])
        )

    def _get_run_length(self, gop: list[Packet]) -> int:
        """Return how many packets share a probe, so that probes are as frequent as analyzed frames."""
        duration_s = max(packet.seconds for packet in gop) - gop[0].seconds
        packets_per_slot = (len(gop) - 1) / max(duration_s * self._settings.fps, 1)
        return min(round(packets_per_slot), MAX_RUN_PACKETS)

    def _probe(self, gop: list[Packet]) -> Frame | None:
        probes = self._select_probes(gop)
        frames = self._decode_probes([gop[0], *probes])
        keyframe = next(frames, None)
        if keyframe is None or keyframe.seconds != gop[0].seconds:
            return None
        reference = self._extract_cells(keyframe)
        max_change = np.clip(cv2.mean(reference)[0] / DIM_SCENE_DIVISOR, MIN_CELL_CHANGE, MAX_CELL_CHANGE)
        watched_cells = self._rasterize_zones(reference.shape)
        unchanged_count = 0
        for frame in frames:
            if cv2.norm(self._extract_cells(frame), reference, cv2.NORM_INF, watched_cells) > max_change:
                return None
            unchanged_count += 1
        return keyframe if unchanged_count == len(probes) else None

    def _select_probes(self, gop: list[Packet]) -> list[Packet]:
        slices = [list_slices(self._codec, packet) for packet in gop]
        sizes = [sum(map(len, units)) for units in slices]
        runs = batched(range(1, len(gop)), self._get_run_length(gop), strict=False)
        largest_indices = {max(run, key=sizes.__getitem__) for run in runs}
        # FFmpeg loses the display order unless it decodes each picture at which frame_num may wrap around.
        reference_indices = [index for index, units in enumerate(slices) if is_reference(units)]
        wrapping_indices = reference_indices[MIN_FRAME_NUMBER_PERIOD::MIN_FRAME_NUMBER_PERIOD]
        return [gop[index] for index in sorted(largest_indices.union(wrapping_indices))]

    def _decode_probes(self, packets: list[Packet]) -> Iterator[Frame]:
        """Yield frames until the first decoding error."""
        self._decoder.drain()
        self._damaged_packets.clear()
        for frame in self._decoder.decode_all(packets):
            if self._damaged_packets:
                return
            yield frame

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._codec, on_damage=self._damaged_packets.append)

    def _extract_cells(self, frame: Frame) -> np.ndarray:
        """Return the mean luma of square cells. Their side is a power of two, because halving is fast."""
        cell_px = 2 ** int(math.log2(self._settings.min_head_px / CELLS_PER_HEAD))
        width, height = frame.size
        return frame.extract_luma((max(1, width // cell_px), max(1, height // cell_px)))

    def _rasterize_zones(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """Return a mask of the cells outside the `ignore` zones, such as one over a burned-in clock."""
        if not self._settings.ignore:
            return None
        mask = np.ones(shape, np.uint8)
        for zone in self._settings.ignore:
            cv2.fillPoly(mask, [np.round(np.multiply(zone, shape[::-1])).astype(np.int32)], 0)
        return mask
