"""Runs a model on one chunk of a suite, in inference workers only."""

from labelapp.core.classifiers.loading import classifier_of, predict
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import decoded_batches
from labelapp.core.pools.models import Image
from labelapp.features.suites.models import Evaluation


def predict_chunk(work: Work, *, suiterun_id: int, evaluation_id: int, start: int) -> None:
    evaluation = Evaluation.objects.get(pk=evaluation_id)
    if evaluation.chunks.filter(start=start).exists():
        return
    suite, revision = evaluation.suite, evaluation.revision
    assert revision  # Deleting its model cancels the job.
    images = Image.objects.filter(
        suite_entries__suite=suite,
        suite_entries__index__gte=start,
        suite_entries__index__lt=start + suite.chunk_size,
    ).order_by("suite_entries__index")
    classifier = classifier_of(revision)
    class_ids = [
        class_id
        for batch in decoded_batches(images)
        for class_id in revision.classes_of(predict(classifier, batch)).tolist()
    ]
    with work.atomic():
        evaluation.chunks.get_or_create(start=start, defaults={"class_ids": class_ids})
