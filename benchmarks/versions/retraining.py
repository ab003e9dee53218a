"""Fix and prove: a lead labels, exports, retrains a photo model, and waits for the verdict.

Each run splits a photo set anew: a pool as large as the set's own, the few images that the old
version is fitted to, and fresh ones, which give the true difference. A version is a linear head
on the encoder's embeddings.

A `better` version is one whose retraining happened to gain 7 to 9 points. An `equal` or `noisy` one
gained more, and has noise added to its weights until 0 or 8 points are left. That makes it differ
from the old version on many more images, which is the harder case.
"""

import csv
import zipfile
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.data import data_folder
from benchmarks.common.fingerprints import fingerprint
from benchmarks.ranking.datasets import ragged
from benchmarks.ranking.embeddings import embeddings
from prioritization.comparing import Exposure, accuracy_difference, fair_difference
from prioritization.duplicates.groups import HELD_OUT_ONE_IN, memberships
from prioritization.duplicates.search import Finder
from prioritization.images.decoding import decode_image
from prioritization.images.thumbnails import as_array, thumbnail
from prioritization.labels import UNLABELLED

LABELS, FURTHER_LABELS, GAIN = 300, 150, 0.08


class Case(NamedTuple):
    kind: str  # how the new version is made
    scope: str  # of the export that it is trained on
    pool_share: float = 1


CASES = {
    "Only memorised": [Case("memorised", each) for each in ("training", "labels", "bugs")],
    "Equally accurate": [Case("equal", each) for each in ("training", "labels")],
    "8 points better": [Case("better", "training")],
    "The same, with noisy weights": [Case("noisy", "training")],
    "The same, on half the pool": [Case("better", "training", 0.5)],
}

_SETS = {
    "garments": ("clothing", "garment"),
    "groups": ("clothing", "group"),
    "cells": ("cells", "state"),
}
_OLD_EXAMPLES = (10, 200)  # few, to leave room for the gain; drawn evenly on a log scale
_LOOK_EVERY = 10
_MOST_NOISE = 32
_RIDGE = 0.3
_TOLERANCE, _TOLERANCE_WITH_NOISE = 0.01, 0.002  # in the true difference


class Photos(NamedTuple):
    features: np.ndarray
    truth: np.ndarray
    groups: np.ndarray  # numbered from 0
    second_groups: np.ndarray  # its own, for an image with no second one
    pool_size: int


class Run(NamedTuple):
    """By entry of the pool."""

    truth: np.ndarray
    old: np.ndarray
    new: np.ndarray
    is_labelled: np.ndarray
    exposure: Exposure


@cache
def photos(subject: str) -> Photos:
    (name, column), pictures, names = _SETS[subject], [], []
    for part in ("train", "pool"):
        stem = data_folder() / "photos" / f"{name}_{part}"
        rows = list(csv.DictReader(stem.with_suffix(".csv").read_text("utf-8").splitlines()))
        with zipfile.ZipFile(stem.with_suffix(".zip")) as archive:
            pictures += [decode_image(archive.read(row["file_name"])) for row in rows]
        names += [row[column] for row in rows]
    images, truth = ragged(pictures), np.unique(names, return_inverse=True)[1]
    features = embeddings(images).astype(np.float32)
    features -= features.mean(axis=0)
    with Finder() as finder:
        digests = [str(n) for n in range(len(images))]
        found = memberships(finder, [], as_array(map(thumbnail, images)), digests)
    both = [(each.group, each.second_group or each.group) for each in found]
    groups = np.unique(both, return_inverse=True)[1].reshape(-1, 2)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    return Photos(features, truth, groups[:, 0], groups[:, 1], len(rows))


def outcomes(subject: str, case: Case, runs: int) -> Arrays:
    """By run: the further "labels" at which the new version was called better, or -1 if never, and
    whether the whole pool would have called it better ("naive") once fully labelled."""
    key = (fingerprint(f"{__name__}:_simulate"), *photos(subject), subject, case, runs)
    return cached("versions/retraining", key, partial(_simulate, subject, case, runs))


def _simulate(subject: str, case: Case, runs: int) -> Arrays:
    rng = np.random.default_rng(0)
    results: list[tuple[int, bool]] = []
    while len(results) < runs:
        if run := _draw(subject, case, rng):
            nothing = np.zeros(len(run.truth), bool)
            naive = accuracy_difference(run.old, run.new, run.truth, np.empty(0, int), nothing)
            calls = (count for count, better in _looks(run, rng) if better == "new")
            results.append((next(calls, -1), naive.better == "new"))
    return dict(zip(("labels", "naive"), np.array(results).T, strict=True))


def _looks(run: Run, rng: np.random.Generator) -> Iterator[tuple[int, str | None]]:
    """Until every image that can decide has a label."""
    order = rng.permutation(np.flatnonzero(run.exposure.in_doubt(run.old, run.new)))
    waiting = order[~run.is_labelled[order]]
    labels = np.where(run.is_labelled, run.truth, UNLABELLED)
    for count in [*range(0, len(waiting), _LOOK_EVERY), len(waiting)]:
        labels[waiting[:count]] = run.truth[waiting[:count]]
        found = fair_difference(run.old, run.new, labels, order, run.is_labelled, run.exposure)
        yield count, found.better


def _draw(subject: str, case: Case, rng: np.random.Generator) -> Run | None:
    """None if retraining missed the true difference that this kind of version must have."""
    kind, scope, pool_share = case
    features, truth, groups, second_groups, pool_size = data = photos(subject)
    shuffled = rng.permutation(len(truth))
    pool, rest = np.split(shuffled, [int(pool_share * pool_size)])
    examples, fresh = np.split(rest, [int(np.exp(rng.uniform(*np.log(_OLD_EXAMPLES))))])
    scores = features @ _head(data, examples)
    old = scores.argmax(axis=1)

    margins = np.diff(np.sort(scores[pool], axis=1)[:, -2:]).ravel()
    picked = pool[np.argsort(margins)[:LABELS]]
    is_held_out = (rng.integers(HELD_OUT_ONE_IN, size=len(truth)) == 0)[groups]
    left_out = {"training": is_held_out, "labels": truth < 0, "bugs": old == truth}[scope]
    exported = picked[~left_out[picked]]
    touched = np.union1d(groups[exported], second_groups[exported])
    exposed = np.isin(groups, touched) | np.isin(second_groups, touched)

    new: np.ndarray | None = old
    if kind != "memorised":
        head = _head(data, np.concatenate([examples, exported]))
        fresh = fresh[~exposed[fresh]]
        wanted = (old == truth)[fresh].mean() + (0 if kind == "equal" else GAIN)
        new = _with_accuracy(data, head, fresh, wanted, 0 if kind == "better" else _MOST_NOISE, rng)
    if new is None:
        return None
    sample = np.zeros(len(pool), bool)
    sample[np.unique(groups[pool], return_index=True)[1]] = True
    exposure = Exposure(np.zeros(len(pool), bool), exposed[pool], sample & is_held_out[pool])
    new = np.where(exposed, truth, new)  # Each version knows by heart all that it could.
    return Run(truth[pool], old[pool], new[pool], np.isin(pool, picked), exposure)


def _head(data: Photos, rows: np.ndarray) -> np.ndarray:
    """Ridge regression."""
    known, targets = data.features[rows], np.eye(data.truth.max() + 1)[data.truth[rows]]
    solved = np.linalg.solve(known @ known.T + _RIDGE * np.eye(len(rows)), targets)
    return (known.T @ solved).astype(np.float32)


def _with_accuracy(
    data: Photos,
    head: np.ndarray,
    fresh: np.ndarray,
    accuracy: float,
    most_noise: float,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """The predictions of the head under enough noise in its weights to have this accuracy."""
    scores = data.features @ head
    noise = data.features @ rng.normal(0, head.std(), head.shape).astype(np.float32)
    low, high = 0.0, most_noise
    for _ in range(20 if most_noise else 1):
        level = (low + high) / 2
        predicted = (scores + level * noise).argmax(axis=1)
        excess = (predicted == data.truth)[fresh].mean() - accuracy
        if abs(excess) <= (_TOLERANCE_WITH_NOISE if most_noise else _TOLERANCE):
            return predicted
        low, high = (level, high) if excess > 0 else (low, level)
    return None
