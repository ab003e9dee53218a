"""Labels that come from files. They are answers like any other, credited to their import."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import numpy as np
from django.core.files.base import File
from django.db import transaction
from django.db.models import QuerySet

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import refuse_failed_inputs, start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.models import Answer, Label, Outcome, Purpose
from labelapp.core.labeling.retrains import retrain_stale_queues
from labelapp.core.labeling.settling import settle
from labelapp.core.pools.matching import Scope, match_labels
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import first_job, running_imports
from labelapp.core.projects.classes import class_names
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS

IMAGES_PER_TRANSACTION = 500
PROBLEMS_SHOWN = 1000
_LABEL_IMPORTS = (Task.IMPORT_LABEL_FILE, Task.IMPORT_OFFER)
# How the warnings about labels that were stored begin. The others are about unusable rows.
_KEPT = "Labels stored before the failure"
_OVERRULED = "Images that keep a reviewer's label, not this file's"
_DISPUTED = "Images on which this file and another answer disagree"


def label_jobs(project_id: int) -> QuerySet[Job]:
    return Job.objects.filter(project_id=project_id, first_task__in=_LABEL_IMPORTS)


def upload_labels(user: User, pool: Pool, upload: File, segment: Scope = None) -> Job:
    refuse_failed_inputs([first_job(pool)])
    if isinstance(segment, int) and not pool.segments.filter(pk=segment).exists():
        raise InputError(f"{pool.name} has no segment {segment}.")
    with files.deleted_on_error() as written:
        written.append(files.save_upload(upload))
        return start_label_job(
            user, pool, Task.IMPORT_LABEL_FILE, upload=written[0], segment=segment
        )


@transaction.atomic
def start_label_job(user: User, pool: Pool, task: Task, **arguments: Any) -> Job:
    lock_project(pool.project_id)
    # In the order sent: a file that resumes after a crash must not undo a later correction.
    earlier = label_jobs(pool.project_id).filter(state__in=Job.ACTIVE)
    return start_job(
        pool.project_id,
        f"Import labels into {pool.name}",
        [Step(task=task)],
        waits_for=[*running_imports(pool), *earlier],
        cleanup=Task.DISCARD_LABEL_FILE,
        pool_id=pool.pk,
        user_id=user.pk,
        **arguments,
    )


def import_label_file(
    work: Work, *, upload: str, pool_id: int, user_id: int, segment: Scope
) -> None:
    pool = Pool.objects.get(pk=pool_id)
    # Labels meant for an addition that failed could match other images of the same names.
    refuse_failed_inputs([first_job(pool), *work.job.waits_for.filter(segment__pool=pool)])
    with files.local_path(upload) as path:
        found = match_labels(path, pool, segment)
    Job.objects.filter(pk=work.job.pk).update(warnings=shortened(found.problems))
    store_imported_labels(work, pool, found.labels, user_id=user_id, corrects_imports=True)
    work.report(len(found.labels), len(found.labels))
    work.spent_files.append(upload)


def shortened(problems: list[str]) -> list[str]:
    more = len(problems) - PROBLEMS_SHOWN
    return problems if more <= 0 else [*problems[:PROBLEMS_SHOWN], f"And {more:,} more."]


def discard_label_file(job: Job) -> None:
    warn_of_kept_labels(job)
    files.delete_on_commit(job.arguments.get("upload", ""))


def warn_of_kept_labels(job: Job) -> None:
    """Bad input stores no label. A fault of the machine can strike midway, and answers stay."""
    if kept := Answer.objects.filter(import_job=job).values("image").distinct().count():
        _warn(job, f"{_KEPT}: {kept:,}. Send the file again for the rest.")


def notes_and_unused_rows(job: Job) -> tuple[list[str], list[str]]:
    """A label import's warnings, in these two kinds."""
    notes = [each for each in job.warnings if each.startswith((_KEPT, _OVERRULED, _DISPUTED))]
    return notes, [each for each in job.warnings if each not in notes]


def _warn(job: Job, text: str) -> None:
    job.refresh_from_db(fields=["warnings"])
    if text not in job.warnings:
        Job.objects.filter(pk=job.pk).update(warnings=[text, *job.warnings])


def store_imported_labels(
    work: Work, pool: Pool, labels: Mapping[int, int], *, user_id: int, corrects_imports: bool
) -> None:
    """`labels` maps entry indices to class positions. People's answers are never replaced."""
    if not labels:
        return
    categories: dict[int, int | None] = {NO_CLASS: None}
    categories |= enumerate(class_names(pool.project_id))
    # Copies of one image with different labels give two answers, and so a dispute.
    entries = pool.entries.values_list("index", "image").iterator()
    given = ((image, labels[index]) for index, image in entries if index in labels)
    pairs = np.fromiter(given, np.dtype((np.int64, 2)))
    by_image = groupby((pairs[at].tolist() for at in pairs[:, 0].argsort()), key=itemgetter(0))
    wanted = ((image, {categories[label] for _, label in group}) for image, group in by_image)
    overruled = 0
    while batch := dict(islice(wanted, IMAGES_PER_TRANSACTION)):
        overruled += _store_batch(work, batch, user_id, corrects_imports)
    if overruled:
        _warn(work.job, f"{_OVERRULED}: {overruled:,}.")
    disputed = Label.objects.filter(state=Label.State.DISPUTED, image__answers__import_job=work.job)
    if count := disputed.distinct().count():
        advice = "They became disputes, which a lead settles on a queue's Review tab."
        _warn(work.job, f"{_DISPUTED}: {count:,}. {advice}")
    retrain_stale_queues(pool.project_id)


@repeatable
def _store_batch(
    work: Work, batch: Mapping[int, set[int | None]], user_id: int, corrects_imports: bool
) -> int:
    """Returns how many of its images keep another label."""
    with work.atomic():
        lock_project(work.job.project_id)
        Answer.objects.bulk_create(_new_answers(work.job, user_id, batch, corrects_imports))
        settle(list(batch))
        other = sum(each not in batch[image] for image, each in _settled(batch).items())
        return other + Label.objects.filter(image__in=batch, state=Label.State.CANNOT_TELL).count()


def _settled(images: Collection[int]) -> dict[int, int | None]:
    labels = Label.objects.filter(image_id__in=images, state__in=Label.SETTLED)
    return dict(labels.values_list("image", "category"))


def _new_answers(
    job: Job, user_id: int, wanted: Mapping[int, set[int | None]], corrects_imports: bool
) -> list[Answer]:
    """What is known already is not said again, which also makes a resumed job safe.

    An export that comes back must not vouch for people's answers: it would call off their second
    answers, make gold of them, and outlive their undoing.
    """
    settled = _settled(wanted)
    standing = defaultdict(list)
    imported = Answer.objects.filter(image_id__in=wanted, purpose=Purpose.IMPORT, successor=None)
    for earlier in imported.exclude(outcome=Outcome.UNDO):
        standing[earlier.image_id].append(earlier)
    source = {"user_id": user_id, "import_job": job, "purpose": Purpose.IMPORT}
    answers = []
    for image, categories in wanted.items():
        for earlier in standing[image]:
            if corrects_imports and earlier.category_id not in categories:
                answers.append(
                    Answer(image_id=image, outcome=Outcome.UNDO, supersedes=earlier, **source)
                )
        known = {earlier.category_id for earlier in standing[image]}
        known |= {settled[image]} if image in settled else set()
        for category in categories - known:
            outcome = Outcome.CLASS if category else Outcome.NONE_OF_THESE
            answers.append(Answer(image_id=image, outcome=outcome, category_id=category, **source))
    return answers
