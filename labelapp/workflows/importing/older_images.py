"""Gives a side to the images that an earlier release imported."""

from labelapp.core.classifiers.exposure import exposed_entries
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.retrains import request_retrain
from labelapp.core.pools.models import Image
from labelapp.core.pools.sides import give_missing_sides
from labelapp.core.ranking.models import Queue
from labelapp.workflows.importing.older_pixels import reread_uploads


def choose_sides(work: Work) -> None:
    reread_uploads(work)  # First, or nearly black images would all pass for near-duplicates.
    images = Image.objects.filter(project_id=work.job.project_id)
    total = images.filter(side=None).count()
    give_missing_sides(work, images, lambda done: work.report(done, total))
    # Their queues should now serve the held-out images first.
    comparisons = Queue.objects.filter(project_id=work.job.project_id, kind=Queue.Kind.COMPARISON)
    for queue in comparisons.exclude(ranker=None):
        if any(exposed_entries(each, queue.pool).any() for each in queue.versions):
            request_retrain(queue, after_scoring=False)
