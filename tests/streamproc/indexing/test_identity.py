"""Ids, tombstones and stitching in a real index, with a simulated analysis of scripted people."""

from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

import streamproc
from streamproc.analysis.track_result import TrackResult
from streamproc.analysis.view_evidence import ViewEvidence
from streamproc.cases.operations import add_to_case, get_case
from streamproc.deletion import forget_ids
from streamproc.indexing.chunk_writer import store_chunk
from streamproc.indexing.chunks import OVERLAP_S
from streamproc.indexing.frame_digests import ChunkDigests
from streamproc.indexing.identity import find_same_heads
from streamproc.indexing.recognition import read_file_stamp
from streamproc.indexing.span import AnalyzedSpan
from streamproc.indexing.transforms import rotate_boxes
from streamproc.store import open_store
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import Source
from streamproc_retrieval.sqlite.recordings import list_overlapping_tracks, list_source_keys
from tests.support.factories import NINE, make_stored_track

HEAD_PX = 50
FILE_DURATION_S, CHUNK_DURATION_S = 12, 4


@dataclass(frozen=True)
class Person:
    number: int  # selects the clothing vector. Everybody has the same hair
    start_s: float
    end_s: float
    x: tuple[float, float] = (100, 700)
    y: float = 100
    stationary: bool = False

    def to_track(self, offset_s, start_s, end_s, fps, rng):
        times_s = np.arange(np.ceil(start_s * fps), np.ceil(end_s * fps)) / fps
        times_s = times_s[(self.start_s <= times_s + offset_s) & (times_s + offset_s <= self.end_s)]
        if len(times_s) < 3:
            return None
        x = np.interp(times_s + offset_s, (self.start_s, self.end_s), self.x)
        boxes = x[:, None] * [1, 0, 1, 0] + [0, self.y, HEAD_PX, self.y + HEAD_PX] + rng.normal(0, 1, (len(x), 4))
        path = np.column_stack([times_s, boxes]).tolist()
        clothing_vector = np.eye(64, dtype=np.float32)[self.number]
        stored = make_stored_track(
            "", path=path, clothing_vector=clothing_vector, stationary=self.stationary, images={}
        )
        return TrackResult.from_stored_track(stored)


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path, create=True) as store:
        yield store


def analyze_file(store, people, file_number=0, fps=5, seed=0, chunk_duration_s=CHUNK_DURATION_S):
    """Store the given people as an analysis of one of a camera's consecutive files would."""
    key, offset_s, rng = f"file{file_number}", file_number * FILE_DURATION_S, np.random.default_rng(seed)
    source = Source(key, "door", key, f"/{key}", NINE + timedelta(seconds=offset_s), sha256=key)
    store.put_source(source)
    for number, (start_s, end_s) in enumerate(pairwise(range(0, FILE_DURATION_S + 1, chunk_duration_s))):
        is_last = end_s == FILE_DURATION_S
        parts = (person.to_track(offset_s, start_s, end_s + OVERLAP_S * (not is_last), fps, rng) for person in people)
        bounds = {"start_s": start_s, "end_s": end_s, "is_last": is_last}
        no_digests = ChunkDigests(np.zeros(0), np.zeros(0, np.int64))
        tracks = list(filter(None, parts))
        span = AnalyzedSpan(**bounds, tracks=tracks, gaps=[], digests=no_digests, view_evidence=ViewEvidence())
        store_chunk(store, source, SimpleNamespace(**bounds, number=number, fingerprint=(1, 1), pauses=[]), span)


def get_tracks_by_person(store):
    tracks = [track for key in list_source_keys(store) for track in list_overlapping_tracks(store, key, 0, np.inf)]
    tracks_by_person = {int(track.clothing_vector.argmax()): track for track in tracks}
    assert len(tracks_by_person) == len(tracks)
    assert all(track.clothing_vector.max() == pytest.approx(1) for track in tracks), "two people were merged"
    return tracks_by_person


def get_ids(store):
    return {number: track.id for number, track in get_tracks_by_person(store).items()}


def generate_people(rng, duration_s):
    """People in two lanes 30 px apart, who cross and overtake each other."""
    people = []
    for number in range(8):
        start_s = rng.choice(range(0, duration_s, FILE_DURATION_S)) + rng.uniform(0, FILE_DURATION_S - 2)
        end_s = min(start_s + rng.uniform(3, 20), duration_s)
        x = tuple(rng.permutation([rng.uniform(0, 300), rng.uniform(600, 900)]))
        people.append(Person(number, start_s, end_s, x, 100 + 30 * (number % 2) + 100 * (number // 4)))
    return people


@pytest.mark.parametrize("seed", range(10, 20))
def test_ids_never_change_owner_and_only_the_forgotten_stay_out(store, seed):
    rng = np.random.default_rng(seed)
    people = generate_people(rng, 3 * FILE_DURATION_S)
    owners, previous_ids, forgotten_numbers = {}, {}, set()
    for analysis_number in range(4):
        detected = [person for person in people if analysis_number in (0, 3) or rng.random() < 0.7]
        options = {"fps": rng.choice([4, 5, 10]), "seed": analysis_number, "chunk_duration_s": rng.choice([4, 6, 12])}
        for file_number in range(3):
            analyze_file(store, detected, file_number, **options)

        ids = get_ids(store)
        assert ids.keys() == {person.number for person in detected} - forgotten_numbers
        assert all(owners.setdefault(track_id, number) == number for number, track_id in ids.items())
        assert all(ids[number] == previous_ids[number] for number in ids.keys() & previous_ids.keys())
        forgotten_number = rng.choice(sorted(ids))
        forget_ids(store, [ids[forgotten_number]])
        forgotten_numbers.add(forgotten_number)
        previous_ids = ids


@pytest.mark.parametrize("file_order", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (1, 2, 0), (0, 1, 2, 1), (0, 1, 2, 0)])
def test_person_across_three_files_is_one_track_in_any_indexing_order(store, file_order):
    for file_number in file_order:
        analyze_file(store, [Person(0, 6, 30)], file_number)
    [track] = get_tracks_by_person(store).values()
    assert (track.trajectory.start_s, track.trajectory.end_s) == pytest.approx((6, 30))
    assert [segment.start_s for segment in store.list_segments("file0", 6, 30)] == [0, 12, 24]


@pytest.mark.parametrize(("first_file", "second_file"), [(0, 1), (1, 0)])
def test_forgotten_person_stays_out_of_a_consecutive_file_and_a_companion_does_not(store, first_file, second_file):
    people = [Person(0, 7, 20), Person(1, 7, 20, y=140)]
    analyze_file(store, people, first_file)
    companion_id = get_ids(store)[1]
    forget_ids(store, [get_ids(store)[0]])
    analyze_file(store, people, second_file)
    assert get_ids(store) == {1: companion_id}


def test_track_keeps_its_id_if_its_first_frames_before_a_file_boundary_are_missed(store):
    ids = []
    for start_s in 11.3, 11.9:
        for file_number in range(2):
            analyze_file(store, [Person(0, start_s, 20, (50 * start_s, 1000))], file_number)
        ids.append(get_ids(store))
    assert ids[0] == ids[1]


def test_tracks_stay_if_a_new_analysis_merges_them_with_a_forgotten_one(store):
    analyze_file(
        store, [Person(number, 4 * number, 4 * number + 3, (400 * number, 400 * number + 300)) for number in range(3)]
    )
    ids = get_ids(store)
    forget_ids(store, [ids.pop(1)])
    analyze_file(store, [Person(1, 0, 11, (0, 1100))], chunk_duration_s=12)
    assert get_ids(store) == ids


def test_track_of_a_single_frame_is_the_same_head_only_at_its_time_and_position():
    walker = Trajectory.from_rows([[0, 0, 0, 50, 50], [4, 400, 0, 450, 50]])
    frames = [Trajectory.from_rows([[seconds, x, 0, x + 50, 50]]) for seconds, x in [(1, 300), (2, 200), (5, 400)]]
    assert find_same_heads(walker, frames) == find_same_heads(frames[1], frames) == [1]


def test_person_forgotten_by_period_stays_out_after_the_cutoff(store):
    people = [Person(0, 1, 20), Person(1, 5, 20, y=300)]
    for seed in range(2):
        for file_number in range(2):
            analyze_file(store, people, file_number, seed=seed)
        if seed == 0:
            assert streamproc.forget(before=NINE + timedelta(seconds=2), db=store.directory) == 1
    assert get_ids(store).keys() == {1}


@pytest.mark.parametrize("boundary_s", [CHUNK_DURATION_S, FILE_DURATION_S])
@pytest.mark.parametrize(("later_number", "expected_count"), [(0, 1), (1, 2)])
def test_parts_across_an_occlusion_are_joined_only_if_the_clothing_matches(
    store, boundary_s, later_number, expected_count
):
    people = [
        Person(0, boundary_s - 3, boundary_s - 0.4, (0, 260)),
        Person(later_number, boundary_s + 0.6, boundary_s + 3, (360, 600)),
    ]
    for file_number in range(2):
        analyze_file(store, people, file_number)
    assert len(get_ids(store)) == expected_count


@pytest.mark.parametrize(
    ("people", "expected"),
    [
        ([Person(0, 0, 24, (300, 300), stationary=True)], True),
        ([Person(0, 8.5, 11.9, (0, 300)), Person(0, 12, 24, (300, 300), stationary=True)], False),
        ([Person(0, 0, 11.9, (300, 300), stationary=True), Person(0, 12, 15.5, (300, 0))], False),
    ],
)
def test_joined_track_is_stationary_only_if_it_never_moved(store, people, expected):
    for file_number in range(2):
        analyze_file(store, people, file_number)
    assert get_tracks_by_person(store)[0].stationary is expected


@pytest.mark.parametrize("chunk_duration_s", [4, 12])
@pytest.mark.parametrize(("best_s", "expected_owner"), [(1, 0), (10, 1)])
def test_id_of_a_track_that_swapped_people_goes_to_the_person_in_its_best_frame(
    store, chunk_duration_s, best_s, expected_owner
):
    people = [Person(0, 0, 11, (0, 1100)), Person(1, 0, 11, (1200, 100))]  # they meet at 6 s
    swapped = make_stored_track("old", path=[[0, 0, 100, 50, 150], [6, 600, 100, 650, 150], [11, 100, 100, 150, 150]])
    store.put_source(Source("file0", "door", "file0", "/file0", NINE), [replace(swapped, best_s=best_s)])
    analyze_file(store, people, chunk_duration_s=chunk_duration_s)
    assert get_ids(store)[expected_owner] == "old"


def test_later_file_is_unfinished_once_its_part_of_a_track_is_retired(store, tmp_path):
    for file_number in range(2):
        analyze_file(store, [Person(0, 6, 20)], file_number)
    (path := tmp_path / "file1").touch()
    store.put_source(replace(store.get_source("file1"), path=str(path), progress={"stamp": read_file_stamp(path)}))
    analyze_file(store, [], 0)
    assert (get_ids(store), store.get_source("file1").done) == ({}, False)


def test_track_in_a_case_outlives_an_analysis_that_misses_it(store):
    people = [Person(0, 1, 6), Person(1, 3, 9, y=300)]
    analyze_file(store, people)
    ids = get_ids(store)
    add_to_case(store, "theft", [ids[0]])
    analyze_file(store, [])
    assert get_ids(store) == {0: ids[0]}
    analyze_file(store, people, fps=10)
    assert [entry.track.id for entry in get_case(store, "theft").tracks] == [get_ids(store)[0]] == [ids[0]]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, -90])
def test_rotated_box_covers_the_rotated_pixels(degrees):
    image = np.zeros((30, 50))
    image[5:12, 20:24] = 1
    rotated = np.rot90(image, -degrees // 90)
    rows, columns = rotated.nonzero()
    expected = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert rotate_boxes([20, 5, 24, 12], degrees, rotated.shape[::-1]).tolist() == expected
