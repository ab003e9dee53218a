"""The pools that the benchmark ranks.

A *bank* is every distinct image of one subject and half, so that signals are computed once. A
*cell* is the pool of one scenario and seed, drawn from the bank.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from benchmarks.ranking.catalogue import SUBJECTS, classifier, model_digest
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.datasets import for_models, labelled, ragged
from prioritization.scenarios import SCENARIOS

MADE = ("rotate", "jsma", "cw")
_PER_KIND = 660
_BATCH = 100
_CELL_FAILURES = 560  # VGG-19 gets too few images right for more
_FEWEST_FAILURES = 0.92  # of those wanted: 560 must not fall under RAUC-500's 500
_CORRECT_PER_FAILURE = 4
# The model's files stand for the back ends' code, and the scenarios' titles change no image.
_NOT_MAKING = (
    "prioritization.classifiers",
    "prioritization.scenarios:",
    "benchmarks.ranking.catalogue",
)


class Bank(NamedTuple):
    images: np.ndarray  # the untouched half first, in its own order
    labels: np.ndarray
    kind: np.ndarray  # "clean", or the scenario that made the image
    source: np.ndarray  # the row of the clean image that it was made from, or its own
    wrong: np.ndarray


class Cell(NamedTuple):
    images: np.ndarray
    labels: np.ndarray
    rows: np.ndarray  # in the bank


def cell(subject: str, half: str, scenario: str, seed: int) -> Cell:
    whole, rows = bank(subject, half), cell_rows(subject, half, scenario, seed)
    return Cell(whole.images[rows], whole.labels[rows], rows)


def cell_rows(subject: str, half: str, scenario: str, seed: int) -> np.ndarray:
    return draw_cell(bank(subject, half), scenario, seed)


def draw_cell(whole: Bank, scenario: str, seed: int) -> np.ndarray:
    """Original is the half unchanged. The others are 80% correct images, shuffled."""
    if scenario == "original":
        return np.flatnonzero(whole.kind == "clean")
    rng = np.random.default_rng([seed, list(SCENARIOS).index(scenario)])
    count = min(_CELL_FAILURES, int((~whole.wrong).sum()) // (_CORRECT_PER_FAILURE + 1))
    failures = draw_failures(whole, scenario, count, rng)
    if len(failures) < _FEWEST_FAILURES * count:
        raise ValueError(f"{scenario} has {len(failures)} failures, far under {count}")
    others = np.setdiff1d(np.flatnonzero(~whole.wrong), whole.source[failures])
    correct = rng.choice(others, _CORRECT_PER_FAILURE * len(failures), replace=False)
    return rng.permutation(np.concatenate([failures, correct]))


def reference_rows(whole: Bank, scenario: str, size: int, seed: int) -> np.ndarray:
    """Half correct images and half failures, or as many failures as there are."""
    rng = np.random.default_rng([seed, list(SCENARIOS).index(scenario), size])
    correct = rng.permutation(np.flatnonzero(~whole.wrong))[: size // 2]
    failures = draw_failures(whole, scenario, size // 2, rng)
    return rng.permutation(np.concatenate([failures, correct]))


def draw_failures(whole: Bank, scenario: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` rows with distinct sources. In Mix, where natural errors fall short of their
    quarter, the other kinds share the rest."""
    kinds = {"original": ("clean",), "mix": ("clean", *MADE)}.get(scenario, (scenario,))
    rows = np.empty(0, np.int64)
    for place, kind in enumerate(kinds):
        free = whole.wrong & (whole.kind == kind) & ~np.isin(whole.source, whole.source[rows])
        share = (count - len(rows)) // (len(kinds) - place)
        rows = np.append(rows, rng.permutation(np.flatnonzero(free))[:share])
    return rows


@cache
def bank(subject: str, half: str) -> Bank:
    images, labels = labelled(SUBJECTS[subject].dataset, half)
    kinds_made = [kind for kind in MADE if kind in SUBJECTS[subject].scenarios]
    model = model_digest(subject, gradients="cw" in kinds_made)
    making = fingerprint(f"{__name__}:_make", skip=_NOT_MAKING)

    def make(scenario: str, rows: np.ndarray, seed: int) -> Arrays:
        task = (scenario, for_models(images[rows]), labels[rows], seed)
        compute = partial(with_torch, _make, subject, *task)
        made = cached(f"failures/{subject}-{half}-{scenario}", (making, model, task), compute)
        return {"images": made["images"], "source": rows[made["source"]]}

    everything = np.arange(len(images))
    wrong = np.isin(everything, make("original", everything, 0)["source"])
    # Every kind takes its sources in this order, until it has enough.
    sources = np.random.default_rng(0).permutation(np.flatnonzero(~wrong))
    parts = [("clean", {"images": images, "source": everything})]
    for kind in kinds_made:
        found = 0
        for start in range(0, len(sources), _BATCH):
            parts.append((kind, made := make(kind, sources[start : start + _BATCH], start)))
            if (found := found + len(made["source"])) >= _PER_KIND:
                break

    source = np.concatenate([part["source"] for _, part in parts])
    kinds = np.concatenate([np.full(len(part["source"]), kind) for kind, part in parts])
    each = [image for _, part in parts for image in part["images"]]
    pictures = ragged(each) if images.dtype == object else np.stack(each)
    return Bank(pictures, labels[source], kinds, source, wrong[source] | (kinds != "clean"))


def _make(subject: str, scenario: str, images: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
    from prioritization.scenarios.making import make_failures

    model = classifier(subject, gradients=SCENARIOS[scenario].needs_gradients)
    failures, source = make_failures(scenario, model, images, labels, seed=seed)
    return {"images": failures, "source": source}
