"""Opens recordings, identifying their format by content."""

import stat
import struct
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace

import av

from streamproc.errors import InputError
from streamproc.media.codec import check_frame_size
from streamproc.media.demuxer import DEMUXER_OPTIONS, Video, capture_ffmpeg_errors
from streamproc.media.errors import NotVideoError
from streamproc.media.image_file import IMAGE_SUFFIXES
from streamproc.media.nal_units import is_geometry_in_header
from streamproc.media.orientation import Orientation
from streamproc.media.packet import Packet
from streamproc.media.recorder_clock import read_recorder_clock

FILE_OPTIONS = DEMUXER_OPTIONS | {
    "protocol_whitelist": "none",  # so that a file cannot make FFmpeg open another file or a URL
    "fflags": "+sortdts",  # follow the index of an AVI, to resynchronize after damage
    "use_mfra_for": "dts",  # likewise for a fragmented MP4
}
HEADER_BYTES = 4096
PLAYLIST_SIGNATURES = b"#EXTM3U", b"ffconcat"
HEIF_IMAGE_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"mif1", b"mif2", b"avif"}
TEXT_AND_ANIMATION_CODECS = {"ansi", "bintext", "xbin", "idf", "gif", "apng", "webp", "webp_anim"}
IMAGE_MESSAGE = "it is an image, not a video"


@contextmanager
def open_file(
    path: str | Path,
    *,
    stream_index: int | None = None,
    rotate: int = 0,
    hwaccel: str | None = None,
    keep_pauses: bool = True,
) -> Iterator[Video]:
    """Open one video stream of a recording.

    Args:
        path: The file.
        stream_index: One of `Video.stream_indices`. By default, the stream with the largest frames.
        rotate: Degrees of clockwise rotation, applied after the file's own display matrix.
        hwaccel: The hardware decoder of `Video.decode_frames`.
        keep_pauses: If False, the pauses of DHAV and MPEG-PS are removed from the time axis, as in index format 1.

    Raises:
        NotVideoError: The file is not a video.
        InputError: It cannot be read.
    """
    path = Path(path)
    with ExitStack() as stack:
        with _translate_errors():
            file = stack.enter_context(_open_regular_file(path))
            header = file.peek(HEADER_BYTES)[:HEADER_BYTES]
        _check_header(header)
        container = stack.enter_context(_open_container(file))
        video = Video(container, _translate_errors, stream_index, rotate, hwaccel, keep_pauses)
        stack.callback(video.close)
        check_frame_size(video.stream.codec_context.width, video.stream.codec_context.height)
        first_packets = list(islice(video.packets, 2))
        _reject_non_video(video, len(first_packets), path)
        video.packets = chain(first_packets, video.packets)
        video.first_packet = first_packets[0].data if first_packets else b""
        video.clock_start = read_recorder_clock(video.stream, header)
        _set_display_geometry(video, first_packets[0] if first_packets else None, rotate)
        yield video


def _open_regular_file(path: Path) -> BufferedReader:
    mode = path.stat().st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISCHR(mode):
        raise NotVideoError("it is a pipe or a device, not a file; use `streamproc watch` for cameras")
    return BufferedReader(path.open("rb", buffering=0))


def _check_header(header: bytes) -> None:
    if not header:
        raise NotVideoError("the file is empty; export or copy it again")
    if header.startswith(PLAYLIST_SIGNATURES):
        raise NotVideoError("it is a playlist that refers to other files; give the video itself")
    if header[4:8] == b"ftyp" and header[8:12] in HEIF_IMAGE_BRANDS:
        raise NotVideoError(IMAGE_MESSAGE)


def _open_container(file: BufferedReader) -> av.container.InputContainer:
    unnamed_file = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)  # FFmpeg would trust an extension
    try:
        with capture_ffmpeg_errors(), _translate_errors():
            return av.open(unnamed_file, "r", options=FILE_OPTIONS)
    except NotVideoError:
        box_types = _list_mp4_boxes(file)
        if box_types[:1] == [b"ftyp"] and b"moov" not in box_types:
            raise InputError(
                "the MP4 has no index (moov atom), as when a recording or copy is cut off; "
                "export it again, or repair it with a tool such as untrunc"
            ) from None
        raise


def _list_mp4_boxes(file: BufferedReader, max_count: int = 16) -> list[bytes]:
    """Return the types of the first top-level boxes (ISO/IEC 14496-12, 4.2)."""
    box_types: list[bytes] = []
    position = 0
    with suppress(struct.error, OSError, ValueError):
        for _ in range(max_count):
            file.seek(position)
            size, box_type, large_size = struct.unpack(">I4sQ", file.read(16))
            box_types.append(box_type)
            position += large_size if size == 1 else size
    return box_types


def _reject_non_video(video: Video, packet_count: int, path: Path) -> None:
    """Raise NotVideoError for text, animations and images, all of which FFmpeg opens as video."""
    if video.codec.name in TEXT_AND_ANIMATION_CODECS:
        raise NotVideoError("it is text or an image, not a video")
    format_name = video.container.format.name
    has_image_format = format_name.endswith("_pipe") or format_name in ("mjpeg", "ico")
    has_image_suffix = path.suffix.lower() in IMAGE_SUFFIXES
    has_one_frame = packet_count < 2 and video.stream.frames < 2
    if has_image_format + has_image_suffix + has_one_frame >= 2:  # each alone also occurs in videos
        raise NotVideoError(IMAGE_MESSAGE)


def _set_display_geometry(video: Video, first_packet: Packet | None, rotate: int) -> None:
    """Fix the orientation and size of all frames to those of the first, as a player's window does."""
    context = video.stream.codec_context
    matrix: Buffer | None = context.coded_side_data.get("display_matrix")
    width, height = context.width, context.height
    pixel_aspect = video.codec.pixel_aspect or float(context.sample_aspect_ratio or 1)
    if first_packet and not is_geometry_in_header(video.codec, first_packet):  # decoding is most of the cost of opening
        with suppress(av.FFmpegError):
            for raw in context.decode(first_packet.to_av()) + context.decode():
                matrix, width, height = raw.side_data.get("DISPLAYMATRIX"), raw.width, raw.height
    orientation = Orientation.from_display_matrix(matrix).rotate(rotate)
    size = orientation.get_display_size(width, height, pixel_aspect)
    check_frame_size(*size)
    video.codec = replace(video.codec, orientation=orientation, size=size if height else None)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except av.InvalidDataError, av.EOFError, av.ArgumentError:
        raise NotVideoError("FFmpeg finds no video in it; check that it plays, or export it again") from None
    except av.FFmpegError as error:
        raise InputError(f"FFmpeg cannot read it: {error.strerror}") from None
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path and its permissions") from error
