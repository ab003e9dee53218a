"""A pool's imports of labels, as its page and its route list them."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db.models import Exists, OuterRef
from django.http import Http404

from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job, Task
from labelapp.core.labeling.models import Answer, Repeat
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Offer, Pool, Segment
from labelapp.core.projects.models import Role
from labelapp.web.access import fetch
from labelapp.workflows.importing.labels import REPLACING
from labelapp.workflows.importing.undoing import images_of, undos

_IMPORTS = (*REPLACING, Task.IMPORT_SEGMENT, Task.PLAN_STRESS_POOL)


@dataclass(frozen=True)
class Import:
    job: Job
    name: str
    by: str | None
    images: int
    undo: Job | None  # the latest

    @property
    def is_undone(self) -> bool:
        return self.undo is not None and self.undo.state == Job.State.DONE


def fetch_import(user: User, job_id: int) -> Job:
    job = fetch(user, Job, job_id, Role.LEAD)
    if job.first_task not in _IMPORTS:
        raise Http404(f"Job {job_id} is not an import.")
    return job


def imports_of(pool: Pool) -> list[Import]:
    """Those that stored anything, the newest first.

    Labels outlive their pool, so a deleted pool's imports are listed where their images are now.
    """
    answers, repeats = (x.objects.filter(import_job=OuterRef("pk")) for x in (Answer, Repeat))
    jobs = pool.project.jobs.filter(Exists(answers) | Exists(repeats), first_task__in=_IMPORTS)
    pools = set(pool.project.pools.values_list("pk", flat=True))
    uploads = dict(Segment.objects.filter(pool__in=pools).values_list("job", "pool"))
    found = []
    for job in jobs.defer("warnings").order_by("-id"):
        into = uploads.get(job.pk, job.arguments.get("pool_id"))
        if into == pool.pk or (into not in pools and _labelled_any_of(pool, job)):
            found.append(described(job))
    return found


def described(job: Job) -> Import:
    user = User.objects.filter(pk=job.arguments.get("user_id")).first()
    undo = undos(job.project_id).filter(arguments__import_id=job.pk).last()
    return Import(job, _name(job), user.username if user else None, images_of(job).count(), undo)


def _labelled_any_of(pool: Pool, job: Job) -> bool:
    here = entries_by_image(pool)
    answers = Answer.objects.filter(Exists(here.filter(image=OuterRef("image"))))
    repeats = Repeat.objects.filter(Exists(here.filter(image=OuterRef("answer__image"))))
    return answers.filter(import_job=job).exists() or repeats.filter(import_job=job).exists()


def _name(job: Job) -> str:
    given = job.arguments
    if offer := Offer.objects.filter(pk=given.get("offer_id")).defer("pairs", "codes").first():
        return offer.title if offer.name else f"{offer.title}: {offer.segment.name}"
    return given.get("name") or PurePosixPath(given.get("upload", "")).name or job.title
