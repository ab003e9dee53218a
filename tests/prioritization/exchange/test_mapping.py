import io
import json
import zipfile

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


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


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
        "file,label_cat,label_dog\na.png,True,False\nb.png,False,True",
        "file,label,species\na.png,1,cat\nb.png,0,dog",
        "file,label,before\na.png,1,rabbit\nb.png,0,rabbit",
        zipped({"train.parquet": parquet(file=FILES[:2], label=["cat", "dog"])}),
        zipped({"train.csv": "id,species\na,cat\nb,dog", "test.csv": "id\nc"}),
        zipped({"train.csv": "id,label\na,1\nb,0", "classes.txt": "dog\ncat"}),
        "rabbit,image_id,dog,cat\n0.0,a,0.0,1.0\n0.0,b,1.0,0.0",
        json.dumps([{"photo": "a.png", "species": "cat"}, {"photo": "b.png", "species": "dog"}]),
        parquet(file_name=["a.png", "b.png"], species=["cat", "dog"]),
    ],
    ids=range(12),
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


@pytest.mark.parametrize(
    "content",
    [
        "file,label,label_text\na.png,0,cat\nb.png,1,dog",
        '[{"id": "a", "target": 0, "kind": "cat"}, {"id": "b", "target": 1, "kind": "dog"}]',
        zipped({"train.csv": "id,label\na,0\nb,1", "classes.txt": "cat\ndog\nrabbit"}),
        zipped({"labels.csv": "id,label\na,0\nb,1", "label_map.json": '{"0": "cat", "1": "dog"}'}),
    ],
    ids=["column", "key", "list", "map"],
)
def test_numbers_that_the_file_itself_names_otherwise_are_not_taken_for_indices(content):
    assert [PETS[at] for at in proposed(content).labels()[:2]] == ["cat", "dog"]


@pytest.mark.parametrize(
    "folders",
    [
        ("Dog/images/train/cat", "Dog/images/train/dog"),
        ("dog/dog/cat", "dog/dog/dog"),
        ("dog/2023/cat", "dog/2024/dog"),
        ("dog/cats", "dog/dogs"),
    ],
)
def test_a_top_folder_named_like_a_class_gives_way_to_the_classes_inside(folders):
    proposal = folder_proposal([f"{folder}/1.png" for folder in folders], PETS)
    assert [PETS[at] for at in proposal.labels()] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "is empty"),
        ('```json\n[{"a": 1}]\n```', "not valid"),
        ('// x\n{"a": 1}', "not valid"),
    ],
)
def test_a_file_that_is_no_table_is_not_said_to_lack_columns(content, cause):
    with pytest.raises(InputError, match=cause):
        parse(content)
