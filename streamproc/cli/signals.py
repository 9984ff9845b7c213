"""Signal handling for the commands that run until they are stopped."""

import signal
import threading


def install_stop_handlers() -> threading.Event:
    """Return an event that SIGINT and SIGTERM set."""
    stop = threading.Event()
    for signal_number in signal.SIGINT, signal.SIGTERM:
        signal.signal(signal_number, lambda *_: stop.set())
    return stop
