import io
import json

import pyarrow
import pytest
from pyarrow.parquet import write_table

from prioritization.errors import InputError
from prioritization.exchange.class_folders import folder_proposal
from prioritization.exchange.label_files import parse_labels
from prioritization.exchange.mapping import LabelMapping, NeedsMapping

FILES = ["a.png", "b.png", "c.png"]
PETS = ["dog", "cat", "rabbit"]


def parse(content, classes=PETS):
    return parse_labels(content.encode() if isinstance(content, str) else content, FILES, classes)


def proposed(content, classes=PETS):
    with pytest.raises(NeedsMapping) as asked:
        parse(content, classes)
    return asked.value.proposal


def parquet(**columns):
    file = io.BytesIO()
    write_table(pyarrow.table(columns), file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "id,species\na,cat\nb,dog",
        "Photo;Weight;Tier\na.png;4;Cat\nb.png;31;Dog",
        "filename, cat, dog, rabbit\na.png, 1, 0, 0\nb.png, 0, 1, 0\nc.png, 0, 0, 0",
        "rabbit,image_id,dog,cat\n0.0,a,0.0,1.0\n0.0,b,1.0,0.0",
        json.dumps([{"photo": "a.png", "species": "cat"}, {"photo": "b.png", "species": "dog"}]),
        parquet(file_name=["a.png", "b.png"], species=["cat", "dog"]),
    ],
    ids=range(6),
)
def test_a_table_with_one_reading_is_read_at_once(content):
    assert parse(content).labels == {0: 1, 1: 0}


@pytest.mark.parametrize("heading", ["defective", "is_defective", "label"])
def test_a_lone_column_of_0_and_1_is_proposed_as_no_and_yes(heading):
    classes = ["defective", "ok"]
    proposal = proposed(f"file,{heading}\na.png,1\nb.png,0\nc.png,n/a", classes)
    assert f"{heading!r} holds 0 and 1" in proposal.question
    assert proposal.mapping(classes).values == {"0": "ok", "1": "defective", "n/a": None}


@pytest.mark.parametrize("heading", ["defective", "label"])
def test_0_and_1_are_read_where_both_readings_agree(heading):
    assert parse(f"file,{heading}\na.png,1\nb.png,0", ["ok", "defective"]).labels == {0: 1, 1: 0}


def test_a_list_of_indices_without_its_classes_is_asked_about():
    assert "another list of classes" in proposed("a.png 0\nb.png 1\nc.png 2").question


def test_a_lead_can_choose_another_column_and_other_classes():
    proposal = proposed("file,first,second\na.png,cat,dog\nb.png,dog,hare\nc.png,cat,dog")
    assert proposal.labels().tolist() == [1, 0, 1]
    mapping = LabelMapping(label_column="second", values={"hare": "rabbit"})
    assert proposal.changed(mapping, PETS).labels().tolist() == [0, 2, 0]
    for wrong in (LabelMapping(label_column="third"), LabelMapping(values={"cat": "lion"})):
        with pytest.raises(InputError):
            proposal.changed(wrong, PETS)


@pytest.mark.parametrize(
    ("folders", "labels", "asks"),
    [
        (["cats", "dogs", "misc"], [1, 0, -1], True),
        (["train/cat", "train/dogs", "test"], [1, 0, -1], True),
        (["2", "0", "1"], [2, 0, 1], True),
        (["cat/cat", "cat/dog", "cat/dog"], [1, 0, 0], False),
        (["dog/train/cat", "dog/test/dog", "dog/test/cat"], [1, 0, 1], False),
        (["cat/monday", "cat/tuesday", "dog/monday"], [1, 1, 0], False),
    ],
)
def test_folders_are_proposed_as_classes(folders, labels, asks):
    proposal = folder_proposal([f"{x}/{at}.png" for at, x in enumerate(folders)], PETS)
    assert (proposal.labels().tolist(), bool(proposal.question)) == (labels, asks)


def test_folders_that_resemble_no_class_propose_nothing():
    assert folder_proposal(["monday/1.png", "2024/2.png"], PETS) is None
