"""Fits `clues.WEIGHTS`: a conditional logit for which of a pool's presets is the right one."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.preprocessing.pools import KINDS, pools_of
from benchmarks.preprocessing.subjects import SUBJECTS, runs_of
from prioritization.classifiers.clues import WEIGHTS, weight_of_sample

_POOLS = 6
_KIND_WEIGHTS = dict(zip(KINDS, (1, 0.6, 0.4, 0.4), strict=True))
_DATA_WEIGHTS = {"mnist": 0.4, "cells": 3, "garments": 2}  # Digits are many here, and photos few.
_RIDGE = 0.003
_MOST_PRESETS = 9


def fitted_weights() -> dict[str, float]:
    """On the validation halves of the subjects that are not held out."""
    tables, weights = [], []
    for subject in (each for each in SUBJECTS if not each.held_out):
        runs = runs_of(subject, "validation")
        own = next((x for name, x in _DATA_WEIGHTS.items() if subject.model.startswith(name)), 1)
        for kind in KINDS:
            for pool in pools_of(runs, kind, _POOLS):
                for neighbours in (None, pool.neighbours):
                    table = np.full((_MOST_PRESETS, len(WEIGHTS)), np.nan)
                    for row, each in enumerate(pool.trial.clues(pool.class_count, neighbours)):
                        table[row] = [each.get(name, 0) for name in WEIGHTS]
                    tables.append((table - table[0]) * weight_of_sample(len(pool.labels)))
                    weights.append(own * _KIND_WEIGHTS[kind])
    clues = np.stack(tables)
    is_there, sizes = ~np.isnan(clues[..., 0]), np.nanstd(clues, axis=(0, 1))
    clues = np.nan_to_num(clues) / sizes

    def loss(values: np.ndarray) -> float:
        right = log_softmax(np.where(is_there, clues @ values, -np.inf), axis=1)[:, 0]
        return _RIDGE * values @ values / 2 - np.average(right, weights=weights)

    found = minimize(loss, np.zeros(len(WEIGHTS))).x / sizes
    return dict(zip(WEIGHTS, found.round(1).tolist(), strict=True))
