"""Starts the check of a pool's new batches, and accepts a flagged one."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from labelapp.base.locks import lock_jobs
from labelapp.base.request_state import nothing_to_record
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Pool, Segment
from labelapp.features.dashboards.models import BatchCheck


def batches_of(pool: Pool) -> QuerySet[Segment]:
    """The oldest first."""
    return pool.segments.filter(is_complete=True, size__gt=0, start__lt=pool.size).order_by("start")


def checks_of(pool: Pool) -> QuerySet[BatchCheck]:
    return BatchCheck.objects.filter(segment__pool=pool)


def flagged_checks(pool: Pool) -> QuerySet[BatchCheck]:
    return checks_of(pool).filter(is_accepted=False).exclude(changes=[])


def unchecked(pool: Pool) -> QuerySet[Segment]:
    """The first batch has nothing to be compared with."""
    return batches_of(pool).filter(start__gt=0).exclude(pk__in=checks_of(pool).values("segment"))


def check_what_it_added(job: Job, **_: Any) -> None:
    added = Pool.objects.filter(project__deletion=None, segments__job=job)
    for pool in added if job.state == Job.State.DONE else ():
        request_check(pool)


def request_check(pool: Pool) -> bool:
    """Whether a check is under way. One that stopped is left to a retry, or to the next batch."""
    if not unchecked(pool).exists():
        return False
    arguments = {"pool_id": pool.pk, "size": pool.size}
    jobs = Job.objects.filter(project_id=pool.project_id)
    own = Q(first_task=Task.CHECK_BATCHES, first_arguments__pool_id=pool.pk)
    started = jobs.filter(own, first_arguments__size__gte=pool.size).order_by("id")
    if job := started.last():
        return job.is_active
    with transaction.atomic():
        lock_jobs(pool.project_id)
        if not started.exists():
            # They bring earlier verdicts, the model's features, and thumbnails after an upgrade.
            inputs = own | Q(pk__in=pool.queues.values("job")) | Q(first_task=Task.CHOOSE_SIDES)
            start_job(
                pool.project_id,
                f"Compare the new images of {pool.title} with the earlier ones",
                [Step(task=Task.CHECK_BATCHES, arguments=arguments, turn=1)],
                waits_for=list(jobs.filter(inputs, state__in=Job.ACTIVE)),
            )
    return True


def accept(batch: Segment) -> None:
    """It then counts among the earlier batches, so later ones like it are not flagged."""
    if not flagged_checks(batch.pool).filter(segment=batch).update(is_accepted=True):
        nothing_to_record()
