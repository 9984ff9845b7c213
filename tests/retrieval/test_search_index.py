import shutil

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import streamproc
from streamproc.search.query import Query
from streamproc.search.searcher import Searcher
from streamproc.store import open_store
from streamproc_retrieval import ranking, search_index
from streamproc_retrieval.search_index import COLUMNS_FILE, PATHS_FILE, VECTORS_FILE, open_search_index
from streamproc_retrieval.similarity import HAIR_METRIC
from streamproc_segmenter.attributes import ATTRIBUTES
from tests.support.factories import DOOR, LOBBY, make_stored_track, make_unit_vector, populate_index, search_ids


def flip_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x40
    path.write_bytes(data)


CORRUPTIONS = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "flipped": flip_bit,
}


@pytest.mark.parametrize("name", [COLUMNS_FILE, PATHS_FILE, VECTORS_FILE])
@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_missing_or_damaged_derived_file_is_rebuilt(tmp_path, name, corruption):
    expected = streamproc.query(like="t1", db=populate_index(tmp_path))
    intact_bytes = (tmp_path / name).read_bytes()
    CORRUPTIONS[corruption](tmp_path / name)
    assert streamproc.query(like="t1", db=tmp_path) == expected != []
    assert (tmp_path / name).read_bytes() == intact_bytes


def test_intact_derived_files_replace_reading_the_tracks(tmp_path, monkeypatch):
    expected = streamproc.query(like="t1", db=populate_index(tmp_path))
    monkeypatch.delattr(search_index, "build_columns")
    assert streamproc.query(like="t1", db=tmp_path) == expected


def test_derived_files_of_another_index_are_ignored(tmp_path):
    expected = streamproc.query(like="t1", db=populate_index(tmp_path / "a"))
    with open_store(populate_index(tmp_path / "b")) as store:
        store.put_source(LOBBY, [make_stored_track("t2", vector=make_unit_vector(1, 0.1))])
    streamproc.query(like="t1", db=tmp_path / "b")
    for path in (tmp_path / "b").glob("derived.*"):
        shutil.copy(path, tmp_path / "a")
    assert streamproc.query(like="t1", db=tmp_path / "a") == expected


def test_empty_index_can_be_searched_twice(tmp_path):
    open_store(tmp_path, create=True).close()
    assert streamproc.query("blond", db=tmp_path) == streamproc.query(region="0,0,1,1", db=tmp_path) == []


def test_query_does_not_wait_for_a_writer(tmp_path):
    with open_store(populate_index(tmp_path)) as store, store.write_transaction():
        assert streamproc.query(like="t1", db=tmp_path)[0].id == "t5"
    assert not list(tmp_path.glob("derived.*"))


def test_query_works_when_the_derived_files_cannot_be_written(tmp_path, monkeypatch):
    def fail_on_full_disk(path, parts):
        path.write_bytes(b"partial")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("streamproc_retrieval.sqlite.snapshot._write_file", fail_on_full_disk)
    assert streamproc.query(like="t1", db=populate_index(tmp_path))[0].id == "t5"
    assert not list(tmp_path.glob("derived.*"))


def test_copy_from_before_a_removal_is_never_saved(tmp_path):
    with open_store(populate_index(tmp_path)) as store:
        index = open_search_index(store, with_vectors=True)
        store.drop_tracks(["t2"])
        index.save_snapshot()
    assert not list(tmp_path.glob("derived.*"))


def test_repeated_updates_of_a_track_do_not_grow_the_path_buffer(tmp_path):
    with open_store(populate_index(tmp_path)) as store:
        index = open_search_index(store, with_vectors=False)
        for x in range(50):
            store.put_source(LOBBY, [make_stored_track("t1", x=x)])
            index.refresh()
    assert len(index.path_points) <= 22


def test_vectors_of_different_models_are_never_compared(tmp_path):
    twin = make_stored_track("twin", color="blond", length="long", vector=make_unit_vector(1, 0.1), model="newer")
    with open_store(populate_index(tmp_path)) as store:
        store.put_source(LOBBY, [twin])
    result = streamproc.query(like="t1", min_score=0, db=tmp_path)
    assert (len(result), result.unjudged) == (6, {"model": 1})
    assert "twin" not in [track.id for track in result]
    assert streamproc.query(like="twin", min_score=0, db=tmp_path) == []
    assert streamproc.query("long blond", db=tmp_path)[1].id == "twin"


COLORS = st.sampled_from([*ATTRIBUTES["color"].values, None])
TRACKS = st.tuples(st.integers(0, 15), COLORS, st.integers(0, 3), st.sampled_from([DOOR, LOBBY]))
STEPS = st.lists(st.tuples(st.sampled_from(["put", "put", "put", "drop", "restart"]), TRACKS), max_size=30)


def make_variant_track(track_id, color, variant):
    """Variants 0 and 1 pass the top left corner diagonally, and 2 and 3 miss it inside the same bounding box."""
    corners = [(0, 400), (400, 0)] if variant < 2 else [(0, 900), (900, 900), (900, 0)]
    path = [[variant + n, x, y, x + 2, y + 2] for n, (x, y) in enumerate(corners)]
    return make_stored_track(track_id, color=color, path=path, vector=make_unit_vector(1, variant / 4))


def test_after_any_changes_searches_and_pages_agree_with_a_reference(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(search_index, "MAX_SNAPSHOT_LAG", 4)
    monkeypatch.setattr(ranking, "BLOCK_SIZE", 4)

    @settings(max_examples=20, phases=[Phase.generate])  # shrinking would create thousands of indexes
    @given(STEPS, st.integers(1, 5))
    def check(steps, page_size):
        db, reference = tmp_path_factory.mktemp("db"), {}
        with open_store(db, create=True) as store:
            store.put_source(LOBBY, [make_stored_track("example", -1, None, x=1000)])
            store.put_source(DOOR)
            searcher = Searcher(db)
            for action, (number, color, variant, source) in steps:
                track_id = f"t{number}"
                if action == "put":
                    reference[track_id] = color, variant, source
                    store.put_source(source, [make_variant_track(track_id, color, variant)])
                elif action == "drop":
                    reference.pop(track_id, None)
                    store.drop_tracks([track_id])
                else:
                    searcher.close()
                    searcher = Searcher(db)
                    search_ids(searcher, like="example" if source is DOOR else None)
                assert set(search_ids(searcher, color="red")) == {id for id in reference if reference[id][0] == "red"}

        with searcher:
            assert set(search_ids(searcher, region="0,0,0.2,0.3")) == {id for id in reference if reference[id][1] < 2}
            similar = searcher.search_all(Query(like="example", camera="side door", min_score=0, limit=0))
            expected_scores = {
                track_id: HAIR_METRIC.convert_to_score(make_unit_vector(1, variant / 4)[0])
                for track_id, (_, variant, source) in reference.items()
                if source is DOOR
            }
            assert {track.id: track.score for track in similar} == pytest.approx(expected_scores, abs=1e-3)
            for filters in {}, {"color": "red", "min_score": 0}, {"like": "example"}:
                pages = [searcher.search_page(Query(**filters, limit=page_size))]
                while pages[-1].next:
                    pages.append(searcher.search_page(Query(**filters, limit=page_size, cursor=pages[-1].next)))
                tracks = [track for page in pages for track in page]
                assert [track.id for track in tracks] == search_ids(searcher, **filters)
                assert tracks == sorted(tracks, key=lambda track: (-track.score, -track.start_s))

    check()


def test_top_indices_of_many_values_are_exact():
    values = np.random.default_rng(0).integers(0, 20_000, 50_000).astype(np.float32)
    assert np.array_equal(ranking.find_top_indices(values, 5), np.flatnonzero(values >= np.sort(values)[-5]))
