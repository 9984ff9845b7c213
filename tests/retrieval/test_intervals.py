from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from streamproc_retrieval.intervals import subtract_spans

SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=6)


def to_points(spans):
    return {point for began, ended in spans for point in range(began, ended)}


@given(SPANS, SPANS)
def test_subtract_spans_equals_set_difference_in_disjoint_sorted_spans(spans, holes):
    parts = subtract_spans(spans, holes)
    assert to_points(parts) == to_points(spans) - to_points(holes)
    edges = [edge for part in parts for edge in part]
    assert all(first < second for first, second in pairwise(edges))
