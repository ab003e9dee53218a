import json

import pytest

from prioritization.errors import InputError
from prioritization.exchange.class_folders import FolderLabels, folder_labels
from prioritization.exchange.label_files import LabelFile, parse_labels, read_labels
from tests.prioritization.images.files import (
    encoded,
    names,
    noise,
    read_pool,
    tarred,
    workbook,
    zipped,
)

FILES = ["a/1.png", "b/1.png", "b/2.png"]
CLASSES = ["cat", "dog"]
EXPECTED = LabelFile({0: 1, 2: 0}, [])
PNG = encoded(noise(4, 4))


def parse(content, files=FILES):
    text = content if isinstance(content, str) else json.dumps(content)
    return parse_labels(text.encode(), files, CLASSES)


def annotation(*choices, control="kind", **more):
    return {
        "result": [{"from_name": control, "type": "choices", "value": {"choices": choices}}],
        **more,
    }


def task(image, *annotations):
    return {
        "id": 7,
        "data": {"image": image},
        "annotations": annotations,
        "predictions": [annotation("dog")],
    }


def cvat(*images):
    body = "".join(
        f'<image id="{at}" name="{name}">{inside}</image>'
        for at, (name, inside) in enumerate(images)
    )
    return f'<?xml version="1.0" encoding="utf-8"?><annotations>{body}</annotations>'


@pytest.mark.parametrize(
    "content",
    [
        '{"File":"a/1.png","Class":1}\n\n{"File":"2.png","Class":"cat"}\n{"File":"b/1.png","Class":NaN}',
        [{"path": "a/1.png", "labels": ["dog"]}, {"path": "b/2.png", "labels": [0]}],
        {"a/1.png": "dog", "b/2.png": "cat", "b/1.png": None},
        {"classes": ["dog", "cat"], "labels": {"a/1": 0, "2": 1, "b/1": None}},
        {"labels": {"a/1": {"label": "dog", "confidence": None}, "b/2": ["cat"]}},
        [
            {"image": "s3://bucket/a/1.png", "choice": "dog", "annotator": 1, "annotation_id": 1},
            {
                "image": "/data/upload/3/0a1b2c3d-2.png",
                "choice": "cat",
                "annotator": 1,
                "annotation_id": 2,
            },
        ],
        "image,choice\n/data/local-files/?d=pets/a/1.png,dog\n/data/upload/3/0a1b2c3d-2.png,cat",
        cvat(
            ("a/1.png", '<tag label="dog"/>'),
            ("b/1.png", '<box label="cat"/>'),
            ("b/2.png", '<tag label="cat"/>'),
        ),
        [
            {"id": 1, "image": "/data/local-files/?d=pets/a/1.png", "label": "dog"},
            {"id": 2, "image": "/data/upload/3/0a1b2c3d-2.png", "label": "cat"},
        ],
        {"file_name": ["a/1.png", "b/2.png"], "label": ["dog", "cat"]},
        {"file": {"2": "a/1.png", "7": "b/2.png"}, "labels": {"2": "dog", "7": "cat"}},
        "a/1.png dog\nb/2.png cat",
        "dog,a/1.png\ncat,b/2.png",
        "id,label\na/1,dog\n2,cat",
        "[Draft] labels\nfile,label\nC:\\pets\\a\\1.png,dog\n/home/pets/b/2.png,cat",
    ],
)
def test_each_format_is_told_by_its_content(content):
    assert parse(content) == EXPECTED


def test_a_workbook_is_read_below_its_title_and_its_rows_keep_their_numbers():
    rows = [
        ["Pets"],
        [],
        ["Label", "Image"],
        [1, "a/1.png"],
        [],
        ["cat", "b/2.png"],
        ["cow", "b/1.png"],
    ]
    found = parse_labels(workbook(Notes=[["To do"]], Labels=rows), FILES, CLASSES)
    assert found.labels == EXPECTED.labels
    assert [problem[:12] for problem in found.problems] == ["Row 7: 'cow'"]
    with pytest.raises(InputError, match="'One' and 'Two' each hold labels"):
        parse_labels(workbook(One=rows, Two=rows), FILES, CLASSES)


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [("gbk", ["猫", "狗"]), ("cp1251", ["кошка", "собака"]), ("cp932", ["ねこ", "いぬ"])],
)
def test_legacy_code_pages_are_read(encoding, classes):
    text = f"file,label\na/1.png,{classes[1]}\nb/2.png,{classes[0]}\n"
    assert parse_labels(text.encode(encoding), FILES, classes) == EXPECTED


def test_label_studio_counts_only_standing_answers_about_classes():
    two_questions = annotation("cat")
    two_questions["result"] += annotation("blurred", control="quality")["result"]
    tasks = [
        task(
            "https://example.com/a/1.png?sig=1",
            annotation("cat"),
            annotation("dog", ground_truth=True),
        ),
        task("/data/local-files/?d=b%2F1.png", annotation("cat", was_cancelled=True)),
        task("/data/upload/3/0a1b2c3d-2.png", two_questions, annotation("cat")),
    ]
    assert parse(tasks) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([task("b/2.png", annotation("cat"), annotation("dog"))], "Task 7: .* 'cat' and 'dog'"),
        ([task("/data/upload/3/0a1b2c3d-1.png", annotation("cat"))], "could be 'a/1.png' or"),
        (cvat(("b/2.png", '<tag label="cat" source="auto"/>')), "A model set its tag"),
        (cvat(("b/2.png", '<tag label="cat"/><tag label="dog"/>')), "Keep one class"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><annotations/>', "XML cannot be read"),
        ("<annotations><track/></annotations>", "CVAT for images"),
        ({"labels": {"b/2": {"label": "cat", "confidence": 0.9}}}, "as a prediction does"),
        ({"classes": ["cat"], "labels": {"b/2": 1}}, "no index 1"),
        ('{"b/2.png": "cat", "b/2.png": "dog"}', "two different values"),
        ('{"file": "b/2.png", "label": "cat"}\n{"file"', "not valid JSON.*line 2"),
        ("/train/b/2.png,cat\n/test/b/2.png,cat", "a different file"),
        ({"file": ["a/1.png", "b/2.png"], "label": ["cat"]}, "differ in length"),
        ("id,label\n1,cat", "could be 'a/1.png' or"),
    ],
)
def test_what_is_no_certain_label_is_left_out_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        parse(content)


def test_an_imagefolder_has_metadata_for_each_split(tmp_path):
    files = {
        "pets/test/1.png": PNG,
        "pets/test/metadata.csv": b"file_name,label\n1.png,dog",
        "pets/train/1.png": PNG,
        "pets/train/metadata.jsonl": b'{"file_name": "1.png", "label": 0}',
    }
    path = tarred(tmp_path / "t", files)
    images, rejected = read_pool(path)
    assert rejected == {}
    for pool in (names(images), ["test/1.png", "train/1.png"]):
        assert read_labels(path, pool, CLASSES) == LabelFile({0: 1, 1: 0}, [])


def test_a_cvat_project_keeps_its_subsets_apart(tmp_path):
    xml = cvat(
        ('1.png" subset="Test', '<tag label="dog"/>'),
        ('1.png" subset="Train', '<tag label="cat"/>'),
    )
    files = {"images/Test/1.png": PNG, "images/Train/1.png": PNG}
    path = zipped(tmp_path / "z", {**files, "annotations.xml": xml})
    assert read_labels(path, list(files), CLASSES) == LabelFile({0: 1, 1: 0}, [])


@pytest.mark.parametrize(
    ("files", "labels", "others"),
    [
        (["Cat/1.png", "dog/night/1.png", "cow/1.png", "1.png"], {0: 0, 1: 1}, {"cow": 1}),
        (["pets/train/cat/1.png", "pets/test/dog/1.png"], {0: 0, 1: 1}, {}),
        (["train/cat/1.png", "train/train/1.png"], {0: 0, 1: 2}, {}),
        (["cat/1.png", "train/1.png"], {0: 0, 1: 2}, {}),
        (["train/1.png", "test/1.png"], {}, {}),
        (["0/1.png", "1/1.png"], {}, {}),
        (["_unlabeled/cat/1.png", "dog/cat/1.png"], {1: 1}, {}),
    ],
)
def test_class_named_folders_are_offered_as_labels(files, labels, others):
    assert folder_labels(files, [*CLASSES, "train"]) == FolderLabels(labels, others)
