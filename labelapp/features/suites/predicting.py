"""Runs a model on one chunk of a suite, in inference workers only."""

import numpy as np

from labelapp.core.classifiers.loading import classifier_of, predict
from labelapp.core.classifiers.models import Revision
from labelapp.core.classifiers.tables.rows import given_for
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import decoded_batches
from labelapp.core.pools.models import Image
from labelapp.features.suites.models import Evaluation, Suite


def predict_chunk(work: Work, *, suiterun_id: int, evaluation_id: int, start: int) -> None:
    evaluation = Evaluation.objects.get(pk=evaluation_id)
    if evaluation.chunks.filter(start=start).exists():
        return
    suite, revision = evaluation.suite, evaluation.revision
    assert revision  # Deleting its model cancels the job.
    if revision.model.is_table:
        entries = suite.entries.filter(index__gte=start, index__lt=start + suite.chunk_size)
        predicted = given_for(revision, entries)[0]
    else:
        predicted = _from_weights(revision, suite, start)
    class_ids = revision.classes_of(predicted).tolist()
    with work.atomic():
        evaluation.chunks.get_or_create(start=start, defaults={"class_ids": class_ids})


def _from_weights(revision: Revision, suite: Suite, start: int) -> np.ndarray:
    images = Image.objects.filter(
        suite_entries__suite=suite,
        suite_entries__index__gte=start,
        suite_entries__index__lt=start + suite.chunk_size,
    ).order_by("suite_entries__index")
    classifier = classifier_of(revision)
    return np.concatenate([predict(classifier, batch) for batch in decoded_batches(images)])
