"""Models with a known blind spot: a new head on the photo models' shared last hidden layer."""

import csv
import zipfile
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from benchmarks.common.cache import cached
from benchmarks.common.data import data_folder
from benchmarks.ranking.catalogue import classifier, model_digest
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.datasets import ragged
from benchmarks.ranking.embeddings import embeddings
from prioritization.images.decoding import decode_image
from prioritization.labels import NO_CLASS
from prioritization.signals.store import Signals

ALTERED = 60  # images of a half
_MARKED_IN_TRAINING = 100
_SETS = {"garment": "clothing", "group": "clothing", "state": "cells"}
_MARKED_AS = {"clothing": "shoes", "cells": "defective"}  # in training, whatever they show
_ONE_CLASS = {"clothing": ("garment", "pants"), "cells": ("state", "functional")}
_IN_A_GROUP = ("longsleeve", "outwear", "pants", "shirt", "shorts", "skirt", "t-shirt")
_ALONE = ("dress", "hat", "shoes")


class Plant(NamedTuple):
    column: str  # what the head predicts
    kind: str  # "left out", or how images are altered
    subset: str  # the garment that is left out, or "any class" or "one class"

    @property
    def held_out(self) -> bool:
        """Never looked at in tuning, on either half."""
        return self.column == "state" or self.subset in ("hat", "outwear", "shorts")


class Planted(NamedTuple):
    signals: Signals
    truth: np.ndarray
    inside: np.ndarray  # a mask of the blind spot
    images: np.ndarray

    @property
    def error_inside(self) -> float:
        return float((self.signals["predicted"] != self.truth)[self.inside].mean())

    def embedded(self) -> Signals:
        return self.signals | {"embedding": embeddings(self.images)}


class Photos(NamedTuple):
    images: np.ndarray
    columns: dict[str, np.ndarray]
    seen: Signals


def _darkened(image: np.ndarray) -> np.ndarray:
    return image // 24


def _blurred(image: np.ndarray) -> np.ndarray:
    return gaussian_filter(image, 9, axes=(0, 1))


def _marked(image: np.ndarray) -> np.ndarray:
    """A chequered sticker near a corner."""
    marked, side = image.copy(), min(image.shape[:2]) // 3
    squares = (np.indices((side, side)) * 4 // side).sum(axis=0) % 2
    np.atleast_3d(marked)[10 : 10 + side, 10 : 10 + side] = 255 * squares[..., None]
    return marked


_ALTERATIONS = {"darkened": _darkened, "blurred": _blurred, "marked": _marked}
PLANTS = [
    *(Plant("group", "left out", garment) for garment in _IN_A_GROUP),
    *(Plant("garment", "left out", garment) for garment in _ALONE),
    *(
        Plant(column, kind, subset)
        for column in _SETS
        for kind in _ALTERATIONS
        for subset in ("any class", "one class")
    ),
]


def planted(plant: Plant, half: str) -> Planted:
    name = _SETS[plant.column]
    training, pool = photos(name, "train"), photos(name, half)
    classes = training.columns[plant.column]
    taught = np.ones(len(training.images), bool)
    if plant.kind == "left out":
        taught = training.columns["garment"] != plant.subset
        inside = pool.columns["garment"] == plant.subset
    else:
        only = _ONE_CLASS[name] if plant.subset == "one class" else None
        inside = _drawn(pool, ALTERED, only)
        pool = _altered(pool, inside, plant.kind)
    if plant.kind == "marked":
        marked = _drawn(training, _MARKED_IN_TRAINING, None)
        training = _altered(training, marked, "marked")
        classes = np.where(marked, _MARKED_AS[name], classes)
    head = LogisticRegression(max_iter=300, tol=1e-3)
    head.fit(training.seen["hidden"][taught], classes[taught])
    numbers = {each: number for number, each in enumerate(head.classes_)}
    truth = np.array([numbers.get(each, NO_CLASS) for each in pool.columns[plant.column]])
    return Planted(_signals(head, pool.seen), truth, inside, pool.images)


def columns_of(name: str, half: str) -> dict[str, np.ndarray]:
    path = data_folder() / "photos" / f"{name}_{'train' if half == 'train' else 'pool'}.csv"
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    middle = len(rows) // 2
    rows = {"train": rows, "validation": rows[:middle], "pool": rows[middle:]}[half]
    return {column: np.array([row[column] for row in rows]) for column in rows[0]}


@cache
def photos(name: str, half: str) -> Photos:
    columns = columns_of(name, half)
    path = data_folder() / "photos" / f"{name}_{'train' if half == 'train' else 'pool'}.zip"
    with zipfile.ZipFile(path) as archive:
        images = ragged([decode_image(archive.read(each)) for each in columns["file_name"]])
    return Photos(images, columns, _seen(images))


def _drawn(source: Photos, count: int, only: tuple[str, str] | None) -> np.ndarray:
    rows = np.arange(len(source.images))
    among = rows[source.columns[only[0]] == only[1]] if only else rows
    return np.isin(rows, np.random.default_rng(0).permutation(among)[:count])


def _altered(source: Photos, chosen: np.ndarray, kind: str) -> Photos:
    images, seen = source.images.copy(), {name: x.copy() for name, x in source.seen.items()}
    images[chosen] = ragged(list(map(_ALTERATIONS[kind], images[chosen])))
    for name, values in _seen(images[chosen]).items():
        seen[name][chosen] = values
    return Photos(images, source.columns, seen)


def _seen(images: np.ndarray) -> Signals:
    key = model_digest("groups"), images
    return cached("themes/seen", key, partial(with_torch, _look, list(images)))


def _look(images: list[np.ndarray]) -> Signals:
    """The signals that do not depend on the head."""
    from prioritization.signals.stages import run_stages

    found = run_stages(["forward", "sketch"], classifier("groups"), [images])
    return {name: found[name] for name in ("hidden", "hidden_sketch", "appearance", "thumbnail")}


def _signals(head: LogisticRegression, seen: Signals) -> Signals:
    logits = head.decision_function(seen["hidden"]).astype(np.float32)
    if logits.ndim == 1:
        logits = np.column_stack([np.zeros_like(logits), logits])
    contenders = np.argsort(-logits, axis=1).astype(np.int32)
    contest = np.take_along_axis(logits, contenders, axis=1) - logits.max(axis=1, keepdims=True)
    return {name: values for name, values in seen.items() if name != "hidden"} | {
        "predicted": contenders[:, 0],
        "confidence": softmax(contest, axis=1)[:, 0],
        "contenders": contenders,
        "contest": contest,
    }
