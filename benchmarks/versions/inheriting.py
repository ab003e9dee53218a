"""A new version's first picks, with and without the labels that were gathered on its parent."""

from functools import partial

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from prioritization.labels import UNLABELLED, is_bug
from prioritization.loop import rank, simulate
from prioritization.metrics import rauc
from prioritization.ranking.auto.context import with_context
from prioritization.ranking.schedule import retrain_gap
from prioritization.signals.store import Signals, select

INHERITED, PICKS = 500, 100

_RETRAIN_EVERY = 50
# `auto` draws little at random, so each seed has its own part of the images.
_POOL_SHARE = 0.8


def first_picks(parent: Signals, child: Signals, truth: np.ndarray, seed: int) -> Arrays:
    """RAUC-100 of the "inherited" and the "cold" start, and the "bugs" that there were to find."""
    size = round(_POOL_SHARE * len(truth))
    rows = np.sort(np.random.default_rng(seed).choice(len(truth), size, replace=False))
    parent, child, truth = select(parent, rows), select(child, rows), truth[rows]
    key = (fingerprint(f"{__name__}:_on_parent"), parent, truth, seed)
    served = cached("versions/parent", key, partial(_on_parent, parent, truth, seed))["served"]
    # As in the app, where a project's other models are peers with or without labels.
    child |= {"peer_predicted": parent["predicted"][:, None]}
    key = (fingerprint(f"{__name__}:_on_child"), child | {"served": served}, truth, seed)
    return cached("versions/child", key, partial(_on_child, child, truth, served, seed))


def _on_parent(parent: Signals, truth: np.ndarray, seed: int) -> Arrays:
    served = simulate("auto", parent, truth, budget=INHERITED, every=_RETRAIN_EVERY, seed=seed)
    return {"served": served}


def _on_child(child: Signals, truth: np.ndarray, served: np.ndarray, seed: int) -> Arrays:
    child, remaining = with_context(child), ~np.isin(np.arange(len(truth)), served)
    bugs = is_bug(truth, child["predicted"]) & remaining

    def score(labels: np.ndarray) -> np.ndarray:
        picks = np.empty(0, int)
        while len(picks) < PICKS:
            ranking = rank("auto", child, labels, seed=seed)
            waiting = ranking.order[(remaining & (labels == UNLABELLED))[ranking.order]]
            gap = retrain_gap("auto", int((labels != UNLABELLED).sum()), _RETRAIN_EVERY)
            picks = np.append(picks, waiting[:gap])
            labels[picks] = truth[picks]
        return np.array(rauc(bugs[picks], PICKS, total_bugs=int(bugs.sum())))

    return {
        "inherited": score(np.where(remaining, UNLABELLED, truth)),
        "cold": score(np.full(len(truth), UNLABELLED)),
        "bugs": np.array(bugs.sum()),
    }
