"""Runs the configured notifications, each in its own thread."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from streamproc.alerts.history import AlertHistory
from streamproc.config.live import LiveConfig
from streamproc.errors import UsageError
from streamproc.notifications.delivery import AlertDelivery
from streamproc.notifications.mqtt import MqttDestination
from streamproc.notifications.webhook import WebhookDestination
from streamproc.output.status import ServiceStatus

STOP_TIMEOUT_S = 2.0  # what is not delivered by then is delivered after the next start


@contextmanager
def send_notifications(
    config: LiveConfig, history: AlertHistory, get_status: Callable[[], ServiceStatus]
) -> Iterator[None]:
    """Deliver alerts until the block ends. Raises UsageError if a destination is misconfigured."""
    with ExitStack() as stack:
        loops: list[Callable[[threading.Event], None]] = []
        for index, webhook in enumerate(config.webhooks):
            with _prefix_usage_errors(label := f"webhooks.{index}"):
                destination = stack.enter_context(closing(WebhookDestination(webhook, label)))
            loops.append(AlertDelivery(history, destination).run)
        if config.mqtt:
            with _prefix_usage_errors("mqtt"):
                broker = stack.enter_context(closing(MqttDestination(config.mqtt, history, get_status)))
            loops += [AlertDelivery(history, broker).run, broker.publish_state]

        stop = threading.Event()
        threads = [threading.Thread(target=loop, args=[stop], daemon=True) for loop in loops]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            deadline_s = time.monotonic() + STOP_TIMEOUT_S
            for thread in threads:
                thread.join(max(deadline_s - time.monotonic(), 0))


@contextmanager
def _prefix_usage_errors(key_path: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{key_path}: {error}") from None
