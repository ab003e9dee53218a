"""A simulated annotator's first labels, and the ranker's chances after them."""

from functools import partial

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.ranking.runs import method_source
from prioritization.labels import UNLABELLED
from prioritization.loop import rank
from prioritization.ranking.auto.context import with_context
from prioritization.signals.store import Signals

LABELS, ROUND = 150, 50


def first_labels(signals: Signals, truth: np.ndarray) -> Arrays:
    key = (method_source("auto"), signals, truth, LABELS, ROUND)
    return cached("themes/labels", key, partial(_label, signals, truth))


def _label(signals: Signals, truth: np.ndarray) -> Arrays:
    signals, labels = with_context(signals), np.full(len(truth), UNLABELLED)
    for _ in range(LABELS // ROUND):
        order = rank("auto", signals, labels).order
        picks = order[labels[order] == UNLABELLED][:ROUND]
        labels[picks] = truth[picks]
    return {"labels": labels, "chances": rank("auto", signals, labels).scores}
