"""Reads one video stream of an open container as packets. `video_file` and `stream` open the containers."""

import logging
import math
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import chain

import av

from streamproc.errors import InputError
from streamproc.media.codec import MAX_FRAME_PIXELS, CodecParameters
from streamproc.media.decoder import Decoder
from streamproc.media.errors import NotVideoError
from streamproc.media.frame import Frame
from streamproc.media.nal_units import is_idr_packet
from streamproc.media.orientation import UPRIGHT
from streamproc.media.packet import Packet
from streamproc.media.timestamps import DEFAULT_FPS, Timeline

DEMUXER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS), "threads": "1"}
COVER_DISPOSITIONS = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
SEEK_MARGIN_S = 5.0  # the index holds decoding times, which precede display times
MATROSKA_DURATION = re.compile(r"(\d+):(\d+):(\d+\.?\d*)")


class Video:
    """One video stream. Error messages give the cause, and the caller adds the name of the file or camera."""

    def __init__(
        self,
        container: av.container.InputContainer,
        translate_errors: Callable[[], AbstractContextManager[None]],
        stream_index: int | None = None,
        rotate: int = 0,
        hwaccel: str | None = None,
        keep_pauses: bool = True,
    ) -> None:
        """Select the stream `stream_index`, or the largest. `translate_errors` turns read errors into InputError."""
        self.container = container
        self.stream_indices = _list_video_streams(container)
        self.stream_index = self.stream_indices[0] if stream_index is None else stream_index
        if self.stream_index not in self.stream_indices:
            raise InputError(f"it has no video stream {stream_index}; its video streams are {self.stream_indices}")
        self.stream = next(stream for stream in container.streams.video if stream.index == self.stream_index)
        self.codec = replace(CodecParameters.from_stream(self.stream), orientation=UPRIGHT.rotate(rotate))
        self.fps = float(self.stream.guessed_rate or DEFAULT_FPS)
        self.timeline = Timeline(self.stream, keep_pauses)
        self.packets: Iterator[Packet] = self._read_packets(translate_errors)  # raises InputError if reading fails
        self.demux_error_logged = False  # since the last packet
        self.first_packet = b""  # set for files only
        self.clock_start: datetime | None = None  # set for files only; naive, in the recorder's time zone
        self._hwaccel = hwaccel
        self._packet_count = 0

    @property
    def metadata(self) -> dict[str, str]:
        return self.container.metadata

    @property
    def declared_duration_s(self) -> float | None:
        """The duration in the container's header. Transport, program and elementary streams have none."""
        stream, container = self.stream, self.container
        if container.format.name == "avi":  # FFmpeg scales the duration of a truncated file down
            return float(stream.frames * stream.time_base)
        if container.duration_estimation_method != "stream":
            return None
        if stream.duration:
            return float(stream.duration * stream.time_base)
        start_s = float((stream.start_time or 0) * stream.time_base)
        if tag := MATROSKA_DURATION.fullmatch(stream.metadata.get("DURATION", "")):
            hours, minutes, seconds = map(float, tag.groups())
            return hours * 3600 + minutes * 60 + seconds - start_s
        is_only_stream = len(container.streams) == 1  # another stream may be longer
        return container.duration / av.time_base - start_s if container.duration and is_only_stream else None

    def close(self) -> None:
        """Release the packet iterator, which refers to this object and would keep it until a garbage collection."""
        self.packets = iter(())

    def decode_frames(self, start_s: float = 0, end_s: float = math.inf) -> Iterator[Frame]:
        """Yield every frame from `start_s` to `end_s`, inclusive."""
        packets = self.skip_to_keyframe(start_s)
        for frame in Decoder(self.codec, self._hwaccel).decode_all(packets):
            if frame.seconds > end_s:
                return
            if frame.seconds >= start_s:
                yield frame

    def skip_to_keyframe(self, start_s: float) -> Iterator[Packet]:
        """Return the packets from the last key frame at or before `start_s`, or else from the first key frame."""
        self._seek_forward(start_s - SEEK_MARGIN_S)
        previous_gop: list[Packet] = []
        gop: list[Packet] = []
        for packet in self.packets:
            if packet.is_keyframe and (packet.seconds <= start_s or not gop):
                previous_gop, gop = gop, [packet._replace(extradata=self.codec.extradata)]
            elif gop:
                gop.append(packet)
            if gop and packet.seconds >= start_s:
                break
        is_recovery_point = gop and self.codec.name == "h264" and not is_idr_packet(self.codec, gop[0])
        return chain(previous_gop if is_recovery_point else [], gop, self.packets)  # intra refresh takes a GOP

    def _seek_forward(self, seconds: float) -> None:
        """Seek in an MP4 with a complete index. In other files, a packet's time depends on every earlier timestamp."""
        stream = self.stream
        if "mp4" in self.container.format.name and stream.frames == len(stream.index_entries):
            ticks = (stream.start_time or 0) + round(seconds / stream.time_base)
            if stream.index_entries.search_timestamp(ticks) > self._packet_count:
                with suppress(av.FFmpegError):  # reading on gives the same packets
                    self.container.seek(ticks, stream=stream)

    def _read_packets(self, translate_errors: Callable[[], AbstractContextManager[None]]) -> Iterator[Packet]:
        raw_packets = self.container.demux()
        while True:
            with capture_ffmpeg_errors() as logged_errors, translate_errors():
                raw = next(raw_packets, None)
            self.demux_error_logged |= bool(logged_errors)
            if raw is None:
                return
            if raw.stream_index != self.stream_index:
                self.timeline.loss_detector.observe_other_stream(raw)
            elif raw.size:
                packet = self.timeline.stamp_packet(raw, self.demux_error_logged)
                self.codec = self.codec.apply_packet(packet)
                self.demux_error_logged = False
                self._packet_count += 1
                yield packet


def capture_ffmpeg_errors() -> av.logging.Capture:
    """Return a context manager that collects this thread's FFmpeg errors, which tell damage from a clean end."""
    _configure_ffmpeg_logging()
    return av.logging.Capture()


@cache
def _configure_ffmpeg_logging() -> None:
    """Enable error reports, and keep them out of the application's log: they repeat URLs with their passwords."""
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    logger = logging.getLogger("libav")
    logger.propagate = False
    logger.addHandler(logging.NullHandler())


def _list_video_streams(container: av.container.InputContainer) -> list[int]:
    """Return the indices of the decodable video streams, other than cover art, largest frame first."""
    streams = [stream for stream in container.streams.video if not stream.disposition & COVER_DISPOSITIONS]
    if not streams:
        raise NotVideoError("it holds no video")
    decodable = [stream for stream in streams if stream.codec_context]
    if not decodable and container.format.name.endswith("_pipe"):
        raise NotVideoError("it is an image, not a video")
    if not decodable:
        raise InputError("FFmpeg has no decoder for its video; export it as H.264 with the recorder's player")
    decodable.sort(key=lambda stream: -stream.codec_context.width * stream.codec_context.height)
    return [stream.index for stream in decodable]
