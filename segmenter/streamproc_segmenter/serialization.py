"""A fitted model, a dataclass of arrays and of other such models, as one .npz file. Nothing is pickled.

The keys are the dotted field names, so renaming a field breaks every saved model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np


def save_model(model: object, path: Path) -> None:
    """Write a model atomically."""
    temporary_path = path.with_name(f".{path.name}.tmp")
    with temporary_path.open("wb") as file:
        np.savez_compressed(file, **dict(_flatten_fields(model)))
    temporary_path.replace(path)


def load_model[Model](model_type: type[Model], path: Path) -> Model:
    with np.load(path, allow_pickle=False) as arrays:
        return _build_from_arrays(model_type, arrays)


def _flatten_fields(model: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in fields(model):
        part = getattr(model, field.name)
        yield from (
            _flatten_fields(part, f"{prefix}{field.name}.") if is_dataclass(part) else [(prefix + field.name, part)]
        )


def _build_from_arrays(model_type: Any, arrays: Mapping[str, np.ndarray], name: str = "") -> Any:
    if not is_dataclass(model_type):
        return arrays[name]
    parts = (_build_from_arrays(field.type, arrays, f"{name}.{field.name}".lstrip(".")) for field in fields(model_type))
    return model_type(*parts)  # type: ignore[operator]
