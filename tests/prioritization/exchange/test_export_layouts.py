"""What other tools need of an export. `scripts/check-exports` runs the tools themselves."""

import io
import json
import zipfile
from functools import cache
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS
from prioritization.archives.sources import open_source
from prioritization.exchange.exports import FORMATS, ExportRow
from prioritization.exchange.label_files import parse_labels
from prioritization.exchange.references import ReferenceReader
from prioritization.images.entries import PoolImage
from prioritization.images.pools import Pool
from tests.prioritization.images.files import encoded, noise, zipped
from tests.readers import awkward_pool

WITH_IMAGES = [name for name, each in FORMATS.items() if each.has_images]
PICTURE = encoded(noise(4, 6, 3))
pool = cache(awkward_pool.rows)


def exported(name, labels, classes=("cat", "dog"), picture=PICTURE):
    rows = [ExportRow(path, label, image=lambda: picture) for path, label in labels.items()]
    return b"".join(FORMATS[name].write(rows, classes))


@cache
def awkward(name):
    return b"".join(FORMATS[name].write(pool(), awkward_pool.CLASSES))


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def grey(data):
    return np.mean(Image.open(io.BytesIO(data)).convert("RGB"))


@pytest.mark.parametrize("name", FORMATS)
def test_the_awkward_pool_reads_back(name):
    labels = {row.file_name: row.label for row in pool() if row.label}
    assert awkward_pool.read_back(awkward(name), [row.file_name for row in pool()]) == labels


@pytest.mark.parametrize("name", WITH_IMAGES)
def test_plain_pillow_shows_each_image_as_the_annotators_saw_it(name):
    files = members(awkward(name))
    images = [data for path, data in files.items() if "/" in path]
    np.testing.assert_allclose(
        list(map(grey, images)), list(map(awkward_pool.grey_of, pool())), atol=2
    )
    assert not {Image.open(io.BytesIO(data)).format for data in images} & {"HEIF", "AVIF"}
    assert max(len(part.encode()) for path in files for part in path.split("/")) <= 255


@pytest.mark.parametrize("name", WITH_IMAGES)
@pytest.mark.parametrize("picture", [encoded(noise(4, 6, 3), "JPEG"), b"no longer an image"])
def test_plain_and_unreadable_images_keep_their_bytes(name, picture):
    row = ExportRow("1.jpg", "cat", image=lambda: picture, size=(6, 4))
    files = members(b"".join(FORMATS[name].write([row], ["cat"])))
    assert [data for path, data in files.items() if path.endswith("/1.jpg")] == [picture]


def test_class_folders_hold_only_images_and_no_old_folders():
    labels = {"train/cat/1.png": "dog", "test/cat/1.png": "dog", "test_1.png": "cat", "7": None}
    assert list(members(exported("class-folders", labels))) == [
        "dog/train%2Fcat%2F1.png",
        "dog/test%2Fcat%2F1.png",
        "cat/tes%74_1.png",
        "_unlabeled/7~.png",
    ]


def test_class_folders_named_like_splits_keep_their_names_and_read_back():
    classes = ["train", "test"]
    data = exported("class-folders", {"a.png": "train", "b.png": "test"}, classes)
    assert list(members(data)) == ["train/a.png", "test/b.png"]
    assert parse_labels(data, ["a.png", "b.png"], classes).labels == {0: 0, 1: 1}


def test_class_folders_with_nested_paths_are_still_read(tmp_path):
    files = {"dog/train/cat/1.png": PICTURE, "no_label/7.png": PICTURE}
    files["original_names.json"] = b'{"no_label/7.png": "7"}'
    data = zipped(tmp_path / "old.zip", files).read_bytes()
    found = parse_labels(data, ["train/cat/1.png", "7"], ["cat", "dog", "no_label"])
    assert found.labels == {0: 1, 1: 2}


def test_class_folders_with_unlabelled_images_serve_as_a_reference(tmp_path):
    (tmp_path / "a.zip").write_bytes(exported("class-folders", {"a/1.png": "dog", "2.png": None}))
    with open_source(tmp_path / "a.zip", DEFAULT_LIMITS) as source:
        read = list(ReferenceReader(Pool(source, DEFAULT_LIMITS), ["cat", "dog"]))
    assert ([each.label for each in read if isinstance(each, PoolImage)], len(read)) == ([1], 2)


def test_each_imagefolder_has_its_own_card_or_datasets_would_give_the_one_in_its_cache():
    first, second = (members(exported("imagefolder", {"1.png": x})) for x in ("cat", "dog"))
    assert first["README.md"].split(b"---")[1] != second["README.md"].split(b"---")[1]


def test_cvat_numbers_its_frames_as_a_task_sorts_them():
    labels = {"b/1.png": "dog", "9.png": None, "10.png": "cat", "Z.png": "dog", "9.jpg": "cat"}
    files = members(exported("cvat", labels))
    frames = ElementTree.fromstring(files.pop("annotations.xml")).findall("image")
    assert [(x.get("id"), x.get("name"), [tag.get("label") for tag in x]) for x in frames] == [
        ("0", "10.png", ["cat"]),
        ("1", "9.png", []),
        ("2", "9~2.jpg", ["cat"]),  # CVAT ignores the extension when it matches a name.
        ("3", "Z.png", ["dog"]),
        ("4", "b/1.png", ["dog"]),
    ]
    assert all(f"images/{frame.get('name')}" in files for frame in frames)


def test_label_studio_tasks_point_at_the_images_beside_them():
    files = members(awkward("label-studio-images"))
    for task, row in zip(json.loads(files["labels.json"]), pool(), strict=True):
        path = unquote(task["data"]["image"].removeprefix("/data/local-files/?d="))
        assert grey(files[path]) == pytest.approx(awkward_pool.grey_of(row), abs=2)
    code = files["README.md"].decode().partition("```xml")[2].partition("```")[0]
    choices = [each.get("value") for each in ElementTree.fromstring(code).iter("Choice")]
    assert choices == [*awkward_pool.CLASSES, "(none of these)"]
