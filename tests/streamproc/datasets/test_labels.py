import pytest

from streamproc.datasets.labels import read_table
from streamproc.errors import UsageError

TABLE = "file,x1,y1,x2,y2,color,hat,bag\na.jpg,1.5,2,30,40,gray,0,\nb.jpg,,,,,black|brown,1,1\n"
EXPECTED_ROWS = [
    ("a.jpg", (1.5, 2, 30, 40), {"color": {"gray"}, "hat": {"bare"}}),
    ("b.jpg", None, {"color": {"black", "brown"}, "hat": {"hat"}, "bag": {"yes"}}),
]


def parse_table(directory, text, encoding="utf-8"):
    (directory / "labels.csv").write_bytes(text.encode(encoding))
    rows = read_table(directory / "labels.csv", ["file"])
    return [(row.cells["file"], row.parse_box(), row.parse_labels()) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", ";").replace("1.5", "1,5"),
        TABLE.replace(",", "\t"),
        "\n,,,\n" + TABLE.replace("\n", ",,\n,,,,,,\n\n"),
        TABLE.replace("file", "File").replace("color", "COLOUR").replace("gray,0", "Grey,FALSE"),
        TABLE.replace(",", " , ").replace("|", " | "),
        TABLE.replace("gray,0,", "gray,0"),
    ],
)
def test_every_dialect_gives_the_same_rows(tmp_path, text):
    assert parse_table(tmp_path, text) == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (TABLE.replace("gray", "purple"), "utf-8", "line 2: unknown color 'purple'"),
        (TABLE.replace("b.jpg,", "b.jpg,1,5"), "utf-8", "line 3: more cells"),
        (TABLE.replace("1.5", '"1,005"'), "utf-8", "line 2: x1 must be a finite number; got '1,005'"),
        (TABLE.replace("30", "nan"), "utf-8", "line 2: x2 must be a finite number"),
        (TABLE.replace("30", "1"), "utf-8", "line 2: expected x1 <= x2"),
        ("My labels\n" + TABLE, "utf-8", "first row must name the columns"),
        ("", "utf-8", "first row must name the columns"),
        (TABLE, "utf-16", "not UTF-8"),
    ],
)
def test_an_invalid_table_is_rejected_with_the_cause(tmp_path, text, encoding, message):
    with pytest.raises(UsageError, match=message):
        parse_table(tmp_path, text, encoding)
