"""Decides which local accounts may use a loopback socket that has no token or keys."""

import ipaddress
import os
import socket
import struct
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from streamproc.errors import UsageError

Address = tuple[str, int]  # IP address and port

EVERY_USER = "*"
ROOT_UID = 0  # can read the index's files in any case

# Linux's socket diagnostics, from sock_diag(7) and linux/inet_diag.h.
NETLINK_SOCK_DIAG = 4
SOCK_DIAG_BY_FAMILY = 20
NLM_F_REQUEST = 1
ALL_BITS = 0xFFFFFFFF  # every TCP state; no socket cookie
MESSAGE_HEADER = struct.Struct("=IHH8x")  # length, type, flags
REQUEST_HEADER = struct.Struct("=BB2xI")  # family, protocol, states
SOCKET_ID = struct.Struct("!HH16s16s4xII")  # local and remote port, local and remote address, cookie
REPLY_OWNER = struct.Struct("=64xII")  # uid, inode


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class PeerPolicy:
    allowed_uids: frozenset[int] | None = None  # None admits every peer

    @classmethod
    def from_users(cls, allowed_users: Iterable[str] = ()) -> Self:
        """Admit this process's account, root, and `allowed_users`: account names, numeric ids, or "*" for all."""
        if EVERY_USER in allowed_users:
            return cls()
        if sys.platform != "linux":
            raise UsageError(
                f"on {sys.platform}, the account behind a loopback connection is unknown; "
                f"use CURVE keys and an HTTP token, or admit every account with --allow-user '{EVERY_USER}'"
            )
        return cls(frozenset({os.geteuid(), ROOT_UID, *map(_resolve_uid, allowed_users)}))

    def admits(self, peer: Address, server: Address) -> bool:
        """Return whether the TCP connection from `peer` to `server` may be served."""
        return self.allowed_uids is None or get_peer_uid(peer, server) in self.allowed_uids


def get_peer_uid(peer: Address, server: Address) -> int | None:
    """Return the user id that owns the peer's end of a local TCP connection, or None if that end is closed."""
    family = socket.AF_INET6 if ":" in peer[0] else socket.AF_INET
    addresses = (socket.inet_pton(family, host) for host in (peer[0], server[0]))
    request = REQUEST_HEADER.pack(family, socket.IPPROTO_TCP, ALL_BITS)
    request += SOCKET_ID.pack(peer[1], server[1], *addresses, ALL_BITS, ALL_BITS)
    header = MESSAGE_HEADER.pack(MESSAGE_HEADER.size + len(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + request)
        reply = kernel.recv(8192)
    if MESSAGE_HEADER.unpack_from(reply)[1] != SOCK_DIAG_BY_FAMILY:
        return None
    uid, inode = REPLY_OWNER.unpack_from(reply, MESSAGE_HEADER.size)
    return uid if inode else None  # the kernel reports a closed socket as root's


def _resolve_uid(user: str) -> int:
    import pwd  # absent on Windows, where the client must still import

    try:
        return int(user) if user.isdecimal() else pwd.getpwnam(user).pw_uid
    except KeyError:
        raise UsageError(f"allowed_users: this machine has no account {user!r}; check the name") from None
