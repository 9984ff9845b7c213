"""How far a source has been analyzed, and with which settings and models."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc_retrieval.records import make_track_id

# The settings that change results, in the order in which they are hashed. A stored hash that differs causes a new
# analysis, so this list is frozen: put a new setting in HASHED_UNLESS_DEFAULT.
HASHED_SETTINGS = "detector", "method", "regression", "fps", "min_head_px", "zones", "ignore", "models"
HASHED_UNLESS_DEFAULT: tuple[str, ...] = ("rotate",)
# The keys of `Source.progress` that format 1 named differently from the fields.
STORED_KEYS = {"settings_hash": "recipe", "chunk_number": "piece", "open_track_ids": "open", "file_stamp": "stamp"}


def hash_settings(settings: Settings) -> str:
    """Return the hash that decides whether a recording must be analyzed again."""
    values = settings.model_dump(mode="json")
    changed = settings.model_dump(exclude_defaults=True)
    names = [*HASHED_SETTINGS, *(name for name in HASHED_UNLESS_DEFAULT if name in changed)]
    return make_track_id(json.dumps({name: values[name] for name in names}, separators=(",", ":"), ensure_ascii=False))


@dataclass(frozen=True, kw_only=True)
class IndexingCheckpoint:
    """The typed form of `Source.progress`. Format 1 lacks `analysis_id` and the fields after it."""

    settings_hash: str | None = None
    chunk_number: int = 0  # of the next chunk. It stays at the last one, which is analyzed again if the file grows
    open_track_ids: tuple[str, ...] = ()  # the tracks that may continue in that chunk
    file_stamp: tuple[int, int] | None = None  # the file's size, and its modification time in nanoseconds
    fingerprint: tuple[int, int] | None = None  # a count of the file's first packets, and their CRC
    analysis_id: str | None = None  # of the models
    settings: Mapping[str, Any] | None = None  # the hashed settings that differ from the defaults, except `models`
    rotate_option: int | None = None  # the last `--rotate`, which stays with the recording
    container_start: float | None = None  # the start by the container's clock, in seconds since 1970

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls().restart(settings)

    @classmethod
    def from_progress(cls, progress: Mapping[str, Any]) -> Self:
        values: dict[str, Any] = {}
        for name in cls.__dataclass_fields__:
            if (value := progress.get(STORED_KEYS.get(name, name))) is not None:
                values[name] = tuple(value) if isinstance(value, list) else value
        return cls(**values)

    def to_progress(self) -> dict[str, Any]:
        return {STORED_KEYS.get(name, name): value for name, value in vars(self).items() if value is not None}

    def rewind(self) -> Self:
        """Return the checkpoint at the first chunk."""
        return replace(self, chunk_number=0, open_track_ids=())

    def restart(self, settings: Settings) -> Self:
        """Return the checkpoint of a new analysis with `settings` and the models that they select."""
        stored_names = {*HASHED_SETTINGS, *HASHED_UNLESS_DEFAULT} - {"models"}
        return replace(
            self.rewind(),
            settings_hash=hash_settings(settings),
            analysis_id=load_models(settings).analysis_id,
            settings=settings.model_dump(mode="json", include=stored_names, exclude_defaults=True),
        )

    def is_outdated(self, settings: Settings, *, compare_models: bool) -> bool:
        """Whether the source was analyzed with other settings or, if `compare_models`, with other models."""
        if self.settings_hash != hash_settings(settings):
            return True
        return compare_models and self.analysis_id != load_models(settings).analysis_id
