"""The options of one `index` command, and the settings that they give each recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from streamproc.config.loader import Config
from streamproc.config.settings import Settings
from streamproc.indexing.checkpoint import IndexingCheckpoint
from streamproc.indexing.name_pattern import NamePattern
from streamproc.indexing.start_time import read_name_start


@dataclass(frozen=True, kw_only=True)
class IndexingOptions:
    config: Config
    has_config_file: bool
    setting_flags: Mapping[str, Any]  # by the names of `Settings`; None where the option is absent
    camera: str | None
    start: datetime | None
    name_pattern: NamePattern | None
    name_zone: ZoneInfo | None
    reanalyze: bool

    def resolve_start(self, path: Path) -> datetime | None:
        """Return the start that the options give a file, if any."""
        if self.start or not self.name_pattern:
            return self.start
        return read_name_start(path, self.name_pattern, self.name_zone)

    def resolve_rotate_option(self, checkpoint: IndexingCheckpoint) -> int | None:
        """Return this command's `--rotate`, or else the last one that the recording was given."""
        rotate = self.setting_flags["rotate"]
        return checkpoint.rotate_option if rotate is None else int(rotate)

    def resolve_settings(self, camera: str, checkpoint: IndexingCheckpoint) -> Settings:
        """Return a source's settings. `--reanalyze` without a configuration file keeps those of its last analysis."""
        flags = {name: value for name, value in self.setting_flags.items() if value is not None}
        if self.reanalyze and not self.has_config_file:
            flags = {**(checkpoint.settings or {}), **flags}
        if (rotate := self.resolve_rotate_option(checkpoint)) is not None:
            flags["rotate"] = rotate
        return self.config.resolve_settings(camera, **flags)
