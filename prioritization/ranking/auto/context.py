"""Finds a pool's near-duplicates. That needs no labels, so it is done once."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from prioritization.errors import InputError
from prioritization.ranking.auto.neighbours import Space, unit_rows
from prioritization.signals.store import Signals

_BLOCK = 256
_ALIKE_CORRELATION = 0.99


def pool_context(signals: Signals) -> Signals:
    """From the sketch stage: `look_alike`, a number that near-duplicates share."""
    if "hidden_sketch" not in signals:
        raise InputError('Auto needs the signals of the "sketch" stage, of a reference set too.')
    space, first_group = Space(signals["hidden_sketch"]), 0
    look_alike = np.empty(len(signals["predicted"]), np.int32)
    for rows in space.regions():
        places = space.within(rows).rows
        groups = _look_alike_groups(signals["predicted"][rows], signals["thumbnail"][rows], places)
        look_alike[rows] = first_group + groups
        first_group += int(groups.max()) + 1
    return {"look_alike": look_alike}


def with_context(signals: Signals) -> Signals:
    return signals if "look_alike" in signals else signals | pool_context(signals)


def _look_alike_groups(
    predicted: np.ndarray, thumbnails: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """Near-duplicates are neighbours with the same prediction and almost the same thumbnail."""
    alike = predicted[neighbours] == predicted[:, None]
    for start in range(0, len(neighbours), _BLOCK):
        rows = slice(start, start + _BLOCK)
        own, others = thumbnails[rows, None], thumbnails[neighbours[rows]]
        correlation = (_patterns(own) * _patterns(others)).sum(axis=2)
        alike[rows] &= (correlation >= _ALIKE_CORRELATION) | (own == others).all(axis=2)
    first, place = np.nonzero(alike)
    links = coo_array(
        (np.ones(len(first), bool), (first, neighbours[first, place])), (len(alike), len(alike))
    )
    return connected_components(links, directed=False)[1].astype(np.int32)


def _patterns(thumbnails: np.ndarray) -> np.ndarray:
    return unit_rows(thumbnails - thumbnails.mean(axis=-1, keepdims=True, dtype=np.float32))
