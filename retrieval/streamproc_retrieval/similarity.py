"""Similarity to example tracks, by hair or by hair and clothing. The search is exact, so no filter loses a match.

A similarity is a weighted sum of the cosines of the hair vectors and of the clothing vectors. Its score is a logistic
function of it, placed so that few pairs of different people reach the default threshold: see docs/search.md.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from streamproc_retrieval.columns import Columns, hash_text, stack_clothing_vectors
from streamproc_retrieval.records import StoredTrack

NEUTRAL_CLOTHING_COSINE = 0.2  # what hidden clothing counts as: the mean cosine between two different people
REJECTION_WEIGHT = 1.0  # of the amount by which a track is closer to a rejected example than to the confirmed ones
SIMILARITY_DECIMALS = 4  # the last bits depend on a row's position, and a page cursor needs a stable value
MAX_GATHERED_FRACTION = 0.05  # above this fraction of the rows, scanning all of them is faster than gathering some


@dataclass(frozen=True)
class Metric:
    """The weights of a similarity, and its calibration."""

    clothing_weight: float  # the hair has the rest
    midpoint: float  # the similarity whose score is 0.5
    slope: float  # logits per unit of similarity

    def convert_to_score(self, similarity: float) -> float:
        return 1 / (1 + math.exp(self.slope * (self.midpoint - similarity)))

    def convert_from_score(self, score: float) -> float:
        if not 0 < score < 1:
            return math.inf if score else -math.inf
        return self.midpoint + math.log(score / (1 - score)) / self.slope


HAIR_METRIC = Metric(clothing_weight=0.0, midpoint=0.875, slope=30.0)
APPEARANCE_METRIC = Metric(clothing_weight=0.5, midpoint=0.745, slope=19.0)


@dataclass(frozen=True, eq=False)
class Embedding:
    """The appearance of one example: a track, or a person in a photo."""

    model: str  # vectors of different models are never compared
    hair_vector: np.ndarray  # of unit length
    clothing_vector: np.ndarray | None = None  # of unit length; None if the clothing was not visible
    track_id: str | None = None

    @classmethod
    def from_track(cls, track: StoredTrack) -> Self:
        return cls(track.model, track.hair_vector, track.clothing_vector, track.id)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON that the `embeddings` of a query take."""
        clothing_vector = None if self.clothing_vector is None else self.clothing_vector.tolist()
        return vars(self) | {"hair_vector": self.hair_vector.tolist(), "clothing_vector": clothing_vector}


class Centroid(NamedTuple):
    """The mean directions of some examples' vectors. The clothing vector is None if none of them has one."""

    hair_vector: np.ndarray
    clothing_vector: np.ndarray | None

    @classmethod
    def from_examples(cls, examples: Sequence[Embedding]) -> Self:
        hair = np.sum([example.hair_vector for example in examples], axis=0, dtype=np.float32)
        clothing = stack_clothing_vectors([example.clothing_vector for example in examples]).sum(axis=0)
        return cls(_normalize(hair), _normalize(clothing) if clothing.any() else None)


class ExampleQuery:
    """Confirmed and rejected examples. A track is compared with the mean of the confirmed ones of its own model."""

    def __init__(self, confirmed: Sequence[Embedding], rejected: Sequence[Embedding], *, use_clothing: bool) -> None:
        has_clothing = any(example.clothing_vector is not None for example in confirmed)
        self.metric = APPEARANCE_METRIC if use_clothing and has_clothing else HAIR_METRIC
        self._confirmed: dict[int, Centroid] = {}
        self._rejected: dict[int, list[Centroid]] = {}
        for model in {example.model for example in confirmed}:
            model_hash = hash_text(model)
            self._confirmed[model_hash] = Centroid.from_examples([each for each in confirmed if each.model == model])
            self._rejected[model_hash] = [Centroid.from_examples([each]) for each in rejected if each.model == model]

    @property
    def model_hashes(self) -> list[int]:
        return list(self._confirmed)

    def find_similar(
        self, columns: Columns, mask: np.ndarray, model_hash: int, min_score: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows among `mask` whose score is at least `min_score`, and their similarities.

        Args:
            columns: Those of VECTOR_SIZES, and `has_clothing_vector`.
            mask: (n,), the candidates, whose model has the hash `model_hash`.
        """
        min_similarity, confirmed = self.metric.convert_from_score(min_score), self._confirmed[model_hash]
        if np.count_nonzero(mask) > MAX_GATHERED_FRACTION * len(mask):
            similarities = self._compute_similarities(confirmed, columns)
            rows = np.flatnonzero(mask & (similarities >= min_similarity))
            similarities = similarities.take(rows)
        else:
            rows = np.flatnonzero(mask)
            similarities = self._compute_similarities(confirmed, self._gather_rows(columns, rows))
        if rejected := self._rejected[model_hash]:
            candidates = self._gather_rows(columns, rows)
            nearest_rejected = np.max([self._compute_similarities(each, candidates) for each in rejected], axis=0)
            similarities -= REJECTION_WEIGHT * (nearest_rejected - similarities).clip(min=0)
        is_kept = similarities >= min_similarity
        return rows[is_kept], similarities[is_kept].round(SIMILARITY_DECIMALS)

    def _gather_rows(self, columns: Columns, rows: np.ndarray) -> Columns:
        names = (
            ("hair_vector", "clothing_vector", "has_clothing_vector")
            if self.metric.clothing_weight
            else ("hair_vector",)
        )
        return {name: columns[name].T[..., rows].T for name in names}  # transposed, to read the memory in order

    def _compute_similarities(self, centroid: Centroid, columns: Columns) -> np.ndarray:
        clothing_weight = self.metric.clothing_weight
        similarities = columns["hair_vector"] @ ((1 - clothing_weight) * centroid.hair_vector)
        neutral_similarity = np.float32(clothing_weight * NEUTRAL_CLOTHING_COSINE)
        if not clothing_weight or centroid.clothing_vector is None:
            similarities += neutral_similarity
        else:
            similarities += columns["clothing_vector"] @ (clothing_weight * centroid.clothing_vector)
            similarities[np.flatnonzero(~columns["has_clothing_vector"])] += neutral_similarity
        return similarities


def _normalize(vector: np.ndarray) -> np.ndarray:
    return vector / max(np.linalg.norm(vector), 1e-6)
