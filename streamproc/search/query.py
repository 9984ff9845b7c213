"""The one query type behind the command line, Python, ZeroMQ and HTTP."""

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TypedDict, Unpack

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    create_model,
)

from streamproc.errors import InputError, UsageError
from streamproc.output.text import format_alternatives, format_suggestion
from streamproc.search.options import DEFAULT_LIMIT, DEFAULT_MIN_SCORE, Direction, MatchMode, SortOrder
from streamproc_retrieval.columns import CLOTHING_VECTOR_SIZE
from streamproc_retrieval.records import VECTOR_SIZE, Track
from streamproc_segmenter.attributes import ATTRIBUTES, Attribute

MAX_TEXT_LENGTH = 1000  # characters, in `text` and in any other value
MAX_VALUE_COUNT = 16  # for one attribute
MAX_CAMERA_COUNT = 1000
MAX_EXAMPLE_COUNT = 200  # confirmed tracks, and as many rejected ones
MAX_PHOTO_COUNT = 8
MAX_PHOTO_BYTES = 100 << 20

# Each field's description completes the error message "KEY must be ...".
TEXT_DESCRIPTION = f"text of at most {MAX_TEXT_LENGTH} characters"
TIME_DESCRIPTION = "a time, such as '2027-01-04T09:00', 'yesterday' or '2h ago'"
TRACK_IDS_DESCRIPTION = f"a track id, or a list of at most {MAX_EXAMPLE_COUNT}"
MODEL_CONFIG = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def _wrap_in_tuple(value: object) -> tuple[object, ...]:
    return tuple(value) if isinstance(value, list | tuple | set) else (value,)


def _accept_one_or_many(item_type: Any) -> BeforeValidator:
    return BeforeValidator(_wrap_in_tuple, json_schema_input_type=item_type | list[item_type])


def _decode_photo(value: object) -> object:
    return base64.b64decode("".join(value.split()), validate=True) if isinstance(value, str) else value


def _split_region(value: object) -> object:
    return tuple(map(float, value.split(","))) if isinstance(value, str) else _wrap_in_tuple(value)


def _check_region(region: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    x1, y1, x2, y2 = region
    if not (0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1):
        raise ValueError("the region is empty, or outside the frame")
    return region


Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Texts = Annotated[tuple[Text, ...], _accept_one_or_many(str)]
Photo = Annotated[
    bytes,
    BeforeValidator(_decode_photo),
    PlainSerializer(lambda data: base64.b64encode(data).decode(), when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
Region = Annotated[tuple[float, float, float, float], BeforeValidator(_split_region), AfterValidator(_check_region)]
Vector = list[Annotated[float, Field(ge=-2, le=2)]]


class QueryEmbedding(BaseModel):
    """The `embedding` of a track, as the operation `get` returns it. It makes that track an example on any server."""

    model_config = MODEL_CONFIG

    model: Text
    hair_vector: Vector = Field(min_length=VECTOR_SIZE, max_length=VECTOR_SIZE)
    clothing_vector: Vector | None = Field(None, max_length=CLOTHING_VECTOR_SIZE)
    track_id: Text | None = None
    rejected: bool = False


def _define_attribute_field(attribute: Attribute) -> tuple[Any, Any]:
    if attribute.is_boolean:
        return bool | None, Field(None, description="true or false")
    description = f"a name ({', '.join(attribute.values)}), or a list of at most {MAX_VALUE_COUNT}"
    return Texts, Field((), max_length=MAX_VALUE_COUNT, description=description)


if TYPE_CHECKING:
    AttributeFilters = BaseModel
else:
    AttributeFilters = create_model(
        "AttributeFilters",
        __config__=MODEL_CONFIG,
        **{name: _define_attribute_field(attribute) for name, attribute in ATTRIBUTES.items()},
    )

Names = str | Sequence[str] | None
Example = str | os.PathLike[str] | Track


class QueryArguments(TypedDict, total=False):
    """The keys of `Query`, other than `text`, as Python callers give them."""

    color: Names
    length: Names
    style: Names
    hat: bool | None
    hat_color: Names
    glasses: bool | None
    upper_color: Names
    lower_color: Names
    lower_type: Names
    backpack: bool | None
    bag: bool | None
    camera: Names
    since: str | datetime | None
    until: str | datetime | None
    now: str | datetime | None
    source: str | None
    region: str | Sequence[float] | None
    direction: Direction | None
    min_duration: float | None
    include_stationary: bool
    strict: bool
    like: Example | Sequence[Example] | None
    unlike: str | Track | Sequence[str | Track] | None
    photo: bytes | Sequence[bytes] | None
    head: int | Sequence[int] | None
    embeddings: Sequence[Mapping[str, Any]] | None
    match: MatchMode
    sort: SortOrder
    min_score: float
    limit: int
    cursor: str | None


class Query(AttributeFilters):
    """A search, as the user gave it. All keys are optional, and null is the same as absent."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "long blond hair, red coat", "since": "09:00"}]})

    text: Text | None = Field(None, description=TEXT_DESCRIPTION)
    camera: Texts = Field(
        (), max_length=MAX_CAMERA_COUNT, description=f"a name, or a list of at most {MAX_CAMERA_COUNT}"
    )
    since: Text | datetime | None = Field(None, description=TIME_DESCRIPTION)
    until: Text | datetime | None = Field(None, description=TIME_DESCRIPTION)
    now: Text | datetime | None = Field(None, description="the ISO 8601 time that relative times refer to")
    source: Text | None = Field(None, description=f"{TEXT_DESCRIPTION} that the recording's name contains")
    region: Region | None = Field(
        None, description="x1,y1,x2,y2 in fractions of the frame, with 0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1"
    )
    direction: Direction | None = Field(None, description="left, right, up or down")
    min_duration: float | None = Field(None, ge=0, description="a number of seconds, at least 0")
    include_stationary: bool = Field(False, description="true or false")
    strict: bool = Field(False, description="true, to refuse text that can't be searched, or false")
    like: Texts = Field((), max_length=MAX_EXAMPLE_COUNT, description=TRACK_IDS_DESCRIPTION)
    unlike: Texts = Field((), max_length=MAX_EXAMPLE_COUNT, description=TRACK_IDS_DESCRIPTION)
    photo: Annotated[tuple[Photo, ...], _accept_one_or_many(Photo)] = Field(
        (),
        max_length=MAX_PHOTO_COUNT,
        description=f"the bytes of an image file in base64, or a list of at most {MAX_PHOTO_COUNT}",
    )
    head: Annotated[tuple[Annotated[int, Field(ge=1)], ...], _accept_one_or_many(int)] = Field(
        (), max_length=MAX_PHOTO_COUNT, description="the number of a head in a group photo, from 1, or one for each"
    )
    embeddings: Annotated[tuple[QueryEmbedding, ...], BeforeValidator(_wrap_in_tuple)] = Field(
        (), max_length=2 * MAX_EXAMPLE_COUNT, description="a list of tracks' `embedding` objects"
    )
    match: MatchMode = Field("hair", description="hair or appearance")
    sort: SortOrder = Field("score", description="score or time")
    min_score: float = Field(DEFAULT_MIN_SCORE, ge=0, le=1, description="from 0 to 1")
    limit: int = Field(DEFAULT_LIMIT, ge=0, description="a whole number, or 0 for all")
    cursor: Text | None = Field(None, description="the `next` of the previous page")

    def __init__(self, text: str | None = None, **keys: Unpack[QueryArguments]) -> None:
        """Check types and sizes only; `resolve_query` interprets the values. Raises UsageError."""
        values = {"text": text, **keys}
        for key in values.keys() - Query.model_fields.keys():
            suggestion = format_suggestion(key[:60], Query.model_fields)
            raise UsageError(f"unknown filter {key[:60]!a}; {suggestion}use {format_alternatives(Query.model_fields)}")
        try:
            super().__init__(**{key: value for key, value in values.items() if value is not None})
        except ValidationError as error:
            key = str(error.errors()[0]["loc"][0])
            raise UsageError(f"{key} must be {Query.model_fields[key].description}") from None

    @classmethod
    def from_arguments(cls, text: str | None = None, **keys: Unpack[QueryArguments]) -> Self:
        """Build a query for a caller on this machine, whose `like` may also hold tracks and the paths of photos."""
        like, unlike, photos = (_list_items(keys.get(key)) for key in ("like", "unlike", "photo"))
        track_ids, photo_paths = _partition(like, _is_path)
        examples = {
            "like": [getattr(track, "id", track) for track in track_ids],
            "unlike": [getattr(track, "id", track) for track in unlike],
            "photo": photos + [_read_photo(Path(path)) for path in photo_paths],
        }
        return cls.from_json({"text": text, **keys, **examples})

    @classmethod
    def from_json(cls, message: Mapping[str, Any]) -> Self:
        """Build a query from a request, in which no value can name a file."""
        if "self" in message:  # which would collide with the first parameter of __init__
            raise UsageError("unknown filter 'self'")
        return cls(**message)

    def to_json(self) -> dict[str, Any]:
        """Return the keys that differ from their defaults, as a request."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def replace(self, **keys: Unpack[QueryArguments]) -> Self:
        """Return a validated copy with other values for `keys`."""
        return self.from_json(dict(self) | keys)

    @property
    def has_examples(self) -> bool:
        return bool(self.like or self.photo or any(not embedding.rejected for embedding in self.embeddings))


def _list_items(value: Any) -> list[Any]:
    return [] if value is None else list(_wrap_in_tuple(value))


def _partition(items: list[Any], predicate: Callable[[Any], bool]) -> tuple[list[Any], list[Any]]:
    return [item for item in items if not predicate(item)], [item for item in items if predicate(item)]


def _is_path(example: object) -> bool:
    """A track id has no dot and no slash."""
    if isinstance(example, str):
        return bool(set(example) & set("./")) or Path(example).is_file()
    return isinstance(example, os.PathLike)


def _read_photo(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_PHOTO_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `like` takes a track id or the path of a photo") from error
    if len(data) > MAX_PHOTO_BYTES:
        raise InputError(f"{path}: above the limit of {MAX_PHOTO_BYTES >> 20} MB for a photo; scale it down")
    return data
