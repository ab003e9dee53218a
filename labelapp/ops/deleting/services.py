from functools import partial

from django.db import transaction
from django.db.models import ProtectedError, RestrictedError
from django.utils import timezone

from labelapp.base.errors import Conflict
from labelapp.base.invisible import as_seen
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs.models import Job, Step
from labelapp.core.labeling.deleted_queues import keep_items
from labelapp.core.labeling.models import Answer, Label
from labelapp.core.pools.models import Pool
from labelapp.core.projects.access import project_of
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.ops.deleting.cancelling import cancel_jobs, uploads_of
from labelapp.ops.deleting.kinds import Deletable, labels_in
from labelapp.workflows.deleting import storage
from labelapp.workflows.deleting.cascade import Cascade
from labelapp.workflows.deleting.erasing import delete_with_protectors, erase
from labelapp.workflows.deleting.models import Deletion
from labelapp.workflows.queues.services import rescore
from prioritization.errors import InputError

ERASING_SECONDS = 2  # in the request. A scheduled task does the rest.


def delete(user: User, target: Deletable, confirm: str) -> None:
    """Only deleting a project deletes labels or answers."""
    noun = target._meta.verbose_name
    if as_seen(confirm) != as_seen(target.name):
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
    paths = uploads_of(active)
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
        cascade = Cascade([target])
    except (ProtectedError, RestrictedError) as error:
        kinds = sorted({str(row._meta.verbose_name_plural) for row in error.args[1]})
        raise Conflict(f"It is still needed by its {' and '.join(kinds)}.") from error
    if cascade.deletes_any(Answer) or cascade.deletes_any(Label):
        raise Conflict("Deleting it would delete labels, so nothing was deleted.")
    referring = Queue.objects.filter(reference=target) if isinstance(target, Pool) else []
    to_rescore = [queue.pk for queue in referring if queue.ranker_id or queue.job.is_active]
    paths = cancel_jobs(project_of(target), cascade, cause) + cascade.paths()
    keep_items(cascade.deleted_ids(Queue))
    cascade.delete()
    rescore(Queue.objects.filter(pk__in=to_rescore))
    return paths
