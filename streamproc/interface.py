"""The interface through which the current call arrived, for the audit log. A new thread starts with the default."""

from contextvars import ContextVar
from typing import Literal

Interface = Literal["cli", "python", "zeromq", "http"]
current_interface: ContextVar[Interface] = ContextVar("current_interface", default="python")
