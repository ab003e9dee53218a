"""Reads a ranker's arrays from storage. Files never change, so they are cached by name."""

import functools

import numpy as np

from labelapp import files
from labelapp.classifiers.models import Revision
from labelapp.ranking.models import Ranker
from prioritization.signals import store
from prioritization.signals.store import Signals

LIKELIEST = 9


@functools.lru_cache(maxsize=16)
def _predictions(name: str) -> Signals:
    return store.from_bytes(files.read(name))


def predicted_classes(ranker: Ranker) -> np.ndarray:
    """The id of the predicted class, by entry index."""
    return _predictions(ranker.predictions_file)["class_id"]


def confidences(ranker: Ranker) -> np.ndarray:
    return _predictions(ranker.predictions_file)["confidence"]


def likeliest_classes(ranker: Ranker) -> np.ndarray:
    """(entries, up to LIKELIEST) class ids, the predicted one first."""
    return _predictions(ranker.predictions_file)["likeliest"]


def classes_to_offer(ranker: Ranker) -> np.ndarray:
    """Like `likeliest_classes`. A disagreement queue has its own, which favour neither model."""
    predictions = _predictions(ranker.predictions_file)
    return predictions.get("choices", predictions["likeliest"])


def baseline_classes(ranker: Ranker) -> np.ndarray:
    """Of a disagreement queue: the id of the class that the old version predicts."""
    return _predictions(ranker.predictions_file)["baseline_class_id"]


def predictions_from(revision: Revision, signals: Signals) -> Signals:
    """What a ranker's predictions file holds."""
    class_ids = np.array(revision.class_ids)
    if "contenders" in signals:
        likeliest = signals["contenders"][:, :LIKELIEST]
    else:
        likeliest = np.argsort(-signals["logits"], axis=1, kind="stable")[:, :LIKELIEST]
    return {
        "class_id": class_ids[signals["predicted"]],
        "confidence": signals["confidence"],
        "likeliest": class_ids[likeliest].astype(np.int32),
    }


def scores(ranker: Ranker) -> np.ndarray:
    """By entry index, from 0 to 1. They order the pool, and are no calibrated probabilities."""
    return store.from_bytes(files.read(ranker.order_file))["scores"]


def ranked_order(ranker: Ranker) -> np.ndarray:
    """Entry indices, likeliest bug first."""
    return store.from_bytes(files.read(ranker.order_file))["order"]


def order_to_serve(ranker: Ranker) -> np.ndarray:
    """The whole order or, of a disagreement queue, the disagreements."""
    stored = store.from_bytes(files.read(ranker.order_file))
    return stored["order"][: stored.get("to_serve")]


def known_before_draw(ranker: Ranker) -> np.ndarray:
    """Of a disagreement queue: a mask of the entries answered before its order was drawn."""
    return store.from_bytes(files.read(ranker.order_file))["known_before"]
