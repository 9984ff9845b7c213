"""Runs the HTTP server in a thread."""

import logging
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

import uvicorn
from starlette.types import ASGIApp

from streamproc.config.loader import RemoteServer
from streamproc.errors import UsageError
from streamproc.search.searcher import Searcher
from streamproc.server.http.access_control import AccessControlMiddleware, AccessPolicy
from streamproc.server.http.app import create_app
from streamproc.server.http.monitoring import LiveStatusProvider
from streamproc.server.tcp import format_address, listen_tcp
from streamproc.server.zeromq.client import connect_servers

SHUTDOWN_TIMEOUT_S = 2  # for requests in progress

logger = logging.getLogger(__name__)


@contextmanager
def serve_http(
    searcher: Searcher,
    address: str,
    live: LiveStatusProvider | None = None,
    allowed_users: Sequence[str] = (),
    servers: Sequence[RemoteServer] = (),
) -> Iterator[str]:
    """Serve the page and the API until the block ends. Yield the page's URL, with the actual port in place of 0.

    Args:
        searcher: The local index.
        address: HOST:PORT, or a port on loopback.
        live: The status of the cameras, if this process watches any.
        allowed_users: The other local accounts that are admitted without a token.
        servers: Other servers that every search includes.
    """
    host, port = _parse_address(address)
    policy = AccessPolicy.from_environment(host, allowed_users)
    with connect_servers(servers) as clients, listen_tcp(host, port) as listener:
        url = f"http://{format_address(host, listener.getsockname()[1])}/"
        with _run_in_thread(AccessControlMiddleware(create_app(searcher, live, clients), policy), listener):
            logger.info("the web page is at %s", url)
            yield url


@contextmanager
def _run_in_thread(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,  # X-Forwarded-For would let a client pose as another account's connection
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_S,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2 * SHUTDOWN_TIMEOUT_S)  # a long export can't be interrupted, and must not delay the exit


def _parse_address(address: str) -> tuple[str, int]:
    """A port alone means loopback."""
    try:
        parts = urlsplit("//" + (f":{address}" if address.isdigit() else address.removeprefix("http://")))
        if parts.port is None or parts.path.strip("/") or parts.username is not None:
            raise ValueError
    except ValueError as error:
        raise UsageError(f"{address!r} is no HTTP address; use HOST:PORT, such as 127.0.0.1:8080") from error
    return parts.hostname or "127.0.0.1", parts.port
