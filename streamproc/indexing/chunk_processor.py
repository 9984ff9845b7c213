"""Feeds one chunk to the pipeline, decoding as little of it as is safe."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from streamproc.analysis.time_lapse import estimate_time_scale
from streamproc.analysis.track_result import TrackResult
from streamproc.analysis.view_evidence import ViewEvidence
from streamproc.config.settings import Settings
from streamproc.errors import InputError
from streamproc.indexing.chunks import VideoChunk
from streamproc.indexing.damage import compute_gaps
from streamproc.indexing.static_gop import StaticGopDetector
from streamproc.media.decoder import Decoder
from streamproc.media.frame import Frame
from streamproc.media.packet import Packet
from streamproc.media.sampling import FrameSampler
from streamproc.pipeline import Pipeline
from streamproc_retrieval.records import Gap

# Damage up to these limits only smears the image, which is still worth analyzing.
MAX_GLITCH_PACKETS = 2
MAX_GLITCH_S = 0.25
MAX_BACKWARD_STEP_S = 1.0
MAX_BRIDGED_INTERRUPTION_S = 3.0  # a longer pause or loss ends every track
ZERO_RUN = bytes(64)  # coded video contains no such run, but an unreadable disk sector does


class ChunkAnalysis(NamedTuple):
    tracks: list[TrackResult]
    gaps: list[Gap]  # the spans that could not be read or decoded
    diagnostics: ViewEvidence


def process_chunk(chunk: VideoChunk, settings: Settings) -> ChunkAnalysis:
    """Return the chunk's tracks and unreadable spans."""
    processor = ChunkProcessor(chunk, settings)
    try:
        if not (_is_intact(chunk) and processor.decode_selectively()):
            processor = ChunkProcessor(chunk, settings)
            processor.decode_all()
        if (time_scale := processor.detect_time_lapse()) > 1:
            processor = ChunkProcessor(chunk, settings, time_scale)
            processor.decode_all()
        gaps = compute_gaps(chunk, [packet.seconds for packet in processor.damaged_packets])
    except InputError as error:
        gaps = [Gap(processor.analyzed_until_s, chunk.end_s, str(error))]
    return ChunkAnalysis(processor.finish(), gaps, processor.pipeline.collect_view_evidence())


class ChunkProcessor:
    """One pass over a chunk. Both ways of decoding analyze the frames that `FrameSampler` accepts."""

    def __init__(self, chunk: VideoChunk, settings: Settings, time_scale: float = 1.0) -> None:
        """`time_scale` is the number of real seconds in one second of a time-lapse recording."""
        self.pipeline = Pipeline(settings, time_scale)
        self.damaged_packets: list[Packet] = []
        self.analyzed_until_s = chunk.start_s
        self._chunk, self._settings = chunk, settings
        self._sampler = FrameSampler(settings.fps * time_scale)
        self._decoder = Decoder(chunk.codec, settings.hwaccel, self.damaged_packets.append)
        self._tracks: list[TrackResult] = []
        self._interruptions_s = [  # the middle of each long span without frames
            packet.display_slot_s - duration_s / 2
            for packet in chunk.packets
            if (duration_s := packet.paused_s + packet.lost_s) > MAX_BRIDGED_INTERRUPTION_S
        ]
        self._pending_times_s: set[float] = set()  # of sampled packets whose frames the decoder has not returned

    def decode_all(self) -> None:
        """Decode every packet, except from heavy damage to the next key frame: those frames show stale content."""
        max_damage_count, is_corrupt = MAX_GLITCH_PACKETS, False
        for packet in self._chunk.packets:
            if packet.is_keyframe:
                if is_corrupt:
                    self._decoder.drain()
                max_damage_count, is_corrupt = len(self.damaged_packets) + MAX_GLITCH_PACKETS, False
            elif packet.lost_s > MAX_GLITCH_S:
                is_corrupt = True
            if not is_corrupt:
                self._analyze_frames(self._decoder.decode(packet))
                is_corrupt = len(self.damaged_packets) > max_damage_count
        if not is_corrupt:
            self._analyze_frames(self._decoder.drain())

    def decode_selectively(self) -> bool:
        """Skip static GOPs, and frames that no sampled frame refers to. Return False if the result is unreliable."""
        sampled_times_s = self._select_sampled_times()
        static_gop_detector = StaticGopDetector(self._chunk.codec, self._settings)
        has_references = False  # the decoder holds the frames of the previous GOP
        for gop, next_gop in pairwise([*split_into_gops(self._chunk.packets), []]):
            is_end_of_file = self._chunk.is_last and not next_gop
            can_skip = not (has_references or is_end_of_file or self.pipeline.has_recent_motion)
            keyframe = static_gop_detector.find_static_frame(gop, next_gop) if can_skip else None
            if keyframe:
                # The key frame stands for the first sampled frame: a person may have appeared exactly at it.
                gop_times_s = sorted(sampled_times_s.intersection(packet.seconds for packet in gop))
                self._analyze_frames(replace(keyframe, seconds=seconds) for seconds in gop_times_s[:1])
            if keyframe and not self.pipeline.has_recent_motion:
                self._hold_until(max(packet.seconds for packet in gop))
            else:
                decodable = [packet for packet in gop if has_references or packet.seconds >= gop[0].seconds]
                has_references = any(packet.seconds < next_gop[0].seconds for packet in next_gop)  # an open GOP
                self._decode_gop(decodable, sampled_times_s, keep_references=has_references)
            if self.damaged_packets:
                return False
        return not self._pending_times_s

    def finish(self) -> list[TrackResult]:
        """End every track, and return all the tracks of this pass."""
        self._tracks += self.pipeline.finish()
        return self._tracks

    def detect_time_lapse(self) -> float:
        """End every track, and return the chunk's time scale, which is above 1 if sampling left people out."""
        self.finish()
        has_unsampled_frames = len(self._select_sampled_times()) < len(self._chunk.packets)
        if not (has_unsampled_frames and self.pipeline.is_undersampled):
            return 1.0
        return estimate_time_scale(Decoder(self._chunk.codec, self._settings.hwaccel).decode_all(self._chunk.packets))

    def _select_sampled_times(self) -> set[float]:
        packets, sampler = self._chunk.packets, FrameSampler(self._sampler.fps)
        times_s = set(filter(sampler.accept, sorted(packet.seconds for packet in packets if packet.is_shown)))
        if self._chunk.is_last:
            times_s.add(packets[-1].seconds)  # only decoding the last packet shows whether it is truncated
        return times_s

    def _decode_gop(self, gop: list[Packet], sampled_times_s: set[float], keep_references: bool) -> None:
        """Decode up to the last sampled frame, or the whole GOP if the next one refers to it."""
        is_sampled = [packet.is_shown and packet.seconds in sampled_times_s for packet in gop]
        while is_sampled and not is_sampled[-1] and not keep_references:
            is_sampled.pop()
        for packet, needed in zip(gop, is_sampled, strict=False):
            if needed:
                self._pending_times_s.add(packet.seconds)
            frames = self._decoder.decode(packet, needed)
            self._analyze_frames(frame for frame in frames if frame.seconds in sampled_times_s)
        if not keep_references:
            self._analyze_frames(frame for frame in self._decoder.drain() if frame.seconds in sampled_times_s)

    def _analyze_frames(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            self._pending_times_s.discard(frame.seconds)
            if self._sampler.accept(frame.seconds):
                if any(self.analyzed_until_s < seconds <= frame.seconds for seconds in self._interruptions_s):
                    self.finish()  # whoever is at the same position afterward may be another person
                self._tracks += self.pipeline.update(frame, frame.seconds)
                self.analyzed_until_s = frame.seconds
            elif frame.seconds < self.analyzed_until_s - MAX_BACKWARD_STEP_S:  # an earlier timestamp was corrupt
                self.damaged_packets.append(Packet(b"", frame.seconds))

    def _hold_until(self, seconds: float) -> None:
        self.pipeline.hold(seconds)
        self._sampler.accept(seconds)
        self.analyzed_until_s = seconds


def _is_intact(chunk: VideoChunk) -> bool:
    """Return whether the chunk shows no sign of damage, and all its display times are known before decoding."""
    if chunk.gaps or not chunk.packets or not chunk.packets[0].is_keyframe:
        return False
    return all(packet.is_exact and ZERO_RUN not in packet.data for packet in chunk.packets)


def split_into_gops(packets: list[Packet]) -> list[list[Packet]]:
    keyframe_indices = [index for index, packet in enumerate(packets) if packet.is_keyframe]
    return [packets[start:end] for start, end in pairwise([*keyframe_indices, len(packets)])]
