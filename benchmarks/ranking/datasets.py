"""The labelled images of every subject, by half.

`validation` is for tuning, and `pool` for reporting. `training` is what the awkward models learn
from, so their validation halves leave it out.
"""

import csv
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.common.data import data_folder, load_half
from prioritization.images.decoding import decode_image
from prioritization.images.pools import PoolImage, open_pool

Images = np.ndarray | list[np.ndarray]

_MADE_IMAGES = {"training": 12_000, "validation": 3000, "pool": 3000}
_VEHICLES = (0, 1, 8, 9)
_COPIES = 6


class Labelled(NamedTuple):
    images: np.ndarray  # uint8 NHWC, or an array of objects where sizes differ
    labels: np.ndarray

    def rows(self, rows: np.ndarray | slice) -> "Labelled":
        return Labelled(self.images[rows], self.labels[rows])


def ragged(images: list[np.ndarray]) -> np.ndarray:
    return np.fromiter(images, object, len(images))


def for_models(images: np.ndarray) -> Images:
    return list(images) if images.dtype == object else images


def _whole(name: str, half: str) -> Labelled:
    return Labelled(*load_half(name, half))


def _split(name: str, half: str) -> Labelled:
    """With the validation half cut in two, for a model that has to be trained here."""
    if half == "pool":
        return _whole(name, half)
    both = _whole(name, "validation")
    middle = len(both.labels) // 2
    return both.rows(slice(middle) if half == "training" else slice(middle, None))


def _photos(name: str, column: str, half: str) -> Labelled:
    folder = data_folder() / "photos"
    with (folder / f"{name}_pool.csv").open(encoding="utf-8") as file:
        names = {row["file_name"]: row[column] for row in csv.DictReader(file)}
    with open_pool(folder / f"{name}_pool.zip") as pool:
        files = [each for each in pool if isinstance(each, PoolImage)]
    middle, classes = len(files) // 2, sorted(set(names.values()))
    files = files[middle:] if half == "pool" else files[:middle]
    labels = [classes.index(names[each.file_name]) for each in files]
    return Labelled(ragged([decode_image(each.data) for each in files]), np.array(labels))


def _vehicle_or_animal(half: str) -> Labelled:
    images, labels = _split("cifar10", half)
    return Labelled(images, np.isin(labels, _VEHICLES).astype(np.int64))


def _five_digits(half: str) -> Labelled:
    digits = _split("mnist", half)
    return digits.rows(digits.labels < 5)


def _long_tail(half: str) -> Labelled:
    """Each class has half as many images as the one before."""
    source = _split("mnist", half)
    return source.rows(_generator(half).random(len(source.labels)) < 0.5**source.labels)


def _numbers(half: str) -> Labelled:
    """000 to 299, as three digits side by side."""
    images, labels = _split("mnist", half)
    rng, count = _generator(half), _MADE_IMAGES[half]
    places = [rng.choice(np.flatnonzero(labels < most), count) for most in (3, 10, 10)]
    numbers = labels[np.column_stack(places)] @ [100, 10, 1]
    return Labelled(np.concatenate([images[each] for each in places], axis=2), numbers)


def _near_duplicates(half: str) -> Labelled:
    """Like the frames of a video: the same picture several times, under sensor noise."""
    source, rng = _split("cifar10", half), _generator(half)
    if half == "training":
        return source
    count = _MADE_IMAGES[half]
    images, labels = source.rows(rng.permutation(count) // _COPIES)
    noisy = images + rng.normal(0, 2, images.shape)
    return Labelled(noisy.round().clip(0, 255).astype(np.uint8), labels)


def _scrambled(half: str) -> Labelled:
    """Digits with their pixels shuffled, which mean nothing to an encoder, a shift or a mirror."""
    images, labels = _split("mnist", half).rows(slice(_MADE_IMAGES[half]))
    shuffle = np.random.default_rng(0).permutation(images[0].size)
    return Labelled(images.reshape(len(images), -1)[:, shuffle].reshape(images.shape), labels)


def _generator(half: str) -> np.random.Generator:
    return np.random.default_rng(list(_MADE_IMAGES).index(half))


_DATASETS: dict[str, Callable[[str], Labelled]] = {
    "mnist": partial(_whole, "mnist"),
    "cifar10": partial(_whole, "cifar10"),
    "cifar100": partial(_whole, "cifar100"),
    "garments": partial(_photos, "clothing", "garment"),
    "groups": partial(_photos, "clothing", "group"),
    "cells": partial(_photos, "cells", "state"),
    "mnist_split": partial(_split, "mnist"),
    "cifar10_split": partial(_split, "cifar10"),
    "vehicle_or_animal": _vehicle_or_animal,
    "five_digits": _five_digits,
    "long_tail": _long_tail,
    "numbers": _numbers,
    "near_duplicates": _near_duplicates,
    "scrambled": _scrambled,
}


@cache
def labelled(dataset: str, half: str) -> Labelled:
    return _DATASETS[dataset](half)
