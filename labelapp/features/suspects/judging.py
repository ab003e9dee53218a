"""Ranks a queue's labels from its stored signals, in ranking workers only."""

import numpy as np

from labelapp.base import columns, files
from labelapp.base.locks import lock_project
from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import Suspicion
from labelapp.core.cases.requests import ranking_of
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stored_signals import has_signals, stored_signals
from prioritization.exploring.suspects import suspect_labels
from prioritization.labels import UNLABELLED


def rank_labels(work: Work, *, queue_id: int) -> None:
    queue = Queue.objects.get(pk=queue_id)
    if not has_signals(queue):
        return  # It is being scored again. Whoever still waits will ask anew.
    signals, table = stored_signals(queue), Table(queue)
    assert table.ranker
    given, outputs = table.labels.classes, table.ranker.revision.class_ids
    # The model's classes come first, and then the labels that it lacks.
    classes = np.append(outputs, np.setdiff1d(given, [*outputs, UNLABELLED])).astype(np.int32)
    by_id = np.argsort(classes)
    own = _first_entries(table)
    own = own[given[own] != UNLABELLED]
    labels = np.full(table.size, UNLABELLED)
    labels[own] = by_id[np.searchsorted(classes, given[own], sorter=by_id)]
    found = suspect_labels(signals, labels, len(outputs))
    stored = {
        "labels": given,
        "entries": found.rows.astype(np.int32),
        "scores": found.scores,
        "suggested": classes[found.suggested],
    }
    file = columns.save(f"queues/{queue.pk}", stored)
    with work.atomic():
        lock_project(queue.project_id)
        earlier = Suspicion.objects.get(queue=queue)
        files.delete_on_commit(earlier.previous_file)
        Suspicion.objects.filter(pk=earlier.pk).update(
            format_version=Suspicion.FORMAT_VERSION,
            basis=ranking_of(queue),
            file=file,
            previous_file=earlier.file,
        )


def _first_entries(table: Table) -> np.ndarray:
    """Of each labelled image. A second entry would vouch for its own label."""
    scored = labelled_entries(table.pool).filter(index__lt=table.size)
    rows = scored.order_by("index").values_list("index", "image")
    indices, images = np.fromiter(rows.iterator(), (np.int64, 2)).T
    return indices[np.unique(images, return_index=True)[1]]
