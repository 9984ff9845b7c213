"""Writes packets to a file without re-encoding them."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, Self

import av

from streamproc.errors import InputError
from streamproc.media.codec import CodecParameters
from streamproc.media.decoder import Decoder
from streamproc.media.nal_units import convert_to_annex_b, get_parameter_sets
from streamproc.media.packet import Packet
from streamproc.media.timestamps import DEFAULT_FPS

TIME_BASE = Fraction(1, 90_000)
MIN_INTERVAL_TICKS = 90  # Matroska counts milliseconds
CONTAINER_OPTIONS = {
    "mp4": {"movflags": "+faststart"},  # the index goes first, so that a browser can play the file while loading it
    "matroska": {"cluster_time_limit": "1000", "flush_packets": "1"},  # a killed process loses at most a second
}


class PacketWriter:
    """Writes one stream as MP4 if `target` is an .mp4 path, and otherwise as Matroska.

    The first packet must be a key frame. The orientation is not stored.
    """

    def __init__(self, target: Path | BinaryIO, codec: CodecParameters, *, start_s: float | None = None) -> None:
        """`start_s`, by default the first packet's time, becomes time 0. In MP4, an edit list hides earlier frames."""
        self._codec, self._requested_start_s = codec, start_s
        container_format = "mp4" if isinstance(target, Path) and target.suffix == ".mp4" else "matroska"
        self._container = av.open(target, "w", container_format, container_options=CONTAINER_OPTIONS[container_format])
        self._stream: av.stream.Stream | None = None
        self._unused_pts: list[int] = []  # a heap
        self._last_dts: int | None = None
        self._interval_ticks = round(1 / DEFAULT_FPS / TIME_BASE)
        self.start_s = self.end_s = 0.0  # in the packets' time

    def write(self, packet: Packet) -> None:
        """Append a packet. Raises OSError if the file cannot be written, and InputError if the codec is unsupported."""
        with self._translate_errors():
            self._codec = self._codec.apply_packet(packet)
            data = convert_to_annex_b(self._codec, packet.data)
            if self._stream is None or packet.extradata:  # PyAV builds the header from the first packet
                data = get_parameter_sets(self._codec) + data
            if self._stream is None:
                self._add_stream(packet)
            raw = packet._replace(data=data).to_av()
            pts = round((packet.seconds - self.start_s) / TIME_BASE)
            raw.dts = self._compute_dts(pts)
            raw.pts, raw.duration, raw.time_base = max(pts, raw.dts), self._interval_ticks, TIME_BASE
            self.end_s = max(self.end_s, packet.seconds + float(self._interval_ticks * TIME_BASE))
            raw.stream = self._stream
            self._container.mux(raw)

    def close(self) -> None:
        with self._translate_errors():
            self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add_stream(self, keyframe: Packet) -> None:
        width, height = _get_coded_size(self._codec, keyframe)
        codec_name = av.Codec(self._codec.name).canonical_name
        self._stream = self._container.add_mux_stream(codec_name, width=width, height=height)
        self.start_s = self.end_s = keyframe.seconds if self._requested_start_s is None else self._requested_start_s

    def _compute_dts(self, pts: int) -> int:
        """Return an increasing decoding timestamp: the display timestamps in order, delayed by the reorder depth."""
        if self._last_dts is None:
            self._unused_pts = [pts - lag * self._interval_ticks for lag in range(self._codec.reorder_depth, 0, -1)]
        dts = heapq.heappushpop(self._unused_pts, pts)
        if self._last_dts is not None:
            self._interval_ticks = max(dts - self._last_dts, MIN_INTERVAL_TICKS)
            dts = self._last_dts + self._interval_ticks
        self._last_dts = dts
        return dts

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            raise
        except (av.FFmpegError, ValueError) as error:
            message = f"these {self._codec.name} packets cannot be stored; set the camera to H.264, H.265 or MJPEG"
            raise InputError(message) from error


def _get_coded_size(codec: CodecParameters, keyframe: Packet) -> tuple[int, int]:
    """A camera's size is unknown if its first key frame arrived after the stream was probed."""
    if "width" in codec.attributes:
        return codec.attributes["width"], codec.attributes["height"]
    for frame in Decoder(codec).decode_all([keyframe]):
        return frame.raw.width, frame.raw.height
    raise InputError("the first key frame cannot be decoded")
