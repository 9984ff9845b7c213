"""CURVE key files, and their use on sockets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import zmq
import zmq.auth

from streamproc.config.loader import StrPath
from streamproc.errors import UsageError

Z85_KEY_LENGTH = 40


@dataclass(frozen=True)
class ServerKeys:
    secret: StrPath  # the server's NAME.key_secret
    clients: Sequence[StrPath]  # each client's NAME.key, or directories of them


def get_server_keys(secret: StrPath | None, clients: Sequence[StrPath] | None) -> ServerKeys | None:
    """Return the keys that the settings `key` and `clients` name, or None if both are empty."""
    if bool(secret) != bool(clients):
        raise UsageError("CURVE needs both the server's secret key (--key) and the clients' public keys (--client)")
    return ServerKeys(secret, clients) if secret and clients else None


def generate_key_pair(name: Path) -> tuple[Path, Path]:
    """Write the public NAME.key, and NAME.key_secret with mode 600. Return both paths."""
    public_path, secret_path = (name.with_name(name.name + suffix) for suffix in (".key", ".key_secret"))
    if public_path.exists() or secret_path.exists():
        raise UsageError(f"the keys {name} exist already; choose another name, or delete them first")
    name.parent.mkdir(0o700, parents=True, exist_ok=True)
    secret_path.touch(0o600)
    zmq.auth.create_certificates(name.parent, name.name)
    return public_path, secret_path


def set_client_keys(socket: zmq.Socket, key: StrPath | None, server_key: StrPath | None) -> None:
    """Turn on CURVE for a client's socket if its own secret key and the server's public key are given."""
    if bool(key) != bool(server_key):
        raise UsageError("CURVE needs both the client's secret key (--key) and the server's public key (--server-key)")
    if key and server_key:
        socket.curve_publickey, socket.curve_secretkey = _load_key_pair(key)
        socket.curve_serverkey = _load_certificate(server_key)[0]


@contextmanager
def require_client_keys(socket: zmq.Socket, keys: ServerKeys) -> Iterator[None]:
    """Admit only the listed clients to a server's socket. The socket is closed on exit."""
    from zmq.auth.thread import ThreadAuthenticator

    paths = [Path(path).expanduser() for path in keys.clients]
    key_files = [file for path in paths for file in (path.glob("*.key") if path.is_dir() else [path])]
    if not key_files:
        raise UsageError("no client's key is listed; make one with `streamproc keygen` and name its .key file")
    socket.curve_publickey, socket.curve_secretkey = _load_key_pair(keys.secret)
    socket.curve_server = True
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.certs["*"] = {_load_certificate(file)[0]: True for file in key_files}
    authenticator.start()
    try:
        yield
    finally:
        socket.close()  # without an authenticator, ZeroMQ would admit every client
        authenticator.stop()


def _load_certificate(path: StrPath) -> tuple[bytes, bytes | None]:
    try:
        public, secret = zmq.auth.load_certificate(Path(path).expanduser())
    except (OSError, ValueError, IndexError) as error:
        raise UsageError(f"can't read a key from {path}; use a file made by `streamproc keygen`") from error
    if {len(public), len(secret or public)} != {Z85_KEY_LENGTH}:
        raise UsageError(f"the key in {path} is damaged; make another with `streamproc keygen`")
    return public, secret


def _load_key_pair(path: StrPath) -> tuple[bytes, bytes]:
    public, secret = _load_certificate(path)
    if not secret:
        raise UsageError(f"{path} holds no secret key; use the .key_secret file")
    return public, secret
