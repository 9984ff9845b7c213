"""Listening TCP sockets."""

import os
import socket

from streamproc.errors import UsageError


def listen_tcp(host: str, port: int) -> socket.socket:
    """Return a listening socket, or raise UsageError. Port 0 selects a free port."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise UsageError(f"can't listen on {format_address(host, port)}: {cause}; choose another address") from error
    # Accepted sockets inherit this. Without it, a reply in two writes waits 40 ms for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
