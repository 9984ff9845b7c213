"""Reads the NAL units of H.264 and H.265 packets without decoding them.

Units are delimited by start codes (ITU-T H.264, Annex B), or by length prefixes in MP4 and Matroska, where the
parameter sets are in the extradata (ISO/IEC 14496-15).
"""

import io
from collections.abc import Iterable, Iterator

from streamproc.media.codec import CodecParameters
from streamproc.media.packet import Packet

START_CODE = b"\0\0\1"
PREFIX_SIZE_OFFSETS = {"h264": 4, "hevc": 21}  # in the extradata, where the parameter sets follow
# H.264 only:
NAL_TYPE_MASK = 0x1F
NAL_REFERENCE_MASK = 0x60
IDR_SLICE = 5  # types 1 to 5 are slices
SEI, SEQUENCE_PARAMETER_SET = 6, 7
DISPLAY_ORIENTATION = 47  # an SEI payload type
MIN_FRAME_NUMBER_PERIOD = 16  # frame_num counts reference pictures, modulo a power of two of at least this


def list_slices(codec: CodecParameters, packet: Packet) -> list[bytes]:
    """Return the slices of an H.264 packet, without metadata and the filler that pads to a constant bit rate."""
    return [unit for unit in _iter_nal_units(codec, packet.data) if unit[0] & NAL_TYPE_MASK <= IDR_SLICE]


def is_idr_packet(codec: CodecParameters, packet: Packet) -> bool:
    """Containers also flag H.264 recovery points as key frames, but only an IDR picture needs no earlier ones."""
    return any(unit[0] & NAL_TYPE_MASK == IDR_SLICE for unit in list_slices(codec, packet))


def is_reference(slices: list[bytes]) -> bool:
    """Return whether other pictures may refer to the H.264 picture that consists of `slices`."""
    return any(unit[0] & NAL_REFERENCE_MASK for unit in slices)


def is_geometry_in_header(codec: CodecParameters, packet: Packet) -> bool:
    """Return whether `packet` is H.264 that cannot override the size and orientation in the container's header."""
    if codec.name != "h264" or not _get_prefix_size(codec):
        return False
    for unit in _iter_nal_units(codec, packet.data):
        nal_type = unit[0] & NAL_TYPE_MASK
        if nal_type == SEQUENCE_PARAMETER_SET or (nal_type == SEI and DISPLAY_ORIENTATION in _iter_sei_types(unit)):
            return False
    return True


def convert_to_annex_b(codec: CodecParameters, data: bytes) -> bytes:
    """Return packet data with start codes instead of length prefixes. Other data is returned unchanged."""
    return _join_units(_iter_nal_units(codec, data)) if _get_prefix_size(codec) else data


def get_parameter_sets(codec: CodecParameters) -> bytes:
    """Return the parameter sets of the extradata with start codes, or nothing if the codec has none."""
    extradata = codec.extradata or b""
    if not _get_prefix_size(codec):
        return extradata if extradata.startswith((START_CODE, b"\0" + START_CODE)) else b""
    record = io.BytesIO(extradata[PREFIX_SIZE_OFFSETS[codec.name] + 1 :])

    def read_number(size: int) -> int:
        return int.from_bytes(record.read(size))

    def read_units(count: int) -> list[bytes]:
        return [record.read(read_number(2)) for _ in range(count)]

    if codec.name == "h264":
        sequence_parameter_sets = read_units(read_number(1) & 0x1F)
        return _join_units(sequence_parameter_sets + read_units(read_number(1)))
    array_count = read_number(1)
    return b"".join(_join_units(read_units(read_number(3) & 0xFFFF)) for _ in range(array_count))


def _get_prefix_size(codec: CodecParameters) -> int:
    """Return the size of a length prefix in bytes, or 0 if the stream has none."""
    extradata, offset = codec.extradata or b"", PREFIX_SIZE_OFFSETS.get(codec.name)
    return (extradata[offset] & 3) + 1 if offset and len(extradata) > offset and extradata[0] == 1 else 0


def _iter_nal_units(codec: CodecParameters, data: bytes) -> Iterator[bytes]:
    prefix_size = _get_prefix_size(codec)
    if not prefix_size:
        yield from filter(None, (unit.rstrip(b"\0") for unit in data.split(START_CODE)))
        return
    end = 0
    while (start := end + prefix_size) < len(data):
        end = start + int.from_bytes(data[end:start])
        if end > start:
            yield data[start:end]


def _iter_sei_types(unit: bytes) -> Iterator[int]:
    """Yield the payload type of each message in an H.264 SEI unit (7.3.2.3.1)."""
    payloads = io.BytesIO(unit[1:].replace(b"\0\0\3", b"\0\0"))

    def read_number() -> int:
        total = 0
        while (byte := int.from_bytes(payloads.read(1))) == 0xFF:
            total += byte
        return total + byte

    while payloads.tell() < len(payloads.getbuffer()):
        yield read_number()
        payloads.seek(read_number(), io.SEEK_CUR)


def _join_units(units: Iterable[bytes]) -> bytes:
    return b"".join(b"\0" + START_CODE + unit for unit in units)
