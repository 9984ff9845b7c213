"""Applies the watch lists to active tracks: raises alerts, and overturns them."""

import logging
import math
from dataclasses import replace

from streamproc.alerts.watchlists import WatchList, WatchListRegistry
from streamproc.analysis.zones import is_inside_zones
from streamproc.live.tracks import LiveTrack
from streamproc_detectors.boxes import get_centers
from streamproc_retrieval.alert_records import Alert, make_alert_id
from streamproc_retrieval.records import to_local_time
from streamproc_retrieval.sqlite.alerts import get_last_alert_id, get_last_alert_times
from streamproc_retrieval.sqlite.errors import StoreError
from streamproc_retrieval.sqlite.store import Store

log = logging.getLogger(__name__)


class AlertEvaluator:
    def __init__(self, store: Store, registry: WatchListRegistry) -> None:
        self._registry = registry
        self._watchlists: dict[str, WatchList] = {}
        self._active_names: set[str] = set()
        self._last_id = get_last_alert_id(store)
        self._last_alert_times = get_last_alert_times(store)  # so that a cooldown outlasts a restart

    def refresh_watchlists(self, now: float) -> None:
        """Load changes, and apply schedules and expiry times. If the index cannot be read, the lists stay."""
        try:
            self._watchlists = {watchlist.name: watchlist for watchlist in self._registry.list_watchlists()}
        except StoreError as error:
            log.debug("the watch lists could not be read: %s", error)
        local_time = to_local_time(now)
        states = {name: watchlist.get_state(local_time) for name, watchlist in self._watchlists.items()}
        self._active_names = {name for name, state in states.items() if state == "active"}

    def evaluate_track(self, track: LiveTrack, now: float) -> list[Alert]:
        """Update `track.alerts`, and return those that are new or whose `overturned` changed."""
        if not track.is_settled or track.described.stationary or track.is_forgotten:
            return []
        changed = []
        for name, watchlist in self._watchlists.items():
            if alert := track.alerts.get(name):
                score = _get_score(watchlist, track)
                # Between the two limits the state stays, so that it does not alternate.
                overturned = score is None or (alert.overturned and score < watchlist.threshold)
                if overturned != alert.overturned:
                    changed.append(replace(alert, overturned=overturned))
            elif name in self._active_names and (alert := self._raise_alert(watchlist, track, now)):
                changed.append(alert)
        track.alerts |= {alert.watchlist: alert for alert in changed}
        return changed

    def _raise_alert(self, watchlist: WatchList, track: LiveTrack, now: float) -> Alert | None:
        camera, definition = track.source.camera, watchlist.definition
        if watchlist.cameras and camera not in watchlist.cameras:
            return None
        if (score := _get_score(watchlist, track)) is None or score < watchlist.threshold:
            return None
        if 0 <= now - self._last_alert_times.get((watchlist.name, camera), -math.inf) < definition.cooldown_s:
            return None
        if definition.zones:
            centers = get_centers(track.get_trajectory().xyxy) / track.described.frame_size
            if not is_inside_zones(centers, definition.zones).any():
                return None
        self._last_alert_times[watchlist.name, camera] = now
        self._last_id = make_alert_id(now, self._last_id)
        raised_at = to_local_time(now)
        return Alert(id=self._last_id, watchlist=watchlist.name, at=raised_at, score=score, track=track.to_track())


def _get_score(watchlist: WatchList, track: LiveTrack) -> float | None:
    """Each description is scored once for each watch list."""
    if watchlist.key not in track.scores:
        matcher = watchlist.matcher
        track.scores[watchlist.key] = matcher.score_track(track.source, track.described) if matcher else None
    return track.scores[watchlist.key]
