"""Decides who may use the HTTP server. Every request passes here before any route reads it."""

import base64
import hmac
import os
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamproc.errors import UsageError
from streamproc.server.http.responses import RequestRejectedError, make_error_response
from streamproc.server.peers import PeerPolicy, is_loopback
from streamproc.server.protocol import RequestTooLargeError, check_request_size

TOKEN_VARIABLE = "STREAMPROC_HTTP_TOKEN"
HOSTS_VARIABLE = "STREAMPROC_HTTP_HOSTS"
MIN_TOKEN_LENGTH = 16
SECURITY_HEADERS = {
    "Cache-Control": "no-store",  # a forgotten track's images must not remain in a browser's cache
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class AccessPolicy:
    hosts: frozenset[str]  # the server's names, besides loopback and the address on which a request arrived
    token: str = field(repr=False)  # empty if none is required
    peers: PeerPolicy

    @classmethod
    def from_environment(cls, host: str, allowed_users: Sequence[str] = ()) -> Self:
        """Build the policy of a server on `host`. With a token, `allowed_users` has no effect."""
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        hosts = {_strip_port(name) for name in os.environ.get(HOSTS_VARIABLE, "").replace(",", " ").split()}
        if not is_loopback(host):
            hosts |= {host, socket.gethostname().lower()}
        if hosts and not token:
            exposed = f"a server with {HOSTS_VARIABLE}" if is_loopback(host) else host
            raise UsageError(
                f"{exposed} can be reached from other machines, so HTTP needs a token; "
                f"set {TOKEN_VARIABLE} to a long random string, or serve on 127.0.0.1 only"
            )
        if token and not (len(token) >= MIN_TOKEN_LENGTH and token.isascii()):
            raise UsageError(
                f"{TOKEN_VARIABLE} needs {MIN_TOKEN_LENGTH} or more ASCII characters; `openssl rand -hex 24` makes one"
            )
        return cls(frozenset(hosts), token, PeerPolicy() if token else PeerPolicy.from_users(allowed_users))

    def check_request(self, scope: Scope) -> None:
        """Raise RequestRejectedError or RequestTooLargeError unless the request may be served."""
        if not (scope["client"] and self.peers.admits(scope["client"], scope["server"])):
            raise RequestRejectedError(
                403, f"the server belongs to another account; it admits yours with --allow-user or {TOKEN_VARIABLE}"
            )
        headers = Headers(scope=scope)
        self._check_host_and_origin(scope, headers)
        if self.token and not hmac.compare_digest(_get_offered_token(headers), self.token.encode()):
            raise RequestRejectedError(401, "give the token as a bearer token, or as the password with any user name")
        check_request_size(int(headers.get("content-length", 0)))

    def _check_host_and_origin(self, scope: Scope, headers: Headers) -> None:
        """Reject DNS rebinding and cross-site requests."""
        authority = headers.get("host", "").lower()
        host = _strip_port(authority)
        if not (is_loopback(host) or host == scope["server"][0] or host in self.hosts):
            raise RequestRejectedError(
                403, f"the request names another host; if the name is this server's, add it to {HOSTS_VARIABLE}"
            )
        own_origins = f"http://{authority}", f"https://{authority}"
        is_same_origin = headers.get("origin", own_origins[0]).lower() in own_origins
        is_same_site = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not (is_same_origin and (is_same_site or scope["path"] == "/")):  # other sites may link to a search
            raise RequestRejectedError(403, "the request comes from another site")


@dataclass(frozen=True)
class AccessControlMiddleware:
    """Applies `policy` to every request, and adds SECURITY_HEADERS to every response."""

    app: ASGIApp
    policy: AccessPolicy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self.app
        try:
            self.policy.check_request(scope)
        except (RequestRejectedError, RequestTooLargeError) as error:
            app = make_error_response(error)
        await app(scope, receive, send_with_headers)


def _strip_port(authority: str) -> str:
    """Tunnels and proxies change the port, so it is not compared."""
    return re.sub(r":\d+$", "", authority.lower()).strip("[]")


def _get_offered_token(headers: Headers) -> bytes:
    """Basic authentication is accepted because browsers prompt for it, and then send it for images and downloads."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode() if scheme.lower() == "bearer" else b""
