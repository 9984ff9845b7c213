import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

import streamproc
from streamproc.audit import read_audit_log
from streamproc.errors import InputError, UsageError
from streamproc.search.query import Query
from streamproc.search.results import GroupPhotoError, SearchResult
from streamproc.search.searcher import Searcher
from streamproc.store import open_store
from streamproc_retrieval.records import to_local_time
from tests.support.factories import DOOR, LOBBY, NINE, make_stored_track, make_unit_vector, populate_index, search_ids

RED_COAT, BLUE_COAT, PURPLE_COAT = (make_unit_vector(*values, size=64) for values in ([1], [0, 1], [1, 1]))
DESCRIPTION = {"color": "brown", "length": "short", "style": "straight", "upper_color": "red", "lower_color": "blue"}


@pytest.fixture
def searcher(tmp_path):
    with Searcher(populate_index(tmp_path)) as searcher:
        yield searcher


@pytest.fixture
def empty_searcher(tmp_path):
    open_store(tmp_path, create=True).close()
    with Searcher(tmp_path) as searcher:
        yield searcher


def get_scores(result):
    return {track.id: track.score for track in result}


def test_query_without_terms_lists_newest_first_and_undated_last(searcher):
    assert search_ids(searcher) == ["t4", "t6", "t3", "t2", "t5", "t1", "t7"]


def test_sort_by_time_lists_the_same_matches_oldest_first(searcher):
    assert search_ids(searcher, length="long", sort="time") == ["t7", "t1", "t5", "t6"]


def test_score_is_the_geometric_mean_of_the_terms_probabilities(searcher):
    assert get_scores(searcher.search_page(Query("blond"))) == {"t1": 0.9, "t5": 0.7}
    assert get_scores(searcher.search_page(Query("long blond hair"))) == {"t1": 0.9, "t5": 0.7}
    assert get_scores(searcher.search_page(Query("blond or red, long"))) == {"t1": 0.9124, "t7": 0.9124, "t5": 0.7365}
    assert search_ids(searcher, text="long blond hair", min_score=0.9) == ["t1"]


def test_true_term_never_removes_a_track_whether_it_is_uncertain_or_not_visible(empty_searcher):
    hidden = {"style": None, "upper_color": None, "lower_color": None}
    tracks = [
        make_stored_track("weak", p=0.35, **DESCRIPTION),
        make_stored_track("hidden", p=0.3, **DESCRIPTION | hidden),
    ]
    empty_searcher.store.put_source(LOBBY, tracks)
    for term_count in range(1, 6):
        assert set(search_ids(empty_searcher, **dict(list(DESCRIPTION.items())[:term_count]))) == {"weak", "hidden"}


def test_hidden_attribute_ranks_between_a_match_and_a_mismatch_and_is_shown(empty_searcher):
    colors = {"match": "red", "unknown": None, "mismatch": "green"}
    tracks = [make_stored_track(status, **DESCRIPTION | {"upper_color": color}) for status, color in colors.items()]
    empty_searcher.store.put_source(LOBBY, tracks)
    result = empty_searcher.search_page(Query(**DESCRIPTION))
    assert [(match.id, match.fit["upper_color"].status) for match in result] == [(status, status) for status in colors]
    assert [match.fit["upper_color"].probability for match in result] == [0.9, None, 0.01]
    assert result.unjudged == {"upper_color": 1}
    assert SearchResult.from_dict(json.loads(json.dumps(result.to_dict())))[2] == result[2]


def test_track_with_no_visible_term_never_matches_and_is_counted(searcher):
    result = searcher.search_page(Query(color="black", min_score=0))
    assert (result.total, result.unjudged, result.missing_attributes) == (6, {"color": 1}, {})
    assert "t4" not in get_scores(result)
    assert searcher.search_page(Query(color="black", camera="phone")).unjudged == {}


def test_hair_and_clothing_colors_are_separate_terms(empty_searcher):
    tracks = [
        make_stored_track("hair", color="red", upper_color="blue", lower_color="blue"),
        make_stored_track("top", upper_color="red", lower_color="blue", backpack=True),
        make_stored_track("hat", hat=True, hat_color="red", glasses=True),
    ]
    empty_searcher.store.put_source(LOBBY, tracks)
    for text, expected in {"red hair": "hair", "red top": "top", "red hat": "hat", "backpack": "top"}.items():
        assert search_ids(empty_searcher, text=text) == [expected]


def test_attributes_that_an_older_model_lacks_are_named_with_the_remedy(tmp_path):
    with closing(sqlite3.connect(populate_index(tmp_path) / "index.sqlite")) as connection, connection:
        connection.execute("UPDATE tracks SET probabilities = substr(probabilities, 1, 64) WHERE id IN ('t1', 't2')")
    result = streamproc.query("blond, red coat", db=tmp_path)
    assert (list(get_scores(result)), result.missing_attributes) == (["t1", "t5"], {"upper_color": 2})
    assert any(note.startswith("2 tracks") and "index --reanalyze" in note for note in result.notes)


def test_attribute_that_no_model_detects_excludes_nobody_and_is_named(searcher):
    result = searcher.search_page(Query("blond, glasses"))
    assert list(get_scores(result)) == ["t1", "t5"]
    assert any(note.startswith("the models do not detect glasses") for note in result.notes)


def test_stationary_track_is_counted_but_left_out_of_scored_searches(searcher):
    searcher.store.put_source(LOBBY, [make_stored_track("poster", color="blond", stationary=True)])
    for filters in {"color": "blond"}, {"like": "t1"}:
        result = searcher.search_page(Query(**filters))
        assert ("poster" in get_scores(result), result.stationary_count) == (False, 1)
        assert any("1 stationary track left out" in note for note in result.notes)
        assert "poster" in search_ids(searcher, **filters, include_stationary=True)
    assert "poster" in search_ids(searcher)
    assert searcher.search_page(Query(color="red")).stationary_count == 0


def test_period_selects_overlapping_tracks_and_counts_undated_ones(searcher):
    result = searcher.search_page(Query(since="2026-01-05T09:00:13+01:00", until=NINE.replace(minute=10)))
    assert (list(get_scores(result)), result.unjudged) == (["t2", "t5", "t1"], {"time": 1})


def test_unrecorded_part_of_a_period_is_named(searcher):
    result = searcher.search_page(Query("bald", camera="lobby", since=NINE, until=NINE + timedelta(hours=3)))
    assert (result, result.uncovered_s) == ([], {"not recorded": {"lobby": 7200}})
    assert any(note.startswith("camera lobby: 2:00:00 of the period not recorded") for note in result.notes)


def test_path_duration_and_source_filters(empty_searcher):
    def make_walker(track_id, *centers):
        path = [[10 * n, x - 20, y - 20, x + 20, y + 20] for n, (x, y) in enumerate(centers)]
        return make_stored_track(track_id, path=path)

    empty_searcher.store.put_source(LOBBY, [make_walker("across", (0, 540), (1920, 540)), make_walker("still", (9, 9))])
    empty_searcher.store.put_source(DOOR, [make_walker("around", (1800, 1000), (1800, 100), (100, 100))])
    expected_by_filters = [
        ({"region": "0.4,0.4,0.6,0.6"}, ["across"]),
        ({"region": [0, 0, 0.1, 0.1]}, ["around", "still"]),
        ({"direction": "right"}, ["across"]),
        ({"direction": "left"}, ["around"]),
        ({"direction": "down"}, []),
        ({"min_duration": 10}, ["across", "around"]),
        ({"min_duration": 10.5}, ["around"]),
        ({"source": "DOOR/09"}, ["around"]),
        ({"source": "%"}, []),
    ]
    for filters, expected in expected_by_filters:
        assert sorted(search_ids(empty_searcher, **filters)) == expected, filters


@pytest.mark.parametrize(
    ("typed", "filmed"), [("#0000ff", "#141c50"), ("#0f0", "#1f5a35"), ("#ff69b4", "#803050"), ("#000", "#00010e")]
)
def test_hex_color_matches_only_that_color_as_a_camera_shows_it(empty_searcher, typed, filmed):
    colors = "#141c50", "#1f5a35", "#803050", "#00010e", "#c8a870"
    empty_searcher.store.put_source(LOBBY, [make_stored_track(rgb, rgb=rgb) for rgb in colors])
    [match] = empty_searcher.search_page(Query(color=typed))
    assert (match.id, match.fit["color"].status) == (filmed, "match")


def test_like_ranks_other_tracks_by_hair_and_disclaims_identification(searcher):
    result = searcher.search_page(Query(like="t1", min_score=0, limit=3))
    assert (list(get_scores(result)), [track.id for track in result.examples]) == (["t5", "t7", "t6"], ["t1"])
    assert "does not identify" in result.notes[0]
    assert search_ids(searcher, like="t1", camera="side door", style="tied") == ["t5"]
    assert "t6" not in search_ids(searcher, like="t1")


def test_narrow_filter_keeps_its_match_behind_many_closer_vectors(searcher):
    searcher.store.put_source(
        LOBBY, [make_stored_track(f"close{n}", vector=make_unit_vector(1, 0.1)) for n in range(99)]
    )
    assert list(get_scores(searcher.search_page(Query(like="t1", camera="phone", limit=1, min_score=0)))) == ["t7"]


@pytest.fixture
def outfit_searcher(empty_searcher):
    """Everybody has the same hair."""
    outfits = {"red": RED_COAT, "red again": RED_COAT, "blue": BLUE_COAT, "blue again": BLUE_COAT}
    outfits |= {"purple": PURPLE_COAT, "hidden": None}
    tracks = [make_stored_track(name, 10 * n, clothing_vector=outfits[name]) for n, name in enumerate(outfits)]
    empty_searcher.store.put_source(LOBBY, tracks)
    return empty_searcher


def test_appearance_compares_clothing_and_treats_hidden_clothing_as_neutral(outfit_searcher):
    assert len(search_ids(outfit_searcher, like="red")) == 5
    ranked = search_ids(outfit_searcher, like="red", match="appearance", min_score=0)
    assert ranked == ["red again", "purple", "hidden", "blue again", "blue"]
    assert search_ids(outfit_searcher, like="red", match="appearance") == ranked[:2]


def test_example_without_clothing_is_compared_by_hair_and_says_so(outfit_searcher):
    result = outfit_searcher.search_page(Query(like="hidden", match="appearance"))
    assert (result.total, result.understood["match"]) == (5, "hair")
    assert "the example shows no clothing, so only its hair was compared" in result.notes


def test_several_examples_are_combined_and_returned_in_time_order(outfit_searcher):
    result = outfit_searcher.search_page(Query(like=["blue", "red"], match="appearance"))
    assert (result[0].id, [track.id for track in result.examples]) == ("purple", ["red", "blue"])


def test_rejected_example_is_left_out_and_lowers_similar_tracks(outfit_searcher):
    before = get_scores(outfit_searcher.search_page(Query(like="purple", match="appearance", min_score=0)))
    query = Query(like="purple", unlike=["blue", "deleted since"], match="appearance", min_score=0)
    after = get_scores(outfit_searcher.search_page(query))
    assert "blue" not in after
    assert after["blue again"] < before["blue again"] == before["red"] == after["red"]


def make_photo_embedder(*clothing_vectors):
    """Return an embedder that finds these people, from right to left, in any photo."""
    people = [
        SimpleNamespace(box=[80 - 20 * n, 10, 90 - 20 * n, 20], hair_vector=make_unit_vector(1), clothing_vector=vector)
        for n, vector in enumerate(clothing_vectors)
    ]
    return lambda photo: SimpleNamespace(model="synthetic", people=people, head_count=len(people), size=(100, 50))


def test_group_photo_needs_a_head_and_lists_them_left_to_right(outfit_searcher, tmp_path):
    query = Query(photo=b"photo", match="appearance")
    with Searcher(tmp_path, embed_photo=make_photo_embedder(RED_COAT, BLUE_COAT)) as searcher:
        for head in None, 3:
            with pytest.raises(GroupPhotoError, match="2 heads") as error:
                searcher.search_page(query.replace(head=head))
        assert [head["box"] for head in error.value.heads] == [[0.6, 0.2, 0.7, 0.4], [0.8, 0.2, 0.9, 0.4]]
        result = searcher.search_page(query.replace(head=1))
    assert (result[0].id, [head["selected"] for head in result.heads]) == ("blue again", [True, False])


def test_photo_finds_its_own_person_with_the_real_models(empty_searcher, tmp_path):
    from streamproc.analysis.photo import embed_photo
    from streamproc.config.settings import Settings

    Image.fromarray(data.astronaut()).save(tmp_path / "photo.jpg")
    Image.fromarray(data.astronaut()[:, ::-1]).save(tmp_path / "mirrored.jpg")
    found = embed_photo((tmp_path / "mirrored.jpg").read_bytes(), Settings())
    hair, clothing = found.people[0].hair_vector, found.people[0].clothing_vector
    tracks = [
        make_stored_track("same", vector=hair, clothing_vector=clothing, model=found.model),
        make_stored_track("other", vector=np.roll(hair, 1), clothing_vector=RED_COAT, model=found.model),
        make_stored_track("other model", vector=hair),
    ]
    empty_searcher.store.put_source(LOBBY, tracks)
    result = streamproc.query(like=tmp_path / "photo.jpg", match="appearance", db=tmp_path)
    assert (list(get_scores(result)), result.unjudged) == (["same"], {"model": 1})


def test_photo_without_a_head_is_refused(searcher, tmp_path):
    Image.fromarray(data.brick()).save(tmp_path / "wall.png")
    with pytest.raises(UsageError, match="no head was found"):
        streamproc.query(like=tmp_path / "wall.png", db=tmp_path)


def test_photo_is_described_by_the_configured_models(searcher, tmp_path):
    Image.fromarray(data.astronaut()).save(tmp_path / "photo.jpg")
    (tmp_path / "config.yaml").write_text("db: .\nmodels: my-models")
    with pytest.raises(UsageError, match="my-models"):
        streamproc.query(like=tmp_path / "photo.jpg", config=tmp_path / "config.yaml")


@pytest.mark.parametrize(
    ("like", "error", "message"),
    [
        ("t99", UsageError, "no track 't99'"),
        ("missing.jpg", InputError, "missing.jpg"),
        (__file__, InputError, "not an image"),
    ],
)
def test_invalid_example_is_named(tmp_path, like, error, message):
    with pytest.raises(error, match=message):
        streamproc.query(like=like, db=populate_index(tmp_path))


def test_pages_neither_repeat_nor_skip_while_tracks_are_added_and_removed(searcher):
    first = searcher.search_page(Query(limit=3))
    searcher.store.put_source(DOOR, [make_stored_track("newest", 3500.0)])
    searcher.store.drop_tracks([first[-1].id])
    second = searcher.search_page(Query(limit=4, cursor=first.next))
    assert (list(get_scores(second)), second.next) == (["t2", "t5", "t1", "t7"], None)


def test_relative_time_is_the_same_on_every_page(searcher):
    first = searcher.search_page(Query(since="2000 weeks ago", limit=1))
    assert searcher.search_page(Query(since="2000 weeks ago", cursor=first.next)).understood == first.understood


def test_order_of_ties_is_independent_of_the_order_of_storing(tmp_path):
    for name, step in ("a", 1), ("b", -1):
        with open_store(tmp_path / name, create=True) as store:
            store.put_source(LOBBY, [make_stored_track(f"t{n}") for n in range(9)][::step])
    assert streamproc.query("brown", db=tmp_path / "a") == streamproc.query("brown", db=tmp_path / "b")


@pytest.mark.parametrize(("limit", "count"), [(0, 7), (5, 5), (100, 7)])
def test_limit_above_the_page_size_is_fetched_in_several_pages(searcher, monkeypatch, limit, count):
    all_ids = search_ids(searcher)
    monkeypatch.setattr("streamproc.search.searcher.MAX_PAGE", 2)
    assert list(get_scores(searcher.search_all(Query(limit=limit)))) == all_ids[:count]


def test_histogram_counts_every_match_not_only_the_page(searcher):
    histogram = searcher.search_page(Query(limit=1), histogram=2).histogram
    assert (histogram["counts"], histogram["undated"], histogram["start"]) == ([4, 2], 1, NINE.timestamp() + 10)
    assert searcher.search_page(Query(camera="phone"), histogram=2).histogram["started_at"] is None
    assert searcher.search_page(Query("bald"), histogram=2).histogram["counts"] == [0, 0]


def test_each_histogram_bin_counts_what_its_period_returns(empty_searcher):
    empty_searcher.store.put_source(LOBBY, [make_stored_track(f"t{n}", n * n / 4) for n in range(15)])

    @given(st.integers(1, 12))
    def check(bin_count):
        histogram = empty_searcher.search_page(Query(), histogram=bin_count).histogram
        edges = [to_local_time(histogram["start"] + n * histogram["step_s"]) for n in range(bin_count + 1)]
        totals = [empty_searcher.search_page(Query(since=edges[n], until=edges[n + 1])).total for n in range(bin_count)]
        assert histogram["counts"] == totals

    check()


def test_search_is_audited_without_its_photo(outfit_searcher, tmp_path):
    with Searcher(tmp_path, embed_photo=make_photo_embedder(RED_COAT)) as searcher:
        searcher.search_page(Query("brown hair", photo=b"secret pixels"))
    [event] = read_audit_log(db=tmp_path)
    assert (event.action, event.interface, event.details["query"]) == ("search", "python", {"text": "brown hair"})
    assert "like the photo" in event.details["summary"]


def test_notes_and_summary_use_the_local_zone(searcher, central_european_time):
    searcher.store.put_source(replace(LOBBY, duration_s=60))
    result = searcher.search_page(Query(camera="lobby", since="2026-01-05T08:00Z", until="2026-01-05T05:00-05:00"))
    assert "since 2026-01-05 09:00:00+01:00; until 2026-01-05 11:00:00+01:00" in result.understood["summary"]
    assert "to 2026-01-05 11:00:00 CET" in result.notes[-1]
