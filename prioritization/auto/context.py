"""What each image's place in its pool says. It needs no labels, so it is computed once."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from prioritization.auto.neighbours import Space, unit_rows
from prioritization.errors import InputError
from prioritization.ranking import Reference
from prioritization.signals import disk
from prioritization.signals.store import Signals, concatenate, select

_BLOCK = 256
_ALIKE_CORRELATION = 0.99


def pool_context(signals: Signals) -> Signals:
    """From the sketch stage: `neighbours`, their `nearness`, and a `look_alike` group number."""
    parts = _by_region(signals)
    return disk.scatter(parts) if disk.is_on_disk(signals) else _in_order(list(parts))


def reference_context(reference: Signals, pool: Signals) -> Signals:
    """Its neighbours are sought in the pool, so that they mean the same for both."""
    if "hidden_sketch" not in reference:
        raise InputError('For auto, the reference set needs the signals of the "sketch" stage.')
    neighbours, nearness = Space(pool["hidden_sketch"]).around(reference["hidden_sketch"])
    return {
        "neighbours_in_pool": neighbours,
        "nearness_in_pool": nearness.astype(np.float16),
        "look_alike": pool_context(reference)["look_alike"],
    }


def with_context(signals: Signals) -> Signals:
    return signals if "neighbours" in signals else signals | pool_context(signals)


def beside(pool: Signals, reference: Reference | None) -> Reference | None:
    """The reference set with its context."""
    if reference is None or "neighbours_in_pool" in reference[0]:
        return reference
    return reference[0] | reference_context(reference[0], pool), reference[1]


def _by_region(signals: Signals) -> Iterator[tuple[np.ndarray, Signals]]:
    space, first_group = Space(signals["hidden_sketch"]), 0
    for rows in space.regions():
        places, nearness = space.within(rows)
        groups = _look_alike_groups(signals["predicted"][rows], signals["thumbnail"][rows], places)
        yield (
            rows,
            {
                "neighbours": rows[places],
                "nearness": nearness.astype(np.float16),
                "look_alike": first_group + groups,
            },
        )
        first_group += int(groups.max()) + 1


def _in_order(parts: list[tuple[np.ndarray, Signals]]) -> Signals:
    rows, contexts = zip(*parts, strict=True)
    return select(concatenate(contexts), np.argsort(np.concatenate(rows)))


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
