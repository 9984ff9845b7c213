"""Cases: named sets of tracks, with notes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from streamproc_retrieval.records import Track, format_iso


@dataclass(frozen=True)
class CaseSummary:
    name: str
    note: str
    created_at: datetime
    track_count: int

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        return cls(record["name"], record["note"], datetime.fromisoformat(record["created_at"]), record["track_count"])

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"created_at": format_iso(self.created_at)}


@dataclass(frozen=True)
class CaseTrack:
    track: Track
    note: str
    added_at: datetime

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        return cls(Track.from_dict(record["track"]), record["note"], datetime.fromisoformat(record["added_at"]))

    def to_dict(self) -> dict[str, Any]:
        return {"note": self.note, "added_at": format_iso(self.added_at), "track": self.track.to_dict()}


@dataclass(frozen=True)
class Case:
    name: str
    note: str
    created_at: datetime
    tracks: list[CaseTrack]  # in time order, with undated tracks last

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        tracks = [CaseTrack.from_dict(entry) for entry in record["tracks"]]
        return cls(record["name"], record["note"], datetime.fromisoformat(record["created_at"]), tracks)

    def to_dict(self) -> dict[str, Any]:
        tracks = [entry.to_dict() for entry in self.tracks]
        return vars(self) | {"created_at": format_iso(self.created_at), "tracks": tracks}
