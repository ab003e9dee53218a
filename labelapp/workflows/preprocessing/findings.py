"""Signs that a model's spec is wrong, cheap enough for every page load."""

from dataclasses import dataclass

import numpy as np
from django.core.cache import cache

from labelapp.core.classifiers.models import Check, Revision
from labelapp.core.labeling.models import Purpose
from labelapp.core.labeling.selectors import labelled_entries, last_answer_id
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from labelapp.workflows.preprocessing.checks import MOST_LABELS
from prioritization.classifiers.symptoms import collapsed_class, suggested_order

_UNRANKED = (Purpose.IMPORT, Purpose.AUDIT)  # A sign-off sample leans towards bugs too.
_KEPT_SECONDS = 300


@dataclass(frozen=True)
class Findings:
    """Only leads may see the values, which tell of predictions. `warnings` are for everyone."""

    collapse: tuple[int, float] | None  # the class that takes nearly all predictions, and its share
    order: list[int] | None  # for each output, the class that the labels say it means
    preset: str | None

    @property
    def warnings(self) -> list[str]:
        signs = {
            "The model predicts one class for nearly every image. Unless the pool really is of "
            "one class, its preprocessing is wrong.": self.collapse,
            "The labels suggest that the model's classes are listed in the wrong order.": (
                self.order
            ),
            f"The model is clearly more accurate with the preset {self.preset} than with its "
            "present preprocessing.": self.preset,
        }
        return [text for text, found in signs.items() if found]


def findings(revision: Revision, pool: Pool) -> Findings:
    """From a queue's predictions once there are any, and from the check's sample."""
    checks = Check.objects.filter(revision=revision, pool=pool)
    result = checks.values_list("result", flat=True).first() or {}
    queues = Queue.objects.filter(pool=pool, ranker__revision=revision).select_related("ranker")
    queue = queues.order_by("id").last()
    collapse, order = result.get("collapse"), result.get("order")
    if queue and queue.ranker:
        collapse = _collapse(queue.ranker, revision)
        order = _order(queue.ranker, revision, pool) or order
    return Findings(collapse, order, result.get("recommended"))


def _outputs(class_ids: list[int], values: np.ndarray) -> np.ndarray:
    """The output that stands for each of these class ids."""
    by_id = np.argsort(class_ids)
    return by_id[np.searchsorted(class_ids, values, sorter=by_id)]


def _collapse(ranker: Ranker, revision: Revision) -> tuple[int, float] | None:
    def find() -> tuple[int, float] | None:
        predicted = _outputs(revision.class_ids, arrays.predicted_classes(ranker))
        found = collapsed_class(predicted, len(revision.class_ids))
        return found and (revision.class_ids[found.class_index], found.share)

    return cache.get_or_set(f"collapse:{ranker.predictions_file}", find, None)


def _order(ranker: Ranker, revision: Revision, pool: Pool) -> list[int] | None:
    """From some of the pool's labels. With enough of them, a new answer is no reason to look."""
    key, answer = f"order:{ranker.predictions_file}", last_answer_id()
    kept = cache.get(key)
    if kept and (kept["labels"] == MOST_LABELS or kept["answer"] == answer):
        return kept["order"]

    likeliest, class_ids = arrays.likeliest_classes(ranker), revision.class_ids
    labelled = labelled_entries(pool).filter(
        index__lt=len(likeliest), image__label__category__in=class_ids
    )
    # By hash, as imported labels are often sorted by class.
    rows = labelled.order_by("image__digest").values_list(
        "index", "image__label__category", "image__label__purpose"
    )[:MOST_LABELS]
    order = None
    if rows:
        indices, labels, purposes = map(np.array, zip(*rows, strict=True))
        order = suggested_order(
            _outputs(class_ids, labels),
            _outputs(class_ids, likeliest[indices]),
            len(class_ids),
            at_random=np.array([each in _UNRANKED for each in purposes]),
        )
    order = order and [class_ids[each] for each in order]
    cache.set(key, {"labels": len(rows), "answer": answer, "order": order}, _KEPT_SECONDS)
    return order
