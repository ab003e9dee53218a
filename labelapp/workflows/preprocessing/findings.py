"""Signs that a model's spec is wrong, cheap enough for every page load."""

from dataclasses import dataclass

import numpy as np
from django.core.cache import cache

from labelapp.core.classifiers.models import Check, Revision
from labelapp.core.jobs.models import USABLE
from labelapp.core.labeling.selectors import labelled_entries, last_answer_id
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from labelapp.workflows.preprocessing.checks import MOST_LABELS, UNRANKED
from labelapp.workflows.preprocessing.outcome import Outcome, outcome_of
from prioritization.classifiers.symptoms import collapsed_class, suggested_order
from prioritization.classifiers.verdicts import State

_KEPT_SECONDS = 300


@dataclass(frozen=True)
class Findings:
    """Only leads may see the values, which tell of predictions. `warnings` are for everyone."""

    collapse: tuple[int, float] | None  # the class that takes nearly all predictions, and its share
    order: list[int] | None  # for each output, the class that the labels say it means
    outcome: Outcome | None  # None until a check has ended on this revision
    needs_checking: bool  # No outcome is on its way: the check failed or was cancelled.
    is_checking: bool  # The first outcome is on its way.

    @property
    def warnings(self) -> list[str]:
        verdict, warnings = self.outcome and self.outcome.verdict, []
        if self.collapse and not (verdict and verdict.pool_may_be_one_class):
            warnings.append(
                "The model predicts one class for nearly every image. Unless the pool really is of "
                "one class, its preprocessing is wrong."
            )
        if self.order:
            warnings.append(
                "The labels suggest that the model's classes are listed in the wrong order."
            )
        if verdict and verdict.recommended:
            warnings.append(
                f"The model is clearly more accurate with the preset {verdict.recommended} than "
                "with its present preprocessing."
            )
        elif verdict and verdict.state == State.WRONG:
            has_labels = verdict.labels or verdict.counts_ranked
            basis = "its outputs and the labels" if has_labels else "its outputs alone"
            warnings.append(f"The model's preprocessing is probably wrong, to judge by {basis}.")
        return warnings


def findings(revision: Revision, pool: Pool) -> Findings:
    """From a queue's predictions once there are any, and from the check's sample."""
    checks = Check.objects.filter(model=revision.model_id, pool=pool).select_related("job")
    check = checks.defer("samples", "trial").first()
    order = check.result.get("order") if check and check.revision_id == revision.pk else None
    collapse = None
    queues = Queue.objects.filter(pool=pool, ranker__revision=revision).select_related("ranker")
    queue = queues.order_by("id").last()
    if queue and queue.ranker:
        collapse = None if revision.model.is_table else _collapse(queue.ranker, revision)
        order = _order(queue.ranker, revision, pool) or order
    outcome = outcome_of(check, revision, order) if check else None
    if not queue and outcome and (found := outcome.verdict.collapse):
        collapse = revision.class_ids[found.class_index], found.share
    needs_checking = False
    if check and not outcome:
        has_stopped = check.job is not None and check.job.state not in USABLE
        # A released version stored only its recommendation, which is no longer trusted.
        needs_checking = has_stopped or bool(check.result.get("recommended"))
    is_checking = bool(check and not outcome and check.job and check.job.is_active)
    return Findings(collapse, order, outcome, needs_checking, is_checking)


def _outputs(class_ids: list[int], values: np.ndarray) -> np.ndarray:
    """The output that stands for each of these class ids."""
    by_id = np.argsort(class_ids)
    return by_id[np.searchsorted(class_ids, values, sorter=by_id)]


def _collapse(ranker: Ranker, revision: Revision) -> tuple[int, float] | None:
    def find() -> tuple[int, float] | None:
        said = arrays.predicted_classes(ranker)
        predicted = _outputs(revision.class_ids, said[said >= 0])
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
    order, without_row = None, arrays.without_row(ranker)
    if judged := [row for row in rows if not without_row[row[0]]]:
        indices, labels, purposes = map(np.array, zip(*judged, strict=True))
        order = suggested_order(
            _outputs(class_ids, labels),
            _outputs(class_ids, likeliest[indices]),
            len(class_ids),
            at_random=np.array([each in UNRANKED for each in purposes]),
        )
    order = order and [class_ids[each] for each in order]
    cache.set(key, {"labels": len(rows), "answer": answer, "order": order}, _KEPT_SECONDS)
    return order
