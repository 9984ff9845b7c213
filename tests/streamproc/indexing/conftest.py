from itertools import count

import pytest

import streamproc
from streamproc.indexing import chunks
from tests.support.clips import write_clip
from tests.support.indexing import WALKS_ACROSS_CHUNKS, query_all_tracks


@pytest.fixture
def index_and_get_tracks(tmp_path):
    """Return a function that indexes with one worker, by default into a new index, and returns all of its tracks."""
    index_numbers = count()

    def index_and_get(*paths, **options):
        db = options.pop("db", tmp_path / f"db{next(index_numbers)}")
        streamproc.index(*paths, db=db, **{"workers": 1} | options)
        return query_all_tracks(db)

    return index_and_get


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("lobby") / "a.ts", 12, WALKS_ACROSS_CHUNKS)


@pytest.fixture
def short_chunks(monkeypatch):
    """End each chunk at the first key frame after 3 s."""
    monkeypatch.setattr(chunks, "CUT_AFTER", [(3, 0)])
