"""Decides what ranks: a new correction, the one in use, or the prior alone.

Each is judged on every label, by a score that it gave without having seen that label.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from prioritization.auto.correction import Correction, Features
from prioritization.auto.evidence import Evidence
from prioritization.auto.features import FeatureTable
from prioritization.boosting import pack, unpack

_FOLDS = 4
_FEWEST_OF_A_KIND = 4
# Labels are picked by the ranking in use, which makes it look worse on them than it is.
_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Validated:
    correction: Correction
    keys: np.ndarray  # of the labelled rows: see `Rows.keys`
    held_out: np.ndarray  # their scores, each from a fit that had not seen it

    def to_bytes(self, table: FeatureTable) -> bytes:
        return pack(
            {"kind": "auto", "groups": table.groups},
            self.correction.trees,
            weights=self.correction.weights,
            keys=self.keys,
            held_out=self.held_out,
        )

    @classmethod
    def from_bytes(cls, data: bytes, table: FeatureTable) -> "Validated | None":
        """None if it was fitted to other signals than the table has."""
        header, trees, arrays = unpack(data)
        if trees is None or header != {"kind": "auto", "groups": table.groups}:
            return None
        return cls(Correction(arrays["weights"], trees), arrays["keys"], arrays["held_out"])


@dataclass(frozen=True)
class Verdict:
    chosen: Validated | None  # None leaves the prior to rank
    report: dict[str, Any] | None  # None if there were too few labels to try


def choose(table: FeatureTable, in_use: Validated | None, seed: int) -> Verdict:
    known = table.rows.known
    # One of each group of near-duplicates, or a held-out image's twin would be trained on.
    known = known[np.sort(np.unique(table.rows.groups[known], return_index=True)[1])]
    bugs, keys = table.rows.bugs[known], table.rows.keys(known)
    if min(bugs.sum(), (~bugs).sum()) < _FEWEST_OF_A_KIND:
        return Verdict(None, None)
    evidence = table.panel.weigh(known)
    scores = {"prior": evidence.prior, "new": _cross_validated(table, evidence, seed)}
    features = _knowing(known, table, evidence)
    if in_use:
        scores["in_use"] = _unseen_scores(in_use, features, keys)
    wins = {name: _wins(each, bugs) for name, each in scores.items()}
    auc = {name: float(each[bugs].mean()) for name, each in wins.items()}
    is_clear = _is_clear(wins["new"] - wins["prior"], bugs)
    winner = max((name for name in auc if name != "new" or is_clear), key=auc.__getitem__)
    report = {"held_out": len(known), "auc": auc, "winner": winner}
    if winner == "new":
        return Verdict(Validated(Correction.fit(features, bugs, seed), keys, scores["new"]), report)
    return Verdict(in_use if winner == "in_use" else None, report)


def _knowing(labelled: np.ndarray, table: FeatureTable, evidence: Evidence) -> Features:
    return table.features(evidence, table.nearby(evidence, table.known_bugs(labelled)))


def _cross_validated(table: FeatureTable, evidence: Evidence, seed: int) -> np.ndarray:
    known = evidence.rows
    bugs = table.rows.bugs[known]
    # Dealt out in order of class and prior, so that every fold is like every other.
    folds = np.empty(len(known), int)
    folds[np.lexsort((evidence.prior, bugs))] = np.arange(len(known)) % _FOLDS
    scores = np.empty(len(known), np.float32)
    for fold in range(_FOLDS):
        out = folds == fold
        features = _knowing(known[~out], table, evidence)
        scores[out] = Correction.fit(features.rows(~out), bugs[~out], seed).score(
            features.rows(out)
        )
    return scores


def _unseen_scores(in_use: Validated, features: Features, keys: np.ndarray) -> np.ndarray:
    scores = in_use.correction.score(features)
    _, now, then = np.intersect1d(keys, in_use.keys, return_indices=True)
    scores[now] = in_use.held_out[then]
    return scores


def _wins(scores: np.ndarray, bugs: np.ndarray) -> np.ndarray:
    """For each image, the share of the other kind that it is rightly ordered against.

    The mean over either kind is the area under the ROC curve.
    """
    below = rankdata(scores)
    for kind in (bugs, ~bugs):
        below[kind] = (below[kind] - rankdata(scores[kind])) / (~kind).sum()
    return np.where(bugs, below, 1 - below)


def _is_clear(gains: np.ndarray, bugs: np.ndarray) -> bool:
    """Whether a gain in area stands out from chance, by DeLong's standard error."""
    variance = sum(gains[kind].var(ddof=1) / kind.sum() for kind in (bugs, ~bugs))
    return bool(gains[bugs].mean() > _STANDARD_ERRORS * np.sqrt(variance))
