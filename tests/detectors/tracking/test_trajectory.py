import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamproc_detectors.tracking.trajectory import MAX_POINTS, SIMPLIFY_TOLERANCE_HEADS, Trajectory

HEAD_PX = 40


def make_random_walk(point_count, seed):
    corners = np.random.default_rng(seed).normal(0, 3, (point_count, 2)).cumsum(0)
    return Trajectory(np.arange(point_count) / 5, np.hstack([corners, corners + HEAD_PX]))


@given(point_count=st.integers(1, 300), seed=st.integers(0, 99))
def test_simplified_trajectory_stays_within_the_tolerance(point_count, seed):
    original = make_random_walk(point_count, seed)
    errors = abs(original.simplify().interpolate(original.times_s) - original.xyxy)
    assert errors.max() <= SIMPLIFY_TOLERANCE_HEADS * HEAD_PX + 1e-9


def test_long_trajectory_is_limited_to_max_points_and_keeps_its_ends():
    original = make_random_walk(18_000, 0)
    simplified = original.simplify()
    assert len(simplified) == MAX_POINTS
    assert (simplified.xyxy[[0, -1]] == original.xyxy[[0, -1]]).all()


def test_concatenation_drops_the_overlapping_points():
    first = Trajectory.from_rows([[0, 0, 0, 9, 9], [2, 2, 0, 11, 9]])
    second = Trajectory.from_rows([[1, 5, 0, 14, 9], [4, 6, 0, 15, 9]])
    joined = first.concatenate(second)
    assert joined.times_s.tolist() == [0, 2, 4]
    assert joined.interpolate(3).tolist() == [4, 0, 13, 9]


def test_mismatched_shapes_are_rejected():
    with pytest.raises(ValueError, match=r"got \(2,\) and \(2, 5\)"):
        Trajectory(np.zeros(2), np.zeros((2, 5)))
