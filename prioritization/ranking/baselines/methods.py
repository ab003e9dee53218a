"""Ranks a pool by one baseline. `prioritization.loop.rank` is the way in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
from scipy.special import logit

from prioritization.labels import is_bug, rows_to_learn_from
from prioritization.ranking.baselines.dsa import surprise
from prioritization.ranking.baselines.mcp import mcp_places
from prioritization.ranking.baselines.paper_ranker import FEATURES, PaperRanker, TreeSettings
from prioritization.ranking.result import Ranking, Reference, label_counts, ranking_of
from prioritization.signals.confidence import deepgini_log_odds
from prioritization.signals.store import Signals

_LEARNERS = {"actgraph": "ActGraph", "act": "Act", "prima": "PRIMA"}


@dataclass(frozen=True)
class _Task:
    method: str
    signals: Signals
    sources: list[tuple[Signals, np.ndarray]]  # the pool and the reference set, with rows to learn
    bugs: np.ndarray  # of those rows
    settings: TreeSettings
    seed: int

    def labelled(self, name: str) -> np.ndarray:
        return np.concatenate([each[name][rows] for each, rows in self.sources])


class _Outcome(NamedTuple):
    summary: str
    log_odds: np.ndarray | None = None  # None leaves it to DeepGini
    ranker: bytes | None = None


def rank_baseline(
    method: str,
    signals: Signals,
    labels: np.ndarray,
    *,
    reference: Reference | None = None,
    seed: int = 0,
    settings: TreeSettings | None = None,
) -> Ranking:
    """Order a pool by one of `BASELINES`, with its `labels` and a `reference` set's.

    `settings` are for the methods that train trees. Ties go by DeepGini, then by position. Where a
    method lacks what it needs, DeepGini stands in and is the report's `ranked_by`.
    """
    sources = [(signals, labels), *([reference] if reference else [])]
    examples, bugs = [], []
    for each, given in sources:
        rows = rows_to_learn_from(given, each["predicted"])
        examples.append((each, rows))
        bugs.append(is_bug(given[rows], each["predicted"][rows]))
    task = _Task(method, signals, examples, np.concatenate(bugs), settings or TreeSettings(), seed)
    summary, log_odds, ranker = _METHODS[method](task)
    gini = deepgini_log_odds(signals["logits"])
    ranked_by = "deepgini" if log_odds is None else method
    report = {**label_counts(sources), "summary": summary, "ranked_by": ranked_by}
    return ranking_of(gini if log_odds is None else log_odds, gini, ranker=ranker, report=report)


def _deepgini(task: _Task) -> _Outcome:
    return _Outcome("DeepGini ranks the least confident predictions first.")


def _random(task: _Task) -> _Outcome:
    draws = np.random.default_rng(task.seed).random(len(task.signals["predicted"]))
    return _Outcome("The order is random.", logit(draws))


def _mcp(task: _Task) -> _Outcome:
    rounds, log_ratio = mcp_places(task.signals["logits"])
    # The fraction orders a round and stays under 1, so rounds never overlap.
    place = rounds + log_ratio / (log_ratio - 1)
    summary = "MCP takes the closest call between each pair of classes in turn."
    return _Outcome(summary, -np.log1p(place))


def _dsa(task: _Task) -> _Outcome:
    if task.signals["hidden"].shape[1] == 0:
        return _Outcome("DeepGini stands in, as this model has no hidden layer for DSA.")
    # The right predictions play the part of the training set, which is not at hand.
    classes = task.labelled("predicted")[~task.bugs]
    if len(np.unique(classes)) < 2:
        return _Outcome(
            "DeepGini stands in for DSA until there are right predictions of two classes or more, "
            "labelled in the queue or a reference set."
        )
    known = task.labelled("hidden")[~task.bugs]
    ratio = surprise(task.signals["hidden"], task.signals["predicted"], known, classes)
    summary = f"DSA ranks by distance from {len(known):,} labelled, right predictions."
    if unseen := int(np.isinf(ratio).sum()):
        summary += f" First come {unseen:,} images whose predicted class has none."
    return _Outcome(summary, np.log(ratio))


def _learn(task: _Task) -> _Outcome:
    title, names, bugs = _LEARNERS[task.method], FEATURES[task.method], task.bugs
    if any(name not in signals for signals, _ in task.sources for name in names):
        return _Outcome(f"DeepGini stands in for {title} until all of its signals are in.")
    if not any(task.signals[name].shape[1] for name in names):
        return _Outcome(f"DeepGini stands in, as this model has too few usable layers for {title}.")
    if bugs.all() or not bugs.any():
        return _Outcome(
            f"DeepGini stands in for {title} until there are labels on both right and wrong "
            "predictions, from the queue or a reference set."
        )
    examples = {name: task.labelled(name) for name in names}
    ranker = PaperRanker.fit(task.method, examples, bugs, task.settings, seed=task.seed)
    learnt = f"{len(bugs):,} labels, {int(bugs.sum()):,} of them on wrong predictions"
    summary = f"{title} ranks, trained on {learnt}."
    return _Outcome(summary, ranker.score(task.signals), ranker.to_bytes())


_METHODS: dict[str, Callable[[_Task], _Outcome]] = {
    "actgraph": _learn,
    "deepgini": _deepgini,
    "mcp": _mcp,
    "dsa": _dsa,
    "act": _learn,
    "prima": _learn,
    "random": _random,
}
BASELINES: Final = tuple(_METHODS)
