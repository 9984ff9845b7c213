"""The attribute schema: every field that describes a person, and its values. Imports no third-party library."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

CLOTHING_COLORS = "black", "blue", "brown", "gray", "green", "orange", "pink", "purple", "red", "white", "yellow"

Probabilities = Mapping[str, Mapping[str, float]]  # by attribute name and value; a null attribute is absent


@dataclass(frozen=True)
class Attribute:
    name: str  # the key in records and queries, unique across groups
    group: Literal["hair", "clothing"]  # the part of a record that holds it
    label: str  # for messages and the web page
    values: tuple[str, ...]
    is_boolean: bool = False  # if so, `values` are the names of True and of False
    is_predicted: bool = True  # whether the shipped models report it

    def to_record_value(self, value: str) -> str | bool:
        """Convert one of `values` to its form in records and queries."""
        return value == self.values[0] if self.is_boolean else value

    def from_record_value(self, value: str | bool) -> str:
        """Convert the form in records and queries to one of `values`."""
        return self.values[not value] if self.is_boolean else str(value)


# Stored probabilities are in this order. Append a new attribute at the end, and never change an existing one's
# values: an older track's array is then a prefix, and the attributes that it lacks are read as null.
ATTRIBUTES = {
    attribute.name: attribute
    for attribute in (
        Attribute("color", "hair", "hair color", ("black", "brown", "blond", "red", "gray")),
        Attribute("length", "hair", "hair length", ("bald", "short", "long")),
        Attribute("style", "hair", "hair style", ("straight", "wavy", "curly", "braided", "tied", "cropped")),
        Attribute("hat", "hair", "hat", ("hat", "bare"), is_boolean=True),
        Attribute("hat_color", "hair", "hat color", CLOTHING_COLORS),
        Attribute("glasses", "hair", "glasses", ("yes", "no"), is_boolean=True, is_predicted=False),
        Attribute("upper_color", "clothing", "upper clothing color", CLOTHING_COLORS),
        Attribute("lower_color", "clothing", "lower clothing color", CLOTHING_COLORS),
        Attribute("lower_type", "clothing", "lower clothing type", ("trousers", "shorts", "skirt")),
        Attribute("backpack", "clothing", "backpack", ("yes", "no"), is_boolean=True),
        Attribute("bag", "clothing", "bag", ("yes", "no"), is_boolean=True),
    )
}
TERMS = [(attribute.name, value) for attribute in ATTRIBUTES.values() for value in attribute.values]


@dataclass(frozen=True, kw_only=True)
class Hair:
    """A record's `hair`. None means that the image does not show the attribute."""

    color: str | None = None
    length: str | None = None
    style: str | None = None
    hat: bool | None = None
    hat_color: str | None = None
    glasses: bool | None = None
    rgb: str | None = None  # the hair's mean color, as "#rrggbb"
    confidence: dict[str, float | None] = field(default_factory=dict)  # the probability of each reported value


@dataclass(frozen=True, kw_only=True)
class Clothing:
    """A record's `clothing`. None means that the image does not show the attribute."""

    upper_color: str | None = None
    lower_color: str | None = None
    lower_type: str | None = None
    backpack: bool | None = None
    bag: bool | None = None
    confidence: dict[str, float | None] = field(default_factory=dict)  # the probability of each reported value
