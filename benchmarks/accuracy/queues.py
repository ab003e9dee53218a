"""A simulated queue with a faultless annotator, on rankings that were made beforehand."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from benchmarks.accuracy.rankings import Rankings
from prioritization.statistics import sign_off
from prioritization.statistics.accuracy import Evidence, Interval, Tally
from prioritization.statistics.draws import Draws, default_audit_share
from prioritization.statistics.shares import RISK, LowerEnd, Marks

CANNOT_TELL = -9  # as a true label


def generated(
    entries: int, error: float, *, separation: float = 2.0, cannot_tell: float = 0.0
) -> Rankings:
    """Bugs score `separation` standard deviations higher than the rest. 2 is an AUC of 0.92."""
    random = np.random.default_rng(0)
    truth = (random.permutation(entries) < round(error * entries)).astype(int)
    signal = separation * truth + random.normal(size=entries)
    scores = expit(logit(error) + separation * (signal - separation / 2))
    truth[random.random(entries) < cannot_tell] = CANNOT_TELL
    predicted, order, once = np.zeros(entries, int), np.argsort(-scores), np.zeros(1, int)
    return Rankings(truth, predicted, predicted + 1, 1 - scores, order, once, scores[None])


def useless(pool: Rankings) -> Rankings:
    """Each image has another's scores and confidence."""
    return _rescored(pool, np.random.default_rng(0).permutation(len(pool.truth)))


def reversed_ranker(pool: Rankings) -> Rankings:
    """The likeliest bug has the scores and the confidence of the least likely, and so on."""
    by_score, lenders = np.argsort(pool.scores[0]), np.empty(len(pool.truth), int)
    lenders[by_score] = by_score[::-1]
    return _rescored(pool, lenders)


def _rescored(pool: Rankings, lenders: np.ndarray) -> Rankings:
    scores = pool.scores[:1, lenders]
    return pool._replace(
        confidence=pool.confidence[lenders],
        order=np.argsort(-scores[0]),
        picks_before=pool.picks_before[:1],
        scores=scores,
    )


def true_accuracy(pool: Rankings) -> float:
    return float((pool.truth == pool.predicted)[pool.truth != CANNOT_TELL].mean())


def holds(interval: Interval, truth: float) -> bool:
    return interval.low - 1e-9 <= truth <= interval.high + 1e-9


@dataclass(frozen=True)
class Run:
    pool: Rankings
    served: np.ndarray
    audits: np.ndarray  # places in `served`
    sample: Draws | None = None
    skipped: np.ndarray | None = None

    def first(self, labels: int) -> "Run":
        return Run(self.pool, self.served[:labels], self.audits[self.audits < labels])

    @property
    def tally(self) -> Tally:
        pool, known = self.pool, np.zeros(len(self.pool.truth), bool)
        known[self.served] = True
        if self.skipped is not None:
            known[self.skipped] = False
        unclear = known & (pool.truth == CANNOT_TELL)
        return Tally(known & ~unclear & (pool.truth != pool.predicted), unclear, ~known)

    @property
    def bugs(self) -> int:
        return int(self.tally.is_bug.sum())

    @property
    def draws(self) -> list[Draws]:
        guesses, served = 1 - self.pool.confidence, self.served
        audits = Draws.of_audits(served[self.audits], guesses, served, self.audits)
        return [audits, self.sample] if self.sample else [audits]

    @property
    def waiting(self) -> np.ndarray:
        return self.pool.order[self.tally.is_unknown[self.pool.order]]

    def evidence(self) -> Evidence:
        """By the last ranking that saw only labels which this run has. None has seen its audits."""
        pool, tally = self.pool, self.tally
        done = np.append(tally.is_unknown[pool.order], True).argmax()
        scores = pool.scores[np.searchsorted(pool.picks_before, done, "right") - 1]
        return Evidence.of(tally, self.draws, scores, 1 - pool.confidence, ~tally.is_unknown)

    def accuracy(self) -> Interval:
        accuracy = self.evidence().accuracy()
        assert accuracy
        return accuracy

    def held_throughout(self) -> bool:
        """Whether the truth was in the interval after every label. A bettor's best is kept."""
        tally, right = self.tally, true_accuracy(self.pool)
        marks = Marks(tally.is_bug, tally.is_right, tally.is_unknown)
        return all(
            LowerEnd(marks, self.draws, RISK / 2, flipped=flipped).lead(share) <= 0
            for flipped, share in ((False, 1 - right), (True, right))
        )

    def signed_off(self, width: float, seed: int) -> "Run":
        evidence = self.evidence()
        design = sign_off.Design.of(evidence, evidence.tally.is_unknown, width)
        labels = sign_off.Planner(evidence, design).labels_for(width)
        entries = design.order(np.random.default_rng([seed, 1]))[:labels]
        sample = Draws.of_sample(entries, design.weights, design.guesses)
        return replace(self, served=np.append(self.served, entries), sample=sample)


def run(pool: Rankings, labels: int, seed: int, audit_share: float | None = None) -> Run:
    """Each label is an audit by chance, and otherwise the best-ranked entry that is left."""
    random, size = np.random.default_rng(seed), len(pool.truth)
    shuffled, ranked = iter(random.permutation(size).tolist()), iter(pool.order.tolist())
    served: dict[int, None] = {}
    audits: list[int] = []
    for lot in random.random(min(labels, size)).tolist():
        is_audit = lot < (default_audit_share(len(audits)) if audit_share is None else audit_share)
        if is_audit:
            audits.append(len(served))
        served[next(x for x in (shuffled if is_audit else ranked) if x not in served)] = None
    return Run(pool, np.array(list(served), int), np.array(audits, int))
