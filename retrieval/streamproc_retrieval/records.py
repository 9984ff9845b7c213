"""The records that the index stores and returns."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self

import numpy as np

from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_segmenter.attributes import ATTRIBUTES, Clothing, Hair, Probabilities

VECTOR_SIZE = 32


def make_track_id(*parts: object) -> str:
    """Return an id that depends only on `parts`, so that repeated work stores each track once."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()
    return f"t{digest[:16]}"  # the letter keeps a spreadsheet from reading it as a number


def format_iso(timestamp: datetime | None) -> str | None:
    return timestamp.isoformat(timespec="milliseconds") if timestamp else None


def to_local_time(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC).astimezone()


@dataclass(frozen=True)
class Camera:
    id: int
    name: str
    is_live: bool  # whether `watch` has reported on it


@dataclass(frozen=True)
class Segment:
    """A video file that holds a span of a source's footage."""

    path: str
    start_s: float  # the time of the file's first frame, on the source's time axis
    end_s: float  # inf if unknown
    size: int  # in bytes
    sha256: str | None  # of the first `size` bytes
    stream_index: int | None = None
    rotate: int = 0


@dataclass(frozen=True)
class Source:
    """One video stream of a recording, or one uninterrupted connection to a live camera."""

    key: str  # derived from the content, so that a moved file remains the same source
    camera: str
    name: str  # shown in results; never contains a password
    path: str | None = None  # absolute; None for a live camera, whose footage is a series of segments
    start: datetime | None = None  # the time of the first frame, with a UTC offset
    size: int = 0  # in bytes
    sha256: str | None = None  # of the first `size` bytes
    duration_s: float | None = None
    done: bool = False  # until True, search results report the recording as partly indexed
    progress: dict[str, Any] = field(default_factory=dict)  # the indexer's checkpoint, as JSON
    stream_index: int | None = None  # in the container; None for its largest video stream
    rotate: int = 0  # the clockwise rotation that is applied before analysis, in degrees

    @property
    def kind(self) -> Literal["file", "live"]:
        return "live" if self.path is None else "file"

    @property
    def live(self) -> bool:
        return self.kind == "live"

    def time_at(self, seconds: float) -> datetime | None:
        """Return the wall-clock time. A source that began in the local zone follows its daylight saving changes."""
        if self.start is None:
            return None
        local_start = self.start.astimezone()
        began_in_local_zone = local_start.utcoffset() == self.start.utcoffset()
        timestamp = local_start + timedelta(seconds=seconds)
        return timestamp.astimezone(None if began_in_local_zone else self.start.tzinfo)

    def to_segment(self, start_s: float = 0.0) -> Segment:
        """Return a file source's own footage, with its first frame at `start_s`."""
        end_s = start_s + self.duration_s if self.done and self.duration_s is not None else math.inf
        return Segment(str(self.path), start_s, end_s, self.size, self.sha256, self.stream_index, self.rotate)


@dataclass(frozen=True)
class Gap:
    """A span of a recording that could not be read, or in which the recorder paused."""

    start_s: float
    end_s: float | None  # None: to the end, whose time is unknown
    reason: str


@dataclass(frozen=True, kw_only=True)
class Track:
    """One person's continuous appearance in front of one camera, as queries return it."""

    id: str
    camera: str
    source: str
    start_s: float
    end_s: float
    started_at: datetime | None
    ended_at: datetime | None
    path: list[list[float]]  # [seconds, x1, y1, x2, y2] of the head
    hair: Hair
    clothing: Clothing = field(default_factory=Clothing)
    stationary: bool = False
    best_s: float
    best_box: list[float]
    frame_size: list[int]
    model: str
    live: bool
    score: float = 1.0

    @classmethod
    def from_details(cls, source: Source, track_id: str, model: str, details: Mapping[str, Any]) -> Self:
        """Build a track from the JSON of `StoredTrack.to_details`."""
        start_s, end_s = details["path"][0][0], details["path"][-1][0]
        return cls(
            id=track_id,
            camera=source.camera,
            source=source.name,
            start_s=start_s,
            end_s=end_s,
            started_at=source.time_at(start_s),
            ended_at=source.time_at(end_s),
            model=model,
            live=source.live,
            **{**details, **_parse_attributes(details)},
        )

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        """Build a track from the JSON of `to_dict`. Unknown keys are ignored."""
        times = {name: record[name] and datetime.fromisoformat(record[name]) for name in ("started_at", "ended_at")}
        known_fields = {name: record[name] for name in cls.__dataclass_fields__ if name in record}
        values: dict[str, Any] = known_fields | times | _parse_attributes(record)
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """Return the track's JSON record."""
        times = {"started_at": format_iso(self.started_at), "ended_at": format_iso(self.ended_at)}
        return {**vars(self), **times, "hair": dict(vars(self.hair)), "clothing": dict(vars(self.clothing))}

    def get_attribute(self, name: str) -> str | bool | None:
        """Return the value of one of `ATTRIBUTES`."""
        return getattr(getattr(self, ATTRIBUTES[name].group), name)


@dataclass(frozen=True)
class StoredImage:
    """An encoded image of a track."""

    seconds: float  # the time of its frame
    data: bytes  # JPEG; PNG for "mask"
    region: tuple[float, float, float, float] | None = None  # the xyxy of the frame that it shows; None in format 1


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredTrack:
    """Everything that the index keeps of one track."""

    id: str
    trajectory: Trajectory
    hair: Hair
    clothing: Clothing = field(default_factory=Clothing)
    stationary: bool = False
    probabilities: Probabilities  # of hair and clothing attributes
    hair_vector: np.ndarray  # (VECTOR_SIZE,), of unit length
    clothing_vector: np.ndarray | None = None  # of unit length; None if the body was not visible
    model: str  # the id of the weights that computed the vectors
    best_s: float  # the time of the thumbnail
    best_box: Sequence[float]
    frame_size: Sequence[int]
    images: Mapping[str, StoredImage]  # "thumbnail", "mask", "context", "body", "crop1", "crop2"...

    def __post_init__(self) -> None:
        if self.hair_vector.shape != (VECTOR_SIZE,):
            raise ValueError(f"expected a hair_vector of shape ({VECTOR_SIZE},), got {self.hair_vector.shape}")

    @classmethod
    def from_details(cls, details: Mapping[str, Any], **columns: Any) -> Self:
        """Build a track from the JSON of `to_details`, and from its other fields."""
        fields = {name: value for name, value in details.items() if name != "path"} | _parse_attributes(details)
        return cls(trajectory=Trajectory.from_rows(details["path"]), **fields, **columns)

    def to_details(self) -> dict[str, Any]:
        """Return the JSON of the `tracks.details` column."""
        return {
            "path": self.trajectory.to_rows(),
            "hair": vars(self.hair),
            "clothing": vars(self.clothing),
            "stationary": self.stationary,
            "best_s": round(float(self.best_s), 3),
            "best_box": [round(float(edge), 1) for edge in self.best_box],
            "frame_size": [int(side) for side in self.frame_size],
        }

    def to_track(self, source: Source) -> Track:
        return Track.from_details(source, self.id, self.model, self.to_details())

    def to_probability_array(self) -> np.ndarray:
        """Return the probabilities (len(TERMS),) as float32, with NaN for the values of a null attribute."""
        values: list[float] = []
        for name, attribute in ATTRIBUTES.items():
            distribution = self.probabilities.get(name)
            if distribution is None:
                values += [math.nan] * len(attribute.values)
            else:
                values += [distribution.get(value, 0) for value in attribute.values]
        return np.array(values, np.float32)


@dataclass(frozen=True, kw_only=True, eq=False)
class TrackBatch:
    """The searchable values of n tracks, by column. An array has the shape (n,) unless its comment gives another."""

    row_ids: np.ndarray
    ids: Sequence[str]
    camera_ids: np.ndarray
    source_ids: np.ndarray
    origins: np.ndarray  # the POSIX time of the source's first frame; NaN if it is undated
    start_s: np.ndarray
    end_s: np.ndarray
    models: Sequence[str]
    rgb: np.ndarray  # the hair color 0xRRGGBB as a float; NaN if it is null
    probabilities: np.ndarray  # (n, len(TERMS)); NaN where an attribute is null
    term_counts: np.ndarray  # how many of TERMS existed when the track was stored
    hair_vectors: np.ndarray  # (n, VECTOR_SIZE)
    clothing_vectors: Sequence[np.ndarray | None]
    stationary: np.ndarray
    frame_sizes: np.ndarray  # (n, 2): width and height
    paths: Sequence[list[list[float]]]  # each as in `Track.path`

    def __len__(self) -> int:
        return len(self.row_ids)


def _parse_attributes(record: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 has no `clothing`."""
    return {"hair": Hair(**record["hair"]), "clothing": Clothing(**record.get("clothing", {}))}
