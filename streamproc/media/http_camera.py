"""Fetches an HTTP camera's bytes for the demuxer.

FFmpeg's own HTTP client drops the login at a redirect, and cannot poll a snapshot URL.
"""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote_to_bytes

import httpx

from streamproc.media.errors import DisconnectCause, StreamError
from streamproc.media.tls import TlsTrust, establish_trust

HTTPS_PORT = 443
MAX_REQUESTS = 10  # for one response, counting redirects and authentication challenges
MAX_SNAPSHOT_BYTES = 64_000_000
JPEG_SIGNATURE = b"\xff\xd8"
STATUS_CAUSES = {401: DisconnectCause.UNAUTHORIZED, 403: DisconnectCause.FORBIDDEN, 404: DisconnectCause.NOT_FOUND}


class HttpCamera:
    """A readable file over the response body. A snapshot URL is polled, and reads as an endless MJPEG stream."""

    def __init__(self, url: str, timeout_s: float, certificate: Path | None, snapshot_interval_s: float) -> None:
        parsed_url = httpx.URL(url)
        username, _, password = parsed_url.userinfo.partition(b":")
        self._login = (unquote_to_bytes(username), unquote_to_bytes(password)) if parsed_url.userinfo else None
        self._url = parsed_url.copy_with(username=None, password=None)
        self._timeout_s, self._certificate, self._snapshot_interval_s = timeout_s, certificate, snapshot_interval_s
        self._clients: dict[tuple[str, bytes], tuple[httpx.Client, str]] = {}
        self._auth: httpx.Auth | None = None
        self._blocks = self._iter_blocks()
        self._buffer = b""

    def read(self, size: int) -> bytes:
        """Return 1 to `size` bytes as soon as any arrive, or none at the end of the stream."""
        self._buffer = self._buffer or next(self._blocks, b"")
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        return data

    def close(self) -> None:
        self._blocks.close()
        for client, _ in self._clients.values():
            client.close()

    def _iter_blocks(self) -> Generator[bytes]:
        while True:
            next_request_s = time.monotonic() + self._snapshot_interval_s
            with closing(self._request()) as response:
                blocks = response.iter_bytes()
                first_block = next(blocks, b"")
                if not _is_snapshot(response, first_block):
                    yield first_block
                    yield from blocks
                    return
                jpeg = _join_snapshot(first_block, blocks)
            yield b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
            time.sleep(max(0, next_request_s - time.monotonic()))

    def _request(self) -> httpx.Response:
        """Follow redirects and answer one authentication challenge. Only the camera's own host gets the login."""
        url = self._url
        for _ in range(MAX_REQUESTS):
            is_downgrade = (self._url.scheme, url.scheme) == ("https", "http")
            login = self._login if url.host == self._url.host and not is_downgrade else None
            response = self._send(url, self._auth if login else None)
            if response.is_success:
                return response
            response.close()
            if response.next_request:
                url = response.next_request.url
            elif response.status_code == httpx.codes.UNAUTHORIZED and login and not self._auth:
                offers_digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
                self._auth = httpx.DigestAuth(*login) if offers_digest else httpx.BasicAuth(*login)
            elif cause := STATUS_CAUSES.get(response.status_code):
                raise StreamError(cause)
            else:
                raise StreamError(DisconnectCause.OTHER, f"HTTP status {response.status_code}")
        raise StreamError(DisconnectCause.OTHER, "too many redirects")

    def _send(self, url: httpx.URL, auth: httpx.Auth | None) -> httpx.Response:
        origin = url.scheme, url.netloc
        if origin not in self._clients:
            self._clients[origin] = self._create_client(url)
        client, server_name = self._clients[origin]
        request = client.build_request("GET", url, extensions={"sni_hostname": server_name})
        return client.send(request, auth=auth, stream=True)

    def _create_client(self, url: httpx.URL) -> tuple[httpx.Client, str]:
        """Return a client for the origin of `url` that uses no proxy, and the name that its certificate must have."""
        trust = TlsTrust(None, url.host)
        if url.scheme == "https":
            trust = establish_trust(url.host, url.port or HTTPS_PORT, self._certificate, self._timeout_s)
        client = httpx.Client(verify=trust.create_context(), timeout=self._timeout_s, trust_env=False)
        return client, trust.server_name


def _is_snapshot(response: httpx.Response, first_block: bytes) -> bool:
    """A stream of concatenated JPEG images also starts with the signature, but has neither a length nor this type."""
    is_declared_jpeg = response.headers.get("Content-Type", "").lower().startswith("image/jp")
    return is_declared_jpeg or ("Content-Length" in response.headers and first_block.startswith(JPEG_SIGNATURE))


def _join_snapshot(first_block: bytes, blocks: Iterator[bytes]) -> bytes:
    jpeg = bytearray(first_block)
    for block in blocks:
        jpeg += block
        if len(jpeg) > MAX_SNAPSHOT_BYTES:
            raise StreamError(DisconnectCause.NOT_VIDEO, f"a snapshot is above {MAX_SNAPSHOT_BYTES // 10**6} MB")
    return bytes(jpeg)
