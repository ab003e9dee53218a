import csv
import io
import json

import pytest

from prioritization.errors import InputError
from prioritization.exchange.label_files import LabelFile, parse_labels
from tests.prioritization.images.files import workbook

FILES, CLASSES = ["1.png", "2.png", "3.png"], ["cat", "dog"]


def tasks(control, data="label", last_is_annotated=True, answers=("dog", "cat")):
    """In the order of JSON-MIN. The data calls every image a cat, and the last has no answer."""
    for number, answer in enumerate([*answers, None], start=1):
        task = {"photo": f"/data/upload/1/0a1b2c3d-{number}.png", data: "cat", "id": number}
        who = 1 if answer or last_is_annotated else None
        yield (
            task | ({control: answer} if answer else {}) | {"annotator": who, "annotation_id": who}
        )


def rows(items):
    items = list(items)
    header = sorted(items[0])
    return [header, *([item.get(key) for key in header] for item in items)]


def as_csv(items, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows(items))
    return text.getvalue().encode()


def as_json(items):
    return json.dumps(list(items)).encode()


@pytest.mark.parametrize(
    "data",
    [
        as_csv(tasks("choice")),
        as_csv(tasks("choice"), "\t"),
        workbook(Export=rows(tasks("choice"))),
        as_csv(tasks("animal", last_is_annotated=False)),
        as_csv(tasks("label", last_is_annotated=False)),
        as_csv(tasks("choice", answers=['{"choices": ["dog"]}', "cat"])),
        as_json(tasks("choice")),
        as_json(tasks("animal")),
        as_json(tasks("animal", data="choice")),
        as_json(tasks("label", last_is_annotated=False)),
        as_json({"quality": "blurred"} | task for task in tasks("animal")),
    ],
    ids=range(11),
)
def test_only_the_answers_are_labels_whatever_their_control_is_called(data):
    assert parse_labels(data, FILES, CLASSES) == LabelFile({0: 1, 1: 0}, [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (as_csv(tasks("animal")), "'animal' and 'label' could each"),
        (as_csv(tasks("choice", answers=["Hund", "Katze"])), "'choice' and 'label' could each"),
        (as_json(tasks("animal", answers=["Hund", "Katze"])), "'Hund'"),
    ],
    ids=range(3),
)
def test_old_labels_never_stand_in_for_answers(data, cause):
    with pytest.raises(InputError, match=cause):
        parse_labels(data, FILES, CLASSES)
