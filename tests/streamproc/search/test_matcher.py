import pytest

from streamproc.errors import UsageError
from streamproc.search.matcher import compile_matcher
from streamproc.search.query import Query
from streamproc.search.searcher import Searcher
from tests.support.factories import LOBBY, make_stored_track, make_unit_vector, populate_index, search_ids


@pytest.mark.parametrize(
    ("filters", "expected_ids"),
    [
        ({"text": "long blond hair"}, {"t1", "t5"}),
        ({"text": "dark, no hat, side door"}, {"t6"}),
        ({"text": "#0000ff"}, {"t6"}),
        ({"text": "hat"}, {"t4"}),
        ({"text": "lobby"}, {"t1", "t2", "t3", "t4"}),
        ({"text": "blond", "min_score": 0.8}, {"t1"}),
        ({"text": "red", "direction": "right", "region": "0.1,0,0.2,0.1"}, {"t7"}),
        ({"text": "red", "direction": "left"}, set()),
        ({"text": "red", "region": "0.5,0.5,1,1"}, set()),
        ({"text": "red", "min_duration": 5}, set()),
    ],
)
def test_matcher_gives_the_scores_of_the_search(tmp_path, filters, expected_ids):
    with Searcher(populate_index(tmp_path)) as searcher:
        store, query = searcher.store, Query(**filters)
        matcher = compile_matcher(query, store.get_camera_ids())
        scores = {
            id: matcher.score_track(store.get_track_source(id), store.get_stored_track(id))
            for id in search_ids(searcher)
        }
        expected = {match.id: match.score for match in searcher.search_page(query) if match.id in expected_ids}
    assert {track_id: score for track_id, score in scores.items() if score is not None} == expected
    assert set(expected) == expected_ids


@pytest.mark.parametrize(
    ("text", "attributes", "is_match"),
    [
        ("blond", {"color": "brown", "p": 0.21}, False),
        ("short brown straight hair, red top", {"upper_color": "blue"}, False),
        ("short brown hair, ponytail", {"style": None}, True),
        ("short blond hair, no hat", {"color": None}, False),
        ("brown hair, red top", {}, False),
        ("brown", {"stationary": True}, False),
    ],
)
def test_track_must_agree_with_the_terms_in_its_own_record(text, attributes, is_match):
    matcher = compile_matcher(Query(text, min_score=0.1), [])
    assert (matcher.score_track(LOBBY, make_stored_track("t", **attributes)) is not None) == is_match


def test_matcher_compares_appearance_within_one_model():
    red, blue = make_unit_vector(1, size=64), make_unit_vector(0, 1, size=64)
    matcher = compile_matcher(Query(match="appearance"), [], [make_stored_track("example", clothing_vector=red)])
    assert matcher.score_track(LOBBY, make_stored_track("same", clothing_vector=red)) > 0.9
    assert matcher.score_track(LOBBY, make_stored_track("other", clothing_vector=blue)) is None
    assert matcher.score_track(LOBBY, make_stored_track("newer", clothing_vector=red, model="newer")) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blond, yesterday", "no time"),
        ("blond woman", "'woman'"),
        ("blnod", "blond"),
        ("", "empty"),
        ("blond, glasses", "do not detect"),
    ],
)
def test_watch_list_is_strict(text, message):
    with pytest.raises(UsageError, match=message):
        compile_matcher(Query(text), [])
