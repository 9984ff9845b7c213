"""Decodes a camera's packets and selects the frames to analyze, dropping frames to bound the lag."""

from collections import deque

from streamproc.config.settings import Settings
from streamproc.live.stream_reader import QUEUE_SIZE, ReceivedPacket
from streamproc.media.decoder import Decoder
from streamproc.media.frame import Frame
from streamproc.media.sampling import FrameSampler

MAX_ANALYSIS_LAG_S = 0.3  # above this, one frame a second is analyzed
MAX_DECODE_LAG_S = 1.5  # above this, packets are discarded up to the next key frame


class FrameScheduler:
    """Serves one connection."""

    def __init__(self, settings: Settings) -> None:
        self._hwaccel = settings.hwaccel
        self._sampler = FrameSampler(settings.fps)
        self._decoder: Decoder | None = None
        self._received_slots: deque[int] = deque(maxlen=QUEUE_SIZE)  # the latest slots in which a packet arrived
        self._sequence = 0
        self._fell_behind = False  # since the last selected frame
        self._dropped_count = 0

    @property
    def is_decoding(self) -> bool:
        """False while waiting for a key frame."""
        return self._decoder is not None

    def select_frames(self, received: ReceivedPacket, now_s: float) -> list[Frame]:
        """Decode a packet and return the frames to analyze. Their times, like `now_s`, are time.monotonic()."""
        packet = received.packet.shift(received.offset_s)
        slot = self._sampler.get_slot(packet.seconds)
        if is_first_in_slot := slot not in self._received_slots:
            self._received_slots.append(slot)

        lag_s = now_s - received.arrival_s
        has_lost_packets = received.sequence != self._sequence + 1
        self._sequence = received.sequence
        self._fell_behind |= lag_s > MAX_ANALYSIS_LAG_S or has_lost_packets
        if lag_s > MAX_DECODE_LAG_S or has_lost_packets:
            self._decoder = None
        # Without its key frame, H.265 decodes to gray artifacts, in which the detector finds heads.
        if not self._decoder and packet.is_keyframe and lag_s <= MAX_DECODE_LAG_S:
            self._decoder = Decoder(received.codec, self._hwaccel)
        if not self._decoder:
            return []

        stride = self._sampler.fps if lag_s > MAX_ANALYSIS_LAG_S else 1
        is_needed = is_first_in_slot and self._sampler.is_due(packet.seconds, stride)
        frames = self._decoder.decode(packet, needed=is_needed)
        return [frame for frame in frames if self._accept_frame(frame, stride) and not frame.raw.is_corrupt]

    def pop_dropped_count(self) -> int:
        """Return the number of frames dropped since the previous call."""
        dropped_count, self._dropped_count = self._dropped_count, 0
        return dropped_count

    def _accept_frame(self, frame: Frame, stride: float) -> bool:
        previous_slot = self._sampler.last_slot
        if not self._sampler.accept(frame.seconds, stride):
            return False
        if self._fell_behind and previous_slot is not None:
            slot = self._sampler.get_slot(frame.seconds)
            self._dropped_count += sum(previous_slot < received < slot for received in self._received_slots)
        self._fell_behind = False
        return True
