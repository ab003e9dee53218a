"""Simulated queues. A pool's entries are numbered in the order of a ranking that stays fixed."""

from dataclasses import dataclass

import numpy as np

from prioritization.statistics.accuracy import Accuracy, BugInterval, Tally, audited_accuracy

AUDIT_SHARE = 0.05


@dataclass(frozen=True)
class Pool:
    is_bug: np.ndarray
    cannot_tell: np.ndarray

    @classmethod
    def of(cls, is_bug: np.ndarray) -> "Pool":
        return cls(is_bug, np.zeros(len(is_bug), bool))

    @property
    def accuracy(self) -> float:
        return 1 - int(self.is_bug.sum()) / int((~self.cannot_tell).sum())

    def tally(self, answered: np.ndarray) -> Tally:
        known = np.zeros(len(self.is_bug), bool)
        known[answered] = True
        return Tally(self.is_bug & known, self.cannot_tell & known, ~known)


def generated_pool(
    entries: int, error: float, *, separation: float = 2.0, cannot_tell: float = 0.0
) -> Pool:
    """Bugs score `separation` standard deviations higher than the rest. 2 is an AUC of 0.92."""
    random = np.random.default_rng(0)
    is_bug = np.arange(entries) < round(error * entries * (1 - cannot_tell))
    unclear = np.arange(entries) >= round(entries * (1 - cannot_tell))
    order = np.argsort(-separation * is_bug - random.normal(size=entries))
    return Pool(is_bug[order], unclear[order])


@dataclass(frozen=True)
class Run:
    pool: Pool
    served: np.ndarray
    is_audit: np.ndarray

    def after(self, labels: int) -> tuple[BugInterval, Accuracy | None]:
        served, places = self.served[:labels], np.flatnonzero(self.is_audit[:labels])
        return audited_accuracy(self.pool.tally(served), served, served[places], places)


def run(pool: Pool, labels: int, seed: int, audit_share: float = AUDIT_SHARE) -> Run:
    """Each label is an audit by chance, and otherwise the best-ranked entry that is left."""
    random = np.random.default_rng(seed)
    is_audit = random.random(labels) < audit_share
    served: dict[int, None] = {}
    best = 0
    for audit in is_audit.tolist():
        while best in served:
            best += 1
        entry = int(random.integers(len(pool.is_bug))) if audit else best
        while entry in served:
            entry = int(random.integers(len(pool.is_bug)))
        served[entry] = None
    return Run(pool, np.array(list(served)), is_audit)


def holds(accuracy: Accuracy | None, truth: float) -> bool:
    """No figure is no wrong figure."""
    return accuracy is None or accuracy.low - 1e-9 <= truth <= accuracy.high + 1e-9
