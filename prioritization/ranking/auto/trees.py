"""The XGBoost ranker: what ActGraph's features add to the belief, learnt from confirmed bugs.

A queue's labels all come from its top, so trees fitted afresh would never see an easy image. These
start from the belief as their base margin, and are a judge like any other: their weight is what
their held-out verdicts earn.
"""

from collections.abc import Collection

import numpy as np
import xgboost

from prioritization.ranking.auto.belief import Belief, Case, Judge, JudgeSet
from prioritization.ranking.auto.contests import against_prediction, doubt
from prioritization.ranking.boosting import boost
from prioritization.ranking.reasons import Reason

FEWEST_LABELS = 10
_JUDGE = Judge("trees", "trees", 0.5, 0.5, Reason.LEARNT)
_FOLDS, _TREES = 3, 20
_SETTINGS = {
    "learning_rate": 0.25,
    "max_depth": 3,
    "min_child_weight": 1,
    "reg_lambda": 5,
    "colsample_bytree": 0.3,
    "max_bin": 32,
}
_INPUTS = {"appearance": ["appearance"], "actgraph": ["actgraph_summary", "actgraph_sketch"]}


def tree_judges(
    belief: Belief, seed: int, without: Collection[str]
) -> tuple[JudgeSet, xgboost.Booster]:
    rows, known, heard = belief.rows, belief.known, len(belief.judges)
    names = [name for group, each in _INPUTS.items() if group not in without for name in each]
    names = [name for name in names if name in rows]

    def features(case: Case) -> list[np.ndarray]:
        leanings = [each[:, 1:].max(axis=1) - each[:, 0] for each in case.opinions[:heard]]
        own = np.column_stack([doubt(case.contest), *leanings])
        return [own, *(case.signals[name] for name in names)]

    parts = features(known)
    # Each signal is drawn as often, or the narrow ones would be lost among ActGraph's columns.
    chances = np.concatenate([np.ones(each.shape[1]) / max(1, each.shape[1]) for each in parts])
    table, bugs = np.hstack(parts, dtype=np.float32), rows.bugs[known.rows]

    def fit(places: np.ndarray | slice) -> xgboost.Booster:
        settings = _SETTINGS | {"seed": seed}
        return boost(table[places], bugs[places], settings, _TREES, table[places, 0], chances)

    folds, held_out = rows.folds(_FOLDS)[known.rows], np.zeros(len(bugs), np.float32)
    for inside in (folds == fold for fold in range(_FOLDS)):
        if inside.any() and not inside.all():
            held_out[inside] = _added(fit(~inside), table[inside])
    trees = fit(slice(None))

    def opinions(case: Case) -> list[np.ndarray]:
        added = _added(trees, np.hstack(features(case), dtype=np.float32))
        return [against_prediction(added, case.signals["contenders"])]

    of_known = against_prediction(held_out, known.signals["contenders"])
    return JudgeSet([_JUDGE], opinions, [of_known]), trees


def _added(trees: xgboost.Booster, table: np.ndarray) -> np.ndarray:
    return trees.inplace_predict(table, predict_type="margin", base_margin=np.zeros(len(table)))
