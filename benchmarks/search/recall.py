"""How many of the true nearest a search finds."""

from collections.abc import Sequence

import numpy as np

from prioritization.search.index import unit
from prioritization.signals.store import blocks

DEPTHS = (10, 100)
HEADS = [f"Of the nearest {depth}" for depth in DEPTHS]


def exact(vectors: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """For each of these rows, the nearest others, by a comparison with every row."""
    asked = unit(vectors[queries])
    cosines = np.hstack([asked @ unit(vectors[rows]).T for rows in blocks(len(vectors))])
    cosines[np.arange(len(queries)), queries] = -2
    nearest = [np.argpartition(-each, max(DEPTHS))[: max(DEPTHS)] for each in cosines]
    return np.array([n[np.argsort(-each[n])] for n, each in zip(nearest, cosines, strict=True)])


def recalls(found: Sequence[np.ndarray], truth: np.ndarray) -> list[str]:
    """`found` are without the queries themselves."""
    pairs = list(zip(truth, found, strict=True))
    return [f"{np.mean([np.isin(t[:n], f[:n]) for t, f in pairs]):.1%}" for n in DEPTHS]
