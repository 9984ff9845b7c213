"""Searches several indexes as one."""

import contextvars
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from streamproc.errors import InputError, NotFoundError
from streamproc.search.backend import SearchBackend
from streamproc.search.cursor import Cursor
from streamproc.search.examples import sort_chronologically
from streamproc.search.notes import build_notes
from streamproc.search.query import Query
from streamproc.search.resolver import ResolvedQuery, resolve_query
from streamproc.search.results import FailedServer, SearchResult, fetch_all_pages
from streamproc.search.searcher import MAX_PAGE
from streamproc.store import TrackNotFoundError
from streamproc_retrieval.ranking import SortKey
from streamproc_retrieval.records import Track, to_local_time

Failures = dict[str, Exception]  # by server name
MAX_LISTED = 100  # gaps, outages and uncovered periods, as from one server


class FederatedSearcher:
    """Merges the results of several backends, given by name. Threads may share one.

    The text is parsed here, once, so every server gets the same filters whatever its cameras and its time zone.
    A server that does not answer is named in the result; the call fails only if none answers.
    """

    def __init__(self, backends: Mapping[str, SearchBackend]) -> None:
        self._backends = dict(backends)
        self._locks = {name: threading.Lock() for name in backends}  # a ZeroMQ client serves one thread at a time
        self._is_failing = dict.fromkeys(backends, False)

    def search_all(self, query: Query) -> SearchResult:
        return fetch_all_pages(self.search_page, query)

    def search_page(self, query: Query, histogram: int = 0) -> SearchResult:
        cursor = Cursor.decode(query.cursor)
        failures: Failures = {}
        camera_lists = self._call_all(lambda backend: backend.list_cameras(), failures)
        cameras_by_server = {name: {camera["name"] for camera in cameras} for name, cameras in camera_lists.items()}
        all_cameras = sorted(set().union(*cameras_by_server.values()))
        resolved = resolve_query(query, all_cameras, to_local_time(cursor.requested_at))
        embeddings, example_tracks = self._fetch_examples(query, failures)
        queries = {
            name: _build_server_query(resolved, cameras, embeddings)
            for name, cameras in cameras_by_server.items()
            if name not in failures and (not resolved.cameras or cameras.intersection(resolved.cameras))
        }
        pages = self._search_each(queries, histogram, failures)

        result = _merge_pages(pages, resolved, cursor)
        result.examples = example_tracks
        result.histogram = self._merge_histograms(pages, queries, histogram, failures) if histogram else None
        result.failed_servers = [FailedServer(server=name, error=str(error)) for name, error in failures.items()]
        result.notes = build_notes(resolved, result)
        return result

    def get(self, id: str) -> dict[str, Any]:
        """Return the reply of the first server that has the track, with that `server` in its record."""
        if not (reply := self._find_track(id, {})):
            raise TrackNotFoundError(id)
        return reply

    def list_cameras(self) -> list[dict[str, Any]]:
        """Return the cameras of the servers that answer. Cameras of the same name count as one."""
        merged: dict[str, dict[str, Any]] = {}
        for cameras in self._call_all(lambda backend: backend.list_cameras(), {}).values():
            for camera in cameras:
                other = merged.get(camera["name"], camera | {"tracks": 0})
                merged[camera["name"]] = {
                    "name": camera["name"],
                    "tracks": camera["tracks"] + other["tracks"],
                    "first_at": _select_time(min, camera["first_at"], other["first_at"]),
                    "last_at": _select_time(max, camera["last_at"], other["last_at"]),
                    "live": camera["live"] or other["live"],
                }
        return [merged[name] for name in sorted(merged)]

    def get_stats(self) -> dict[str, Any]:
        all_stats = self._call_all(lambda backend: backend.get_stats(), {}).values()
        return {
            "format": min(stats["format"] for stats in all_stats),
            **{key: sum(stats[key] for stats in all_stats) for key in ("tracks", "cameras", "recordings", "bytes")},
            "models": sorted({model for stats in all_stats for model in stats["models"]}),
        }

    def _call[T](self, name: str, operation: Callable[[SearchBackend], T]) -> T:
        with self._locks[name]:
            try:
                reply = operation(self._backends[name])
            except OSError:
                self._is_failing[name] = True
                raise
        self._is_failing[name] = False
        return reply

    def _call_all[T](self, operation: Callable[[SearchBackend], T], failures: Failures) -> dict[str, T]:
        return self._call_each({name: operation for name in self._backends if name not in failures}, failures)

    def _call_each[T](self, operations: Mapping[str, Callable[[SearchBackend], T]], failures: Failures) -> dict[str, T]:
        """Run each server's operation concurrently, and add those that fail to `failures`. Raise if all do."""

        with ThreadPoolExecutor(len(self._backends)) as pool:
            # The context carries the name of the interface, for the audit log.
            futures = {
                name: pool.submit(contextvars.copy_context().run, self._call, name, operation)
                for name, operation in operations.items()
            }
        replies = {}
        for name, future in futures.items():
            try:
                replies[name] = future.result()
            except (OSError, InputError) as error:
                failures[name] = error
        if not replies:
            errors = list(failures.values())
            messages = "; ".join(dict.fromkeys(map(str, errors)))
            raise (TimeoutError if isinstance(errors[0], TimeoutError) else InputError)(messages) from errors[0]
        return replies

    def _search_each(self, queries: Mapping[str, Query], bin_count: int, failures: Failures) -> dict[str, SearchResult]:
        def search(query: Query, backend: SearchBackend) -> SearchResult:
            page = backend.search_page(query, bin_count)
            if len(page.sort_keys) != len(page):
                raise InputError(
                    "the server's release is too old for its results to be merged; upgrade streamproc there"
                )
            return page

        return self._call_each({name: partial(search, query) for name, query in queries.items()}, failures)

    def _find_track(self, track_id: str, failures: Failures) -> dict[str, Any] | None:
        """Ask one server at a time, and those that failed their latest call last, so as not to wait for them."""
        for name in sorted(self._backends, key=self._is_failing.__getitem__):
            try:
                if name not in failures:
                    reply = self._call(name, lambda backend: backend.get(track_id))
                    return reply | {"track": reply["track"] | {"server": name}}
            except NotFoundError:
                continue
            except (OSError, InputError) as error:
                failures[name] = error
        return None

    def _fetch_examples(self, query: Query, failures: Failures) -> tuple[list[dict[str, Any]], list[Track]]:
        """Return the embeddings of the confirmed and rejected tracks, and the records of the confirmed ones."""
        embeddings, tracks = [embedding.model_dump() for embedding in query.embeddings], []
        for track_id in dict.fromkeys([*query.like, *query.unlike]):
            reply, is_confirmed = self._find_track(track_id, failures), track_id in query.like
            if reply:
                embeddings.append(reply["embedding"] | {"rejected": not is_confirmed})
                tracks += [Track.from_dict(reply["track"])] * is_confirmed
            elif is_confirmed and failures:
                raise NotFoundError(
                    f"no server that answered has the track {track_id!r}; {', '.join(failures)} did not"
                )
            elif is_confirmed:
                raise TrackNotFoundError(track_id)
        return embeddings, sort_chronologically(tracks)

    def _merge_histograms(
        self, pages: Mapping[str, SearchResult], queries: Mapping[str, Query], bin_count: int, failures: Failures
    ) -> dict[str, Any]:
        """Each server chooses the axis of an open period. If theirs differ, they are asked again over the union."""
        histograms = {name: page.histogram or {} for name, page in pages.items()}
        dated = {name: each for name, each in histograms.items() if each["started_at"] and any(each["counts"])}
        if not dated:
            return max(histograms.values(), key=lambda each: sum(each["counts"]))
        undated_count = sum(
            each["undated"] if name in dated else pages[name].total for name, each in histograms.items()
        )
        axes = {(each["start"], each["start"] + bin_count * each["step_s"]) for each in dated.values()}
        if len(axes) > 1:
            since, until = to_local_time(min(start for start, _ in axes)), to_local_time(max(end for _, end in axes))
            bounded = {name: queries[name].replace(since=since, until=until, limit=1) for name in dated}
            dated = {
                name: page.histogram or {} for name, page in self._search_each(bounded, bin_count, failures).items()
            }
        counts = [sum(column) for column in zip(*(each["counts"] for each in dated.values()), strict=True)]
        return next(iter(dated.values())) | {"counts": counts, "undated": undated_count}


def _build_server_query(
    resolved: ResolvedQuery, cameras: Collection[str], embeddings: Sequence[Mapping[str, Any]]
) -> Query:
    """Return the query with explicit filters, for a server that has `cameras`."""
    filters: dict[str, Any] = resolved.get_attribute_filters() | {
        "text": None,
        "camera": [name for name in resolved.cameras if name in cameras],
        "since": resolved.period.since,
        "until": resolved.period.until,
        "now": None,
        "like": None,
        "unlike": None,
        "embeddings": embeddings,
    }
    return resolved.query.replace(**filters)


def _merge_pages(pages: Mapping[str, SearchResult], resolved: ResolvedQuery, cursor: Cursor) -> SearchResult:
    """All servers rank by the same keys, so one cursor continues every one of them."""
    keyed_matches = [
        (key, replace(match, server=name))
        for name, page in pages.items()
        for key, match in zip(page.sort_keys, page, strict=True)
    ]
    keyed_matches.sort(key=lambda pair: pair[0], reverse=True)
    selected = keyed_matches[: min(resolved.query.limit or MAX_PAGE, MAX_PAGE)]
    results = list(pages.values())
    has_more = len(selected) < len(keyed_matches) or any(page.next for page in results)
    reasons = dict.fromkeys(reason for page in results for reason in page.uncovered_s)
    merged = SearchResult(
        understood=resolved.to_dict() | {"match": results[0].understood["match"]},
        total=sum(page.total for page in results),
        next=cursor.encode_next(SortKey(*selected[-1][0])) if has_more else None,
        heads=results[0].heads,
        unjudged=_sum_by_key(page.unjudged for page in results),
        missing_attributes=_sum_by_key(page.missing_attributes for page in results),
        stationary_count=sum(page.stationary_count for page in results),
        gaps=_select_latest(page.gaps for page in results),
        gap_count=sum(page.gap_count for page in results),
        outages=_select_latest(page.outages for page in results),
        blind_s=_sum_by_key(page.blind_s for page in results),
        uncovered=_select_latest(page.uncovered for page in results),
        uncovered_s={reason: _sum_by_key(page.uncovered_s.get(reason, {}) for page in results) for reason in reasons},
        sort_keys=[key for key, _ in selected],
    )
    merged.extend(match for _, match in selected)
    return merged


def _sum_by_key(mappings: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    totals: Counter[str] = Counter()
    for mapping in mappings:
        totals.update(mapping)
    return dict(totals)


def _select_latest(lists: Iterable[list[dict[str, Any]]]) -> list[dict[str, Any]]:
    def get_start(span: Mapping[str, Any]) -> float:
        return datetime.fromisoformat(span["started_at"]).timestamp() if span["started_at"] else 0.0

    return sorted((span for spans in lists for span in spans), key=get_start, reverse=True)[:MAX_LISTED]


def _select_time(select: Callable[..., str | None], *iso_times: str | None) -> str | None:
    return select(filter(None, iso_times), key=datetime.fromisoformat, default=None)
