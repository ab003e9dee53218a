from collections.abc import Collection

import numpy as np
from scipy.special import expit

from prioritization.auto import explaining
from prioritization.auto.context import beside, with_context
from prioritization.auto.copies import spread_copies
from prioritization.auto.correction import Correction
from prioritization.auto.evidence import Evidence
from prioritization.auto.features import FeatureTable
from prioritization.auto.groups import GROUPS
from prioritization.auto.guard import Validated, Verdict, choose
from prioritization.auto.panel import Panel
from prioritization.auto.rows import Rows
from prioritization.labels import UNLABELLED
from prioritization.ranking import Ranking, Reference, label_counts
from prioritization.signals.store import Signals, concatenate

_EXPLAINED = 1000
_CALIBRATION = 0.5  # The prior's log-odds are about twice too bold. This changes no order.


def rank_auto(
    signals: Signals,
    labels: np.ndarray,
    reference: Reference | None,
    current: bytes | None,
    seed: int,
    without: Collection[str],
) -> Ranking:
    if unknown := set(without) - set(GROUPS):
        raise ValueError(f"{sorted(unknown)} are not among the signal groups {list(GROUPS)}.")
    signals = with_context(signals)
    rows = Rows(signals, labels, beside(signals, reference))
    table = FeatureTable(Panel(rows, without), without)
    verdict = choose(table, Validated.from_bytes(current, table) if current else None, seed)
    correction = verdict.chosen.correction if verdict.chosen else None

    blocks = table.panel.in_blocks(len(labels))
    reasons = concatenate([_judged(table, correction, block) for block in blocks])
    log_odds, is_labelled = reasons.pop("log_odds"), labels != UNLABELLED
    order, copies_ahead = spread_copies(log_odds, signals["look_alike"], is_labelled)
    explaining.hold_back(reasons, copies_ahead)
    scores = np.empty(len(labels), np.float32)
    scores[order] = expit(np.minimum.accumulate(log_odds[order]))

    waiting = order[~is_labelled[order]]
    explained = (waiting if len(waiting) else order)[:_EXPLAINED]
    learnt = f"{len(rows.known):,} labels, {rows.bugs[rows.known].sum():,} of them bugs"
    report = {
        **label_counts([(signals, labels), *([reference] if reference else [])]),
        "summary": _summary(table, verdict, learnt),
        "guard": verdict.report,
        "importance": explaining.importance(table, correction, explained),
    }
    ranker = verdict.chosen.to_bytes(table) if verdict.chosen else None
    return Ranking(order, scores, ranker, report, reasons)


def _judged(table: FeatureTable, correction: Correction | None, evidence: Evidence) -> Signals:
    nearby = table.nearby(evidence)
    if correction:
        log_odds = correction.score(table.features(evidence, nearby))
    else:
        log_odds = _CALIBRATION * evidence.prior
    reasons = explaining.reasons(evidence, table.panel.trust, nearby, log_odds)
    return reasons | {"log_odds": log_odds}


def _summary(table: FeatureTable, verdict: Verdict, labels: str) -> str:
    if verdict.report is None:
        text = "The prior ranks until there are a few labels on both right and wrong predictions."
    else:
        text = {
            "new": f"A new ranker, learnt from {labels}, did best and now ranks.",
            "in_use": f"A ranker learnt from {labels}, did not beat the one in use, which stays.",
            "prior": f"No ranker clearly beat the prior on {labels}, so the prior ranks.",
        }[verdict.report["winner"]]
    trust = table.panel.trust
    if trust and trust.suspicion > 0.5:
        text += " Many sure predictions flip under probes, as they do after an attack."
    return text
