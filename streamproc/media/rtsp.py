"""Opens an RTSP camera with FFmpeg, supplying the TLS trust, proxy exclusion and redirect login that it lacks."""

import os
import re
import time
from pathlib import Path
from urllib.parse import urlsplit

import av

from streamproc.media.demuxer import DEMUXER_OPTIONS, capture_ffmpeg_errors
from streamproc.media.tls import establish_trust

RTSP_OPTIONS = DEMUXER_OPTIONS | {
    "protocol_whitelist": "rtsp,rtsps,tcp,udp,rtp,srtp,tls,crypto",
    "allowed_media_types": "video",
    "probesize": "32",  # one frame: the session description has the codec parameters
}
RTSPS_PORT = 322
MAX_REDIRECTS = 3
LOGGED_REDIRECT = re.compile(r"Redirecting to (rtsps?://\S+)")  # FFmpeg exposes a redirect's target only in its log


def open_rtsp(url: str, timeout_s: float, transport: str, certificate: Path | None) -> av.container.InputContainer:
    """Open `url`. FFmpeg follows a redirect without the login, so one to the same host is retried with it."""
    for _ in range(MAX_REDIRECTS):
        with capture_ffmpeg_errors() as log_entries:
            av.logging.set_level(av.logging.INFO)
            try:
                return _open_once(url, timeout_s, transport, certificate)
            except av.FFmpegError:
                targets = LOGGED_REDIRECT.findall("".join(text for _, _, text in log_entries))
                redirected_url = _add_login(targets[0], url) if targets else None
                if not redirected_url:
                    raise
                url = redirected_url
            finally:
                av.logging.set_level(av.logging.ERROR)
    return _open_once(url, timeout_s, transport, certificate)


def _open_once(url: str, timeout_s: float, transport: str, certificate: Path | None) -> av.container.InputContainer:
    options = RTSP_OPTIONS | {"rtsp_transport": transport}
    parts = urlsplit(url)
    if parts.scheme == "rtsps" and parts.hostname:
        trust = establish_trust(parts.hostname, parts.port or RTSPS_PORT, certificate, timeout_s)
        options |= {"tls_verify": "1", "ca_file": trust.ca_file or "", "verifyhost": trust.server_name}
        _exclude_from_proxy(parts.hostname)
    deadline_s = time.monotonic() + timeout_s
    try:
        return av.open(url, "r", options=options, timeout=timeout_s)
    except av.InvalidDataError:
        if time.monotonic() >= deadline_s:  # FFmpeg reports a missing reply as an invalid one
            raise TimeoutError from None
        raise


def _add_login(target_url: str, url: str) -> str | None:
    """Return `target_url` with the login of `url`, or None if it is on another host or would drop TLS."""
    source, target = urlsplit(url), urlsplit(target_url)
    if target.hostname != source.hostname or (source.scheme, target.scheme) == ("rtsps", "rtsp"):
        return None
    login, separator, _ = source.netloc.rpartition("@")
    return target._replace(netloc=login + separator + target.netloc.rpartition("@")[2]).geturl()


def _exclude_from_proxy(host: str) -> None:
    """FFmpeg tunnels TLS through `http_proxy`, and for RTSP only the environment variable `no_proxy` prevents that."""
    hosts = [name for name in os.environ.get("no_proxy", "").split(",") if name]
    if host not in hosts:
        os.environ["no_proxy"] = ",".join([*hosts, host])
