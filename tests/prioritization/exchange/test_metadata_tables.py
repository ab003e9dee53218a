import json
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prioritization.errors import InputError
from prioritization.exchange.metadata_tables import NO_ROW, read_metadata

FILES = ["a/1.png", "a/2.png", "b/3.png"]
ROWS = [
    {"site": "Köln", "path": "3.png", "code": "007", "lux": 1.5},
    {"site": "", "path": "/data/a/1.png", "code": "010", "lux": 2},
]
EXPECTED = {"site": ["", None, "Köln"], "code": ["010", None, "007"], "lux": ["2", None, "1.5"]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def cells_in(path):
    columns = read_metadata(path, FILES).columns
    return {
        name: [None if code == NO_ROW else texts[code] for code in codes]
        for name, (texts, codes) in columns.items()
    }


def as_csv(path):
    lines = [
        "Export of May",
        "",
        ";site;path;code;lux",
        "0;Köln;3.png;007;1.5",
        "1;;a\\1.png;010;2",
    ]
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))


def as_json_lines(path):
    path.write_text("\n".join(map(json.dumps, ROWS)))


def as_parquet(path):
    pq.write_table(pa.Table.from_pylist(ROWS), path)


def as_workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", datetime(2024, 1, 2)])
    sheet = book.create_sheet("Images")
    for row in (ROWS[0].keys(), *(each.values() for each in ROWS)):
        sheet.append(list(row))
    book.save(path)


@pytest.mark.parametrize("save", [as_csv, as_json_lines, as_parquet, as_workbook])
def test_every_format_gives_the_same_cells(path, save):
    save(path)
    assert cells_in(path) == EXPECTED


def test_rows_that_cannot_be_trusted_are_left_out_without_quoting_their_values(path):
    rows = ["1.png,north", "1.png,south", "2.png,east", "2.png,east", "3.png,a,b", "9.png,west"]
    path.write_text("\n".join(["file_name,site", *rows]))
    assert cells_in(path) == {"site": [None, "east", None]}
    problems = read_metadata(path, FILES).problems
    assert [each.partition(":")[0] for each in problems] == ["Row 3", "Row 6", "Row 7"]
    assert not any(word in each for each in problems for word in ("north", "south", "west"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.png,north\n2.png,south", "row of headings"),
        ("file_name\n1.png", "another column"),
        ("file_name,site\n7.png,north", "no file '7.png'"),
        ("file_name," + ",".join(f"c{n}" for n in range(51)) + "\n1.png,1", "from 1 to 50"),
        ("[1, 2]", "must be an object"),
    ],
)
def test_a_table_of_no_use_is_refused_with_the_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_metadata(path, FILES)
