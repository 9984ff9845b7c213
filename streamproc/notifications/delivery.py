"""Delivers each alert to a destination at least once and in order, from the alert history."""

import hashlib
import logging
import threading
from contextlib import suppress
from typing import Protocol

from streamproc.alerts.history import AlertHistory
from streamproc.execution.backoff import Backoff
from streamproc_retrieval.alert_records import Alert, AlertFilter
from streamproc_retrieval.sqlite.alerts import get_delivery_cursor, put_delivery_cursor
from streamproc_retrieval.sqlite.errors import StoreError

POLL_INTERVAL_S = 0.1
MAX_RETRY_DELAY_S = 15.0

log = logging.getLogger(__name__)


class DeliveryError(Exception):
    """The destination did not accept an alert. The message contains no secret."""


class Destination(Protocol):
    label: str  # for the log; contains no secret
    identity: str  # the same after a restart, so that delivery resumes

    def send_alert(self, alert: Alert) -> None:
        """Return when the destination has accepted the alert, or raise DeliveryError."""


class AlertDelivery:
    """A new destination starts with the alerts that are raised from now on."""

    def __init__(self, history: AlertHistory, destination: Destination) -> None:
        self._history, self._destination = history, destination
        self._key = hashlib.sha256(destination.identity.encode(errors="replace")).hexdigest()
        self._stored_cursor = get_delivery_cursor(history.store, self._key)
        self._cursor = self._stored_cursor or history.get_last_id()
        self._store_cursor()

    def run(self, stop: threading.Event) -> None:
        """Deliver until `stop` is set. A destination that works then gets the remaining alerts."""
        backoff, last_error, is_stopping = Backoff(), None, False
        while not is_stopping:
            is_stopping = stop.is_set()
            try:
                self._deliver_pending()
            except Exception as error:  # nothing may end the delivery, and another error's text might hold a secret
                message = str(error) if isinstance(error, DeliveryError | StoreError) else type(error).__name__
                if message != last_error and not stop.is_set():
                    log.warning("%s: %s; its alerts are kept and retried", self._destination.label, message)
                last_error = message
                is_stopping = stop.wait(backoff.increase_delay(MAX_RETRY_DELAY_S))
            else:
                if last_error:
                    log.info("%s: delivery has resumed", self._destination.label)
                last_error = None
                backoff.reset()
                stop.wait(POLL_INTERVAL_S)

    def _deliver_pending(self) -> None:
        self._store_cursor()
        # Each alert is read just before it is sent, so that it is current and a forgotten one is not sent.
        while alerts := self._history.select(AlertFilter(after_id=self._cursor), 1):
            self._destination.send_alert(alerts[0])
            self._cursor = alerts[0].id
            self._store_cursor()

    def _store_cursor(self) -> None:
        """Delivery does not wait for a full or busy index; a later call stores the cursor."""
        if self._cursor != self._stored_cursor:
            with suppress(StoreError):
                put_delivery_cursor(self._history.store, self._key, self._cursor)
                self._stored_cursor = self._cursor
