"""Opens network and local cameras."""

import errno
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import av
import httpx

from streamproc.media.demuxer import DEMUXER_OPTIONS, Video, capture_ffmpeg_errors
from streamproc.media.errors import DisconnectCause, NotVideoError, StreamError
from streamproc.media.http_camera import HttpCamera
from streamproc.media.rtsp import open_rtsp
from streamproc.media.timestamps import ARRIVAL_TIME_OPTION

WALL_CLOCK_OPTIONS = DEMUXER_OPTIONS | {
    ARRIVAL_TIME_OPTION: "1",  # MJPEG has no timestamps
    "analyzeduration": "300000",  # microseconds
}
DEVICE_FORMAT = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")
UNREACHABLE_ERRNOS = {errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN}
EXCEPTION_CAUSES: dict[type[BaseException], DisconnectCause] = {
    av.ExitError: DisconnectCause.TIMEOUT,
    TimeoutError: DisconnectCause.TIMEOUT,
    httpx.TimeoutException: DisconnectCause.TIMEOUT,
    ConnectionRefusedError: DisconnectCause.REFUSED,
    socket.gaierror: DisconnectCause.UNREACHABLE,
    av.HTTPUnauthorizedError: DisconnectCause.UNAUTHORIZED,
    av.HTTPForbiddenError: DisconnectCause.FORBIDDEN,
    av.HTTPNotFoundError: DisconnectCause.NOT_FOUND,
    FileNotFoundError: DisconnectCause.NO_DEVICE,
    PermissionError: DisconnectCause.PERMISSION,
    av.InvalidDataError: DisconnectCause.NOT_VIDEO,
    NotVideoError: DisconnectCause.NOT_VIDEO,
}


@contextmanager
def open_stream(
    url: str,
    *,
    timeout_s: float = 5,
    transport: str = "tcp",
    certificate: Path | None = None,
    rotate: int = 0,
    snapshot_interval_s: float = 1.0,
) -> Iterator[Video]:
    """Open a camera, never through a proxy. Opening it and reading its packets raise StreamError.

    Args:
        url: An RTSP or HTTP URL with its login, with or without TLS, or a device such as `0` or `/dev/video0`.
        timeout_s: The limit for opening, which takes up to two frames, and for each read.
        transport: RTSP's transport, "tcp" or "udp".
        certificate: A PEM file with the camera's certificate or its CA's, instead of the system's trust store.
        rotate: Degrees of clockwise rotation.
        snapshot_interval_s: The time between requests, if `url` returns one JPEG image.
    """
    with ExitStack() as stack:
        with capture_ffmpeg_errors(), _translate_errors():
            match urlsplit(url).scheme:
                case "http" | "https":
                    camera = stack.enter_context(closing(HttpCamera(url, timeout_s, certificate, snapshot_interval_s)))
                    container = av.open(camera, "r", options=WALL_CLOCK_OPTIONS | {"protocol_whitelist": "none"})
                case "rtsp" | "rtsps":
                    container = open_rtsp(url, timeout_s, transport, certificate)
                case _:
                    device = f"/dev/video{url}" if url.isdecimal() and DEVICE_FORMAT == "v4l2" else url
                    container = av.open(device, "r", DEVICE_FORMAT, options=WALL_CLOCK_OPTIONS, timeout=timeout_s)
            video = Video(stack.enter_context(container), _translate_errors, rotate=rotate)
        stack.callback(video.close)
        yield video


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Raise StreamError without a chained exception, whose text may contain the URL."""
    try:
        yield
    except (av.FFmpegError, OSError, httpx.HTTPError, httpx.InvalidURL, NotVideoError) as error:
        raise _classify_error(error) from None


def _classify_error(error: BaseException) -> StreamError:
    for exception_type, cause in EXCEPTION_CAUSES.items():
        if isinstance(error, exception_type):
            return StreamError(cause)
    if getattr(error, "errno", None) in UNREACHABLE_ERRNOS:
        return StreamError(DisconnectCause.UNREACHABLE)
    if wrapped_error := error.__cause__ or error.__context__:  # httpx wraps the socket's error
        return _classify_error(wrapped_error)
    return StreamError(DisconnectCause.OTHER, getattr(error, "strerror", None) or type(error).__name__)
