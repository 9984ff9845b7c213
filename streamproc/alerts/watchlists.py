"""The watch lists of the configuration file, and those that were added at run time."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from streamproc.audit import record_event
from streamproc.config.live import WatchListDefinition
from streamproc.config.schedule import parse_weekly_period
from streamproc.errors import NotFoundError, UsageError
from streamproc.search.matcher import TrackMatcher, compile_matcher
from streamproc.search.query import Query
from streamproc.search.resolver import find_cameras
from streamproc.store import TrackNotFoundError
from streamproc_retrieval.alert_records import StoredWatchList
from streamproc_retrieval.sqlite import watchlists as watchlist_table
from streamproc_retrieval.sqlite.store import Store

DEFAULT_TEXT_THRESHOLD = 0.5
DEFAULT_APPEARANCE_THRESHOLD = 0.6
OVERTURN_FRACTION = 0.5  # an alert is overturned if the score falls below this fraction of the threshold
MAX_WATCHLISTS = 1000

WatchListState = Literal["active", "paused", "expired", "off schedule", "invalid"]


class RuntimeDefinition(WatchListDefinition):
    """A list that is added at run time can also describe a person by example."""

    like: str | None = None  # a track's id


@dataclass(frozen=True)
class WatchList:
    name: str
    definition: RuntimeDefinition
    is_configured: bool
    paused: bool
    matcher: TrackMatcher | None = None  # None if the definition is no longer valid
    error: str | None = None
    cameras: frozenset[str] = frozenset()  # the exact names of `definition.cameras`; empty for all
    key: object = field(default_factory=object)  # identifies the matcher, for caching its scores

    @property
    def threshold(self) -> float:
        return _get_threshold(self.definition)

    def get_state(self, now: datetime) -> WatchListState:
        """Return whether the list raises alerts at the local time `now`, or else why not."""
        schedule, expires_at = self.definition.schedule, self.definition.expires_at
        if not self.matcher:
            return "invalid"
        if expires_at and now >= expires_at:
            return "expired"
        if self.paused:
            return "paused"
        if schedule and not any(parse_weekly_period(period).contains(now) for period in schedule):
            return "off schedule"
        return "active"

    def to_dict(self, now: datetime) -> dict[str, Any]:
        return {
            "name": self.name,
            **self.definition.model_dump(mode="json"),
            "paused": self.paused,
            "state": self.get_state(now),
            "error": self.error,
            "configured": self.is_configured,
        }


class WatchListRegistry:
    """Changes go through the index, so they survive a restart and reach `watch` from another process."""

    def __init__(
        self, store: Store, configured: Mapping[str, WatchListDefinition] | None = None, cameras: Iterable[str] = ()
    ) -> None:
        """Raises UsageError if a list in `configured` is invalid. `cameras` are known besides those of the index."""
        self._store, self._cameras = store, tuple(cameras)
        self._lock = threading.RLock()
        self._compiled: dict[tuple[str, str], WatchList] = {}  # by name and stored definition
        self._configured: dict[str, WatchList] = {}
        for name, definition in (configured or {}).items():
            try:
                self._configured[name] = self._compile(name, RuntimeDefinition(**dict(definition)), is_configured=True)
            except UsageError as error:
                raise UsageError(f"watchlists.{name}: {error}") from None

    def list_watchlists(self) -> list[WatchList]:
        with self._lock:
            rows = watchlist_table.list_watchlists(self._store)
            keys = [(row.name, row.definition) for row in rows if row.definition]
            self._compiled = {key: self._compiled.get(key) or self._compile_stored(*key) for key in keys}
            watchlists = {watchlist.name: watchlist for watchlist in self._compiled.values()} | self._configured
        for row in rows:
            if row.name in watchlists:
                watchlists[row.name] = replace(watchlists[row.name], paused=row.paused)
        return [watchlists[name] for name in sorted(watchlists)]

    def get_watchlist(self, name: str) -> WatchList:
        for watchlist in self.list_watchlists():
            if watchlist.name == name:
                return watchlist
        raise NotFoundError(f"there is no watch list {name!r}")

    def add(self, name: str, definition: RuntimeDefinition) -> WatchList:
        """Raises UsageError if the name is taken, or if the definition is empty or not understood."""
        if not name.strip() or not name.isprintable() or name in (".", ".."):
            raise UsageError(f"name must be printable text that is not blank, got {name!r}")
        if definition.expires_at and definition.expires_at <= datetime.now().astimezone():
            raise UsageError(f"expires_at must be in the future, got {definition.expires_at.isoformat()}")
        with self._lock:
            names = [watchlist.name for watchlist in self.list_watchlists()]
            if name in names:
                raise UsageError(f"a watch list {name!r} exists; remove it, or choose another name")
            if len(names) >= MAX_WATCHLISTS:
                raise UsageError(f"the limit is {MAX_WATCHLISTS} watch lists; remove one first")
            watchlist = self._compile(name, definition, is_configured=False)
            row = StoredWatchList(name, definition.model_dump_json(), definition.paused)
            watchlist_table.put_watchlist(self._store, row, definition.like)
        record_event(self._store, "watchlist", {"added": name, **definition.model_dump(mode="json")})
        return watchlist

    def set_paused(self, name: str, paused: bool) -> WatchList:
        watchlist = self.get_watchlist(name)
        watchlist_table.set_paused(self._store, name, paused)
        record_event(self._store, "watchlist", {"paused" if paused else "resumed": name})
        return replace(watchlist, paused=paused)

    def remove(self, name: str) -> None:
        """A list of the configuration file returns at the next start. The list's alerts are kept."""
        with self._lock:
            self.get_watchlist(name)
            watchlist_table.delete_watchlist(self._store, name)
            self._configured.pop(name, None)
        record_event(self._store, "watchlist", {"removed": name})

    def _compile_stored(self, name: str, definition_json: str) -> WatchList:
        definition = RuntimeDefinition.model_validate_json(definition_json)
        try:
            return self._compile(name, definition, is_configured=False)
        except UsageError as error:
            return WatchList(name, definition, is_configured=False, paused=definition.paused, error=str(error))

    def _compile(self, name: str, definition: RuntimeDefinition, *, is_configured: bool) -> WatchList:
        if not definition.text.strip() and not definition.like:
            raise UsageError("a watch list must not be empty; describe hair or clothing in `text`")
        examples = []
        if definition.like:
            if not (example := self._store.get_stored_track(definition.like, with_images=False)):
                raise TrackNotFoundError(definition.like)
            examples.append(example)
        known_cameras = tuple(dict.fromkeys([*self._cameras, *self._store.get_camera_ids()]))
        cameras = frozenset(match for camera in definition.cameras for match in find_cameras(camera, known_cameras))
        min_score = OVERTURN_FRACTION * _get_threshold(definition)
        query = Query(text=definition.text, match="appearance" if examples else "hair", min_score=min_score)
        matcher = compile_matcher(query, known_cameras, examples)
        return WatchList(name, definition, is_configured, definition.paused, matcher, cameras=cameras)


def _get_threshold(definition: RuntimeDefinition) -> float:
    return definition.threshold or (DEFAULT_APPEARANCE_THRESHOLD if definition.like else DEFAULT_TEXT_THRESHOLD)
