"""The archives of CVAT and Datumaro, which name a file of labels after each subset."""

import pytest

from prioritization.exchange.label_files import LabelFile, read_labels
from prioritization.images.pools import open_pool
from tests.prioritization.images.files import encoded, noise, zipped

FILES, CLASSES = ["1.png", "my 2.png", "3.png"], ["cat", "dog"]
PNG = encoded(noise(4, 4))


def xml(labels):
    images = (f'<image name="{name}"><tag label="{label}"/></image>' for name, label in labels)
    return f'<?xml version="1.0"?>\n<annotations>{"".join(images)}</annotations>'


LAYOUTS = [
    {"synsets.txt": "dog\ncat\n", "default.txt": '1.png 0\n"my 2".png 1\n3.png \n'},
    {"synsets.txt": "dog\r\ncat", "train.txt": "1 0\r\n", "val.txt": "my 2.png 1\r\n"},
    {"default.xml": xml([("1.png", "dog"), ("my 2.png", "cat")])},
    {"train.xml": xml([("1", "dog")]), "Test.XML": xml([("my 2.png", "cat")])},
]


@pytest.mark.parametrize("top", ["", "export/"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_archive_is_a_label_file_and_with_images_also_a_pool(tmp_path, layout, top):
    files, expected = (
        {top + name: text for name, text in layout.items()},
        LabelFile({0: 1, 1: 0}, []),
    )
    assert read_labels(zipped(tmp_path / "labels", files), FILES, CLASSES) == expected

    paths = [f"{top}images/{name}" for name in FILES]
    both = zipped(tmp_path / "both", files | dict.fromkeys(paths, PNG))
    with open_pool(both) as pool:
        assert pool.label_files
        assert [entry.file_name for entry in pool] == sorted(paths)
    assert read_labels(both, paths, CLASSES) == read_labels(both, FILES, CLASSES) == expected


def test_an_index_past_the_synsets_and_two_classes_are_left_out(tmp_path):
    files = {"synsets.txt": "dog\ncat", "a.txt": "1.png 0\nmy 2.png 2\n3.png 0 1"}
    found = read_labels(zipped(tmp_path / "z", files), FILES, [*CLASSES, "cow"])
    assert found.labels == {0: 1}
    assert "Row 2 of a.txt: synsets.txt has no class with index 2" in found.problems[0]
    assert "'dog' and 'cat'" in found.problems[1]


def test_class_folders_leave_no_label_unlabelled(tmp_path):
    files = dict.fromkeys(["dog/1.png", "cat/my 2.png", "no_label/3.png"], PNG)
    assert read_labels(zipped(tmp_path / "z", files), FILES, CLASSES) == LabelFile({0: 1, 1: 0}, [])


def test_other_xml_and_text_files_hold_no_labels(tmp_path):
    files = {"1.png": PNG, "1.xml": "<annotation/>", "synsets.txt": "cat", "notes.txt": "Our pets"}
    with open_pool(zipped(tmp_path / "z", files)) as pool:
        assert not pool.label_files
