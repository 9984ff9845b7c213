"""Scores a clip's tracks against CLIP.bodies.csv, and the optional CLIP.hair.csv and CLIP.people.csv."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import motmetrics
import numpy as np
from scipy.optimize import linear_sum_assignment

from streamproc.datasets.labels import BOX_COLUMNS, Labels, read_table
from streamproc.errors import UsageError
from streamproc_detectors.boxes import get_centers, get_sizes
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_segmenter.attributes import ATTRIBUTES

type TrackRecord = Mapping[str, Any]  # as `query --json` prints it

CLEAR_BODY_PX = 140  # such a body has a head of about 20 px
CLEAR_VISIBILITY = 0.6
MIN_CLEAR_DURATION_S = 0.98  # a person who is clear for this long should be found
TIME_TOLERANCE_S = 0.02
MAJORITY_VALUES = {"color": "black", "length": "short", "hat": "bare"}
CLOTHING_FIELDS = "upper_color", "lower_color"
NO_MATCH_COST = 9


@dataclass(frozen=True)
class BodyTable:
    """One row for each person in each frame."""

    times_s: np.ndarray
    person_ids: np.ndarray
    xyxy: np.ndarray
    is_clear: np.ndarray  # counted, mostly visible, and large enough

    @classmethod
    def from_csv(cls, path: Path) -> Self:
        columns = "seconds", "person", *BOX_COLUMNS, "visible"
        rows = read_table(path, (*columns, "counted"))
        table = np.reshape([[*map(row.parse_number, columns), row.parse_boolean("counted")] for row in rows], (-1, 8))
        if len(np.unique(table[:, 0])) < 2:
            raise UsageError(f"{path}: expected rows for at least two frames")
        xyxy, visibility, is_counted = table[:, 2:6], table[:, 6], table[:, 7] == 1
        is_whole_and_large = (get_sizes(xyxy)[:, 1] >= CLEAR_BODY_PX) & (xyxy[:, 1] >= 0)
        return cls(
            table[:, 0],
            table[:, 1].astype(int),
            xyxy,
            is_counted & (visibility >= CLEAR_VISIBILITY) & is_whole_and_large,
        )


class Ownership(NamedTuple):
    frame_count: int  # in which the track is on this person
    track_index: int


def compute_track_scores(tracks: Sequence[TrackRecord], clip: Path) -> dict[str, float]:
    """Return the scores that docs/tracking.md defines."""
    bodies = BodyTable.from_csv(clip.with_suffix(".bodies.csv"))
    track_by_row, frame_counts = _assign_tracks(bodies, [Trajectory.from_rows(track["path"]) for track in tracks])
    tracks_by_person: dict[int, list[Ownership]] = defaultdict(list)
    matched_frame_count = 0
    for track_index, frame_count in enumerate(frame_counts):
        votes = Counter(bodies.person_ids[track_by_row == track_index].tolist())
        if votes and 2 * votes.total() >= frame_count:
            [(person_id, vote_count)] = votes.most_common(1)
            tracks_by_person[person_id].append(Ownership(vote_count, track_index))
            matched_frame_count += votes.total()

    frame_interval_s = np.median(np.diff(np.unique(bodies.times_s)))
    clear_counts = Counter(bodies.person_ids[bodies.is_clear].tolist())
    expected_ids = [
        person_id for person_id, count in clear_counts.items() if count * frame_interval_s >= MIN_CLEAR_DURATION_S
    ]
    if not expected_ids:
        raise UsageError(
            f"{clip.with_suffix('.bodies.csv')}: nobody is counted, visible and {CLEAR_BODY_PX} px high for 1 s"
        )
    track_counts = [len(tracks_by_person[person_id]) for person_id in expected_ids if person_id in tracks_by_person]
    ownerships = [ownership for owned in tracks_by_person.values() for ownership in owned]
    scores = {
        "people": len(expected_ids),
        "people_found": len(track_counts) / len(expected_ids),
        "head_recall": float((track_by_row[bodies.is_clear] >= 0).mean()),
        "tracks_per_person": sum(track_counts) / max(len(track_counts), 1),
        "false_tracks": 1 - len(ownerships) / max(len(tracks), 1),
        "purity": sum(ownership.frame_count for ownership in ownerships) / max(matched_frame_count, 1),
        "idf1": _compute_idf1(bodies, track_by_row, frame_counts),
    }
    longest_tracks = {person_id: tracks[max(owned).track_index] for person_id, owned in tracks_by_person.items()}
    return scores | _score_attributes(longest_tracks, clip)


def match_heads_to_bodies(heads: np.ndarray, bodies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Match `heads` (n, 4) one to one with the `bodies` (m, 4) at whose top they are. Returns both sets of indices."""
    body_width, body_height = get_sizes(bodies).T
    head_x, head_y = get_centers(heads).T[..., None]
    x_offset, y_offset = abs(head_x - get_centers(bodies)[:, 0]) / body_width, (head_y - bodies[:, 1]) / body_height
    size_ratio = get_sizes(heads)[:, 1:] / body_height
    fits = (x_offset < 0.5) & (y_offset > -0.03) & (y_offset < 0.22) & (size_ratio > 0.06) & (size_ratio < 0.4)
    costs = np.where(fits, x_offset + 3 * abs(y_offset - 0.08), NO_MATCH_COST)
    head_indices, body_indices = linear_sum_assignment(costs)
    is_match = fits[head_indices, body_indices]
    return head_indices[is_match], body_indices[is_match]


def _assign_tracks(bodies: BodyTable, trajectories: Sequence[Trajectory]) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of the track on each row of `bodies`, or -1; and the number of frames that each track spans."""
    track_by_row, frame_counts = np.full(len(bodies.times_s), -1), np.zeros(len(trajectories), int)
    starts_s, ends_s = np.reshape([(track.start_s, track.end_s) for track in trajectories], (-1, 2)).T
    for seconds in np.unique(bodies.times_s):
        rows = np.flatnonzero(bodies.times_s == seconds)
        active = np.flatnonzero((starts_s - TIME_TOLERANCE_S <= seconds) & (seconds <= ends_s + TIME_TOLERANCE_S))
        heads = np.array([trajectories[index].interpolate(seconds) for index in active.tolist()]).reshape(-1, 4)
        head_indices, body_indices = match_heads_to_bodies(heads, bodies.xyxy[rows])
        track_by_row[rows[body_indices]] = active[head_indices]
        frame_counts[active] += 1
    return track_by_row, frame_counts


def _compute_idf1(bodies: BodyTable, track_by_row: np.ndarray, frame_counts: np.ndarray) -> float:
    """Return IDF1 over the clear bodies. A head on another body is ignored; one on no body is a false positive."""
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for seconds in np.unique(bodies.times_s):
        rows = np.flatnonzero((bodies.times_s == seconds) & bodies.is_clear)
        track_indices = track_by_row[rows][track_by_row[rows] >= 0]
        distances = np.where(track_by_row[rows, None] == track_indices, 0.0, np.nan)
        accumulator.update(bodies.person_ids[rows], track_indices, distances)
    # IDF1 does not depend on when a false positive occurs, so they are appended as frames without people.
    unmatched_counts = frame_counts - np.bincount(track_by_row[track_by_row >= 0], minlength=len(frame_counts))
    for count in range(unmatched_counts.max(initial=0)):
        accumulator.update([], np.flatnonzero(unmatched_counts > count), [])
    return float(motmetrics.metrics.create().compute(accumulator, metrics=["idf1"], return_dataframe=False)["idf1"])


def _score_attributes(tracks_by_person: Mapping[int, TrackRecord], clip: Path) -> dict[str, float]:
    """A person without a track, and a null, are wrong."""
    scores = {}
    hair_labels = _read_labels(clip.with_suffix(".hair.csv"), tuple(MAJORITY_VALUES))
    clothing_labels = _read_labels(clip.with_suffix(".people.csv"), CLOTHING_FIELDS)
    for field in (*MAJORITY_VALUES, *CLOTHING_FIELDS):
        # People with the majority value weigh as much as all others, so that a constant answer scores about 0.5.
        results_by_group = defaultdict(list)
        for person_id, labels in clothing_labels if field in CLOTHING_FIELDS else hair_labels:
            if accepted := labels.get(field):
                is_right = _get_value(tracks_by_person.get(person_id), field) in accepted
                results_by_group[MAJORITY_VALUES.get(field) in accepted].append(is_right)
        if results_by_group:
            scores[f"{field}_right"] = float(np.mean([np.mean(results) for results in results_by_group.values()]))
    return scores


def _read_labels(path: Path, fields: Sequence[str]) -> list[tuple[int, Labels]]:
    """Return each person's id and labels for `fields`, or an empty list if `path` does not exist."""
    rows = read_table(path, ["person"]) if path.exists() else ()
    return [
        (
            int(row.parse_number("person")),
            replace(row, cells={name: row.cells.get(name, "") for name in fields}).parse_labels(),
        )
        for row in rows
    ]


def _get_value(track: TrackRecord | None, field: str) -> str | None:
    attribute = ATTRIBUTES[field]
    value = track[attribute.group][field] if track else None
    return None if value is None else attribute.from_record_value(value)
