"""A coded frame with normalized timestamps. It is picklable, so it can be decoded in another process."""

from typing import NamedTuple, Self

import av
from av.packet import PacketSideData, PktSideDataT, packet_sidedata_type_from_literal

MAX_REORDER_FRAMES = 16  # in H.264 and H.265, between a frame's decoding position and its display position


class Packet(NamedTuple):
    """Packets arrive in decoding order, which differs from display order if the stream has B-frames."""

    data: bytes
    seconds: float  # the display time
    is_keyframe: bool = False
    is_exact: bool = True  # False if the container omits the display order, so that `seconds` is approximate
    display_slot_s: float = 0.0  # for the n-th packet, the time at which the n-th frame is displayed
    is_shown: bool = True  # False for a reference frame that an edit list hides
    lost_s: float = 0.0  # the duration lost to damage immediately before this packet
    paused_s: float = 0.0  # the duration for which the recorder paused immediately before this packet
    extradata: bytes | None = None  # new codec parameters, valid from this packet on
    palette: bytes | None = None  # of palettized video

    def shift(self, offset_s: float) -> Self:
        """Return the packet with `offset_s` added to its times."""
        return self._replace(seconds=self.seconds + offset_s, display_slot_s=self.display_slot_s + offset_s)

    def to_av(self) -> av.Packet:
        """Return a PyAV packet without timestamps."""
        raw: av.Packet = av.Packet(len(self.data))  # allocates the padding that decoders read into
        raw.update(self.data)
        raw.is_keyframe = self.is_keyframe
        if self.palette:
            side_data = PacketSideData(packet_sidedata_type_from_literal("palette"), len(self.palette))  # type: ignore[call-arg]
            side_data.update(self.palette)
            raw.set_sidedata(side_data, move=True)
        return raw


def get_side_data(raw: av.Packet, name: PktSideDataT) -> bytes | None:
    return bytes(raw.get_sidedata(name)) if raw.has_sidedata(name) else None
