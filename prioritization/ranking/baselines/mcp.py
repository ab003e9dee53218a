"""Multiple-boundary clustering and prioritisation (Shen et al., ASE 2020)."""

import numpy as np

from prioritization.signals.store import blocks


def mcp_places(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each image, the round in which its bucket offers it, from 0, and log(p2 / p1).

    A bucket holds the images with the same first and second class, largest ratio first.
    """
    parts = (_closest_calls(logits[block]) for block in blocks(len(logits)))
    buckets, log_ratio = map(np.concatenate, zip(*parts, strict=True))
    rows = np.arange(len(logits))
    order = np.lexsort((-log_ratio, buckets))
    rounds = np.empty_like(rows)
    rounds[order] = rows - np.searchsorted(buckets[order], buckets[order])
    return rounds, log_ratio


def _closest_calls(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, first = np.arange(len(logits)), logits.argmax(axis=1)
    others = logits.copy()
    others[rows, first] = -np.inf
    second = others.argmax(axis=1)
    log_ratio = logits[rows, second].astype(np.float64) - logits[rows, first]
    return first * logits.shape[1] + second, log_ratio
