"""Errors of reading video. Their messages never contain a URL, which may hold a password."""

from enum import StrEnum, auto

from streamproc.errors import InputError


class NotVideoError(InputError):
    """The input is not a video, as opposed to a video that is damaged."""


class DisconnectCause(StrEnum):
    TIMEOUT = auto()
    REFUSED = auto()
    UNREACHABLE = auto()
    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    NOT_FOUND = auto()
    CERTIFICATE = auto()
    NO_DEVICE = auto()
    PERMISSION = auto()
    NOT_VIDEO = auto()
    OTHER = auto()


DISCONNECT_MESSAGES = {
    DisconnectCause.TIMEOUT: ("timed out", "check the camera and the network"),
    DisconnectCause.REFUSED: ("connection refused", "check the host and port, and that the camera is on"),
    DisconnectCause.UNREACHABLE: ("the host is unreachable", "check its name or address, and the network"),
    DisconnectCause.UNAUTHORIZED: ("wrong user name or password", "check both"),
    DisconnectCause.FORBIDDEN: ("this user may not see the stream", "check the camera's accounts"),
    DisconnectCause.NOT_FOUND: (
        "the server has no stream at this path",
        "check the URL, and that the camera is sending",
    ),
    DisconnectCause.CERTIFICATE: (
        "the TLS certificate is not trusted",
        "set the camera's `certificate` to a PEM file with its own certificate or its CA's",
    ),
    DisconnectCause.NO_DEVICE: ("no such device", "check that the camera is plugged in"),
    DisconnectCause.PERMISSION: ("permission denied", "for a local camera, add this user to the group video"),
    DisconnectCause.NOT_VIDEO: ("the response is not a video", "check the URL"),
    DisconnectCause.OTHER: ("reading failed", "check the camera and the URL"),
}


class StreamError(InputError):
    """A camera could not be opened, or its connection ended. `detail` is inserted into the message of `cause`."""

    def __init__(self, cause: DisconnectCause, detail: str | None = None) -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, detail

    def __str__(self) -> str:
        problem, remedy = DISCONNECT_MESSAGES[self.cause]
        return f"{problem} ({self.detail}); {remedy}" if self.detail else f"{problem}; {remedy}"
