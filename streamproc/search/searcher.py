"""The one search function over a local index, and the index's other read operations."""

import base64
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from streamproc.audit import record_event
from streamproc.config.loader import Config, StrPath, resolve_config
from streamproc.search.cursor import Cursor
from streamproc.search.examples import Examples, PhotoEmbedder, load_examples
from streamproc.search.notes import build_notes
from streamproc.search.query import Query
from streamproc.search.resolver import ResolvedQuery, resolve_query
from streamproc.search.results import SearchResult, fetch_all_pages
from streamproc.store import TrackNotFoundError, open_store
from streamproc_retrieval.columns import Columns
from streamproc_retrieval.matches import Match, TermFit
from streamproc_retrieval.ranking import Criteria, Page, rank_tracks
from streamproc_retrieval.records import to_local_time
from streamproc_retrieval.scoring import Terms, compute_term_probability, list_term_columns
from streamproc_retrieval.search_index import SearchIndex, open_search_index
from streamproc_retrieval.similarity import Embedding
from streamproc_retrieval.sqlite.coverage import get_coverage
from streamproc_retrieval.statistics import compute_histogram, summarize_cameras, summarize_index

if TYPE_CHECKING:
    from streamproc.analysis.photo import PhotoEmbeddings

MAX_PAGE = 10_000  # matches in one reply
RETURNED_IMAGES = "thumbnail", "mask", "body", "context"


class Searcher:
    """An open index, whose results include whatever any process has added since. Threads may share one.

    Args:
        db: The index directory. Default: that of the environment or of `config`.
        config: The configuration, or its file. Its `models` describe photos.
        embed_photo: Replaces those models.
    """

    def __init__(
        self,
        db: StrPath | None = None,
        *,
        config: StrPath | Config | None = None,
        embed_photo: PhotoEmbedder | None = None,
    ) -> None:
        if not isinstance(config, Config):
            config = resolve_config(config, db=db)
        self.store = open_store(db or config.db)
        self._embed_photo = embed_photo or partial(_embed_with_configured_models, config)
        self._index: SearchIndex | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def warm_up(self) -> None:
        """Load now what the first query would otherwise wait for."""
        with self._lock_index(with_vectors=True):
            pass

    def search_all(self, query: Query) -> SearchResult:
        """Return as many matches as the query's limit asks for."""
        return fetch_all_pages(self.search_page, query)

    def search_page(self, query: Query, histogram: int = 0) -> SearchResult:
        """Return one page of matches. `histogram` asks for that many counts of all matches over time."""
        cursor = Cursor.decode(query.cursor)
        camera_ids = self.store.get_camera_ids()
        resolved = resolve_query(query, camera_ids, to_local_time(cursor.requested_at))
        examples = load_examples(query, self.store, self._embed_photo)
        with self._lock_index(with_vectors=bool(examples.query)) as index:
            criteria = self._build_criteria(resolved, examples, camera_ids)
            ranking = rank_tracks(index.columns, index.path_points, criteria)
            page_size = min(query.limit or MAX_PAGE, MAX_PAGE)
            page = ranking.select_page(page_size, cursor.last_key, chronological=query.sort == "time")
            matches = self._load_matches(ranking.columns, page, resolved.terms)
            counts = asdict(compute_histogram(ranking, histogram)) if histogram else None
            coverage = get_coverage(
                self.store, list(criteria.camera_ids or ()), criteria.since, criteria.until, time.time()
            )
        result = SearchResult(
            understood=resolved.to_dict(),
            total=len(ranking.rows),
            next=cursor.encode_next(page.sort_keys[-1]) if page.has_more else None,
            examples=examples.tracks,
            heads=examples.heads,
            unjudged=dict(+ranking.omissions.unjudged),
            missing_attributes=dict(+ranking.omissions.missing_attributes),
            stationary_count=ranking.omissions.stationary_count,
            histogram=counts,
            sort_keys=list(map(list, page.sort_keys)),
            **coverage.to_dict(),
        )
        result.extend(matches)
        if examples.query and not examples.query.metric.clothing_weight:
            result.understood["match"] = "hair"
        result.notes = build_notes(resolved, result)
        self._record_search(query, result)
        return result

    def get(self, id: str) -> dict[str, Any]:
        """Return a track's record, its `embedding`, and its RETURNED_IMAGES in base64 or None."""
        with self.store.read_transaction():
            track, stored = self.store.get_track(id), self.store.get_stored_track(id)
        if not track or not stored:
            raise TrackNotFoundError(id)
        images = {name: base64.b64encode(image.data).decode() for name, image in stored.images.items()}
        return {
            "track": track.to_dict(),
            **{name: images.get(name) for name in RETURNED_IMAGES},
            "embedding": Embedding.from_track(stored).to_dict(),
        }

    def list_cameras(self) -> list[dict[str, Any]]:
        """Return the fields of each camera's `CameraSummary`."""
        with self._lock_index() as index:
            return list(map(asdict, summarize_cameras(self.store, index.columns)))

    def get_stats(self) -> dict[str, Any]:
        """Return the fields of `IndexSummary`."""
        with self._lock_index() as index:
            return asdict(summarize_index(self.store, index.columns))

    @contextmanager
    def _lock_index(self, *, with_vectors: bool = False) -> Iterator[SearchIndex]:
        """Yield the in-memory index, which agrees with the store until the block ends."""
        with self._lock:
            if not self._index or (with_vectors and not self._index.has_vectors):
                self._index = open_search_index(self.store, with_vectors=with_vectors)
            with self.store.read_transaction():
                self._index.refresh()
                yield self._index

    def _build_criteria(self, resolved: ResolvedQuery, examples: Examples, camera_ids: Mapping[str, int]) -> Criteria:
        query = resolved.query
        return Criteria(
            min_score=query.min_score,
            terms=resolved.terms,
            examples=examples.query,
            camera_ids=[camera_ids[name] for name in resolved.cameras] or None,
            source_ids=self.store.find_source_ids(query.source) if query.source else None,
            excluded_row_ids=examples.excluded_row_ids,
            since=resolved.since_s,
            until=resolved.until_s,
            region=query.region,
            direction=query.direction,
            min_duration_s=query.min_duration,
            include_stationary=query.include_stationary,
        )

    def _load_matches(self, columns: Columns, page: Page, terms: Terms) -> list[Match]:
        page_columns = {name: columns[name].take(page.rows) for name in ("row_id", *list_term_columns(terms))}
        probabilities = {name: compute_term_probability(page_columns, name, terms[name]).tolist() for name in terms}
        matches = []
        for index, track in enumerate(self.store.get_tracks(page_columns["row_id"].tolist())):
            fit = {
                name: TermFit.from_probability(name, values, track.get_attribute(name), probabilities[name][index])
                for name, values in terms.items()
            }
            fields: dict[str, Any] = vars(track) | {"score": round(page.scores[index], 4), "fit": fit}
            matches.append(Match(**fields))
        return matches

    def _record_search(self, query: Query, result: SearchResult) -> None:
        """Log what was asked, with no photo or embedding. Later pages of the same search are logged as such."""
        keys = query.model_dump(mode="json", exclude_defaults=True, exclude={"photo", "embeddings", "cursor"})
        details = {"query": keys, "summary": result.understood["summary"], "total": result.total}
        record_event(self.store, "search", details | ({"is_continuation": True} if query.cursor else {}))


def _embed_with_configured_models(config: Config, photo: bytes) -> PhotoEmbeddings:
    from streamproc.analysis.photo import embed_photo

    return embed_photo(photo, config.resolve_settings())
