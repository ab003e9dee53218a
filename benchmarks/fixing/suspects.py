"""How many changed labels are among the first suspects, ours and cleanlab's."""

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from scipy.special import softmax

from benchmarks.common.page import Tables
from benchmarks.common.tables import table
from benchmarks.fixing.subjects import SUBJECTS, part
from prioritization.exploring.suspects import suspect_labels

CHANGED_ONE_IN, FIRST, SEEDS = 10, 100, 10
_SCORES = ("self_confidence", "normalized_margin")
_OURS = ("Ours", "Without the encoder", "From the predictions alone")


def measured(half: str) -> Tables:
    rows, details = [], []
    for subject in SUBJECTS:
        # With two classes there is only one way to be wrong.
        for kind in ("At random", "To a look-alike")[: part(subject, half).logits.shape[1] - 1]:
            found = np.mean([_hits(subject, half, kind, seed) for seed in range(SEEDS)], axis=0)
            ours, theirs = np.split(found, [len(_OURS)])
            shown = (*ours, theirs[0], theirs.max())
            rows.append([f"`{subject}`", kind, *(f"{each:.1f}" for each in shown)])
            details.append([subject, kind, *(f"{each:.1f}" for each in theirs)])
    header = ["Model", "Labels changed", *_OURS, "cleanlab", "cleanlab at its best"]
    every = [f"{score}{way}" for score in _SCORES for way in ("", ", issues first")]
    return Tables(table(header, rows), table(["Model", "Labels changed", *every], details))


def _hits(subject: str, half: str, kind: str, seed: int) -> list[int]:
    pool, rng = part(subject, half), np.random.default_rng(seed)
    chances, (size, classes) = softmax(pool.logits.astype(float), axis=1), pool.logits.shape
    others = (pool.truth + rng.integers(1, classes, size)) % classes
    if kind == "To a look-alike":
        confusions = np.array([chances[pool.truth == n].mean(axis=0) for n in range(classes)])
        others = (confusions - np.eye(classes)).argmax(axis=1)[pool.truth]
    is_changed = rng.permutation(size) < size // CHANGED_ONE_IN
    labels = np.where(is_changed, others, pool.truth)
    given = (pool.embedded(), pool.signals, {"logits": pool.logits})
    orders = [suspect_labels(signals, labels, classes).rows for signals in given]
    is_issue = find_label_issues(labels, chances, n_jobs=1)
    for score in _SCORES:
        quality = get_label_quality_scores(labels, chances, method=score)
        orders += [np.argsort(quality), np.lexsort((quality, ~is_issue))]
    return [int(is_changed[order[:FIRST]].sum()) for order in orders]
