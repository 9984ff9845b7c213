"""Posts alerts as JSON to an HTTP endpoint."""

import json
import logging
import ssl

import httpx

from streamproc.config.live import Webhook, expand_variables
from streamproc.errors import UsageError
from streamproc.notifications.delivery import DeliveryError
from streamproc_retrieval.alert_records import Alert

REQUEST_TIMEOUT_S = 10.0


class WebhookDestination:
    def __init__(self, webhook: Webhook, label: str) -> None:
        """Raises UsageError, which quotes neither the URL nor a header."""
        self.label, self.identity = label, json.dumps([webhook.url, webhook.watchlists])
        self._watchlists = webhook.watchlists
        self._url = _parse_url(expand_variables(webhook.url).strip())
        headers = {name: expand_variables(value).strip() for name, value in webhook.headers.items()}
        if not all(text.isascii() and text.isprintable() for header in headers.items() for text in header):
            raise UsageError("headers must be printable ASCII")
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL at the level INFO
        self._client = httpx.Client(
            headers=headers, timeout=REQUEST_TIMEOUT_S, verify=ssl.create_default_context(), trust_env=False
        )

    def send_alert(self, alert: Alert) -> None:
        if self._watchlists and alert.watchlist not in self._watchlists:
            return
        body, headers = json.dumps(alert.to_dict()), {"Content-Type": "application/json", "Idempotency-Key": alert.id}
        try:
            with self._client.stream("POST", self._url, content=body, headers=headers) as response:
                if not response.is_success:
                    raise DeliveryError(f"it answered with HTTP status {response.status_code}")
        except httpx.ConnectError as error:  # the text is the operating system's or OpenSSL's
            raise DeliveryError(f"the connection failed ({error})") from None
        except httpx.HTTPError as error:  # the text might quote the request
            raise DeliveryError(f"the request failed with {type(error).__name__}") from None

    def close(self) -> None:
        self._client.close()


def _parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) <= 65535:
            return url
    except httpx.InvalidURL, UnicodeError:
        pass
    raise UsageError("url must be an http:// or https:// URL")
