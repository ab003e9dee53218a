"""The index on real embeddings, and how often each kind of vector finds an image's own class.

These pools are so small that the app would search them whole. So the lists are shortened, and a
search reads the share that it would of a large pool.
"""

import numpy as np

from benchmarks.common.tables import table
from benchmarks.ranking.catalogue import SUBJECTS
from benchmarks.ranking.datasets import labelled
from benchmarks.ranking.embeddings import embeddings
from benchmarks.ranking.scoring import with_stage
from benchmarks.search import recall
from prioritization.images.thumbnails import as_array, thumbnail
from prioritization.search.index import LIST_ROWS, SCANNED, Index, build
from prioritization.search.pixels import pixel_vectors

_SUBJECTS = ("garments", "cells")
_STANDS_FOR = (100_000, 1_000_000)
_NEAREST = 10


def measured() -> str:
    misses, classes = [], []
    for subject in _SUBJECTS:
        images, labels = labelled(SUBJECTS[subject].dataset, "pool")
        sources = (
            embeddings(images),
            with_stage({}, "sketch", subject, "pool", images)["hidden_sketch"],
            pixel_vectors(as_array(map(thumbnail, images))),
        )
        nearest = [recall.exact(x, np.arange(len(x)))[:, :_NEAREST] for x in sources]
        alike = [(labels[each] == labels[:, None]).mean() for each in nearest]
        by_chance = (labels == labels[:, None]).mean()
        classes.append([f"`{subject}`", *(f"{each:.0%}" for each in (*alike, by_chance))])
        misses.append([f"`{subject}`", *(_recall(sources[0], nearest[0], n) for n in _STANDS_FOR)])
    shares = [f"Reading {SCANNED / size:.0%}" for size in _STANDS_FOR]
    tables = (
        table([f"Found, of the nearest {_NEAREST}", *shares], misses),
        table(["Of the query's class", "Encoder", "Model", "Pixels", "Chance"], classes),
    )
    return "\n\n".join(tables)


def _recall(vectors: np.ndarray, truth: np.ndarray, stands_for: int) -> str:
    share = len(vectors) / stands_for
    index = Index(build(vectors, list_rows=max(5, round(LIST_ROWS * share))))
    scanned = round(SCANNED * share)
    found = (index.nearest(each, 1 + _NEAREST, scanned=scanned).rows for each in vectors)
    return f"{np.mean([np.isin(*pair) for pair in zip(truth, found, strict=True)]):.1%}"
