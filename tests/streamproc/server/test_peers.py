"""Which local accounts the three loopback sockets admit."""

import os
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
import zmq

from streamproc.errors import UsageError
from streamproc.search.searcher import Searcher
from streamproc.server.http import serve_http
from streamproc.server.peers import PeerPolicy, get_peer_uid
from streamproc.server.zeromq.sockets import bind_socket
from tests.support.factories import populate_index

TIMEOUT_S = 60
OTHER_UID = os.geteuid() or 65534
ZMTP_SIGNATURE = b"\xff"
TOKEN = "a-token-for-the-tests"


@pytest.fixture
def connect_as_other_account(monkeypatch):
    """Root creates the client's socket under another account. Any other user makes the server appear to be another."""
    is_root = os.geteuid() == 0
    if not is_root:
        monkeypatch.setattr(os, "geteuid", lambda: OTHER_UID + 1)
    with ExitStack() as stack:

        def connect(url):
            client = stack.enter_context(socket.socket())
            if is_root:
                os.fchown(client.fileno(), OTHER_UID, -1)
            client.settimeout(TIMEOUT_S)
            client.connect(("127.0.0.1", int(url.rstrip("/").rpartition(":")[2])))
            return client

        yield connect


@pytest.fixture
def searcher(tmp_path, monkeypatch):
    monkeypatch.delenv("STREAMPROC_HTTP_TOKEN", raising=False)
    with Searcher(populate_index(tmp_path)) as searcher:
        yield searcher


def get_status(client, method, path, **headers):
    with closing(HTTPConnection(*client.getpeername())) as connection:
        connection.sock = client
        connection.request(method, path, headers=headers)
        return connection.getresponse().status


@pytest.mark.parametrize("kind", [zmq.ROUTER, zmq.PUB])
@pytest.mark.parametrize(
    ("allowed_users", "first_byte"), [([], b""), ([str(OTHER_UID)], ZMTP_SIGNATURE), (["*"], ZMTP_SIGNATURE)]
)
def test_zeromq_greets_another_account_only_if_it_is_allowed(connect_as_other_account, kind, allowed_users, first_byte):
    with bind_socket(kind, "tcp://127.0.0.1:*", allowed_users=allowed_users) as server:
        assert connect_as_other_account(server.endpoint).recv(1) == first_byte


def test_another_account_can_neither_read_nor_delete_over_http(connect_as_other_account, searcher):
    with serve_http(searcher, "127.0.0.1:0") as url:
        for method, path in ("GET", "/"), ("GET", "/api/tracks/t1/clip"), ("DELETE", "/api/tracks/t1"):
            assert get_status(connect_as_other_account(url), method, path) == 403
    assert searcher.get("t1")


def test_forwarded_header_does_not_change_the_peer(connect_as_other_account, searcher):
    with serve_http(searcher, "127.0.0.1:0") as url:
        client = connect_as_other_account(url)
        with socket.create_connection(client.getpeername()) as owner:
            headers = {"X-Forwarded-For": "{}:{}".format(*owner.getsockname())}
            assert get_status(client, "GET", "/api/stats", **headers) == 403


def test_allowed_account_is_served_over_http(connect_as_other_account, searcher):
    with serve_http(searcher, "127.0.0.1:0", allowed_users=[str(OTHER_UID)]) as url:
        assert get_status(connect_as_other_account(url), "GET", "/api/stats") == 200


def test_token_admits_any_account(connect_as_other_account, searcher, monkeypatch):
    monkeypatch.setenv("STREAMPROC_HTTP_TOKEN", TOKEN)
    with serve_http(searcher, "127.0.0.1:0") as url:
        assert get_status(connect_as_other_account(url), "GET", "/api/stats", Authorization=f"Bearer {TOKEN}") == 200


@pytest.mark.parametrize("client_host", ["127.0.0.1", "::ffff:127.0.0.1"], ids=["IPv4", "dual-stack client"])
def test_peer_uid_is_the_owner_until_the_peer_closes(client_host):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection((client_host, listener.getsockname()[1]))
        accepted, peer = listener.accept()
        with accepted:
            assert get_peer_uid(peer, accepted.getsockname()) == os.geteuid()
            client.close()
            assert get_peer_uid(peer, accepted.getsockname()) is None


def test_unknown_account_name_is_rejected():
    with pytest.raises(UsageError, match="no account 'no-such-account'"):
        PeerPolicy.from_users(["no-such-account"])
