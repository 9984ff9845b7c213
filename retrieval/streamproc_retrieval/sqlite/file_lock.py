"""Advisory locks between processes. The system releases a lock when its process ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

POLL_INTERVAL_S = 0.002


@contextmanager
def lock_file(path: Path, timeout_s: float, *, shared: bool = False) -> Iterator[None]:
    """Hold a lock on `path`, which is created if needed. Raises BlockingIOError after `timeout_s`."""
    operation = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB
    deadline = time.monotonic() + timeout_s
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        while True:
            try:
                fcntl.flock(descriptor, operation)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(POLL_INTERVAL_S)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing alone would leave the lock to a forked child
        os.close(descriptor)
