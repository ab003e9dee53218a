"""A ranker's predictions and order. A `Column` is read only as far as it is indexed."""

import functools
from typing import Protocol

import numpy as np

from labelapp.base import columns
from labelapp.base.columns import Column
from labelapp.core.classifiers.models import Revision
from labelapp.core.ranking.models import Ranker
from prioritization.labels import NO_ROW
from prioritization.signals.disk import spill
from prioritization.signals.store import Signals, in_blocks

LIKELIEST = 9
_USUAL_DOUBT = 0.1


class Predictions(Protocol):
    """A ranker, or any row that names its predictions."""

    @property
    def predictions_file(self) -> str: ...


def _predictions(ranker: Predictions) -> dict[str, Column]:
    return columns.of(ranker.predictions_file)


@functools.lru_cache(maxsize=16)
def whole(column: Column) -> np.ndarray:
    """Kept in memory, so only for columns of a few bytes an entry."""
    return column[:]


def scored(ranker: Predictions) -> int:
    """Entries with a prediction. A pool that has just grown has more."""
    return len(_predictions(ranker)["class_id"])


def predicted_classes(ranker: Predictions) -> np.ndarray:
    """The id of the predicted class, NO_PREDICTION or NO_ROW, by entry index."""
    return whole(_predictions(ranker)["class_id"])


def without_row(ranker: Predictions) -> np.ndarray:
    """A mask of the entries that a table of predictions lacks. None is served, or in a figure."""
    column = _predictions(ranker).get("without_row")
    return np.broadcast_to(False, scored(ranker)) if column is None else whole(column)


def confidences(ranker: Ranker) -> np.ndarray:
    """NaN where a table gives none."""
    return whole(_predictions(ranker)["confidence"])


def confidence_of(confidences: np.ndarray, index: int) -> float | None:
    return None if np.isnan(confidences[index]) else float(confidences[index])


def doubts(ranker: Ranker) -> np.ndarray:
    """A first guess at each entry's chance of being a bug, which no label has had a part in."""
    return np.nan_to_num(1 - confidences(ranker), nan=_USUAL_DOUBT)


def likeliest_classes(ranker: Ranker) -> Column:
    """(entries, up to LIKELIEST) class ids, the predicted one first."""
    return _predictions(ranker)["likeliest"]


def classes_to_offer(ranker: Predictions) -> Column:
    """Like `likeliest_classes`. A disagreement queue has its own, which favour neither model."""
    predictions = _predictions(ranker)
    return predictions.get("choices", predictions["likeliest"])


def baseline_classes(ranker: Ranker) -> np.ndarray:
    """Of a disagreement queue: the id of the class that the old version predicts."""
    return whole(_predictions(ranker)["baseline_class_id"])


def predictions_from(revision: Revision, signals: Signals) -> Signals:
    """What a ranker's predictions file holds."""
    class_ids = np.array(revision.class_ids, np.int32)
    source = "contenders" if "contenders" in signals else "logits"

    def of_block(block: Signals) -> Signals:
        likeliest = block[source]
        if source == "logits":
            likeliest = np.argsort(-likeliest, axis=1, kind="stable")
        return {
            "class_id": revision.classes_of(block["predicted"]),
            "confidence": block["confidence"],
            "likeliest": class_ids[likeliest[:, :LIKELIEST]],
        }

    needed = {name: signals[name] for name in ("predicted", "confidence", source)}
    return leaving_out(spill(map(of_block, in_blocks(needed))), signals["predicted"][:] == NO_ROW)


def leaving_out(predictions: Signals, mask: np.ndarray) -> Signals:
    """With these entries marked as having no row."""
    if not mask.any():
        return predictions
    return predictions | {
        "without_row": mask,
        "class_id": np.where(mask, np.int32(NO_ROW), predictions["class_id"]),
    }


def order_from(order: np.ndarray, scores: np.ndarray) -> Signals:
    """What a ranker's order file holds."""
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(1, len(order) + 1, dtype=np.int32)
    return {"order": order.astype(np.int32), "ranks": ranks, "scores": scores}


def scores(ranker: Ranker) -> Column:
    """By entry index, from 0 to 1. Under `auto`, the chance that the prediction is wrong."""
    return columns.of(ranker.order_file)["scores"]


def chances(ranker: Ranker) -> np.ndarray:
    """Each entry's chance of being a bug, for figures. No label that a person chose sways it."""
    if not ranker.scores_are_chances:
        return doubts(ranker)
    stored = columns.of(ranker.order_file)
    return whole(stored.get("chances", stored["scores"]))


def ranks(ranker: Ranker) -> Column:
    """By entry index, from 1."""
    return columns.of(ranker.order_file)["ranks"]


def ranked_order(ranker: Ranker) -> Column:
    """Entry indices, likeliest bug first."""
    return columns.of(ranker.order_file)["order"]


def order_to_serve(ranker: Ranker) -> Column:
    """The entries that have a prediction or, of a disagreement queue, the disagreements."""
    stored = columns.of(ranker.order_file)
    return stored.get("to_serve", stored["order"])


def known_before_draw(ranker: Ranker) -> np.ndarray:
    """Of a disagreement queue: a mask of the entries answered before its order was drawn."""
    return columns.of(ranker.order_file)["known_before"][:]
