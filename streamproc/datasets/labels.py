"""The reader of every CSV table, in the dialects that editors and spreadsheets save."""

import csv
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from streamproc.errors import UsageError
from streamproc_segmenter.clothing import CLOTHING_OUTPUTS
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS

type Labels = dict[str, frozenset[str]]  # the accepted values of each labeled field

BOX_COLUMNS = "x1", "y1", "x2", "y2"
LABEL_VALUES = {
    **HAIR_OUTPUTS.values,
    **CLOTHING_OUTPUTS.values,
    "view": ("front", "side", "back"),
    "head": ("no", "yes"),  # "no" marks a box as a false positive
}
FALSE_WORDS, TRUE_WORDS = ("0", "0.0", "no", "false"), ("1", "1.0", "yes", "true")
BOOLEAN_SYNONYMS = dict.fromkeys(FALSE_WORDS, "no") | dict.fromkeys(TRUE_WORDS, "yes")
SYNONYMS = {
    "color": {"grey": "gray", "white": "gray", "blonde": "blond", "brunette": "brown", "ginger": "red"},
    "style": {"kinky": "curly", "braids": "braided", "dreadlocks": "braided", "short": "cropped"},
    "hat": dict.fromkeys(FALSE_WORDS, "bare") | dict.fromkeys(TRUE_WORDS, "hat"),
    **dict.fromkeys(["upper_color", "lower_color"], {"grey": "gray"}),  # noqa: RUF024
    **dict.fromkeys(["glasses", "backpack", "bag", "head"], BOOLEAN_SYNONYMS),
}


@dataclass(frozen=True)
class TableRow:
    """One row of a table. The `parse_` methods raise UsageError with the row's location."""

    location: str  # the file and line number
    cells: Mapping[str, str]  # stripped, by lowercase column name; every column of the header is present
    has_decimal_comma: bool

    def parse_number(self, column: str) -> float:
        cell = self.cells.get(column, "")
        try:
            number = float(cell.replace(",", ".") if self.has_decimal_comma else cell)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise UsageError(f"{self.location}: {column} must be a finite number; got {cell!r}")
        return number

    def parse_boolean(self, column: str) -> bool:
        cell = self.cells.get(column, "")
        if cell.lower() not in BOOLEAN_SYNONYMS:
            raise UsageError(f"{self.location}: {column} must be 0 or 1; got {cell!r}")
        return cell.lower() in TRUE_WORDS

    def parse_box(self) -> tuple[float, float, float, float] | None:
        """Return x1, y1, x2, y2, or None if all four cells are empty."""
        if not any(self.cells.get(column) for column in BOX_COLUMNS):
            return None
        x1, y1, x2, y2 = map(self.parse_number, BOX_COLUMNS)
        if x1 > x2 or y1 > y2:
            raise UsageError(f"{self.location}: expected x1 <= x2 and y1 <= y2; got {x1:g}, {y1:g}, {x2:g}, {y2:g}")
        return x1, y1, x2, y2

    def parse_labels(self) -> Labels:
        """Return the labels of the nonempty cells. `black|brown` accepts either value."""
        return {field: self._parse_label(field) for field in LABEL_VALUES if self.cells.get(field)}

    def _parse_label(self, field: str) -> frozenset[str]:
        words = (word.strip() for word in self.cells[field].lower().split("|"))
        values = frozenset(SYNONYMS.get(field, {}).get(word, word) for word in words)
        if not values.issubset(LABEL_VALUES[field]):
            expected = ", ".join(LABEL_VALUES[field])
            raise UsageError(f"{self.location}: unknown {field} {self.cells[field]!r}; use {expected}")
        return values


def read_table(path: Path, required_columns: Collection[str]) -> Iterator[TableRow]:
    """Read the nonempty rows of a UTF-8 table that is delimited by commas, semicolons or tabs."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    header_line = next((line for line in lines if line.strip(",;\t ")), "")
    delimiter = max(",;\t", key=header_line.count)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in cells] for cells in reader if "".join(cells).strip())
    columns = [name.lower().replace("colour", "color") for name in next(rows, [])]
    if not set(required_columns).issubset(columns):
        expected = ", ".join(required_columns)
        raise UsageError(f"{path}: the first row must name the columns, including {expected}; got {header_line!r}")
    for cells in rows:
        location = f"{path}, line {reader.line_num}"
        if any(cells[len(columns) :]):
            raise UsageError(f"{location}: more cells than the {len(columns)} columns")
        cells_by_column = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
        yield TableRow(location, cells_by_column, has_decimal_comma=delimiter != ",")
