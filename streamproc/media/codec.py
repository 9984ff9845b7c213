"""What a decoder or muxer needs to know about a stream besides its packets."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import av

from streamproc.errors import InputError
from streamproc.media.orientation import UPRIGHT, Orientation
from streamproc.media.packet import Packet

MAX_FRAME_PIXELS = 36_000_000  # 8K fits
MAX_FRAME_SIDE_PX = 16_384
# The attributes of a codec context that come from the container.
CONTEXT_ATTRIBUTES = (
    "extradata",
    "width",
    "height",
    "pix_fmt",
    "bits_per_coded_sample",
    "colorspace",
    "color_range",
    "color_trc",
    "color_primaries",
)


@dataclass(frozen=True)
class CodecParameters:
    """Picklable, like `Packet`."""

    name: str  # of the FFmpeg decoder
    attributes: dict[str, Any] = field(default_factory=dict)  # to set on the codec context
    pixel_aspect: float | None = None  # only where the container overrides the codec
    orientation: Orientation = UPRIGHT
    size: tuple[int, int] | None = None  # as displayed. If set, frames of any other size are scaled to it
    reorder_depth: int = 0  # the number of frames by which the decoder's output lags its input

    @classmethod
    def from_stream(cls, stream: av.VideoStream) -> Self:
        context = stream.codec_context
        attributes = {name: value for name in CONTEXT_ATTRIBUTES if (value := getattr(context, name))}
        if context.name == "rawvideo":  # its tag gives the order of the planes
            with suppress(UnicodeDecodeError):
                attributes["codec_tag"] = context.codec_tag
        aspect = stream.sample_aspect_ratio
        is_overridden = aspect and aspect != context.sample_aspect_ratio
        pixel_aspect = float(aspect) if is_overridden else None
        return cls(context.name, attributes, pixel_aspect, reorder_depth=context.reorder_depth)

    @property
    def extradata(self) -> bytes | None:
        return self.attributes.get("extradata")

    def apply_packet(self, packet: Packet) -> Self:
        """Return the parameters that are valid from `packet` on."""
        return replace(self, attributes=self.attributes | {"extradata": packet.extradata}) if packet.extradata else self


def check_frame_size(width: int, height: int) -> None:
    """Raise InputError if a frame is above MAX_FRAME_PIXELS or MAX_FRAME_SIDE_PX."""
    if width * height > MAX_FRAME_PIXELS or max(width, height) > MAX_FRAME_SIDE_PX:
        limits = f"{MAX_FRAME_PIXELS // 10**6} megapixels and {MAX_FRAME_SIDE_PX:,} pixels a side"
        raise InputError(f"frames of {width}x{height} are above the limit of {limits}; scale the video down")
