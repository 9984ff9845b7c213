from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest

import streamproc
from streamproc.search.searcher import Searcher
from streamproc.server.http import serve_http
from streamproc_retrieval.records import Track
from tests.support import clips, factories

TIMEOUT_S = 60  # the machine may be under load


class Recording(NamedTuple):
    db: Path
    path: Path
    walk: clips.Walk
    track: Track


@pytest.fixture(autouse=True)
def clear_environment(monkeypatch):
    for name in "STREAMPROC_HTTP_TOKEN", "STREAMPROC_HTTP_HOSTS":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def db(tmp_path):
    return factories.populate_index(tmp_path / "index")


@pytest.fixture
def serve():
    """Return a function that serves an index until the test ends, and returns a client for it."""
    with ExitStack() as stack:

        def start_server(db, live=None, **options):
            searcher = stack.enter_context(Searcher(db))
            url = stack.enter_context(serve_http(searcher, "127.0.0.1:0", live, **options))
            return stack.enter_context(httpx.Client(base_url=url, timeout=TIMEOUT_S, trust_env=False))

        yield start_server


@pytest.fixture
def http(serve, db):
    return serve(db)


@pytest.fixture
def index_recording(tmp_path):
    """Return a function that indexes a clip of one person, by default in a codec that no browser plays."""

    def index_clip(walk=None, name="a.avi", codec="mpeg4"):
        walk = walk or clips.Walk(2, 4)
        path = clips.write_clip(tmp_path / name, walk.end_s + 1, [walk], codec=codec)
        db = tmp_path / "recordings"
        streamproc.index(path, db=db, camera="hall", workers=1)

        def get_vertical_error(track):
            _, y1, _, y2 = track.best_box
            return abs((y1 + y2) / 2 - walk.y * clips.SIZE[1])

        # The helmet in the portrait can be detected as a second head.
        return Recording(db, path, walk, min(streamproc.query(db=db), key=get_vertical_error))

    return index_clip
