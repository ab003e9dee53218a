"""Pools of several kinds, drawn from a subject's cached outputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.preprocessing.subjects import RIGHT, Runs
from prioritization.classifiers.clues import Outputs, nearest_neighbours
from prioritization.classifiers.evidence import BATCH, Trial
from prioritization.classifiers.presets import CURRENT

NATURAL = "As collected"
KINDS = (NATURAL, "Imbalanced", "One class", "Two of the classes")
FULL_SAMPLE = 384
_LEAST_IMAGES = 50


@dataclass(frozen=True)
class Pool:
    trial: Trial  # with the right normalisation as CURRENT
    class_count: int
    labels: np.ndarray
    neighbours: np.ndarray
    margins: np.ndarray  # (presets, N): how far the predicted class is ahead
    accuracies: np.ndarray  # of each preset, on all the cached images that the pool stands for


def pools_of(runs: Runs, kind: str, count: int) -> Iterator[Pool]:
    """Fewer than `count` where the cache has too few images for that kind."""
    classes = runs.outputs[RIGHT].logits.shape[1]
    common = np.flatnonzero(np.bincount(runs.labels) >= _LEAST_IMAGES)
    for seed in range(count):
        chance, columns = np.random.default_rng([seed, KINDS.index(kind)]), np.arange(classes)
        weights: np.ndarray = np.ones(classes)
        if kind == "Imbalanced":  # The rarest class is about 25 times as rare as the commonest.
            weights = (0.1 if classes == 2 else 0.04) ** (
                chance.permutation(classes) / (classes - 1)
            )
        elif kind == "One class" and len(common):
            weights = 1.0 * (columns == chance.choice(common))
        elif kind == "Two of the classes" and len(common) > 2:  # The model loses its other outputs.
            columns = np.sort(chance.choice(common, 2, replace=False))
            weights = 1.0 * np.isin(np.arange(classes), columns)
        elif kind != NATURAL:
            return
        kept = np.flatnonzero(chance.random(len(runs.labels)) < weights[runs.labels])
        rows = chance.permutation(kept)[: min(FULL_SAMPLE, 2 * len(runs.labels) // 3)]
        if len(rows) >= _LEAST_IMAGES:
            yield _pool(runs, rows, columns, weights[runs.labels])


def _pool(runs: Runs, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> Pool:
    def batch(some: np.ndarray) -> Trial:
        cells = np.ix_(some, columns)
        return Trial.of(
            {
                CURRENT if name == RIGHT else name: Outputs(a[cells], b[cells], moments[some])
                for name, (a, b, moments) in runs.outputs.items()
            }
        )

    logits = np.stack([each.logits[:, columns] for each in runs.outputs.values()])
    return Pool(
        Trial.joined([batch(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)]),
        len(columns),
        np.searchsorted(columns, runs.labels[rows]),
        nearest_neighbours(runs.embeddings[rows]),
        np.diff(np.sort(logits[:, rows])[..., -2:])[..., 0],
        np.average(columns[logits.argmax(axis=2)] == runs.labels, axis=1, weights=weights),
    )
