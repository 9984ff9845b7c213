"""What a local index, a client of a server, and several of either have in common."""

from typing import Any, Protocol

from streamproc.search.query import Query
from streamproc.search.results import SearchResult


class SearchBackend(Protocol):
    """The methods are documented on `Searcher`."""

    def search_page(self, query: Query, histogram: int = 0) -> SearchResult: ...

    def get(self, id: str) -> dict[str, Any]: ...

    def list_cameras(self) -> list[dict[str, Any]]: ...

    def get_stats(self) -> dict[str, Any]: ...
