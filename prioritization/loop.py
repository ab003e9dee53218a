"""The one ranking loop. The app, the command line and the benchmarks all rank through `rank`."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from prioritization.labels import NO_PREDICTION, NO_ROW, UNLABELLED
from prioritization.ranking.auto.context import with_context
from prioritization.ranking.auto.method import rank_auto
from prioritization.ranking.baselines import rank_baseline
from prioritization.ranking.methods import get_method
from prioritization.ranking.reasons import Reason
from prioritization.ranking.result import Ranking, Reference
from prioritization.ranking.schedule import retrain_gap
from prioritization.signals.disk import spill
from prioritization.signals.store import Signals, blocks, select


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

    Labels are as in `prioritization.labels`. The signals and labels alone decide the result, so
    `current`, the ranker in use, changes nothing. `without` names parts for `auto` to leave out.
    Images for which a table has no row come last, with a score of 0, and change nothing else.
    """
    get_method(method)
    if len(labels) != len(signals["predicted"]):
        raise ValueError(f"{len(labels)} labels were given for {len(signals['predicted'])} images.")
    has_row = signals["predicted"][:] != NO_ROW
    signals, labels = _with_rows(signals, labels)
    reference = reference and _with_rows(*reference)
    failed = signals["predicted"][:] == NO_PREDICTION
    signals, labels = _with_stand_ins(signals, labels)
    reference = reference and _with_stand_ins(*reference)
    if method == "auto":
        ranking = rank_auto(signals, labels, reference, seed, without)
    else:
        ranking = rank_baseline(method, signals, labels, reference=reference, seed=seed)
    ranking = _with_failures_first(ranking, failed) if failed.any() else ranking
    return ranking if has_row.all() else _with_the_rest_last(ranking, has_row)


def _with_rows(signals: Signals, labels: np.ndarray) -> Reference:
    if (has_row := signals["predicted"][:] != NO_ROW).all():
        return signals, labels
    parts = (select(select(signals, rows), has_row[rows]) for rows in blocks(len(labels)))
    return spill(parts), labels[has_row]


def _with_the_rest_last(ranking: Ranking, has_row: np.ndarray) -> Ranking:
    def whole(values: np.ndarray) -> np.ndarray:
        filled = np.zeros(len(has_row), values.dtype)
        filled[has_row] = values
        return filled

    reasons = {name: whole(each) for name, each in ranking.reasons.items()}
    if reasons:
        reasons["reason"][~has_row] = Reason.NO_ROW
    order = np.append(np.flatnonzero(has_row)[ranking.order], np.flatnonzero(~has_row))
    return replace(
        ranking,
        order=order.astype(np.int32),
        scores=whole(ranking.scores),
        reasons=reasons,
        bug_chances=None if ranking.bug_chances is None else whole(ranking.bug_chances),
    )


def _with_stand_ins(signals: Signals, labels: np.ndarray) -> Reference:
    """Methods take an image without a prediction for one of the first class, and never learn it."""
    predicted = signals["predicted"][:]
    if not (failed := predicted == NO_PREDICTION).any():
        return signals, labels
    return signals | {"predicted": predicted.clip(min=0)}, np.where(failed, UNLABELLED, labels)


def _with_failures_first(ranking: Ranking, failed: np.ndarray) -> Ranking:
    scores, chances = ranking.scores.copy(), ranking.bug_chances
    scores[failed] = 1
    if ranking.reasons:
        ranking.reasons["reason"][failed] = Reason.NO_PREDICTION
    order = ranking.order[np.argsort(~failed[ranking.order], kind="stable")]
    chances = None if chances is None else np.where(failed, scores, chances)
    return replace(ranking, order=order, scores=scores, bug_chances=chances)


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

    It starts from no labels and ranks again as a queue does, after `every` answers at most, until
    `budget` are spent. If `every` is the whole budget, it ranks only once.
    """
    if every < 1:
        raise ValueError("`every` must be at least 1.")
    if method == "auto":
        signals = with_context(signals)
        reference = reference and (with_context(reference[0]), reference[1])
    labels = np.full(len(true_labels), UNLABELLED)
    served = np.empty(0, np.int32)
    retrains, budget = every < budget, min(budget, int((signals["predicted"][:] != NO_ROW).sum()))
    while len(served) < budget:
        ranking = rank(method, signals, labels, reference=reference, seed=seed, without=without)
        waiting = ranking.order[~np.isin(ranking.order, served)]
        gap = retrain_gap(method, len(served), every) if retrains else budget
        picks = waiting[: min(gap, budget - len(served))]
        labels[picks] = true_labels[picks]
        served = np.append(served, picks)
    return served
