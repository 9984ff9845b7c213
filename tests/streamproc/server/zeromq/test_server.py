import base64
import json
import re
from pathlib import Path

import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

import streamproc
from streamproc.alerts.history import AlertHistory
from streamproc.search.query import Query
from streamproc.search.searcher import Searcher
from streamproc.server.protocol import MAX_REQUEST_BYTES
from streamproc.server.zeromq.operations import Operations
from streamproc.server.zeromq.server import handle_request, serve_zeromq
from streamproc.server.zeromq.sockets import bind_socket, connect_socket
from tests.support.factories import populate_index

ANY_PORT = "tcp://127.0.0.1:*"
TIMEOUT_S = 60
MANUAL = (Path(__file__).parents[4] / "docs" / "zeromq.md").read_text()
EXAMPLES = [tuple(map(json.loads, pair)) for pair in re.findall(r'```json\n(\{"op".*?)\n(\{.*?)```', MANUAL, re.DOTALL)]


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    with Searcher(populate_index(tmp_path_factory.mktemp("db"))) as searcher:
        yield searcher


@pytest.fixture(scope="module")
def endpoint(searcher):
    with serve_zeromq(searcher, ANY_PORT) as endpoint:
        yield endpoint


@pytest.fixture
def client(endpoint):
    with streamproc.Client(endpoint, TIMEOUT_S) as client:
        yield client


def connect_raw_socket(endpoint, kind=zmq.REQ):
    socket = zmq.Context.instance().socket(kind)
    socket.rcvtimeo, socket.linger = TIMEOUT_S * 1000, 0
    connect_socket(socket, endpoint)
    return socket


def get_reply(searcher, **request):
    return handle_request(Operations(searcher, AlertHistory(searcher.store)), [json.dumps(request).encode()])


def elide_like(actual, example):
    """Replace by "..." the values that the manual's `example` elides."""
    if isinstance(example, dict) and isinstance(actual, dict):
        return {key: elide_like(value, example.get(key)) for key, value in actual.items()}
    if isinstance(example, list) and isinstance(actual, list) and len(example) == len(actual):
        return list(map(elide_like, actual, example, strict=True))
    return "..." if example == "..." and actual is not None else actual


def test_documented_examples_are_the_servers_replies(tmp_path):
    with (
        Searcher(populate_index(tmp_path)) as searcher,
        serve_zeromq(searcher, ANY_PORT) as endpoint,
        connect_raw_socket(endpoint) as socket,
    ):
        for request, example in EXAMPLES:
            socket.send_json(request)
            assert elide_like(socket.recv_json(), example) == example


def test_every_operation_is_documented(searcher):
    operations = get_reply(searcher)["error"]["message"].partition("one of ")[2].split(", ")
    assert {request["op"] for request, _ in EXAMPLES} == set(operations)


def test_raw_socket_client_and_command_line_agree(searcher, endpoint, client, cli):
    with connect_raw_socket(endpoint) as socket:
        socket.send_json({"op": "query", "color": ["blond"], "length": ["long"]})
        records = socket.recv_json()["results"]
    assert [record["id"] for record in records] == ["t1", "t5"]
    assert [track.to_dict() for track in client.query(color="blond", length="long")] == records
    for source_options in ["--db", searcher.store.directory], ["--connect", endpoint, "--timeout", TIMEOUT_S]:
        process = cli("query", "--color", "blond", "--length", "long", "--json", *source_options)
        assert list(map(json.loads, process.stdout.splitlines())) == records


def test_client_returns_images_and_counts(searcher, client):
    assert (client.ping(), client.stats()["tracks"], len(client.cameras())) == (1, 7, 3)
    assert base64.b64decode(client.get("t1")["thumbnail"]) == searcher.store.get_image("t1", "thumbnail").data


def test_client_raises_the_servers_error(client):
    with pytest.raises(streamproc.UsageError, match="purple"):
        client.query(color="purple")
    with pytest.raises(streamproc.NotFoundError, match="t0"):
        client.get("t0")


def test_client_edits_the_cases_of_the_index(searcher, client):
    client.add_to_case("theft", ["t1", "t2"], note="at the till")
    case = client.remove_from_case("theft", "t2")
    assert case.to_dict() == streamproc.get_case("theft", db=searcher.store.directory).to_dict()
    assert [(case.name, case.track_count) for case in client.list_cases()] == [("theft", 1)]
    client.delete_case("theft")
    with pytest.raises(streamproc.NotFoundError):
        client.get_case("theft")


def test_search_is_audited_with_its_interface(searcher, client):
    client.query("red hair")
    *_, event = streamproc.read_audit_log(db=searcher.store.directory)
    assert (event.interface, event.action) == ("zeromq", "search")


@pytest.mark.parametrize("envelope", [[], [b""]])
def test_dealer_may_send_with_or_without_an_empty_frame(endpoint, envelope):
    with connect_raw_socket(endpoint, zmq.DEALER) as socket:
        socket.send_multipart([*envelope, b'{"op": "ping"}'])
        assert socket.recv_multipart() == [*envelope, b'{"ok": true, "protocol": 1}']


MALFORMED = {
    "empty": [b""],
    "not JSON": [b"\xff\x00{"],
    "a list": [b"[]"],
    "two frames": [b'{"op": "ping"}', b'{"op": "ping"}'],
    "nested": [b"[" * 100_000],
    "no op": [b"{}"],
    "op is a list": [b'{"op": ["query"]}'],
    "unknown key": [b'{"op": "query", "colour": ["red"]}'],
    "NaN": [b'{"op": "query", "min_score": NaN}'],
    "negative limit": [b'{"op": "query", "limit": -1}'],
    "too many bins": [b'{"op": "query", "histogram": 1001}'],
    "long text": [b'{"op": "query", "text": "%s"}' % (b"long " * 10_000)],
    "surrogate": [b'{"op": "get", "id": "\\ud800"}'],
    "cursor": [b'{"op": "query", "cursor": "%s"}' % (b"f" * 64)],
    "not base64": [b'{"op": "query", "photo": "photo.jpg"}'],
    "not an image": [b'{"op": "query", "photo": "AAAA"}'],
}
OVERSIZED = {"one frame": [bytes(MAX_REQUEST_BYTES + 1)], "many frames": [bytes(MAX_REQUEST_BYTES // 4)] * 5}


@pytest.mark.parametrize("name", [*MALFORMED, *OVERSIZED])
def test_invalid_request_gets_an_error_and_the_server_continues(endpoint, name):
    with connect_raw_socket(endpoint) as socket:
        socket.send_multipart((MALFORMED | OVERSIZED)[name])
        assert socket.recv_json()["error"]["code"] == ("too_large" if name in OVERSIZED else "bad_request")
        socket.send_json({"op": "ping"})
        assert socket.recv_json()["ok"]


def test_request_cannot_name_a_file_on_the_server(searcher, tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(searcher.store.get_image("t1", "thumbnail").data)
    assert get_reply(searcher, op="query", like=str(photo))["error"]["code"] == "not_found"


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
PLAUSIBLE = st.sampled_from(["t1", "blond", "long", "red", "lobby", "yesterday", "09:00", "#f00", "", 0, 1, 0.5])
VALUES = PLAUSIBLE | SCALARS | st.lists(PLAUSIBLE | SCALARS, max_size=4) | st.dictionaries(st.text(max_size=2), SCALARS)
KEYS = st.dictionaries(st.sampled_from([*Query.model_fields, "id", "name", "ids", "histogram"]), VALUES, max_size=3)


@settings(max_examples=600)
@given(st.just("query") | st.sampled_from(sorted({request["op"] for request, _ in EXAMPLES} - {"case_add"})), KEYS)
def test_no_request_causes_a_server_error(searcher, op, keys):
    reply = get_reply(searcher, op=op, **keys)
    json.dumps(reply, allow_nan=False)
    assert reply["ok"] or reply["error"]["code"] in ("bad_request", "not_found")


@given(st.lists(st.binary(), max_size=3))
def test_arbitrary_bytes_get_an_error_reply(searcher, frames):
    assert handle_request(Operations(searcher, AlertHistory(searcher.store)), frames)["error"]["code"] == "bad_request"


def test_client_times_out_and_discards_the_late_reply():
    with bind_socket(zmq.ROUTER, ANY_PORT) as server, streamproc.Client(server.endpoint, 1) as client:
        with pytest.raises(TimeoutError, match="no answer from tcp"):
            client.ping()
        assert server.poll(TIMEOUT_S * 1000)
        server.send_multipart([*server.recv_multipart()[:-1], b'{"ok": true, "protocol": 99}'])
        with pytest.raises(TimeoutError):
            client.ping()
