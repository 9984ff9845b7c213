import socket
from contextlib import ExitStack
from dataclasses import replace

import pytest

from streamproc.errors import NotFoundError, UsageError
from streamproc.search.federation import FederatedSearcher
from streamproc.search.query import Query
from streamproc.search.searcher import Searcher
from streamproc.server.zeromq.client import Client
from streamproc.server.zeromq.server import serve_zeromq
from streamproc.store import open_store
from tests.support.factories import DOOR, LOBBY, PHONE, populate_index


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Yield a searcher of one index, and the endpoints of two servers that each hold a part of it."""
    directory = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        whole = stack.enter_context(Searcher(populate_index(directory / "whole")))
        endpoints = []
        for name, sources in ("north", [LOBBY]), ("south", [DOOR, PHONE]):
            with open_store(directory / name, create=True) as store:
                for source in sources:
                    tracks = map(whole.store.get_stored_track, whole.store.list_track_ids(source.key))
                    store.put_source(source, tracks, whole.store.list_gaps(source.key))
            searcher = stack.enter_context(Searcher(directory / name))
            endpoints.append(stack.enter_context(serve_zeromq(searcher, "tcp://127.0.0.1:*")))
        yield whole, endpoints


@pytest.fixture
def clients(site):
    with Client(site[1][0], 60) as north, Client(site[1][1], 60) as south:
        yield {"north": north, "south": south}


@pytest.fixture
def silent_endpoint():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"text": "a woman with long hair"},
        {"text": "blond, side door"},
        {"text": "dark, 5 January 2026", "sort": "time"},
        {"like": "t1", "min_score": 0},
        {"like": ["t5", "t2"], "unlike": "t7", "min_score": 0},
    ],
)
def test_merged_result_equals_that_of_one_index(site, clients, filters):
    expected, federation = site[0].search_page(Query(**filters)), FederatedSearcher(clients)
    result = federation.search_page(Query(**filters))
    assert [replace(match, server=None) for match in result] == expected != []
    for key in "understood", "total", "examples", "unjudged", "gaps", "uncovered_s", "sort_keys":
        assert getattr(result, key) == getattr(expected, key)
    assert sorted(result.notes) == sorted(expected.notes)
    assert [match.server for match in result] == ["north" if each.camera == "lobby" else "south" for each in expected]

    pages = [federation.search_page(Query(**filters, limit=1))]
    while pages[-1].next:
        pages.append(federation.search_page(Query(**filters, limit=2, cursor=pages[-1].next)))
    assert [match for page in pages for match in page] == result


def test_histogram_cameras_and_tracks_span_all_servers(site, clients):
    federation = FederatedSearcher(clients)
    histogram = federation.search_page(Query(), histogram=2).histogram
    assert (histogram["counts"], histogram["undated"]) == ([4, 2], 1)
    assert federation.list_cameras() == site[0].list_cameras()
    assert federation.get_stats()["tracks"] == 7
    assert federation.get("t7")["track"]["server"] == "south"
    with pytest.raises(NotFoundError, match="t99"):
        federation.get("t99")
    with pytest.raises(UsageError, match="lobby, phone or side-door"):
        federation.search_page(Query(camera="roof"))


def test_server_that_does_not_answer_is_named(clients, silent_endpoint):
    with Client(silent_endpoint, 0.05) as silent:
        federation = FederatedSearcher({"west": silent, "north": clients["north"]})
        result = federation.search_page(Query("blond"))
        assert ([match.id for match in result], result.failed_servers[0]["server"]) == (["t1"], "west")
        assert result.notes[0].startswith("west was not searched: no answer")
        with pytest.raises(NotFoundError, match="west did not"):
            federation.search_page(Query(like="t5"))
        with pytest.raises(TimeoutError):
            FederatedSearcher({"west": silent}).search_page(Query())


def test_command_merges_servers_and_exits_with_1_if_one_fails(site, cli, silent_endpoint, tmp_path):
    north, south = site[1]
    process = cli("query", "blond", "--connect", north, "--connect", south, "--timeout", 60)
    assert (process.returncode, [line.split()[0] for line in process.stdout.splitlines()]) == (0, ["id", "t1", "t5"])

    servers = f"[{{endpoint: '{south}', timeout: 60}}, {{endpoint: '{silent_endpoint}', timeout: 0.05}}]"
    (tmp_path / "config.yaml").write_text(f"db: absent\nservers: {servers}")
    process = cli("query", "blond", "--config", tmp_path / "config.yaml")
    assert (process.returncode, south in process.stdout) == (1, True)
    assert f"{silent_endpoint} was not searched" in process.stderr
