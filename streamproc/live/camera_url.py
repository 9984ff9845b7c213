"""Parses a camera's URL and credentials, and redacts them for display."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote_to_bytes

from streamproc.config.live import VARIABLE, Camera, expand_variables
from streamproc.errors import UsageError

DEVICE = re.compile(r"\d+|/dev/\S+")
# An unescaped password may contain # ? / and @, so the credentials run to the last @, unlike in RFC 3986.
URL = re.compile(r"(?P<scheme>rtsps?|https?)://(?:(?P<userinfo>.*)@)?(?P<location>.*)", re.IGNORECASE | re.DOTALL)
HOST = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\])(?::(?P<port>\d{1,5}))?(?=[/?]|$)")
HOST_AND_PATH = re.compile(r"(^|@)(localhost|[\w-]+(\.[\w-]+)+|\[[\w:.]+\])(:\d+)?/|@[\w-]+:\d+/")
UNESCAPED_CHARACTERS = "!$&'()*,;=:"  # FFmpeg keeps only 127 characters of the credentials, so escape few
MAX_PORT = 65535


@dataclass(frozen=True)
class CameraUrl:
    redacted: str  # safe for logs and the index
    candidates: tuple[str, ...] = field(repr=False)  # one URL for each interpretation of the password
    transport: str = "tcp"
    certificate: Path | None = None

    @classmethod
    def from_camera(cls, camera: Camera) -> Self:
        """Raises UsageError, which never quotes the URL."""
        raw_url = camera.url.strip()
        if VARIABLE.match(raw_url):
            raw_url = expand_variables(raw_url)
        if DEVICE.fullmatch(raw_url):
            return cls(raw_url, (raw_url,))
        if not (url := URL.fullmatch(raw_url)):
            raise UsageError(
                "expected an rtsp://, rtsps://, http:// or https:// URL, or a device such as 0 or /dev/video0; "
                "for a file, use `streamproc index`"
            )
        scheme, userinfo, location = url["scheme"].lower(), url["userinfo"] or "", expand_variables(url["location"])
        if HOST_AND_PATH.search(userinfo):
            raise UsageError("cannot tell which @ in the URL ends the password; write every other @ as %40")
        if not (host := HOST.match(location)) or int(host["port"] or 0) > MAX_PORT:
            raise UsageError("the URL has no valid host and port; expected rtsp://USER:PASSWORD@HOST:PORT/PATH")
        if camera.certificate and not camera.certificate.is_file():
            raise UsageError(f"certificate: {camera.certificate} is not a file")

        candidates = tuple(f"{scheme}://{escaped}{location}" for escaped in _escape_credentials(userinfo, camera))
        unexpanded_path = url["location"][len(host[0]) :] if url["location"].startswith(host[0]) else ""
        redacted = f"{scheme}://{host[0]}{_redact_path(unexpanded_path)}"
        return cls(redacted, candidates, camera.transport, camera.certificate)

    @property
    def is_device(self) -> bool:
        return "://" not in self.redacted


def _escape_credentials(userinfo: str, camera: Camera) -> list[str]:
    """Return each interpretation of `user:password@`, escaped. `%41` may mean `A` or itself."""
    username, _, password = userinfo.partition(":")
    username = expand_variables(username if camera.username is None else camera.username)
    password = expand_variables(password if camera.password is None else camera.password)
    if not username and not password:
        return [""]
    decoded = unquote_to_bytes(f"{username}:{password}")
    literal = unquote_to_bytes(username) + os.fsencode(f":{password}")
    return [f"{quote(credentials, safe=UNESCAPED_CHARACTERS)}@" for credentials in dict.fromkeys([decoded, literal])]


def _redact_path(path: str) -> str:
    """Some cameras take the password in the path or query. Keep the leading plain components, and the channel."""
    plain_prefix = re.match(r"(/[\w.-]+(?=[/?]|$))*", path)
    channel = re.search(r"[?&_]((channel|camera)=\d{1,3})(?=[&_]|$)", path)
    return (plain_prefix[0] if plain_prefix else "") + (f"?{channel[1]}" if channel else "")
