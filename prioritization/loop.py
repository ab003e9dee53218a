"""The one ranking loop. The app, the command line and the benchmarks all rank through `rank`."""

from collections.abc import Collection

import numpy as np

from prioritization.auto.context import beside, with_context
from prioritization.auto.method import rank_auto
from prioritization.baselines import rank_baseline
from prioritization.labels import UNLABELLED
from prioritization.methods import get_method
from prioritization.ranking import Ranking, Reference
from prioritization.signals.store import Signals


def rank(
    method: str,
    signals: Signals,
    labels: np.ndarray,
    *,
    reference: Reference | None = None,
    current: bytes | None = None,
    seed: int = 0,
    without: Collection[str] = (),
) -> Ranking:
    """Order a pool, learning from its `labels` and from a `reference` set's signals and labels.

    Labels are as in `prioritization.labels`. `current` is the stored ranker in use, which `auto`
    keeps unless a new one does better. `without` names signal groups that `auto` must ignore.
    """
    get_method(method)
    if len(labels) != len(signals["predicted"]):
        raise ValueError(f"{len(labels)} labels were given for {len(signals['predicted'])} images.")
    if method == "auto":
        return rank_auto(signals, labels, reference, current, seed, without)
    return rank_baseline(method, signals, labels, reference=reference, seed=seed)


def simulate(
    method: str,
    signals: Signals,
    true_labels: np.ndarray,
    *,
    budget: int,
    every: int = 50,
    reference: Reference | None = None,
    seed: int = 0,
    without: Collection[str] = (),
) -> np.ndarray:
    """The images that a simulated, faultless annotator would be served, in order.

    It starts from no labels and ranks again after `every` answers, until `budget` are spent.
    """
    if every < 1:
        raise ValueError("`every` must be at least 1.")
    if method == "auto":
        signals, reference = with_context(signals), beside(signals, reference)
    labels = np.full(len(true_labels), UNLABELLED)
    served = np.empty(0, np.int32)
    budget, current = min(budget, len(labels)), None
    while len(served) < budget:
        ranking = rank(
            method,
            signals,
            labels,
            reference=reference,
            current=current,
            seed=seed,
            without=without,
        )
        waiting = ranking.order[~np.isin(ranking.order, served)]
        picks = waiting[: min(every, budget - len(served))]
        labels[picks] = true_labels[picks]
        served, current = np.append(served, picks), ranking.ranker
    return served
