"""Keeps near-duplicates apart in the order, since a second copy of a bug teaches nothing."""

import numpy as np

_PLACES_BETWEEN_COPIES = 100


def spread_copies(
    log_odds: np.ndarray, groups: np.ndarray, is_labelled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The order, with each image moved down for each near-duplicate that is labelled or ahead,
    and the number of those."""
    order = np.argsort(-log_odds, kind="stable").astype(np.int32)
    ahead = _copies_ahead(order, groups, is_labelled)
    # Counted among the unlabelled, or copies would rise again as labelled images pile up on top.
    is_waiting = ~is_labelled[order]
    turn = np.cumsum(is_waiting, dtype=np.int64)
    turn -= is_waiting
    turn += np.multiply(ahead[order], _PLACES_BETWEEN_COPIES, dtype=np.int64)
    return order[np.argsort(turn, kind="stable")], ahead


def _copies_ahead(order: np.ndarray, groups: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    copies = order[(np.bincount(groups) > 1)[groups[order]]]
    by_group = copies[np.lexsort((~is_labelled[copies], groups[copies]))]
    ahead = np.zeros(len(order), np.int32)
    ahead[by_group] = np.arange(len(copies)) - np.searchsorted(groups[by_group], groups[by_group])
    ahead[is_labelled] = 0
    return ahead
