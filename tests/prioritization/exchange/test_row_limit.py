import io
import json
import zipfile

import numpy as np
import pytest

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.exchange import reading, row_limit
from prioritization.exchange.label_files import parse_labels
from tests.prioritization.images.files import workbook

LIMIT = 100
NOTE = 'a "[note]", with {marks} and \\'


def objects(names):
    return [{"file_name": name, "label": "cat", "note": NOTE} for name in names]


def table(names, end="\n"):
    return end.join(["A title", "file_name,label", *(f"{name},cat" for name in names), ""])


def cvat(names):
    images = "".join(f'<image name="{name}"><tag label="cat"/></image>' for name in names)
    return f"<annotations>{images}</annotations>"


def npy(names):
    np.save(saved := io.BytesIO(), np.zeros(len(names), int))
    return saved.getvalue()


def archive(names):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as file:
        file.writestr("labels.csv", table(names))
    return saved.getvalue()


FORMATS = {
    "csv": table,
    "csv with blank lines": lambda names: table(names, "\r\r\n"),
    "json lines": lambda names: "\n".join(map(json.dumps, objects(names))),
    "json list": lambda names: json.dumps(objects(names), indent=1),
    "json map": lambda names: json.dumps(dict.fromkeys(names, "cat")),
    "json columns": lambda names: json.dumps({"file": names, "label": ["cat"] * len(names)}),
    "fiftyone": lambda names: json.dumps({"classes": ["cat"], "labels": dict.fromkeys(names, 0)}),
    "cvat": cvat,
    "xlsx": lambda names: workbook(
        one=[["file_name", "label"], *([name, "cat"] for name in names)]
    ),
    "npy": npy,
    "zip": lambda names: archive(names),
}


def parse(kind, rows):
    names = list(map(str, range(rows)))
    content = FORMATS[kind](names)
    data = content.encode() if isinstance(content, str) else content
    return parse_labels(data, names, ["cat"], Limits(max_files=LIMIT))


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_may_have_as_many_rows_as_the_limit_and_no_more(kind, monkeypatch):
    monkeypatch.setattr(row_limit, "_JSON_MARKS_AT_ONCE", 37)
    assert len(parse(kind, LIMIT).labels) == LIMIT
    with pytest.raises(InputError, match="limit of 100 rows"):
        parse(kind, LIMIT + 1)


@pytest.mark.parametrize("kind", FORMATS)
def test_far_too_many_rows_are_refused_before_they_are_read(kind, monkeypatch):
    monkeypatch.setattr(row_limit, "_JSON_MARKS_AT_ONCE", 37)
    for reader in ("json_values", "sheet_records", "cvat.cvat_rows", "_array_rows"):
        monkeypatch.setattr(f"{reading.__name__}.{reader}", None)
    monkeypatch.setattr("prioritization.exchange.label_tables._rows", None)
    with pytest.raises(InputError, match="limit of 100 rows"):
        parse(kind, 2 * LIMIT)


def test_a_file_of_too_many_bytes_is_refused():
    with pytest.raises(InputError, match="limit of 20 bytes"):
        parse_labels(table(["0"]).encode(), ["0"], ["cat"], Limits(max_file_bytes=20))
