"""A saved query that is applied to one track at a time, as a watch list is."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from streamproc.errors import UsageError
from streamproc.search.examples import read_embeddings
from streamproc.search.options import UNDETECTED_ATTRIBUTES
from streamproc.search.query import Query
from streamproc.search.resolver import ResolvedQuery, resolve_query
from streamproc_retrieval.columns import hash_text, stack_clothing_vectors
from streamproc_retrieval.matches import TermFit
from streamproc_retrieval.paths import DIRECTION_BITS, Paths, intersect_region
from streamproc_retrieval.records import Source, StoredTrack, to_local_time
from streamproc_retrieval.scoring import (
    compute_evidence,
    compute_term_probability,
    convert_evidence_to_score,
    convert_score_to_evidence,
    extract_term_values,
)
from streamproc_retrieval.similarity import Embedding, ExampleQuery
from streamproc_segmenter.attributes import ATTRIBUTES


def compile_matcher(query: Query, cameras: Iterable[str], examples: Sequence[StoredTrack] = ()) -> TrackMatcher:
    """Resolve a query strictly. Raises UsageError for an ignored word, a time, or a query that selects everyone.

    Args:
        cameras: The names of all cameras.
        examples: The tracks to compare with, besides the query's `embeddings`. Its `like` is not looked up.
    """
    resolved = resolve_query(query.replace(strict=True), cameras, to_local_time(time.time()))
    confirmed, rejected = read_embeddings(query)
    confirmed += map(Embedding.from_track, examples)
    if any(resolved.period) or query.photo or query.source or (query.like and not confirmed):
        raise UsageError("a watch list takes a description, cameras and example tracks, but no time, source or photo")
    for name in UNDETECTED_ATTRIBUTES.intersection(resolved.terms):
        raise UsageError(f"a watch list can't name {ATTRIBUTES[name].label}, which the models do not detect; remove it")
    if not (resolved.terms or resolved.cameras or confirmed or query.region):
        raise UsageError("a watch list can't be empty; describe hair or clothing, or give an example track")
    example_query = ExampleQuery(confirmed, rejected, use_clothing=query.match == "appearance") if confirmed else None
    return TrackMatcher(resolved, example_query)


@dataclass(frozen=True)
class TrackMatcher:
    resolved: ResolvedQuery
    examples: ExampleQuery | None

    @property
    def summary(self) -> str:
        return self.resolved.format_summary()

    def score_track(self, source: Source, track: StoredTrack) -> float | None:
        """Return the score that a search would give, or None if the track should raise no alert.

        An alert interrupts somebody, so this is stricter than a search: no value of the track's record may
        contradict a term, most terms must be visible, and so must a color if the query names any.
        """
        query, cameras = self.resolved.query, self.resolved.cameras
        if (cameras and source.camera not in cameras) or (track.stationary and not query.include_stationary):
            return None
        score = self._score_terms(track) if self.resolved.terms else 1.0
        if score is not None and self.examples:
            score = self._score_similarity(track, self.examples)
        return round(score, 4) if score is not None and self._follows_path(track) else None

    def _score_terms(self, track: StoredTrack) -> float | None:
        terms = self.resolved.terms
        scalars = extract_term_values(track, terms)
        probabilities, visible_names = [], []
        for name, values in terms.items():
            probabilities.append(compute_term_probability(scalars, name, values))
            record_value = getattr(getattr(track, ATTRIBUTES[name].group), name)
            status = TermFit.from_probability(name, values, record_value, float(probabilities[-1])).status
            if status == "mismatch":
                return None
            visible_names += [name] * (status == "match")
        color_names = {name for name in terms if name.endswith("color")}
        if 2 * len(visible_names) <= len(terms) or (color_names and color_names.isdisjoint(visible_names)):
            return None
        evidence = compute_evidence(probabilities)
        if evidence < convert_score_to_evidence(self.resolved.query.min_score, len(terms)):
            return None
        return convert_evidence_to_score(float(evidence), len(terms))

    def _score_similarity(self, track: StoredTrack, examples: ExampleQuery) -> float | None:
        if (model_hash := hash_text(track.model)) not in examples.model_hashes:
            return None
        vectors = {
            "hair_vector": track.hair_vector[None],
            "clothing_vector": stack_clothing_vectors([track.clothing_vector]),
            "has_clothing_vector": np.array([track.clothing_vector is not None]),
        }
        _, similarities = examples.find_similar(vectors, np.array([True]), model_hash, self.resolved.query.min_score)
        return examples.metric.convert_to_score(float(similarities[0])) if len(similarities) else None

    def _follows_path(self, track: StoredTrack) -> bool:
        query = self.resolved.query
        if track.trajectory.duration_s < (query.min_duration or 0):
            return False
        if not (query.region or query.direction):
            return True
        path = Paths.from_rows([track.trajectory.to_rows()], np.array([track.frame_size]))
        has_direction = not query.direction or path.directions[0] & DIRECTION_BITS[query.direction]
        return bool(
            has_direction and (not query.region or intersect_region(path.points, path.point_counts, query.region)[0])
        )
