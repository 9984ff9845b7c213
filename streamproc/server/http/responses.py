"""JSON responses. An error has the same shape and codes as over ZeroMQ."""

import json
from typing import Any, Literal

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from streamproc.server.protocol import convert_error_to_reply, make_error_reply

STATUS_BY_CODE = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "no_clip": 409,
    "too_large": 413,
    "server_error": 500,
}
CODE_BY_STATUS = {status: code for code, status in STATUS_BY_CODE.items()}


class RequestRejectedError(HTTPException):
    """An HTTP status and a message for the user."""


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # escaped, because a file name need not be valid Unicode


class ErrorDetails(BaseModel):
    code: str
    message: str


class ErrorReply(BaseModel):
    ok: Literal[False] = False
    error: ErrorDetails


def make_error_response(error: Exception) -> Json:
    match error:
        case HTTPException():
            reply = make_error_reply(CODE_BY_STATUS.get(error.status_code, "bad_request"), error.detail)
            challenge = {"WWW-Authenticate": 'Basic realm="streamproc"'} if error.status_code == 401 else {}
            return Json(reply, error.status_code, {**(error.headers or {}), **challenge})
        case RequestValidationError():
            message = "; ".join(f"{details['loc'][-1]}: {details['msg']}" for details in error.errors())
            return Json(make_error_reply("bad_request", message), 400)
        case _:
            reply = convert_error_to_reply(error)
            return Json(reply, STATUS_BY_CODE.get(reply["error"]["code"], 400))
