"""What a search returns: the matches, and what it could not evaluate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypedDict

from streamproc.errors import UsageError
from streamproc.search.query import Query
from streamproc_retrieval.matches import Match
from streamproc_retrieval.records import Track
from streamproc_retrieval.statistics import Histogram


class PhotoHead(TypedDict):
    photo: int  # from 1, in the order of the query's photos
    number: int  # from 1, left to right
    box: list[float]  # x1, y1, x2, y2, in fractions of the upright photo
    selected: bool


class FailedServer(TypedDict):
    server: str
    error: str


class GroupPhotoError(UsageError):
    """A photo shows several heads, and the query does not say which one to search for."""

    def __init__(self, message: str, heads: list[PhotoHead]) -> None:
        super().__init__(message)
        self.heads = heads
        self.details = {"heads": heads}  # added to the error in a reply


@dataclass(eq=False, kw_only=True)
class SearchResult(list[Match]):
    """A list of matches in the requested order. The attributes are the other keys of a reply."""

    understood: dict[str, Any]  # the filters as they were read, the `ignored` words, and a one-line `summary`
    total: int  # matches on all pages
    next: str | None = None  # the `cursor` of the next page
    examples: list[Track] = field(default_factory=list)  # the tracks of `like`, oldest first
    heads: list[PhotoHead] = field(default_factory=list)
    unjudged: dict[str, int]  # tracks by a null attribute, an unknown "time" or another "model"
    missing_attributes: dict[str, int] = field(default_factory=dict)  # of those, the ones that an older model described
    stationary_count: int = 0  # stationary tracks that would have matched
    gaps: list[dict[str, Any]]  # spans of recordings that were not analyzed: the latest 100 of `gap_count`
    gap_count: int
    outages: list[dict[str, Any]]  # of live cameras: the latest 100
    blind_s: dict[str, float]  # seconds of outage in the period, by camera
    uncovered: list[dict[str, Any]] = field(default_factory=list)  # never recorded, never watched or removed
    uncovered_s: dict[str, dict[str, float]] = field(default_factory=dict)  # by reason and camera
    failed_servers: list[FailedServer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # every caveat, as a sentence
    histogram: dict[str, Any] | None = None  # the fields of `Histogram`
    sort_keys: list[list[float]] = field(default_factory=list)  # of the matches, for merging several servers' pages

    def __repr__(self) -> str:
        return f"SearchResult({list(self)}, total={self.total}, notes={self.notes})"

    def to_dict(self) -> dict[str, Any]:
        examples = [track.to_dict() for track in self.examples]
        return {"results": [match.to_dict() for match in self], **vars(self), "examples": examples}

    @classmethod
    def from_dict(cls, reply: Mapping[str, Any]) -> Self:
        values = {each.name: reply[each.name] for each in fields(cls) if each.name in reply}
        values["examples"] = list(map(Track.from_dict, reply.get("examples", ())))
        result = cls(**values)
        result.extend(map(Match.from_dict, reply["results"]))
        return result


SearchReply = TypedDict(  # type: ignore[misc]
    "SearchReply",
    {"ok": bool, "results": list[Match]}
    | {each.name: each.type for each in fields(SearchResult)}
    | {"histogram": Histogram | None},
)


def fetch_all_pages(search_page: Callable[[Query], SearchResult], query: Query) -> SearchResult:
    """Request pages until the query's limit is reached, because one reply holds a bounded number of matches."""
    result = search_page(query)
    while result.next and not 0 < query.limit <= len(result):
        page = search_page(query.replace(cursor=result.next, limit=query.limit and query.limit - len(result)))
        result.extend(page)
        result.sort_keys += page.sort_keys
        result.next = page.next
        result.failed_servers += [failure for failure in page.failed_servers if failure not in result.failed_servers]
    return result
