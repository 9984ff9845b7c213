"""The base of every section of the configuration file."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

CASE_INSENSITIVE_KEYS = {"detector", "method", "regression", "hwaccel", "transport", "mode"}  # as to their values


def _resolve_against_config_directory(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(_resolve_against_config_directory)]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class Section(BaseModel):
    """Keys match in any letter case, and a key without a value keeps its default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            raise ValueError(f"expected `key: value` lines, with keys from {', '.join(cls.model_fields)}")
        values = {}
        for raw_key, value in raw.items():
            key = str(raw_key).lower().replace("-", "_").replace(" ", "_")
            if key not in cls.model_fields:
                raise UnknownKeyError(key, list(cls.model_fields))
            if key in values:
                raise ValueError(f"{key} is given twice; keep one")
            if key == "password" and value is None:
                raise ValueError("the password is empty; put quotes around one that starts with # or &")
            values[key] = value.lower() if key in CASE_INSENSITIVE_KEYS and isinstance(value, str) else value
        return {key: value for key, value in values.items() if value is not None}


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known_keys: list[str]) -> None:
        # A line that lacks the space after its colon is parsed as one key, which may contain a password.
        self.key, colon, _ = key.partition(":")
        similar_keys = get_close_matches(self.key, known_keys, n=1) or [name for name in known_keys if self.key in name]
        remedy = f"did you mean {similar_keys[0]}?" if similar_keys else f"use one of {', '.join(known_keys)}"
        super().__init__("put a space after the colon" if colon else f"unknown key; {remedy}")
