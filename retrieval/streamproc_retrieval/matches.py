"""A track as a search returns it: with its score, and how it fits each term."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from streamproc_retrieval.columns import NEUTRAL_PROBABILITY
from streamproc_retrieval.records import Track
from streamproc_retrieval.scoring import is_hex_color
from streamproc_segmenter.attributes import ATTRIBUTES


@dataclass(frozen=True)
class TermFit:
    status: Literal["match", "mismatch", "unknown"]  # whether the track's own record has one of the term's values
    probability: float | None  # None if the attribute is not visible

    @classmethod
    def from_probability(
        cls, name: str, values: tuple[str, ...], record_value: str | bool | None, probability: float
    ) -> Self:
        """Compare a term with the value in a track's record. `probability` is the term's, or NULL_PROBABILITY."""
        if probability < 0:
            return cls("unknown", None)
        has_value = record_value is not None and ATTRIBUTES[name].from_record_value(record_value) in values
        has_hex_color = any(map(is_hex_color, values)) and probability >= NEUTRAL_PROBABILITY
        return cls("match" if has_value or has_hex_color else "mismatch", min(1.0, round(probability, 4)))


@dataclass(frozen=True, kw_only=True)
class Match(Track):
    """A track in a search result."""

    fit: dict[str, TermFit] = field(default_factory=dict)  # by the name of each attribute that the query has a term for
    server: str | None = None  # which server holds the track, if several were searched

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        fit = {name: TermFit(**fields) for name, fields in record.get("fit", {}).items()}
        return replace(super().from_dict(record), fit=fit)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"fit": {name: dict(vars(term_fit)) for name, term_fit in self.fit.items()}}
