import numpy as np
import pytest

from streamproc_retrieval.paths import DIRECTION_BITS, Paths, intersect_region


def test_region_intersection_agrees_with_dense_sampling():
    rng = np.random.default_rng(0)
    polylines = [rng.random((rng.integers(1, 4), 2)) for _ in range(500)]
    expected = []
    for polyline in polylines:
        positions = np.linspace(0, len(polyline) - 1, 5000)
        x, y = (np.interp(positions, np.arange(len(polyline)), axis) for axis in polyline.T)
        expected.append(((x >= 0.3) & (x <= 0.5) & (y >= 0.6) & (y <= 0.7)).any())
    point_counts = np.array([len(polyline) for polyline in polylines])
    assert intersect_region(np.vstack(polylines), point_counts, (0.3, 0.6, 0.5, 0.7)).tolist() == expected
    assert 50 < sum(expected) < 450


@pytest.mark.parametrize(
    ("dx", "dy", "expected"),
    [(200, 20, "right"), (-200, 0, "left"), (0, -200, "up"), (200, 200, "right down"), (30, 0, ""), (0, 0, "")],
)
def test_direction_is_that_of_the_net_displacement(dx, dy, expected):
    path = [[0, 500, 500, 540, 540], [1, 0, 0, 40, 40], [2, 500 + dx, 500 + dy, 540 + dx, 540 + dy]]
    [bits] = Paths.from_rows([path], np.array([[1920, 1080]])).directions
    assert [name for name, bit in DIRECTION_BITS.items() if bits & bit] == expected.split()
