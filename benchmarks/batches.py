"""How often a batch is flagged as unlike the earlier ones, on the two sets of photographs."""

import argparse
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageFilter

from benchmarks.common.data import HALVES, load_half
from benchmarks.common.page import Tables, publish
from benchmarks.common.tables import table
from benchmarks.ranking.catalogue import SUBJECTS
from benchmarks.ranking.datasets import labelled, ragged
from benchmarks.ranking.scoring import with_stage
from prioritization.duplicates.groups import memberships
from prioritization.duplicates.search import Finder
from prioritization.exploring.drift import Images, drift, features_from
from prioritization.images.thumbnails import as_array, thumbnail

OTHER_SET = {"garments": "cells", "cells": "garments"}
SIZES = (10, 30, 200)
ALTERED, BURST = 200, 4  # A half's first images are altered, and are never among the earlier ones.
EARLIER_BATCHES = (200, 100, 100)
RUNS, ORDINARY_RUNS = 20, 60

Pixels = np.ndarray
SHIFTS: dict[str, Callable[[Pixels], Pixels]] = {
    "Half as bright": lambda x: x * 0.5,
    "70% as bright": lambda x: x * 0.7,
}
# These run on the reporting half only, so that no threshold is chosen by looking at them.
UNTUNED_SHIFTS: dict[str, Callable[[Pixels], Pixels]] = {
    "Overexposed": lambda x: x * 1.5,
    "Blurred": lambda x: np.asarray(Image.fromarray(x).filter(ImageFilter.GaussianBlur(3))),
    "Noisy": lambda x: x + np.random.default_rng(int(x.sum())).normal(0, 25, x.shape),
}
ORDINARY = ("Random", "Another class mix", "Bursts of near-duplicates")
FOREIGN, PARTLY = "The other set of photographs", "A third from the other set"
CIFAR = "CIFAR-100 images"  # likewise untuned


def altered(subject: str, half: str) -> dict[str, list[Pixels]]:
    own = labelled(SUBJECTS[subject].dataset, half).images[:ALTERED]
    shifts = SHIFTS | (UNTUNED_SHIFTS if half == "pool" else {})
    kinds = {name: [shift(each) for each in own] for name, shift in shifts.items()}
    kinds[ORDINARY[2]] = [x[n:, n:] for x in own[: ALTERED // BURST] for n in range(BURST)]
    kinds[FOREIGN] = list(labelled(SUBJECTS[OTHER_SET[subject]].dataset, half).images[:ALTERED])
    if half == "pool":
        kinds[CIFAR] = list(load_half("cifar100", half)[0][:ALTERED])
    return {name: [x.clip(0, 255).astype(np.uint8) for x in each] for name, each in kinds.items()}


@cache
def described(subject: str, half: str) -> tuple[Images, dict[str, np.ndarray]]:
    """The half's images followed by the altered ones, and the rows of each kind of those."""
    own, kinds = labelled(SUBJECTS[subject].dataset, half).images, altered(subject, half)
    made = ragged([x for each in kinds.values() for x in each])
    parts = [features_from(with_stage({}, "sketch", subject, half, x)) for x in (own, made)]
    thumbnails, groups = as_array(map(thumbnail, [*own, *made])), []
    rows = {name: len(own) + ALTERED * n + np.arange(ALTERED) for n, name in enumerate(kinds)}
    for each in (np.arange(len(own)), *rows.values()):
        with Finder() as finder:
            groups += [
                x.group for x in memberships(finder, [], thumbnails[each], [*map(str, each)])
            ]
    return Images(thumbnails, np.array(groups), np.zeros(len(groups)), np.concatenate(parts)), rows


def flagged_share(subject: str, half: str, kind: str, size: int, *, with_model: bool) -> float:
    images, rows = described(subject, half)
    images = images if with_model else images._replace(features=None)
    labels, flags = labelled(SUBJECTS[subject].dataset, half).labels, []
    batches = np.repeat(np.arange(len(EARLIER_BATCHES)), EARLIER_BATCHES)
    for seed in range(ORDINARY_RUNS if kind in ORDINARY else RUNS):
        rng = np.random.default_rng(seed)
        earlier = rng.choice(np.arange(ALTERED, len(labels)), len(batches), replace=False)
        rest = rng.permutation(np.setdiff1d(np.arange(len(labels)), earlier))
        if kind == ORDINARY[0]:
            batch = rest[:size]
        elif kind == ORDINARY[1]:
            weights = 2 ** rng.uniform(-1, 1, labels.max() + 1)[labels[rest]]
            batch = rng.choice(rest, size, replace=False, p=weights / weights.sum())
        elif kind == ORDINARY[2]:
            batch = rng.permutation(rows[kind].reshape(-1, BURST)).ravel()[:size]
        elif kind == PARTLY:
            batch = np.append(rng.permutation(rows[FOREIGN])[: size // 3], rest)[:size]
        else:
            batch = rng.permutation(rows[kind])[:size]
        found = drift(images.rows(earlier)._replace(batches=batches), images.rows(batch))
        flags.append(bool(found and found.changes))
    return float(np.mean(flags))


def flag_table(half: str) -> Tables:
    """Each cell is the worse of the two sets."""
    untuned = [CIFAR, *UNTUNED_SHIFTS] if half == "pool" else []
    columns, lines = [(model, size) for model in (True, False) for size in SIZES], []
    for kind in (*ORDINARY, *SHIFTS, FOREIGN, PARTLY, *untuned):
        worst = max if kind in ORDINARY else min
        shares = [
            worst(flagged_share(each, half, kind, size, with_model=model) for each in OTHER_SET)
            for model, size in columns
        ]
        name = f"Ordinary: {kind.lower()}" if kind in ORDINARY else kind
        lines.append([name, *(f"{x:.0%}" for x in shares)])
    header = [f"{size}" + ("" if model else ", no model") for model, size in columns]
    return Tables(table(["Images in the batch", *header], lines))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.batches", description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="pool", help="tune on validation")
    half = parser.parse_args().half
    print(tables := flag_table(half))
    if half == "pool":
        publish("batches", tables)


if __name__ == "__main__":
    main()
