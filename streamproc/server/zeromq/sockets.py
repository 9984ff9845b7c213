"""Binds and connects ZeroMQ sockets. A bound one admits local accounts by policy, or the holders of CURVE keys."""

import errno
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import zmq

from streamproc.config.loader import StrPath
from streamproc.errors import UsageError
from streamproc.server.peers import PeerPolicy, is_loopback
from streamproc.server.protocol import MAX_REQUEST_BYTES
from streamproc.server.tcp import format_address, listen_tcp
from streamproc.server.zeromq.keys import ServerKeys, require_client_keys, set_client_keys

ENDPOINT = re.compile(r"tcp://(?P<host>.+):(?P<port>\*|\d{1,5})|ipc://(?P<path>.+)")
MAX_PORT = 65535  # ZeroMQ would wrap a larger one around
MAX_BUFFERED_BYTES = 4 * MAX_REQUEST_BYTES  # up to here a request gets an error reply; above, the peer is disconnected
MAX_SUBSCRIPTION_BYTES = 4096
LINGER_MS = 500


class BoundSocket(zmq.Socket):
    endpoint: str = ""  # for clients to connect to, with the actual port in place of `*`


@contextmanager
def bind_socket(
    kind: int, endpoint: str, keys: ServerKeys | None = None, allowed_users: Sequence[str] = (), backlog: int = 1000
) -> Iterator[BoundSocket]:
    """Yield a listening socket.

    Args:
        kind: zmq.ROUTER or zmq.PUB.
        endpoint: tcp://HOST:PORT or ipc://PATH. Without `keys`, HOST must be a loopback address.
        keys: If given, only these clients are admitted, under any account.
        allowed_users: The other local accounts that are admitted over TCP without keys.
        backlog: The number of messages that are queued for or from each peer.
    """
    from streamproc.server.zeromq.relay import Relay  # asyncio is slow to import, and clients do not need it

    parts = _parse_endpoint(endpoint)
    is_private = is_loopback(parts["host"]) if parts["host"] else not parts["path"].startswith("@")
    if not keys and not is_private:
        reach = "from other machines" if parts["host"] else "by every account"
        raise UsageError(
            f"{endpoint} can be reached {reach}, so it needs CURVE keys; "
            "make them with `streamproc keygen`, or bind to tcp://127.0.0.1"
        )
    peers = PeerPolicy() if keys or parts["path"] else PeerPolicy.from_users(allowed_users)
    with ExitStack() as stack:
        if parts["host"]:
            host = parts["host"].strip("[]").replace("*", "0.0.0.0")
            listener = stack.enter_context(listen_tcp(host, int(parts["port"].replace("*", "0"))))
            endpoint = f"tcp://{format_address(*listener.getsockname()[:2])}"
        else:
            listener = stack.enter_context(_listen_unix(parts["path"]))
        backend_path = f"{stack.enter_context(TemporaryDirectory(prefix='streamproc-'))}/socket"
        stack.enter_context(Relay(backend_path, peers, MAX_BUFFERED_BYTES, bool(keys)).run_in_thread(listener))

        bound = stack.enter_context(BoundSocket(stack.enter_context(zmq.Context()), kind))
        bound.endpoint, bound.linger, bound.hwm = endpoint, LINGER_MS, backlog
        bound.maxmsgsize = MAX_BUFFERED_BYTES if kind == zmq.ROUTER else MAX_SUBSCRIPTION_BYTES
        if keys:
            stack.enter_context(require_client_keys(bound, keys))
        bound.bind(f"ipc://{backend_path}")
        yield bound


def connect_socket(
    client: zmq.Socket, endpoint: str, key: StrPath | None = None, server_key: StrPath | None = None
) -> None:
    """Connect a client's socket; over CURVE if it has its own secret `key` and the public `server_key`."""
    _parse_endpoint(endpoint)
    set_client_keys(client, key, server_key)
    client.ipv6 = "[" in endpoint
    try:
        client.connect(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))
    except zmq.ZMQError as error:
        raise UsageError(f"can't connect to {endpoint}: {error.strerror}") from error


def _parse_endpoint(endpoint: str) -> re.Match[str]:
    parts = ENDPOINT.fullmatch(endpoint)
    if not parts or (parts["port"] not in (None, "*") and int(parts["port"]) > MAX_PORT):
        raise UsageError(f"{endpoint!r} is no ZeroMQ endpoint; use a form like tcp://127.0.0.1:5555 or ipc://PATH")
    return parts


@contextmanager
def _listen_unix(name: str) -> Iterator[socket.socket]:
    """Listen at a path with mode 600, or at the abstract name after `@`. Only a dead server's socket is replaced."""
    with socket.socket(socket.AF_UNIX) as listener, ExitStack() as stack:
        try:
            if name.startswith("@"):
                listener.bind(f"\0{name[1:]}")
            else:
                path = Path(name).absolute()
                if _is_stale_socket(name):
                    path.unlink()
                listener.bind(name)
                stack.callback(path.unlink, missing_ok=True)
                path.chmod(0o600)
            listener.listen()
        except OSError as error:
            cause = "a file or a running server is there" if error.errno == errno.EADDRINUSE else error.strerror
            raise UsageError(f"can't listen on ipc://{name}: {cause or error}; choose another path") from error
        yield listener


def _is_stale_socket(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return Path(path).is_socket() and probe.connect_ex(path) == errno.ECONNREFUSED
