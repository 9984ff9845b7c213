"""The client of `streamproc serve` and `watch`."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any, Self, Unpack

import zmq

from streamproc.config.loader import RemoteServer, StrPath
from streamproc.errors import InputError, NotFoundError, UsageError
from streamproc.search.query import Query, QueryArguments
from streamproc.search.results import GroupPhotoError, SearchResult, fetch_all_pages
from streamproc.server.protocol import check_request_size
from streamproc.server.zeromq.sockets import connect_socket
from streamproc_retrieval.alert_records import Alert, AlertPage
from streamproc_retrieval.case_records import Case, CaseSummary


class Client:
    """For one thread. A server that doesn't answer within `timeout` seconds raises TimeoutError.

    A server with CURVE needs `key`, the client's .key_secret file, and `server_key`, the server's .key file.
    """

    def __init__(
        self,
        endpoint: str = "tcp://127.0.0.1:5555",
        timeout: float = 10,
        *,
        key: StrPath | None = None,
        server_key: StrPath | None = None,
    ) -> None:
        if not 0 < timeout <= 86400:
            raise UsageError(f"timeout must be above 0 and at most 86400 seconds, got {timeout}")
        self.endpoint, self.timeout = endpoint, timeout
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        timeout_options = {zmq.LINGER: 0} | dict.fromkeys([zmq.SNDTIMEO, zmq.RCVTIMEO], round(timeout * 1000))
        # After a timeout the socket stays usable, and a late reply is never taken for the next request's.
        for option, value in (timeout_options | {zmq.REQ_RELAXED: 1, zmq.REQ_CORRELATE: 1}).items():
            self._socket.setsockopt(option, value)
        try:
            connect_socket(self._socket, endpoint, key, server_key)
        except UsageError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def query(self, text: str | None = None, **filters: Unpack[QueryArguments]) -> SearchResult:
        """As `streamproc.query`."""
        return self.search_all(Query.from_arguments(text, **filters))

    def search_all(self, query: Query) -> SearchResult:
        return fetch_all_pages(self.search_page, query)

    def search_page(self, query: Query, histogram: int = 0) -> SearchResult:
        """Return one page of matches. `histogram` asks for that many counts of all matches over time."""
        extras = {"histogram": histogram} if histogram else {}
        return SearchResult.from_dict(self._send_request("query", **query.to_json(), **extras))

    def get(self, id: str) -> dict[str, Any]:
        """Return a track's record, and its thumbnail, mask and body image in base64."""
        return self._send_request("get", id=id)

    def list_cameras(self) -> list[dict[str, Any]]:
        return self._send_request("cameras")["cameras"]

    def get_stats(self) -> dict[str, Any]:
        return self._send_request("stats")["stats"]

    cameras, stats = list_cameras, get_stats  # named after the protocol's operations

    def ping(self) -> int:
        """Return the version of the server's protocol."""
        return self._send_request("ping")["protocol"]

    def alerts(self, **filters: Any) -> AlertPage:
        """Return one page of alerts. `filters` are the keys of the operation `alerts`."""
        return AlertPage.from_dict(self._send_request("alerts", **filters))

    def acknowledge(self, alert_id: str) -> Alert:
        return Alert.from_dict(self._send_request("acknowledge", id=alert_id)["alert"])

    def list_cases(self) -> list[CaseSummary]:
        return [CaseSummary.from_dict(case) for case in self._send_request("cases")["cases"]]

    def get_case(self, name: str) -> Case:
        return Case.from_dict(self._send_request("case", name=name)["case"])

    def add_to_case(self, name: str, ids: str | Iterable[str] = (), *, note: str | None = None) -> Case:
        """As `streamproc.add_to_case`."""
        return Case.from_dict(self._send_request("case_add", name=name, ids=_to_list(ids), note=note)["case"])

    def remove_from_case(self, name: str, ids: str | Iterable[str]) -> Case:
        return Case.from_dict(self._send_request("case_remove", name=name, ids=_to_list(ids))["case"])

    def delete_case(self, name: str) -> None:
        self._send_request("case_delete", name=name)

    def _send_request(self, op: str, **keys: Any) -> dict[str, Any]:
        request = json.dumps({"op": op, **keys}, default=datetime.isoformat).encode()
        check_request_size(len(request))
        try:
            self._socket.send(request)
            reply = json.loads(self._socket.recv())
        except zmq.Again:
            raise TimeoutError(
                f"no answer from {self.endpoint} in {self.timeout:g} s; "
                "check that `streamproc serve` runs there, that it admits your account, and the keys if it uses CURVE"
            ) from None
        if not reply.pop("ok"):
            raise _convert_reply_to_error(reply["error"])
        return reply


@contextmanager
def connect_servers(servers: Iterable[RemoteServer]) -> Iterator[dict[str, Client]]:
    """Yield a client for each of the configuration's `servers`, by endpoint."""
    with ExitStack() as stack:
        yield {
            server.endpoint: stack.enter_context(
                Client(server.endpoint, server.timeout, key=server.key, server_key=server.server_key)
            )
            for server in servers
        }


def _convert_reply_to_error(error: dict[str, Any]) -> Exception:
    if "heads" in error:
        return GroupPhotoError(error["message"], error["heads"])
    error_type = {"server_error": InputError, "not_found": NotFoundError}.get(error["code"], UsageError)
    return error_type(error["message"])


def _to_list(ids: str | Iterable[str]) -> list[str]:
    return [ids] if isinstance(ids, str) else list(ids)
