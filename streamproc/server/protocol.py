"""What the ZeroMQ and HTTP interfaces share: the size limit, request parsing and error replies."""

import json
import logging
from typing import Any

from streamproc.errors import InputError, UsageError

MAX_REQUEST_BYTES = 16 << 20  # fits a phone's photo in base64

logger = logging.getLogger(__name__)


class RequestTooLargeError(UsageError):
    code = "too_large"


def check_request_size(size_bytes: int) -> None:
    if size_bytes > MAX_REQUEST_BYTES:
        raise RequestTooLargeError(f"the request is above the limit of {MAX_REQUEST_BYTES >> 20} MB; send less data")


def parse_request(body: bytes | bytearray) -> dict[str, Any]:
    """Return the JSON object in `body`, or raise UsageError."""
    try:
        request = json.loads(body)
    except ValueError, RecursionError:
        request = None
    if not isinstance(request, dict):
        raise UsageError('the request must be one JSON object, such as {"text": "long blond hair"}')
    return request


def make_error_reply(code: str, message: str, **details: Any) -> dict[str, Any]:
    return {"ok": False, "error": {"code": code, "message": message, **details}}


def convert_error_to_reply(error: Exception) -> dict[str, Any]:
    """An unexpected error is logged, and its text is not disclosed."""
    if isinstance(error, InputError | UsageError):
        return make_error_reply(error.code, str(error), **getattr(error, "details", {}))
    logger.error("a request failed: %r", error, exc_info=logger.isEnabledFor(logging.DEBUG) and error)
    return make_error_reply("server_error", "the server could not answer; its log gives the cause")
