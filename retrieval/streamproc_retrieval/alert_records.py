"""Alerts and stored watch lists."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from streamproc_retrieval.records import Track, format_iso

ALERT_ID = re.compile(r"a[0-9a-f]{14}")
FIRST_CURSOR = "a" + "0" * 14  # sorts before every alert's id


def make_alert_id(timestamp: float, previous_id: str) -> str:
    """Return an id that sorts after `previous_id`.

    It encodes the POSIX time `timestamp` in microseconds, so ids keep increasing even if earlier ones were not stored.
    """
    return f"a{max(int(timestamp * 1e6), int(previous_id[1:], 16) + 1):014x}"


@dataclass(frozen=True, kw_only=True)
class Alert:
    """The match of one track with one watch list."""

    id: str
    watchlist: str
    at: datetime
    score: float  # when the alert was raised
    track: Track  # the current record
    acknowledged_at: datetime | None = None
    overturned: bool = False  # later frames changed the description, which no longer matches
    stored: bool = True  # False while the index cannot be written

    @property
    def acknowledged(self) -> bool:
        return self.acknowledged_at is not None

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        times = {name: record[name] and datetime.fromisoformat(record[name]) for name in ("at", "acknowledged_at")}
        fields: dict[str, Any] = {name: record[name] for name in ("id", "watchlist", "score", "overturned", "stored")}
        fields |= times
        return cls(track=Track.from_dict(record["track"]), **fields)

    def to_dict(self, *, include_track: bool = True) -> dict[str, Any]:
        record = {
            "id": self.id,
            "watchlist": self.watchlist,
            "at": format_iso(self.at),
            "score": self.score,
            "acknowledged": self.acknowledged,
            "acknowledged_at": format_iso(self.acknowledged_at),
            "overturned": self.overturned,
            "stored": self.stored,
        }
        return record | {"track": self.track.to_dict()} if include_track else record


@dataclass(frozen=True, kw_only=True)
class AlertFilter:
    """Selects alerts. A field that is None selects all."""

    alert_id: str | None = None
    after_id: str | None = None  # exclusive; if given, the oldest alerts come first, and otherwise the newest
    before_id: str | None = None  # exclusive
    since: float | None = None  # POSIX time
    until: float | None = None
    watchlist: str | None = None
    camera: str | None = None
    track_id: str | None = None
    acknowledged: bool | None = None

    def accepts(self, alert: Alert) -> bool:
        """Apply the filter to an alert that is not in the index."""
        return (
            self.alert_id in (None, alert.id)
            and (self.after_id is None or alert.id > self.after_id)
            and (self.before_id is None or alert.id < self.before_id)
            and (self.since is None or alert.at.timestamp() >= self.since)
            and (self.until is None or alert.at.timestamp() <= self.until)
            and self.watchlist in (None, alert.watchlist)
            and self.camera in (None, alert.track.camera)
            and self.track_id in (None, alert.track.id)
            and self.acknowledged in (None, alert.acknowledged)
        )


@dataclass(frozen=True)
class AlertPage(Sequence[Alert]):
    alerts: list[Alert]
    next: str | None  # if more alerts match: pass it as `before`, or as `after` if the request had `after`
    cursor: str  # pass it as `after` to get the alerts that follow
    unacknowledged: int  # of all alerts, whatever the filters

    def __getitem__(self, index: Any) -> Any:
        return self.alerts[index]

    def __iter__(self) -> Iterator[Alert]:
        return iter(self.alerts)

    def __len__(self) -> int:
        return len(self.alerts)

    @classmethod
    def from_dict(cls, reply: Mapping[str, Any]) -> Self:
        alerts = [Alert.from_dict(record) for record in reply["alerts"]]
        return cls(alerts, reply["next"], reply["cursor"], reply["unacknowledged"])

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"alerts": [alert.to_dict() for alert in self.alerts]}


@dataclass(frozen=True)
class StoredWatchList:
    name: str
    definition: str | None  # JSON; None for a list of the configuration file
    paused: bool
