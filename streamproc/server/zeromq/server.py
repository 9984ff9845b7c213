"""The ZeroMQ server: each request and each reply is one JSON frame."""

import json
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import zmq

from streamproc.alerts.history import AlertHistory
from streamproc.errors import UsageError
from streamproc.interface import current_interface
from streamproc.search.searcher import Searcher
from streamproc.server.protocol import check_request_size, convert_error_to_reply, parse_request
from streamproc.server.zeromq.keys import ServerKeys
from streamproc.server.zeromq.operations import Operations
from streamproc.server.zeromq.sockets import bind_socket

BACKLOG = 64  # the queued requests, and the unread replies, of one client
POLL_INTERVAL_MS = 100

logger = logging.getLogger(__name__)


@contextmanager
def serve_zeromq(
    searcher: Searcher,
    endpoint: str,
    keys: ServerKeys | None = None,
    allowed_users: Sequence[str] = (),
    alerts: AlertHistory | None = None,
) -> Iterator[str]:
    """Answer requests in a thread until the block ends. Yield the endpoint, with the actual port in place of `*`.

    `watch` passes its own `alerts`, which include those that a full disk kept out of the index.
    """
    with bind_socket(zmq.ROUTER, endpoint, keys, allowed_users, BACKLOG) as socket:
        searcher.warm_up()
        operations, stop = Operations(searcher, alerts or AlertHistory(searcher.store)), threading.Event()
        thread = threading.Thread(target=_serve_requests, args=(socket, operations, stop), name="zeromq", daemon=True)
        thread.start()
        logger.info("answering queries on %s", socket.endpoint)
        try:
            yield socket.endpoint
        finally:
            stop.set()
            thread.join()


def handle_request(operations: Operations, frames: list[bytes]) -> dict[str, Any]:
    """Return the reply to a request's frames. Never raises."""
    try:
        check_request_size(sum(map(len, frames)))
        if len(frames) != 1:
            raise UsageError(f'a request is one frame, such as {{"op": "ping"}}; got {len(frames)} frames')
        return {"ok": True, **operations.perform(parse_request(frames[0]))}
    except Exception as error:
        return convert_error_to_reply(error)


def _serve_requests(socket: zmq.Socket, operations: Operations, stop: threading.Event) -> None:
    current_interface.set("zeromq")
    while not stop.is_set():
        if socket.poll(POLL_INTERVAL_MS):
            frames = socket.recv_multipart()
            # REQ ends the routing envelope with an empty frame; DEALER may send the request alone.
            body_index = frames.index(b"", 1, -1) + 1 if b"" in frames[1:-1] else 1
            reply = handle_request(operations, frames[body_index:])
            socket.send_multipart([*frames[:body_index], json.dumps(reply).encode()])
