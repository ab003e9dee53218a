"""Labels that come from files. They are answers like any other, credited to their import."""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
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
from labelapp.core.labeling.models import Answer, Label, Repeat
from labelapp.core.labeling.retrains import retrain_stale_queues
from labelapp.core.labeling.settling import settle, settle_imported
from labelapp.core.pools.matching import Scope, match_labels
from labelapp.core.pools.models import Offer, Pool
from labelapp.core.pools.packing import insert_rows
from labelapp.core.pools.proposals import set_proposal
from labelapp.core.pools.services import first_job, running_imports
from labelapp.core.projects.classes import class_names
from labelapp.workflows.importing.history import Change, Class, NewAnswers, counted, histories_of
from prioritization.errors import InputError
from prioritization.exchange.label_map import as_array
from prioritization.exchange.mapping import NeedsMapping, Proposal
from prioritization.labels import NO_CLASS, UNLABELLED

IMAGES_PER_TRANSACTION = 1000
# Their labels replace earlier imports'. Those inside an upload of images only add to them.
REPLACING = (Task.IMPORT_LABEL_FILE, Task.IMPORT_OFFER)
# How the warnings about labels that were stored begin. The others are about unusable rows.
_KEPT = "Labels stored before the failure"
_OVERRULED = "Images that keep a reviewer's label, not this file's"
_DISPUTED = "Images on which this file and another answer disagree"

_Batch = dict[int, set[Class]]  # what an import says, by image


def label_jobs(project_id: int) -> QuerySet[Job]:
    return Job.objects.filter(project_id=project_id, first_task__in=(*REPLACING, Task.UNDO_IMPORT))


def upload_labels(user: User, pool: Pool, upload: File, segment: Scope = None) -> Job:
    refuse_failed_inputs([first_job(pool)])
    if isinstance(segment, int) and not pool.segments.filter(pk=segment).exists():
        raise InputError(f"{pool.title} has no segment {segment}.")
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
        f"Import labels into {pool.title}",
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
    name = PurePosixPath(upload).name
    try:
        with files.local_path(upload) as path:
            found = match_labels(path, pool, segment)
    except NeedsMapping as asked:
        offer = _offer_in_place_of(work, pool, name, asked.proposal)
        raise InputError(
            f"{asked} No label was stored. Confirm or change the mapping on the pool's page (by "
            f"API: offer {offer.pk})."
        ) from None
    with work.atomic():
        _forget_offers_of(pool, name)
    Job.objects.filter(pk=work.job.pk).update(warnings=found.problems)
    store_imported_labels(work, pool, found.labels, user_id=user_id)
    work.report(len(found.labels), len(found.labels))
    work.spent_files.append(upload)


def _offer_in_place_of(work: Work, pool: Pool, name: str, proposal: Proposal) -> Offer:
    segment = pool.segments.earliest("id")
    offer = Offer(project_id=pool.project_id, segment=segment, source=Offer.Source.SENT, name=name)
    set_proposal(offer, proposal, np.arange(proposal.codes.shape[1]))
    with work.atomic():
        _forget_offers_of(pool, name)
        offer.save()
    return offer


def _forget_offers_of(pool: Pool, name: str) -> None:
    """A file that is sent again replaces its earlier self, if that was never accepted."""
    lock_project(pool.project_id)
    Offer.objects.filter(segment__pool=pool, source=Offer.Source.SENT, name=name, job=None).delete()


def discard_label_file(job: Job) -> None:
    warn_of_kept_labels(job)
    files.delete_on_commit(job.arguments.get("upload", ""))


def warn_of_kept_labels(job: Job) -> None:
    """Bad input stores no label. A fault of the machine can strike midway, and answers stay."""
    if kept := Answer.objects.filter(import_job=job).values("image").distinct().count():
        warn(job, f"{_KEPT}: {kept:,}. Send the file again for the rest, or undo the import.")


def notes_and_unused_rows(job: Job) -> tuple[list[str], list[str]]:
    """A label import's warnings, in these two kinds."""
    notes = [each for each in job.warnings if each.startswith((_KEPT, _OVERRULED, _DISPUTED))]
    return notes, [each for each in job.warnings if each not in notes]


def warn(job: Job, text: str) -> None:
    job.refresh_from_db(fields=["warnings"])
    if text not in job.warnings:
        Job.objects.filter(pk=job.pk).update(warnings=[text, *job.warnings])


def changes_of_import(pool: Pool, labels: Mapping[int, int]) -> dict[str, int]:
    """How many images each `Change` would happen to, if a label file gave these labels."""

    def changes(batch: _Batch) -> Iterator[Change]:
        histories = histories_of(batch)
        for image, given in batch.items():
            if image not in histories and len(given) == 1:  # as most are, and this is faster
                yield Change.ADDED
            else:
                history = histories[image]
                yield history.change_to(history.after_import(given, replaces=True))

    return counted(each for batch in _by_image(pool, labels) for each in changes(batch))


def store_imported_labels(
    work: Work, pool: Pool, labels: Mapping[int, int], *, user_id: int
) -> None:
    """`labels` maps entry indices to class positions. People's answers are never replaced."""
    if not labels:
        return
    overruled = sum(_store_batch(work, batch, user_id) for batch in _by_image(pool, labels))
    if overruled:
        warn(work.job, f"{_OVERRULED}: {overruled:,}.")
    disputed = Label.objects.filter(state=Label.State.DISPUTED, image__answers__import_job=work.job)
    if count := disputed.distinct().count():
        advice = "They became disputes, which a lead settles on a queue's Review page."
        warn(work.job, f"{_DISPUTED}: {count:,}. {advice}")
    retrain_stale_queues(pool.project_id)


def _by_image(pool: Pool, labels: Mapping[int, int]) -> Iterator[_Batch]:
    """Copies of one image with different labels give two answers, and so a dispute."""
    categories: dict[int, Class] = {NO_CLASS: None}
    categories |= enumerate(class_names(pool.project_id))
    entries = pool.entries.values_list("index", "image").iterator()
    indices, images = np.fromiter(entries, np.dtype((np.int64, 2))).T
    given = as_array(labels, int(indices.max(initial=0)) + 1)[indices]
    rows = np.flatnonzero(given != UNLABELLED)
    rows = rows[images[rows].argsort()]
    firsts = np.flatnonzero(np.diff(images[rows], prepend=0))
    for own in np.split(rows, firsts[IMAGES_PER_TRANSACTION::IMAGES_PER_TRANSACTION]):
        batch: _Batch = {}
        for image, label in zip(images[own].tolist(), given[own].tolist(), strict=True):
            batch.setdefault(image, set()).add(categories[label])
        yield batch


@repeatable
def _store_batch(work: Work, batch: _Batch, user_id: int) -> int:
    """Returns how many of its images keep another label.

    What is known already is not said again, which also makes a resumed job safe.
    """
    job, new, repeats, overruled = work.job, NewAnswers(), [], 0
    replaces = job.first_task in REPLACING
    plain: dict[int, Class] = {}  # the images that have one verdict, and none of a person's
    with work.atomic():
        lock_project(job.project_id)
        histories = histories_of(batch)
        for image, given in batch.items():
            history = histories[image]
            after = history.after_import(given, replaces=replaces)
            for category, earlier in history.imported.items():
                if category not in after:
                    new.withdraw(image, earlier, job.pk, user_id)
                elif category in given and earlier.import_job_id != job.pk:
                    repeats.append((job.pk, earlier.id, history.answers[-1].id))
            for category in after - history.imported.keys():
                new.give(image, category, job.pk, user_id)
            if len(after) == 1 and not history.was_judged and image in new.images:
                [plain[image]] = after
            elif history.by_people:
                state, label = history.label_with(after)
                is_other = state in Label.SETTLED and label not in given
                overruled += is_other or state == Label.State.CANNOT_TELL
        new.store()
        insert_rows(Repeat, ("import_job_id", "answer_id", "last_answer"), repeats)
        settle_imported(plain)
        settle([image for image in new.images if image not in plain])
    return overruled
