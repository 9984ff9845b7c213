"""Decodes packets to frames. A decoder needs no file, so packets can be sent to another process or machine."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

from streamproc.errors import UsageError
from streamproc.media.codec import MAX_FRAME_PIXELS, CodecParameters, check_frame_size
from streamproc.media.frame import Frame
from streamproc.media.packet import MAX_REORDER_FRAMES, Packet

ERROR_CONCEALING_DECODERS = {"hevc", "mjpeg"}  # these do not flag damaged frames, so they are told to fail instead
MAX_PENDING_PACKETS = 4 * MAX_REORDER_FRAMES
MIN_LOST_PACKETS = 3  # one or two packets in a row may yield no frame: a second field, or a placeholder


class PendingPacket(NamedTuple):
    packet: Packet
    is_frame_expected: bool


class Decoder:
    """Decodes on one thread. It continues after damage, and calls `on_damage` with each affected packet."""

    def __init__(
        self,
        codec: CodecParameters,
        hwaccel: str | None = None,
        on_damage: Callable[[Packet], object] = lambda _: None,
    ) -> None:
        self._codec, self._hwaccel, self._on_damage = codec, hwaccel, on_damage
        self._context = _create_context(codec, hwaccel)
        self._pending: dict[int, PendingPacket] = {}  # by sequence number, which passes through FFmpeg as the pts
        self._display_slots_s: deque[float] = deque(maxlen=MAX_REORDER_FRAMES + 1)
        self._packet_count = 0

    def decode(self, packet: Packet, needed: bool = True) -> list[Frame]:
        """Return the frames that are ready. A packet that is not `needed` is decoded only if it is a reference."""
        frames = []
        if packet.extradata and packet.extradata != self._codec.extradata:
            frames = self.drain()
            self._codec = self._codec.apply_packet(packet)
            self._context = _create_context(self._codec, self._hwaccel)
        raw = packet.to_av()
        raw.pts = self._packet_count
        self._pending[self._packet_count] = PendingPacket(packet, needed and packet.is_shown)
        self._expire_pending_packet(self._packet_count - MAX_PENDING_PACKETS)
        self._packet_count += 1
        if packet.is_shown:
            self._display_slots_s.append(packet.display_slot_s)
        self._context.skip_frame = "DEFAULT" if needed or not packet.is_exact else "NONREF"
        try:
            return frames + self._wrap_frames(self._context.decode(raw))
        except av.FFmpegError as error:
            if self._hwaccel and not isinstance(error, av.InvalidDataError):  # the device failed, not the file
                raise _make_hwaccel_error(self._hwaccel, self._codec, error.strerror) from error
            self._on_damage(packet)
            return frames

    def drain(self) -> list[Frame]:
        """Return the buffered frames. Afterward, decoding can resume at any key frame."""
        frames = []
        with suppress(av.FFmpegError):
            frames = self._wrap_frames(self._context.decode(None))
        self._context.flush_buffers()
        self._display_slots_s.clear()
        for number in list(self._pending):
            self._expire_pending_packet(number)
        return frames

    def decode_all(self, packets: Iterable[Packet]) -> Iterator[Frame]:
        """Yield the frames of `packets` in display order, and drain."""
        for packet in packets:
            yield from self.decode(packet)
        yield from self.drain()

    def _expire_pending_packet(self, number: int) -> None:
        """Stop waiting for a packet's frame, and report damage if the following packets have none either."""
        if number not in self._pending:
            return
        run = [self._pending.get(number + offset) for offset in range(MIN_LOST_PACKETS)]
        lost_packets = [pending.packet for pending in run if pending and pending.is_frame_expected]
        if len(lost_packets) == MIN_LOST_PACKETS:
            for packet in lost_packets:
                self._on_damage(packet)
        del self._pending[number]

    def _wrap_frames(self, raw_frames: list[av.VideoFrame]) -> list[Frame]:
        frames = []
        for raw in raw_frames:
            size = self._codec.size or self._compute_display_size(raw)
            pending = self._pending.pop(raw.pts, None)  # type: ignore[arg-type]
            if pending is None or not pending.packet.is_shown:
                continue
            if raw.is_corrupt:
                self._on_damage(pending.packet)
            frames.append(Frame(raw, self._pop_display_time(pending.packet), size, self._codec.orientation))
        return frames

    def _compute_display_size(self, raw: av.VideoFrame) -> tuple[int, int]:
        pixel_aspect = self._codec.pixel_aspect or float(self._context.sample_aspect_ratio or 1)
        size = self._codec.orientation.get_display_size(raw.width, raw.height, pixel_aspect)
        check_frame_size(*size)
        return size

    def _pop_display_time(self, packet: Packet) -> float:
        """Frames leave the decoder in display order, so a frame without an exact time takes the next display slot."""
        slots_s = self._display_slots_s
        while packet.is_keyframe and slots_s and slots_s[0] < packet.display_slot_s:
            slots_s.popleft()  # the slot of a lost frame
        slot_s = slots_s.popleft() if slots_s else packet.seconds
        return packet.seconds if packet.is_exact else slot_s


def _create_context(codec: CodecParameters, hwaccel: str | None) -> av.VideoCodecContext:
    if hwaccel and hwaccel not in hwdevices_available():
        available = ", ".join(hwdevices_available()) or "none"
        raise UsageError(f"hwaccel: this FFmpeg has no hardware decoder {hwaccel!r}; it has {available}")
    try:
        device = HWAccel(hwaccel, allow_software_fallback=False) if hwaccel else None
        context: Any = av.CodecContext.create(codec.name, "r", device)
    except (av.FFmpegError, RuntimeError) as error:
        raise _make_hwaccel_error(hwaccel, codec, getattr(error, "strerror", error)) from error
    if hwaccel and not context.is_hwaccel:  # PyAV would silently decode in software
        raise _make_hwaccel_error(hwaccel, codec, "the decoder does not support it")
    for name, value in codec.attributes.items():
        setattr(context, name, value)
    context.thread_count = 1
    context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
    if codec.name in ERROR_CONCEALING_DECODERS:
        context.options["err_detect"] = "explode"
    return context


def _make_hwaccel_error(hwaccel: str | None, codec: CodecParameters, cause: object) -> UsageError:
    return UsageError(f"hwaccel: {hwaccel} cannot decode {codec.name} on this machine ({cause}); remove the setting")
