from collections.abc import Iterable
from functools import partial

from django.db import transaction
from django.db.models import ProtectedError, RestrictedError
from django.utils import timezone

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs import control
from labelapp.core.jobs import services as jobs
from labelapp.core.jobs.models import Job, Step
from labelapp.core.labeling.models import Answer, Label
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.ops.deleting.kinds import Deletable, labels_in, project_of
from labelapp.workflows.deleting import storage
from labelapp.workflows.deleting.erasing import delete_with_protectors, erase
from labelapp.workflows.deleting.models import Deletion
from labelapp.workflows.deleting.reach import Reach
from labelapp.workflows.queues.services import rescore
from prioritization.errors import InputError

ERASING_SECONDS = 2  # in the request. A scheduled task does the rest.


def delete(user: User, target: Deletable, confirm: str) -> None:
    """Only deleting a project deletes labels or answers."""
    noun = target._meta.verbose_name
    if confirm.split() != target.name.split():  # a page shows a run of spaces as one
        raise InputError(f"Nothing was deleted. To confirm, give the {noun}'s name: {target.name}")
    deletion = None
    with transaction.atomic():
        lock_project(project_of(target).pk)
        if isinstance(target, Project):
            paths = _close_project(user, target)
            deletion, _ = Deletion.objects.get_or_create(project=target)
        else:
            record(user, f"Deleted a {noun}", target.name, target.project)
            paths = _delete_part(target, f"{user.username} deleted the {noun} {target.name}.")
            if isinstance(target, Pool):
                Pool.objects.filter(pk=target.pk).update(size=0)
                deletion, _ = Deletion.objects.get_or_create(pool=target)
        # A step that is running may write one more file, which clean-up finds.
        transaction.on_commit(partial(storage.remove, paths))
    if deletion:
        erase(deletion.pk, ERASING_SECONDS)


def _close_project(user: User, project: Project) -> list[str]:
    """Leaves no member, job, queue or figure that could see the rest go."""
    record(user, "Deleted the project", f"{project.name}, with {labels_in(project)}", project)
    Project.objects.filter(pk=project.pk).update(archived_at=timezone.now())
    active = project.jobs.filter(state__in=Job.ACTIVE)
    paths = _uploads(active)
    Step.objects.filter(job__project=project).delete()  # so that no worker commits any more
    active.update(state=Job.State.CANCELLED, ended_at=timezone.now())
    project.pools.update(size=0)
    for rows in (project.memberships, project.invitations, project.webhooks):
        rows.all().delete()
    for part in (*project.queues.all(), *project.suites.all()):
        paths += delete_with_protectors([part])
    return paths


def _delete_part(target: Deletable, cause: str) -> list[str]:
    try:
        reach = Reach([target])
    except (ProtectedError, RestrictedError) as error:
        kinds = sorted({str(row._meta.verbose_name_plural) for row in error.args[1]})
        raise Conflict(f"It is still needed by its {' and '.join(kinds)}.") from error
    if reach.deletes_any(Answer) or reach.deletes_any(Label):
        raise Conflict("Deleting it would delete labels, so nothing was deleted.")
    referring = Queue.objects.filter(reference=target) if isinstance(target, Pool) else []
    to_rescore = [queue.pk for queue in referring if queue.ranker_id or queue.job.is_active]
    paths = _cancel_jobs(project_of(target), reach, cause) + reach.paths()
    reach.delete()
    rescore(Queue.objects.filter(pk__in=to_rescore))
    return paths


def _cancel_jobs(project: Project, reach: Reach, cause: str) -> list[str]:
    """Returns the uploads that the cancelled jobs would have read."""
    own, uploads, cause = reach.own_jobs(), [], f"Cancelled: {cause}"
    for job in project.jobs.exclude(state=Job.State.DONE).order_by("id"):
        needing = [step for step in job.steps.all() if reach.is_named_in(step.arguments)]
        begun_with = job.arguments | job.first_arguments
        is_about_it = job.pk in own or reach.is_named_in(begun_with)
        if job.is_active and (job.pk in own or (is_about_it and "upload" in job.arguments)):
            # Its cleanup would look for rows that are gone, and there is only the upload to drop.
            uploads += _uploads([job])
            jobs.stop(job.pk, cause, Job.State.CANCELLED)
        elif job.is_active and (is_about_it or not all(step.if_it_fails for step in needing)):
            control.cancel(job.pk, cause)
        else:
            for step in {step.if_it_fails: step for step in needing}.values():
                jobs.do_without(step, "It was deleted.")
        if is_about_it:
            Job.objects.filter(pk=job.pk).update(unfinished_steps=[])
    return uploads


def _uploads(active: Iterable[Job]) -> list[str]:
    return [job.arguments["upload"] for job in active if job.arguments.get("upload")]
