"""The sections of the configuration file that `watch` uses."""

import os
import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from streamproc.config.schedule import parse_weekly_period
from streamproc.config.section import ConfigPath, Name, Section
from streamproc.config.settings import Settings, Zone
from streamproc.errors import UsageError

VARIABLE = re.compile(r"\$\{(\w+)\}")


def expand_variables(text: str) -> str:
    """Replace each ${NAME} by that environment variable. Raises UsageError if it is not set."""
    try:
        return VARIABLE.sub(lambda variable: os.environ[variable[1]], text)
    except KeyError as error:
        raise UsageError(f"the environment variable {error.args[0]} is not set; export it first") from None


def _make_shorthand(key: str) -> BeforeValidator:
    """Return a validator that reads a string in place of a section as the section's `key`."""
    return BeforeValidator(lambda raw: {key: raw} if isinstance(raw, str) else raw)


def _check_weekly_period(text: str) -> str:
    parse_weekly_period(text)
    return text


ONE_OR_MORE = BeforeValidator(lambda raw: [raw] if isinstance(raw, str) else raw)
Names = Annotated[tuple[Name, ...], ONE_OR_MORE]
Schedule = Annotated[tuple[Annotated[str, AfterValidator(_check_weekly_period)], ...], ONE_OR_MORE]
RecordingMode = Literal["off", "tracks", "continuous"]


class Recording(Section):
    mode: RecordingMode = "off"
    before_s: float = Field(3, ge=0, le=60, description="In the mode `tracks`: how much to keep before each track.")
    after_s: float = Field(3, ge=0, le=600)


class Camera(Section, Settings):
    """`${NAME}` in the URL, user name or password stands for that environment variable."""

    models: ConfigPath | None = None
    url: str = Field(repr=False)
    username: str | None = None
    password: str | None = Field(None, repr=False)
    transport: Literal["tcp", "udp"] = "tcp"
    certificate: ConfigPath | None = None
    record: Annotated[Recording, _make_shorthand("mode")] = Field(default_factory=Recording)


class WatchListDefinition(Section):
    text: str = ""
    threshold: float | None = Field(None, gt=0, le=1)
    cameras: Names = ()
    zones: tuple[Zone, ...] = ()
    schedule: Schedule = ()
    cooldown_s: float = Field(0, ge=0)
    expires_at: datetime | None = None
    paused: bool = False

    @field_validator("expires_at", mode="before")
    @classmethod
    def _parse_expiry(cls, raw: object) -> datetime:
        """A time without an offset is local."""
        try:
            return datetime.fromisoformat(str(raw)).astimezone()
        except ValueError, OverflowError:
            raise ValueError(f"expected an ISO 8601 time such as 2030-01-31T18:00, got {str(raw)[:40]!r}") from None


class Retention(Section):
    days: float | None = Field(None, gt=0, le=36500)
    gigabytes: float | None = Field(None, gt=0)
    min_free_gigabytes: float = Field(1, ge=0, description="Recording leaves this much of the disk free.")


class Webhook(Section):
    """`${NAME}` in the URL or a header's value stands for that environment variable."""

    url: str = Field(repr=False)
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    watchlists: Names = ()


class Mqtt(Section):
    """`${NAME}` in the host, user name or password stands for that environment variable."""

    host: Name
    port: int | None = Field(None, ge=1, le=65535)
    username: str | None = None
    password: str | None = Field(None, repr=False)
    tls: bool = False
    certificate: ConfigPath | None = None
    topic_prefix: str = Field("streamproc", pattern=r"^[\w-]+(/[\w-]+)*$")
    discovery_prefix: str = Field("homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")


class LiveConfig(Section):
    """The top-level keys for live cameras."""

    cameras: dict[Name, Annotated[Camera, _make_shorthand("url")]] = Field(default_factory=dict)
    watchlists: dict[Name, Annotated[WatchListDefinition, _make_shorthand("text")]] = Field(default_factory=dict)
    record: Annotated[Recording, _make_shorthand("mode")] = Field(default_factory=Recording)
    retention: Retention = Field(default_factory=Retention)
    webhooks: list[Annotated[Webhook, _make_shorthand("url")]] = Field(default_factory=list)
    mqtt: Annotated[Mqtt, _make_shorthand("host")] | None = None

    def resolve_recording(self, camera: str) -> Recording:
        """Return the top-level `record`, overridden by the keys of the camera's own."""
        own_recording = self.cameras.get(camera, self).record
        return self.record.model_copy(update=own_recording.model_dump(exclude_unset=True))
