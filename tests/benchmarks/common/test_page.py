import re

import pytest

from benchmarks.accuracy import __main__ as accuracy
from benchmarks.common import cache, page
from benchmarks.common.data import DATA_VARIABLE
from benchmarks.common.page import Tables, with_part
from benchmarks.ranking import __main__ as ranking
from benchmarks.versions import __main__ as versions

_PRINTED_ONLY = {"table4", "table5", "sensitivity"}
_OTHERS = [
    "batches",
    "prediction-tables",
    "preprocessing",
    "slices",
    "suspects",
    "themes",
    "training",
]


def test_a_part_is_replaced_and_the_prose_survives():
    text = "Before\n<!-- generated: a -->\nold\n<!-- end: a -->\nAfter"
    assert with_part(text, "a", "new") == text.replace("old", "new")
    with pytest.raises(ValueError, match="no place for b"):
        with_part(text, "b", "new")


def test_the_page_has_a_place_for_each_summary_and_no_other():
    text = page.PAGE.read_text("utf-8")
    parts = {*ranking.PARTS, *accuracy.PARTS, *versions.PARTS, *_OTHERS} - _PRINTED_ONLY
    assert set(re.findall(r"<!-- generated: (\S+) -->", text)) == parts
    assert all("a new table" in with_part(text, part, "a new table") for part in parts)


def test_a_run_publishes_its_summaries_and_saves_the_details_aside(tmp_path, monkeypatch):
    for name in ("images", "models"):
        (tmp_path / name).mkdir()
    copy = tmp_path / "page.md"
    copy.write_text("<!-- generated: table3 -->\nold\n<!-- end: table3 -->")
    monkeypatch.setenv(DATA_VARIABLE, str(tmp_path))
    monkeypatch.setattr(page, "PAGE", copy)
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "cache")
    monkeypatch.setitem(ranking.PARTS, "table3", lambda *_: Tables("means", "cells"))
    monkeypatch.setitem(ranking.PARTS, "table4", lambda *_: Tables(details="more cells"))

    ranking.main(["--only", "table3", "table4"])

    assert copy.read_text() == "<!-- generated: table3 -->\nmeans\n<!-- end: table3 -->"
    assert (cache.FOLDER / "table3.md").read_text() == "means\n\ncells\n"
    assert (cache.FOLDER / "table4.md").read_text() == "more cells\n"
