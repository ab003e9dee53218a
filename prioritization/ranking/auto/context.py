"""Gives the ranker a pool's near-duplicates, unless its caller knows them, as the app does."""

import math

import numpy as np

from prioritization.duplicates.groups import memberships, numbered
from prioritization.duplicates.search import Finder
from prioritization.errors import InputError
from prioritization.images.thumbnails import as_array, thumbnail
from prioritization.signals import store
from prioritization.signals.store import Signals


def with_context(signals: Signals) -> Signals:
    """With `look_alike`, a number from 0 up that near-duplicates share."""
    if "look_alike" in signals:
        return signals
    if "thumbnail" not in signals:
        raise InputError('Auto needs the signals of the "sketch" stage, of a reference set too.')
    squares, groups = signals["thumbnail"], list[int]()
    side = math.isqrt(squares.shape[1])
    with Finder() as finder:
        for rows in store.blocks(len(squares)):
            small = as_array(map(thumbnail, squares[rows].reshape(-1, side, side)))
            contents = [each.tobytes().hex() for each in small]  # Equal ones found one group.
            groups += (each.group for each in memberships(finder, groups, small, contents))
            finder.add(small)
    return signals | {"look_alike": numbered(np.array(groups, np.int64))}
