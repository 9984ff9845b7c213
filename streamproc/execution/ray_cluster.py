"""Connects to a Ray cluster."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from urllib.parse import urlsplit

from streamproc.errors import UsageError

CONNECT_TIMEOUT_S = 5


@contextmanager
def connect_to_cluster(address: str) -> Iterator[ModuleType]:
    """Join a cluster as a driver, and yield the `ray` module. This machine must be one of the cluster's nodes.

    Args:
        address: HOST:PORT of the head node, or `auto` for the cluster that this machine belongs to.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise UsageError("--ray needs the `ray` extra; in streamproc's directory, run: pip install '.[ray]'") from error
    try:
        if address != "auto":
            _check_reachable(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"--ray {address}: no cluster at that address ({error}); start one with `ray start --head`, "
            "and run this command on one of its nodes"
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Raise within CONNECT_TIMEOUT_S if nothing listens at `address`. Ray itself retries for many minutes."""
    head = urlsplit(address if "://" in address else f"//{address}")
    if not head.hostname or not head.port:
        raise ValueError("expected HOST:PORT or auto")
    socket.create_connection((head.hostname, head.port), CONNECT_TIMEOUT_S).close()
