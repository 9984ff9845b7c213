"""The errors that users see. A message names the file, camera or parameter, the value, and the remedy."""


class InputError(Exception):
    """An input failed, or was read only in part: exit status 1."""

    code = "bad_request"  # in ZeroMQ and HTTP replies


class UsageError(ValueError):
    """Wrong usage or configuration: exit status 2."""

    code = "bad_request"


class NotFoundError(UsageError):
    """The index has no track, alert, case or watch list of the given id or name."""

    code = "not_found"
