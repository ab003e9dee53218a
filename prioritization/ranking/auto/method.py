"""`auto`: calls the judges, and turns their belief into a ranking."""

from collections.abc import Collection
from typing import Any

import numpy as np
import xgboost
from scipy.special import expit

from prioritization.labels import UNLABELLED
from prioritization.ranking.auto import explaining, ordering
from prioritization.ranking.auto.belief import Belief, Case
from prioritization.ranking.auto.contests import doubt
from prioritization.ranking.auto.context import with_context
from prioritization.ranking.auto.groups import GROUPS
from prioritization.ranking.auto.judges import base_rates, model_judges, peer_judges
from prioritization.ranking.auto.nearby import copy_judges, nearby_judges
from prioritization.ranking.auto.neighbours import Space
from prioritization.ranking.auto.rows import Rows, numbered_blocks
from prioritization.ranking.auto.second_opinion import embedded_rows, second_opinion_judges
from prioritization.ranking.auto.trees import FEWEST_LABELS, tree_judges
from prioritization.ranking.boosting import pack
from prioritization.ranking.result import Ranking, Reference, label_counts
from prioritization.signals.confidence import deepgini_log_odds
from prioritization.signals.store import Signals, concatenate, sample_rows

SAFETY_NET, EXPLORING = "safety_net", "exploring"
OPTIONAL = (*(group for group in GROUPS if group != "confidence"), SAFETY_NET, EXPLORING)
_INDEPENDENT = ("confidence", "probes", "second_opinion")
_EXPLAINED = 1000


def rank_auto(
    signals: Signals,
    labels: np.ndarray,
    reference: Reference | None,
    seed: int,
    without: Collection[str],
) -> Ranking:
    if unknown := set(without) - set(OPTIONAL):
        raise ValueError(f"{sorted(unknown)} are not among the parts to leave out: {OPTIONAL}.")
    signals = with_context(signals)
    rows = Rows(signals, labels, reference and (with_context(reference[0]), reference[1]))
    belief, trees = _believe(rows, seed, without)

    judged = concatenate([_judged(belief, belief.about(x)) for x in numbered_blocks(len(labels))])
    known, is_own = _judged(belief, belief.known), rows.known < len(labels)
    for name, held_out in known.items():  # No image is judged by its own label.
        judged[name][rows.known[is_own]] = held_out[is_own]
    learnt, plain, contested = map(judged.pop, ("learnt", "plain", "contested"))
    scores = expit(learnt).astype(np.float32)
    share = ordering.safety_share(known["learnt"], known["plain"], rows.bugs[rows.known])
    # A table of predictions may give no confidence to fall back on.
    share *= SAFETY_NET not in without and bool(np.isfinite(signals["confidence"][:]).any())

    order, is_labelled = np.lexsort((-plain, -learnt)).astype(np.int32), labels != UNLABELLED
    is_waiting = ~is_labelled[order]
    exploring = ordering.exploring_share(scores[order[is_waiting]]) * (EXPLORING not in without)
    others = [(plain, share), (contested, exploring)]
    waiting = ordering.mixed(order[is_waiting], others, int(is_labelled.sum()))
    waiting, held_by = ordering.spread_copies(waiting, signals["look_alike"], is_labelled)
    order[is_waiting] = waiting
    explaining.hold_back(judged, held_by)

    chances = np.where(is_labelled, rows.bugs[: len(labels)], scores)
    weighed = zip(belief.judges, belief.weights.tolist(), strict=True)
    weights = {judge.name: round(weight, 4) for judge, weight in weighed}
    explained = (waiting if len(waiting) else order)[:_EXPLAINED]
    report: dict[str, Any] = {
        **label_counts([(signals, labels), *([reference] if reference else [])]),
        "summary": _summary(rows, share),
        "expected_bugs": round(float(chances.sum(dtype=np.float64)), 1),
        "safety_share": round(share, 3),
        "weights": weights,
        "importance": explaining.importance(belief, explained),
    }
    ranker = pack({"method": "auto", "weights": weights}, trees) if len(rows.known) else None
    return Ranking(order, scores, ranker, report, judged, chances)


def _believe(
    rows: Rows, seed: int, without: Collection[str]
) -> tuple[Belief, xgboost.Booster | None]:
    """The judges that need no labels, then those that read them, and last the trees."""

    def uses(group: str, signal: str) -> bool:
        return signal in rows and group not in without

    has = {"hidden_sketch": np.ones(len(rows), bool)}
    is_embedded = np.zeros(len(rows), bool)
    if uses("second_opinion", "embedding") and (is_embedded := embedded_rows(rows)).any():
        has["embedding"] = is_embedded
    spaces = {signal: _space(rows, signal, mask) for signal, mask in has.items()}

    judge_sets = [
        model_judges(rows, is_embedded, probes=uses("probes", "probe_contests")),
        base_rates(rows, is_embedded),
    ]
    if uses("peers", "peer_predicted") and rows.column("peer_predicted", rows.sample[:1]).size:
        judge_sets.append(peer_judges(rows))
    if "embedding" in spaces:
        judge_sets.append(second_opinion_judges(rows, is_embedded, spaces["embedding"]))
    belief = Belief(rows)
    belief.add_judges(judge_sets)

    if len(rows.known) and "known_bugs" not in without:
        nearby = [nearby_judges(belief, name, space, has[name]) for name, space in spaces.items()]
        belief.add_judges([*nearby, copy_judges(belief)])
    if len(rows.known) < FEWEST_LABELS or "trees" in without:
        return belief, None
    judge_set, trees = tree_judges(belief, seed, without)
    belief.add_judges([judge_set])
    return belief, trees


def _space(rows: Rows, signal: str, has_signal: np.ndarray) -> Space:
    numbers = np.flatnonzero(has_signal)
    return Space(rows.column(signal, numbers[sample_rows(len(numbers))]))


def _judged(belief: Belief, case: Case) -> Signals:
    """With three scores: the belief's, the model's own, and how far another judge doubts more."""
    opinions = zip(belief.judges, case.opinions, strict=True)
    own, *others = (doubt(each) for judge, each in opinions if judge.group in _INDEPENDENT)
    return explaining.reasons(belief, case) | {
        "learnt": doubt(case.contest),
        "plain": deepgini_log_odds(case.signals["contest"]).astype(np.float32),
        "contested": np.max([own, *others], axis=0) - own,
    }


def _summary(rows: Rows, share: float) -> str:
    text = "No labels yet, so every signal has its usual weight."
    if count := len(rows.known):
        bugs = int(rows.bugs[rows.known].sum())
        text = f"Learnt from {count:,} label{'s' * (count > 1)}, {bugs:,} of them bugs."
    if share >= 0.005:
        text += f" As a safety net, {share:.0%} of the picks come from plain confidence."
    return text
