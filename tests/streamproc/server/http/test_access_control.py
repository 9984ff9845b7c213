import re
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from streamproc.errors import UsageError
from streamproc.search.searcher import Searcher
from streamproc.server.http import serve_http
from streamproc.server.http.access_control import HOSTS_VARIABLE, TOKEN_VARIABLE, AccessPolicy
from streamproc.server.protocol import MAX_REQUEST_BYTES

SECRET = "a-token-for-the-tests"


def list_requests(http, **credentials):
    """Return the method and path of one request to each route."""
    routes = http.get("/openapi.json", **credentials).json()["paths"]
    paths = [(method, re.sub(r"\{\w+\}", "t1", path)) for path, methods in routes.items() for method in methods]
    return [*paths, ("get", "/"), ("get", "/openapi.json")]


def start_and_stop(db, address):
    with Searcher(db) as searcher, serve_http(searcher, address) as url:
        return url


def test_client_without_the_token_gets_nothing(serve, db, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, SECRET)
    http = serve(db)
    invalid_headers = "", "Bearer", f"Bearer {SECRET[:-1]}", f"Bearer {SECRET}x", SECRET, "Basic ???", b"Basic \xe9"
    for method, path in list_requests(http, auth=("anyone", SECRET)):
        for authorization in invalid_headers:
            response = http.request(method, path, headers={"Authorization": authorization})
            assert (response.status_code, response.json()["error"]["code"]) == (401, "unauthorized")
    assert http.get("/api/tracks/t1", headers={"Authorization": f"Bearer {SECRET}"}).is_success


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_foreign_host_or_origin_gets_nothing(http, header):
    assert {http.request(method, path, headers=header).status_code for method, path in list_requests(http)} == {403}
    assert http.get("/api/tracks/t1").is_success


def test_another_site_may_link_to_a_search_but_not_use_the_api(http):
    statuses = [http.get(path, headers={"Sec-Fetch-Site": "cross-site"}).status_code for path in ("/", "/api/stats")]
    assert statuses == [200, 403]


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "[::1]:8080"])
def test_loopback_is_accepted_under_any_port_as_through_a_tunnel(http, host):
    assert http.post("/api/query", headers={"Host": host, "Origin": f"http://{host}"}).is_success


def test_listed_name_is_accepted_and_needs_the_token(serve, db, monkeypatch):
    monkeypatch.setenv(HOSTS_VARIABLE, "cctv.example, Search.example:8443")
    with pytest.raises(UsageError, match=TOKEN_VARIABLE):
        serve(db)
    monkeypatch.setenv(TOKEN_VARIABLE, SECRET)
    headers = {"Host": "search.example", "Origin": "https://search.example"}
    assert serve(db).post("/api/query", headers=headers, auth=("", SECRET)).is_success


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_bind_beyond_loopback_is_refused_without_a_token(db, address, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    with pytest.raises(UsageError, match=TOKEN_VARIABLE):
        start_and_stop(db, address)


def test_bind_beyond_loopback_takes_a_long_token_only(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, SECRET)
    assert AccessPolicy.from_environment("0.0.0.0").token == SECRET
    monkeypatch.setenv(TOKEN_VARIABLE, "secret")
    with pytest.raises(UsageError, match="16 or more"):
        AccessPolicy.from_environment("0.0.0.0")


@pytest.mark.parametrize("address", ["localhost", "127.0.0.1:port", "127.0.0.1:70000", "::1:80", "[::1:80", ""])
def test_malformed_address_is_reported(db, address):
    with pytest.raises(UsageError, match="HOST:PORT"):
        start_and_stop(db, address)


@pytest.mark.parametrize("address", ["0", ":0", "http://127.0.0.1:0/"])
def test_port_alone_means_loopback(db, address):
    assert start_and_stop(db, address).startswith("http://127.0.0.1:")


def test_port_in_use_is_reported(http, db):
    with pytest.raises(UsageError, match=rf"{http.base_url.port}.*in use"):
        start_and_stop(db, f"127.0.0.1:{http.base_url.port}")


def test_large_request_is_refused_before_its_body_is_sent(http):
    with closing(HTTPConnection("127.0.0.1", http.base_url.port, timeout=60)) as connection:
        connection.request("POST", "/api/query", headers={"Content-Length": str(MAX_REQUEST_BYTES + 1)})
        assert connection.getresponse().status == 413


def test_large_request_of_undeclared_length_is_refused(http):
    response = http.post("/api/query", content=iter([b" " * MAX_REQUEST_BYTES, b"{}"]))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


def test_no_image_may_be_cached_or_embedded_elsewhere(http):
    headers = http.get("/api/tracks/t1/pictures/thumbnail").headers
    assert (headers["Cache-Control"], headers["Cross-Origin-Resource-Policy"]) == ("no-store", "same-origin")


def test_serve_command_shows_the_page_and_stops_cleanly(db):
    arguments = "serve", "--db", db, "--bind", "tcp://127.0.0.1:*", "--http", "127.0.0.1:0"
    with subprocess.Popen(
        [sys.executable, "-m", "streamproc", *arguments], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(line for line in server.stderr if "http://" in line).split()[-1]
            assert "<title>streamproc" in httpx.get(url, timeout=60, trust_env=False).text
        finally:
            server.terminate()
        assert (server.stderr.read(), server.wait()) == ("", 0)
