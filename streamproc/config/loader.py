"""Resolves command-line flags, the environment and the configuration file into one `Config`."""

import os
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from pydantic import Field, ValidationError, model_validator

from streamproc.config.live import LiveConfig
from streamproc.config.section import ConfigPath, Section, UnknownKeyError
from streamproc.config.settings import Settings
from streamproc.errors import UsageError

StrPath = str | os.PathLike[str]

MESSAGES_BY_ERROR_TYPE = {
    "missing": "is missing; add it",
    "dict_type": "expected one `name: ...` entry each, with no dash before it",
    "float_parsing": "should be a number such as 2.5, with no unit",
}
POLYGON_MESSAGE = "expected a list of polygons, each of 3 or more [x, y] points in fractions (0 to 1) of the frame"


class RemoteServer(Section):
    """Another `serve` or `watch` whose index is searched together with this one."""

    endpoint: str
    key: ConfigPath | None = None
    server_key: ConfigPath | None = None
    timeout: float = Field(3, gt=0, le=86400)  # seconds

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_endpoint(cls, raw: Any) -> Any:
        return {"endpoint": raw} if isinstance(raw, str) else raw


class Config(LiveConfig, Settings):
    """Analysis settings at the top of the file apply to every camera that does not set its own."""

    models: ConfigPath | None = None
    db: ConfigPath = Field(default_factory=lambda: user_data_path("streamproc"))
    bind: str = "tcp://127.0.0.1:5555"
    events: str = "tcp://127.0.0.1:5556"
    http: str | None = None
    key: ConfigPath | None = None
    servers: list[RemoteServer] = Field(default_factory=list)
    allowed_users: list[str] = Field(default_factory=list)
    clients: list[ConfigPath] = Field(default_factory=list)

    def resolve_settings(self, camera: str | None = None, **flags: Any) -> Settings:
        """Return the analysis settings: `flags` that are not None, then the camera's, then the top-level ones."""
        values: dict[str, Any] = {}
        for section in self, self.cameras.get(camera or "", self):
            values |= section.model_dump(include=set(Settings.model_fields), exclude_unset=True)
        try:
            return Settings(**values | {key: value for key, value in flags.items() if value is not None})
        except ValidationError as error:
            raise UsageError(_format_validation_error(error)) from None


def resolve_config(path: StrPath | None = None, **flags: Any) -> Config:
    """Return the configuration of a command: `flags`, then the environment, then the file, then the defaults.

    Args:
        path: The YAML file, if any.
        flags: Values of top-level keys. An empty one counts as not given.
    """
    environment = {"db": os.environ.get("STREAMPROC_DB")}
    overrides = {key: value for source in (environment, flags) for key, value in source.items() if value}
    from_flags = validate_section(Config, overrides)
    if path is None:
        return from_flags

    from streamproc.config.yaml_file import read_yaml

    from_file = validate_section(Config, read_yaml(Path(path)) or {}, Path(path))
    return from_file.model_copy(update={key: getattr(from_flags, key) for key in overrides})


def validate_section[S: Section](section_type: type[S], values: Any, path: Path | None = None) -> S:
    """Raises UsageError. Relative paths start from the directory of `path`, or else from the working directory."""
    try:
        return section_type.model_validate(values, context=path and path.parent)
    except ValidationError as error:
        message = _format_validation_error(error)
        raise UsageError(f"{path}: {message}" if path else message) from None


def _format_validation_error(error: ValidationError) -> str:
    """Describe the first error by its key path. Values are never quoted, because one may be a password."""
    details = error.errors()[0]
    keys, cause = list(details["loc"]), details.get("ctx", {}).get("error")
    message = str(cause or details["msg"].replace("Input should", "should"))
    if isinstance(cause, UnknownKeyError):
        keys.append(cause.key)
    elif not cause and {"zones", "ignore"} & set(keys):
        message = POLYGON_MESSAGE
    else:
        message = MESSAGES_BY_ERROR_TYPE.get(details["type"], message)
    key_path = ".".join(str(key).partition("://")[0] for key in keys)
    return f"{key_path}: {message}" if key_path else message
