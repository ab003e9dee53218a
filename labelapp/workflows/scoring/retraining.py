"""Runs the library's ranking loop for a queue, in ranking workers only."""

import hashlib
import json

import numpy as np

from labelapp.base import columns, files
from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.focus import follow_ranking
from labelapp.core.labeling.head import Order, order_of, replace_head
from labelapp.core.labeling.models import Purpose
from labelapp.core.labeling.selectors import (
    DRAWN_AT_RANDOM,
    answers_complete_up_to,
    labelled_entries,
)
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import arrays, reasons
from labelapp.core.ranking.failures import failure_notices
from labelapp.core.ranking.models import Queue, Ranker
from labelapp.workflows.preprocessing.checks import release_checks, repeat_check
from labelapp.workflows.scoring import disagreements
from labelapp.workflows.scoring.inputs import Inputs
from prioritization.labels import NO_ROW, UNLABELLED
from prioritization.loop import rank
from prioritization.ranking.methods import get_method
from prioritization.ranking.schedule import retrain_gap
from prioritization.signals.store import Signals

_ANY_GAP = 2**31 - 1  # The setting has its say at each answer, so that a change applies at once.
_FEW_CHOSEN = 0.05  # a share of the labels that is not worth a second fit


def rerank(work: Work, *, queue_id: int) -> None:
    # Another worker may publish while this one trains. Then this one starts from that result.
    while True:
        queue = Queue.objects.get(pk=queue_id)
        try:
            if (_try_draw if queue.is_comparison else _try_rerank)(work, queue):
                return
        except Conflict:
            queue.refresh_from_db()  # The pool may have grown since the queue was read.
            if queue.job.is_active and queue.job_id != work.job.pk:
                return  # It is being scored again, and that job ranks it.
            raise


def _try_draw(work: Work, queue: Queue) -> bool:
    ranker = disagreements.draw(queue)
    if ranker is None:
        return True
    return _publish(work, ranker, order_of(ranker), replacing=queue.ranker)


def _try_rerank(work: Work, queue: Queue) -> bool:
    inputs = Inputs.of(queue)
    method, current, revision = get_method(queue.method), queue.ranker, inputs.revision
    # Read before the labels, so that an answer which slips in counts as unseen.
    last_answer = answers_complete_up_to(queue.project_id)
    labels = inputs.labels()
    fingerprint = _fingerprint(inputs.identity, labels if method.learns else [])
    if current and current.fingerprint == fingerprint:
        queue.rankers.filter(pk=current.pk).update(last_answer=last_answer)
        return True

    signals = inputs.signals()
    reference = (signals[1], labels[1]) if queue.reference else None
    ranking = rank(method.name, signals[0], labels[0], reference=reference)
    folder, seen = f"queues/{queue.pk}", int((labels[0] != UNLABELLED).sum())
    order = arrays.order_from(ranking.order, ranking.scores)
    if method.name == "auto" and (fair := _without_chosen(queue.pool, labels[0])) is not None:
        order["chances"] = rank(method.name, signals[0], fair, reference=reference).scores
    if lacking := int((signals[0]["predicted"][:] == NO_ROW).sum()):  # They rank last.
        order["to_serve"] = order["order"][:-lacking]
    ranker = Ranker(
        queue=queue,
        version=current.version + 1 if current else 1,
        revision=revision,
        stages=inputs.stages,
        peers=[peer.revision.model.name for peer in inputs.peers],
        second_opinion=bool(inputs.embedded),
        fingerprint=fingerprint,
        last_answer=last_answer,
        retrain_after=retrain_gap(method.name, seen, _ANY_GAP) if method.learns else None,
        report=ranking.report,
        file=files.save(folder, ranking.ranker) if ranking.ranker else "",
        predictions_file=_predictions_file(queue, revision, signals[0]),
        order_file=columns.save(folder, order),
        reasons_file=files.save(folder, reasons.to_bytes(ranking.reasons))
        if ranking.reasons
        else "",
    )
    return _publish(work, ranker, order_of(ranker), replacing=current)


def _without_chosen(pool: Pool, labels: np.ndarray) -> np.ndarray | None:
    """Only the labels of ranked picks and random draws. None if the others hardly count.

    Imports and slices may have been chosen for their bugs. They make a ranker's order better, but
    it takes the images that are left to be as bad.
    """
    picked = labelled_entries(pool).filter(
        index__lt=len(labels), image__label__purpose__in=(Purpose.RANKED, *DRAWN_AT_RANDOM)
    )
    indices, fair = list(picked.values_list("index", flat=True)), np.full_like(labels, UNLABELLED)
    fair[indices] = labels[indices]
    return fair if (fair != labels).sum() > _FEW_CHOSEN * (labels != UNLABELLED).sum() else None


def _fingerprint(inputs: list[object], labels: list[np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(inputs).encode())
    for each in labels:
        digest.update(each.tobytes())
    return digest.hexdigest()


def _predictions_file(queue: Queue, revision: Revision, signals: Signals) -> str:
    current = None if queue.ranker and queue.ranker.saw_other_pixels else queue.ranker
    if current and current.revision_id == revision.pk and arrays.scored(current) == queue.pool.size:
        return current.predictions_file
    predictions = arrays.predictions_from(revision, signals)
    return columns.save(f"queues/{queue.pk}", predictions)


def _publish(work: Work, ranker: Ranker, order: Order, *, replacing: Ranker | None) -> bool:
    is_new = not replacing or replacing.predictions_file != ranker.predictions_file
    failures = failure_notices(ranker.queue, ranker) if is_new else []
    with work.atomic():
        lock_project(ranker.queue.project_id)
        queue = Queue.objects.get(pk=ranker.queue_id)
        if queue.ranker != replacing:
            files.delete_on_commit(ranker.file, ranker.order_file, ranker.reasons_file)
            return False
        ranker.served_before = queue.served
        ranker.save()
        if failures:
            job = Job.objects.get(pk=work.job.pk)
            job.warnings += failures
            job.save(update_fields=["warnings"])
        Queue.objects.filter(pk=queue.pk).update(ranker=ranker)
        if replacing is None:
            release_checks(queue)
        repeat_check(queue)
        replace_head(queue, order)
        follow_ranking(queue, order.indices)
        # The version before stays, for a request that is still reading it.
        old = queue.rankers.filter(version__lt=ranker.version - 1).exclude(order_file="")
        for names in old.values_list("order_file", "reasons_file"):
            files.delete_on_commit(*names)
        old.update(order_file="", reasons_file="")
    return True
