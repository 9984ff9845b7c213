"""How well a track's attributes fit the terms of a query.

A term is an attribute with the values that it may have. The score is the geometric mean of the terms' probabilities,
so one threshold suits any number of terms. Tracks are ranked by the product, their evidence, which has the same order.
Every function takes either columns (n,) or the scalars of one track.
"""

import operator
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from streamproc_retrieval.color_similarity import compute_color_similarity, embed_hex_color
from streamproc_retrieval.columns import COLOR_COLUMNS, NULL_PROBABILITY, TERM_COLUMNS
from streamproc_retrieval.records import StoredTrack

Terms = Mapping[str, tuple[str, ...]]  # by attribute name: any of these values. A hair color may be "#rrggbb"

# A witness or the model is sometimes wrong, so no single term can rule a track out of a long description.
MIN_PROBABILITY, MAX_PROBABILITY = np.float32(0.02), np.float32(1)


def compute_term_probability(columns: Mapping[str, Any], name: str, values: tuple[str, ...]) -> np.ndarray:
    """Return the probability that the attribute `name` has any of `values`, or NULL_PROBABILITY."""
    named = [columns[TERM_COLUMNS[name, value]] for value in values if not is_hex_color(value)]
    if len(named) == len(values) == 1:
        return named[0]
    alternatives = [reduce(np.add, named)] if named else []
    for color in filter(is_hex_color, values):
        alternatives.append(compute_color_similarity([columns[axis] for axis in COLOR_COLUMNS], color))
    return np.fmax(reduce(np.maximum, alternatives), NULL_PROBABILITY)


def compute_evidence(probabilities: Iterable[np.ndarray]) -> np.ndarray:
    """Multiply the probabilities of one or more terms, of which a null one is neutral."""
    return reduce(operator.imul, map(_compute_factor, probabilities))


def convert_evidence_to_score(evidence: float, term_count: int) -> float:
    return evidence ** (1 / term_count)


def convert_score_to_evidence(score: float, term_count: int) -> np.float32:
    return np.float32(score**term_count * (1 - 1e-6))  # so that float32 rounding excludes no score equal to `score`


def list_term_columns(terms: Terms) -> list[str]:
    """Return the names of the columns that `compute_term_probability` reads for `terms`."""
    return [
        *COLOR_COLUMNS,
        *(TERM_COLUMNS[name, value] for name in terms for value in terms[name] if not is_hex_color(value)),
    ]


def extract_term_values(track: StoredTrack, terms: Terms) -> dict[str, np.float32]:
    """Return one track's values for those columns."""
    scalars: dict[str, np.float32] = {}
    for name, values in terms.items():
        distribution = track.probabilities.get(name)
        for value in values:
            if is_hex_color(value):
                point = embed_hex_color(track.hair.rgb) if track.hair.rgb else np.full(3, np.nan, np.float32)
                scalars |= dict(zip(COLOR_COLUMNS, point, strict=True))
            else:
                scalars[TERM_COLUMNS[name, value]] = np.float32(
                    distribution.get(value, 0) if distribution else NULL_PROBABILITY
                )
    return scalars


def is_hex_color(value: str) -> bool:
    return value.startswith("#")


def _compute_factor(probability: np.ndarray) -> np.ndarray:
    factor = np.asarray(np.abs(probability))
    return factor.clip(MIN_PROBABILITY, MAX_PROBABILITY, out=factor)
