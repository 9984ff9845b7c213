"""Which tracks match a query, and in what order."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamproc_retrieval.columns import BOUND_COLUMNS, Columns
from streamproc_retrieval.paths import DIRECTION_BITS, Region, gather_points, intersect_region
from streamproc_retrieval.scoring import (
    Terms,
    compute_evidence,
    compute_term_probability,
    convert_evidence_to_score,
    convert_score_to_evidence,
)
from streamproc_retrieval.similarity import ExampleQuery
from streamproc_segmenter.attributes import TERMS

BLOCK_SIZE = 1 << 17  # rows at a time, so that intermediate arrays stay in the processor's cache
REQUIRED_TERM_COUNTS = {name: index + 1 for index, (name, _) in enumerate(TERMS)}  # for a model to know an attribute


class SortKey(NamedTuple):
    """A position in a ranking, which is in descending order of this tuple."""

    primary: float  # the evidence, the similarity, or the start time (negated for oldest first)
    start: float
    id_hash: float


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """A query, in the terms of the columns."""

    min_score: float
    terms: Terms = field(default_factory=dict)
    examples: ExampleQuery | None = None
    camera_ids: Sequence[int] | None = None  # None means all, here and below
    source_ids: Sequence[int] | None = None
    excluded_row_ids: Sequence[int] = ()
    since: float = -math.inf  # POSIX time
    until: float = math.inf
    region: Region | None = None
    direction: str | None = None
    min_duration_s: float | None = None
    include_stationary: bool = False

    @property
    def is_scored(self) -> bool:
        return bool(self.terms or self.examples)

    def convert_to_score(self, value: float) -> float:
        """Convert one of `Ranking.values` to a score from 0 to 1. With examples, the terms only filter."""
        if self.examples:
            return self.examples.metric.convert_to_score(value)
        return convert_evidence_to_score(value, len(self.terms)) if self.terms else 1.0


@dataclass
class Omissions:
    """Counts of the tracks in scope that a search could not evaluate in full, or left out."""

    unjudged: Counter[str] = field(default_factory=Counter)  # by a null attribute, unknown "time" or other "model"
    missing_attributes: Counter[str] = field(default_factory=Counter)  # by an attribute that the model did not know
    stationary_count: int = 0  # would have matched


class Page(NamedTuple):
    rows: np.ndarray
    scores: list[float]
    sort_keys: list[SortKey]
    has_more: bool


@dataclass(frozen=True)
class Ranking:
    """All matches of a query, unsorted."""

    columns: Columns
    criteria: Criteria
    rows: np.ndarray  # (m,), indices into the columns
    values: np.ndarray  # (m,), the evidence or the similarity; undefined if the query is not scored
    omissions: Omissions

    def select_page(self, size: int, after: SortKey | None = None, *, chronological: bool = False) -> Page:
        """Return the first `size` matches that rank below `after`: the best, else the newest, or the oldest."""
        starts, id_hashes = self.columns["start"], self.columns["id_hash"]
        rows, values = self.rows, self.values
        if self.criteria.is_scored and not chronological:
            primary = values
        else:
            primary = -starts.take(rows) if chronological else starts.take(rows)
        if after:
            is_below, tied = primary < after.primary, np.flatnonzero(primary == after.primary)
            tied_starts, tied_hashes = starts[rows[tied]], id_hashes[rows[tied]]
            is_below[tied] = (tied_starts < after.start) | (tied_starts == after.start) & (tied_hashes < after.id_hash)
            rows, values, primary = rows[is_below], values[is_below], primary[is_below]
        top = find_top_indices(primary, size)
        keys = primary[top], starts[rows[top]], id_hashes[rows[top]]
        order = np.lexsort(keys[::-1])[::-1][:size]
        sort_keys = list(map(SortKey, *(key[order].tolist() for key in keys), strict=True))
        scores = [self.criteria.convert_to_score(value) for value in values[top[order]].tolist()]
        return Page(rows[top[order]], scores, sort_keys, has_more=len(rows) > size)


def rank_tracks(columns: Columns, path_points: np.ndarray, criteria: Criteria) -> Ranking:
    """Apply the hard filters, then the terms, and only then compare embeddings.

    Args:
        columns: With the vector columns if `criteria` has examples.
        path_points: (m, 2), which the column `path_offset` refers to.
    """
    track_count, match_count, omissions = len(columns["row_id"]), 0, Omissions()
    all_rows, all_values = np.empty(track_count, np.int64), np.empty(track_count, np.float32)
    for first in range(0, track_count, BLOCK_SIZE):
        block = {name: column[first : first + BLOCK_SIZE] for name, column in columns.items()}
        mask = _apply_filters(block, path_points, criteria, omissions)
        if not mask.any():
            continue
        rows, values = _score_block(block, mask, criteria, omissions)
        output = slice(match_count, match_count + len(rows))
        np.add(rows, first, out=all_rows[output])
        all_values[output] = values
        match_count += len(rows)
    return Ranking(columns, criteria, all_rows[:match_count], all_values[:match_count], omissions)


def find_top_indices(values: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` highest values, and of any that tie with the lowest of them."""
    if len(values) <= count:
        return np.arange(len(values))
    # The count-th highest of a sample is a bound that few values pass, and far cheaper than partitioning them all.
    sample = values[:: max(1, len(values) // (count * 500))]
    candidates = np.flatnonzero(values >= np.partition(sample, -count)[-count])
    candidate_values = values[candidates]
    return candidates[candidate_values >= np.partition(candidate_values, -count)[-count]]


def _apply_filters(block: Columns, path_points: np.ndarray, criteria: Criteria, omissions: Omissions) -> np.ndarray:
    mask = np.ones(len(block["row_id"]), bool)
    for name, ids in ("camera_id", criteria.camera_ids), ("source_id", criteria.source_ids):
        if ids is not None:
            # NumPy compares a few ids one by one under kind="sort", which is faster than its lookup table.
            mask &= np.isin(block[name], np.array(ids, np.int32), kind="sort" if len(ids) < 16 else None)
    if criteria.direction:
        mask &= block["directions"] & DIRECTION_BITS[criteria.direction] != 0
    if criteria.min_duration_s:
        mask &= block["end"] - block["start"] >= criteria.min_duration_s - 1e-4  # times are stored in milliseconds
    if criteria.since > -math.inf or criteria.until < math.inf:
        omissions.unjudged["time"] += _count(mask & ~block["is_dated"])
        mask &= block["is_dated"] & (block["end"] >= criteria.since) & (block["start"] <= criteria.until)
    for row_id in criteria.excluded_row_ids:
        if block["row_id"][0] <= row_id <= block["row_id"][-1]:
            mask &= block["row_id"] != row_id
    if criteria.region:
        _filter_by_region(block, path_points, criteria.region, mask)
    return mask


def _filter_by_region(block: Mapping[str, np.ndarray], points: np.ndarray, region: Region, mask: np.ndarray) -> None:
    """Clear `mask` where the path misses the region. Bounding boxes decide most tracks."""
    x1, y1, x2, y2 = region
    left, top, right, bottom = (block[name] for name in BOUND_COLUMNS)
    mask &= (right >= x1) & (left <= x2) & (bottom >= y1) & (top <= y2)
    # A path that overlaps the region on one axis, and lies within it on the other, must touch it.
    is_decided = (left >= x1) & (right <= x2) | (top >= y1) & (bottom <= y2)
    rows = np.flatnonzero(mask & ~is_decided)
    if len(rows):
        point_counts = block["point_count"][rows]
        mask[rows] = intersect_region(
            gather_points(points, block["path_offset"][rows], point_counts), point_counts, region
        )


def _score_block(
    block: Columns, mask: np.ndarray, criteria: Criteria, omissions: Omissions
) -> tuple[np.ndarray, np.ndarray | float]:
    """Return the matching rows among `mask`, and their evidence or similarity."""
    if not criteria.is_scored:
        return np.flatnonzero(mask), 0.0
    if criteria.terms:
        evidence = _apply_terms(block, mask, criteria, omissions)
    if criteria.examples:
        rows, values = _compare_with_examples(block, mask, criteria.examples, criteria.min_score, omissions)
    else:
        rows = np.flatnonzero(mask)
        values = evidence.take(rows)
    if criteria.include_stationary:
        return rows, values
    is_moving = ~block["is_stationary"].take(rows)
    omissions.stationary_count += len(rows) - _count(is_moving)
    return rows[is_moving], values[is_moving]


def _apply_terms(block: Columns, mask: np.ndarray, criteria: Criteria, omissions: Omissions) -> np.ndarray:
    """Return the evidence, and clear `mask` where it is too low or none of the terms is visible."""
    probabilities, is_all_null, min_term_count = [], np.ones_like(mask), block["term_count"].min()
    for name, values in criteria.terms.items():
        probabilities.append(compute_term_probability(block, name, values))
        is_null = probabilities[-1] < 0
        is_all_null &= is_null
        if min_term_count < REQUIRED_TERM_COUNTS[name]:
            omissions.missing_attributes[name] += _count(mask & (block["term_count"] < REQUIRED_TERM_COUNTS[name]))
        omissions.unjudged[name] += _count(mask & is_null)
    evidence = compute_evidence(probabilities)
    mask &= ~is_all_null
    mask &= evidence >= convert_score_to_evidence(criteria.min_score, len(criteria.terms))
    return evidence


def _compare_with_examples(
    block: Columns, mask: np.ndarray, examples: ExampleQuery, min_score: float, omissions: Omissions
) -> tuple[np.ndarray, np.ndarray]:
    omissions.unjudged["model"] += _count(mask)
    results = []
    for model_hash in examples.model_hashes:
        is_comparable = mask & (block["model_hash"] == model_hash)
        omissions.unjudged["model"] -= _count(is_comparable)
        results.append(examples.find_similar(block, is_comparable, model_hash, min_score))
    all_rows, all_similarities = zip(*results, strict=True)
    return np.concatenate(all_rows), np.concatenate(all_similarities)


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))
