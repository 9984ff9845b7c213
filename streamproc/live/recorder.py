"""Cuts a camera's packets into segments at key frames, and muxes those that the recording mode keeps."""

import io
import math
from collections import deque
from dataclasses import dataclass, replace

from streamproc.config.live import Recording
from streamproc.live.messages import RecordedSegment
from streamproc.live.stream_reader import ReceivedPacket
from streamproc.media.muxer import PacketWriter

MIN_SEGMENT_S = 3.5  # ends at the next key frame: 4 s with the usual intervals of 1 s or 2 s
MAX_SEGMENT_BYTES = 128_000_000  # bounds memory if key frames stop coming
MAX_REPORT_DELAY_S = 8.0  # between a track's frame and the call of `keep_span` that covers it
MAX_CLOCK_CORRECTION_S = 0.25  # consecutive segments that are this close are made to abut


@dataclass
class BufferedSegment:
    packets: list[ReceivedPacket]
    start_s: float  # time.monotonic()
    end_s: float
    is_kept: bool


class Recorder:
    """Serves one connection. All times are time.monotonic()."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._packets: list[ReceivedPacket] = []  # of the open segment
        self._byte_count = 0
        self._closed: deque[BufferedSegment] = deque()
        self._last_end_s = -math.inf
        self._keep_until_s = math.inf if recording.mode == "continuous" else -math.inf

    def add_packet(self, received: ReceivedPacket) -> None:
        packet = received.packet
        if self._packets:
            first, last = self._packets[0], self._packets[-1]
            if received.sequence != last.sequence + 1 or self._byte_count > MAX_SEGMENT_BYTES:
                self.close_segment()
            elif packet.is_keyframe and (packet.extradata or packet.seconds - first.packet.seconds >= MIN_SEGMENT_S):
                self._close_packets(len(self._packets), packet.seconds)
        if self._packets or packet.is_keyframe:
            self._packets.append(received)
            self._byte_count += len(packet.data)

    def keep_span(self, start_s: float, end_s: float) -> None:
        """Keep the footage of a track, with the configured margins."""
        start_s, end_s = start_s - self._recording.before_s, end_s + self._recording.after_s
        self._keep_until_s = max(self._keep_until_s, end_s)
        for segment in self._closed:
            segment.is_kept |= segment.start_s < end_s and segment.end_s > start_s

    def close_segment(self) -> None:
        """End the open segment after its last packet."""
        if self._packets:
            times = [received.packet.seconds for received in self._packets]
            frame_interval_s = (max(times) - times[0]) / max(len(times) - 1, 1)
            self._close_packets(len(times), max(times) + frame_interval_s)

    def close_before_keyframe(self) -> None:
        """End the open segment before its last key frame, at which the resolution may have changed."""
        keyframe_indices = [index for index, received in enumerate(self._packets) if received.packet.is_keyframe]
        if len(keyframe_indices) > 1:
            self._close_packets(keyframe_indices[-1], self._packets[keyframe_indices[-1]].packet.seconds)

    def pop_segments(self, origin_s: float) -> list[RecordedSegment]:
        """Return the closed segments that are kept, with times from `origin_s`. Raises InputError if muxing fails."""
        kept = [segment for segment in self._closed if segment.is_kept]
        expiry_s = self._last_end_s - self._recording.before_s - MAX_REPORT_DELAY_S
        self._closed = deque(segment for segment in self._closed if not segment.is_kept and segment.end_s > expiry_s)
        return [
            RecordedSegment(_mux_packets(segment.packets), segment.start_s - origin_s, segment.end_s - origin_s)
            for segment in kept
        ]

    def discard_closed(self) -> None:
        self._closed.clear()

    def _close_packets(self, packet_count: int, camera_end_s: float) -> None:
        packets, self._packets = self._packets[:packet_count], self._packets[packet_count:]
        self._byte_count = sum(len(received.packet.data) for received in self._packets)
        offset_s = packets[-1].offset_s  # the first packets of a connection arrive in a burst, so theirs is too large
        start_s, end_s = packets[0].packet.seconds + offset_s, camera_end_s + offset_s
        if abs(start_s - self._last_end_s) < MAX_CLOCK_CORRECTION_S:
            start_s = self._last_end_s
        self._last_end_s = end_s
        self._closed.append(BufferedSegment(packets, start_s, end_s, is_kept=start_s < self._keep_until_s))


def _mux_packets(packets: list[ReceivedPacket]) -> bytes:
    # Probing a camera ends early, so only the packets show how far frames are reordered.
    display_order = sorted(range(len(packets)), key=lambda index: packets[index].packet.seconds)
    reorder_depth = max(decode_index - display_index for display_index, decode_index in enumerate(display_order))
    file = io.BytesIO()
    with PacketWriter(file, replace(packets[0].codec, reorder_depth=reorder_depth)) as writer:
        for received in packets:
            writer.write(received.packet)
    return file.getvalue()
