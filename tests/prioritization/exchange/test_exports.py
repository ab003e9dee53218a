import csv
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prioritization.classnames import NONE_OF_THESE
from prioritization.errors import InputError
from prioritization.exchange.class_folders import folder_labels
from prioritization.exchange.exports import FORMATS, ExportRow, export_format
from prioritization.exchange.label_files import LabelFile, parse_labels, read_labels
from prioritization.labels import NO_CLASS
from tests.prioritization.images.files import encoded, names, noise, read_pool

CLASSES = [
    "cat",
    "Cat",
    "a/b",
    "a%2Fb",
    "..",
    "=1+1",
    "CON",
    '<猫> & "co"',
    "_unlabeled",
    "train",
    "0",
]
FILES = [
    *["a/001.jpg", "b/001.jpg", "0", "0.png", "x.jpg", "x.png", "X.png", "images/x.png"],
    *["=cmd é#?%20.png", "test/cat/1.png", "data/x.jpg", "none.png", "cat/unlabelled.png"],
]
LABELS = dict(enumerate([*range(len(CLASSES)), NO_CLASS]))
IMAGES = [encoded(noise(4, 6, 3, seed=seed)) for seed in range(len(FILES))]
WITH_IMAGES = [name for name, each in FORMATS.items() if each.has_images]


def rows(files=FILES, labels=LABELS, classes=CLASSES):
    label_names = {None: None, NO_CLASS: NONE_OF_THESE} | dict(enumerate(classes))
    for at, name in enumerate(files):
        label = label_names[labels.get(at)]
        confidence = np.float32(0.5)
        yield ExportRow(name, label, classes[0], confidence, at + 1, -1.5, lambda at=at: IMAGES[at])


def exported(name, files=FILES, labels=LABELS, classes=CLASSES):
    return b"".join(export_format(name).write(rows(files, labels, classes), classes))


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_labels_the_pool_that_it_came_from(name):
    assert parse_labels(exported(name), FILES, CLASSES) == LabelFile(LABELS, [])


@pytest.mark.parametrize("name", WITH_IMAGES)
def test_an_export_with_images_is_a_pool_and_its_label_file(tmp_path, name):
    (tmp_path / "upload").write_bytes(exported(name))
    images, rejected = read_pool(tmp_path / "upload")
    assert (sorted(image.data for image in images), rejected) == (sorted(IMAGES), {})
    found = read_labels(tmp_path / "upload", names(images), CLASSES)
    by_content = {IMAGES.index(images[at].data): label for at, label in found.labels.items()}
    assert (by_content, found.problems) == (LABELS, [])
    if name == "class-folders":
        assert folder_labels(names(images), CLASSES).labels == found.labels


@pytest.mark.parametrize("name", FORMATS)
def test_predictions_never_come_back_as_labels(name):
    with pytest.raises(InputError, match="no usable labels"):
        parse_labels(exported(name, labels={}), FILES, CLASSES)


@pytest.mark.parametrize("name", FORMATS)
def test_the_first_bytes_come_before_the_last_row_is_read(name):
    many = (ExportRow(f"{n}.png", "cat", image=lambda: IMAGES[0]) for n in range(20_000))
    assert next(FORMATS[name].write(many, CLASSES))
    assert next(many, None)


def test_an_archive_of_many_files_is_zip64(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 5)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 500)
    data = exported("cvat")
    assert b"PK\6\6" in data
    assert parse_labels(data, FILES, CLASSES).labels == LABELS


def test_formulas_stay_text_in_csv_and_numbers_stay_numbers():
    table = list(csv.DictReader(io.StringIO(exported("csv").decode())))
    assert (table[5]["label"], table[8]["file_name"][:5]) == ("'=1+1", "'=cmd")
    assert list(table[0].values()) == ["a/001.jpg", "cat", "cat", "false", "0.5", "1", "-1.5"]
    assert (table[-1]["label"], table[-1]["wrong"]) == ("", "")


def test_the_imagefolder_export_opens_in_the_datasets_library(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    zipfile.ZipFile(io.BytesIO(exported("imagefolder"))).extractall(tmp_path / "export")
    [opened] = datasets.load_dataset(
        str(tmp_path / "export"), cache_dir=str(tmp_path / "c")
    ).values()
    assert list(opened["label"]) == [*CLASSES, NONE_OF_THESE, None]
    for seed, row in enumerate(opened):
        np.testing.assert_array_equal(row["image"], noise(4, 6, 3, seed=seed))


WORDS = st.text("aA0=' \",;é猫%&<.", min_size=1, max_size=4).filter(lambda word: word.strip(". "))
PATHS = st.builds(
    lambda parts, ending: "/".join(parts) + ending,
    st.lists(WORDS | st.sampled_from(["images", "data"]), min_size=1, max_size=2),
    st.sampled_from(["", ".png", ".JPG"]),
)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=40)
@given(
    files=st.lists(PATHS, min_size=1, max_size=6, unique=True),
    classes=st.lists(WORDS.map(str.strip), min_size=1, max_size=4, unique=True),
    data=st.data(),
)
def test_any_names_survive_a_round_trip(name, files, classes, data):
    choices = st.sampled_from([NO_CLASS, *range(len(classes))])
    labels = data.draw(st.dictionaries(st.integers(0, len(files) - 1), choices, min_size=1))
    assert parse_labels(exported(name, files, labels, classes), files, classes) == LabelFile(
        labels, []
    )


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=40)
@given(place=st.floats(0, 1, exclude_max=True), junk=st.binary(max_size=2), cut=st.integers(0, 9))
def test_a_damaged_export_is_read_or_refused_and_never_crashes(name, place, junk, cut):
    data = exported(name)
    at = int(place * len(data))
    try:
        found = parse_labels(data[:at] + junk + data[at + cut :], FILES, CLASSES)
    except InputError:
        return
    assert set(found.labels.values()) <= set(LABELS.values())
