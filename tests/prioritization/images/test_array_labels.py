import io

import numpy as np
import pytest

from prioritization.errors import InputError
from prioritization.exchange.label_files import parse_labels
from tests.prioritization.images.files import encoded, noise, read_pool, tarred

IMAGES, NAMES, CLASSES = noise(3, 4, 4), ["0", "1", "2"], ["cat", "dog", "bird"]


def saved(save, *array, **arrays):
    save(buffer := io.BytesIO(), *array, **arrays)
    return buffer.getvalue()


def labels_in_pool(tmp_path, **arrays):
    np.savez(tmp_path / "pool.npz", images=IMAGES, **arrays)
    return [image.label for image in read_pool(tmp_path / "pool.npz")[0]]


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ({"labels": [0, 1, -1], "class_names": ["dog", "cat"]}, ["dog", "cat", None]),
        ({"labels": [2, 0, 0], "classes": ["dog", "cat", "cat"]}, ["dog", "cat", "cat"]),
        ({"labels": [2, 1, 1], "classes": [1, 2]}, [2, 1, 1]),
        ({"labels": np.eye(3)[[2, 0, 0]]}, [2, 0, 0]),
        ({"labels": [True, False, True]}, [1, 0, 1]),
    ],
)
def test_labels_are_read_as_training_scripts_save_them(tmp_path, arrays, expected):
    assert labels_in_pool(tmp_path, **arrays) == expected


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"labels": [0, 1, 2], "classes": ["dog", "cat"]}, "include 2, and classes has no"),
        ({"labels": np.full((3, 2), 0.5)}, "not one-hot"),
        ({"labels": np.ones((3, 2))}, "not one-hot"),
    ],
)
def test_labels_that_would_need_a_guess_are_refused(tmp_path, arrays, cause):
    with pytest.raises(InputError, match=cause):
        labels_in_pool(tmp_path, **arrays)


def test_an_npz_of_labels_alone_is_a_label_file():
    data = saved(np.savez, labels=[1, -1, 0])
    assert parse_labels(data, NAMES, CLASSES).labels == {0: 1, 2: 0}


def test_an_array_that_counts_classes_from_one_is_refused():
    with pytest.raises(InputError, match="seems to count from 1"):
        parse_labels(saved(np.save, [1, 2, 3]), NAMES, CLASSES)


def test_a_dropped_folder_of_arrays_is_read_like_an_npz(tmp_path):
    files = {"set/images.npy": saved(np.save, IMAGES), "set/labels.npy": saved(np.save, [2, 1, 0])}
    assert [image.label for image in read_pool(tarred(tmp_path / "t", files))[0]] == [2, 1, 0]


def test_an_archive_among_other_files_is_rejected_with_what_to_do(tmp_path):
    files = {"a.png": encoded(IMAGES[0]), "more.npz": saved(np.savez, images=IMAGES)}
    assert "on its own" in read_pool(tarred(tmp_path / "t", files))[1]["more.npz"]
