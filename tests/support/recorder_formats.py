"""Writers of surveillance recorders' containers, for which FFmpeg has no muxer."""

import io
import struct
from datetime import timedelta

import av

from tests.support.clips import FPS, SIZE, write_clip


def encode_access_units(seconds, walks):
    """Return (Annex B bytes, is_keyframe) for each frame of an H.264 clip without B-frames."""
    stream = write_clip(io.BytesIO(), seconds, walks, container_format="h264", max_b_frames=0)
    with av.open(io.BytesIO(stream.getvalue())) as container:
        return [(bytes(packet), packet.is_keyframe) for packet in container.demux() if packet.size]


def write_dhav(path, access_units, start, times_s):
    """Write Dahua's format. Each frame has the date to the second, and a millisecond counter."""
    with path.open("wb") as file:
        for index, ((data, is_keyframe), seconds) in enumerate(zip(access_units, times_s, strict=True)):
            at = start + timedelta(seconds=seconds)
            date = (at.year - 2000) << 26 | at.month << 22 | at.day << 17 | at.hour << 12 | at.minute << 6 | at.second
            extension = struct.pack("<B3x2H4B", 0x82, *SIZE, 0x81, 0, 8, FPS) if is_keyframe else b""
            size = 32 + len(extension) + len(data)
            frame_type, counter_ms = 0xFD if is_keyframe else 0xFC, round(seconds * 1000) % 65536
            file.write(struct.pack("<4sB3x3IHBx", b"DHAV", frame_type, index, size, date, counter_ms, len(extension)))
            file.write(extension + data + struct.pack("<4sI", b"dhav", size))
    return path


def write_hxvs(path, access_units):
    """Write HiSilicon's format, which ends in a fixed-size index of key frames."""
    content, keyframe_index = struct.pack("<4s3I", b"HXVS", *SIZE, 0), b""
    for index, (data, is_keyframe) in enumerate(access_units):
        time_ms = index * 1000 // FPS
        if is_keyframe:
            keyframe_index += struct.pack("<2I", len(content), time_ms)
        content += struct.pack("<4s3I", b"HXVF", len(data), time_ms, 1 if is_keyframe else 2) + data
    index_header = struct.pack("<4s3I", b"HXFI", 200_000, len(access_units) * 1000 // FPS, 0)
    path.write_bytes(content + index_header + keyframe_index.ljust(200_000, b"\0"))
    return path


def add_hikvision_header(path, clock_bytes):
    """Prefix a program stream with Hikvision's header, and a stream map whose descriptor holds `clock_bytes`."""
    descriptor = b"\x40\x0eHK\x01\x00" + clock_bytes + b"\x00\x00\xff\xff\xff"
    body = b"\xe0\xff" + len(descriptor).to_bytes(2) + descriptor + b"\x00\x04\x1b\xe0\x00\x00" + bytes(4)
    stream_map = b"\0\0\1\xbc" + len(body).to_bytes(2) + body
    content = path.read_bytes()
    pack_header_bytes = 14
    path.write_bytes(b"IMKH" + bytes(36) + content[:pack_header_bytes] + stream_map + content[pack_header_bytes:])
    return path
