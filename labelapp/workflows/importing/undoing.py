"""Undoes an import as a whole. Its images end up as if it had never been made.

An import is known by its job. Each image's other imports are played again in their order, so
imports can be undone in any order.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.request_state import nothing_to_record
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs.models import USABLE, Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling import audits, gold, head, second_answers
from labelapp.core.labeling.models import Answer, Label, Outcome, Purpose, Repeat
from labelapp.core.labeling.retrains import retrain_stale_queues
from labelapp.core.labeling.settling import settle
from labelapp.core.pools.models import Offer
from labelapp.workflows.importing import labels
from labelapp.workflows.importing.history import (
    Class,
    ImageHistory,
    NewAnswers,
    Said,
    counted,
    histories_of,
)


class _Import(NamedTuple):
    job_id: int
    user_id: int


@dataclass
class _Turn:
    """What one import said of one image."""

    by: _Import
    replaces: bool
    classes: set[Class] = field(default_factory=set)


def undos(project_id: int) -> QuerySet[Job]:
    return Job.objects.filter(project_id=project_id, first_task=Task.UNDO_IMPORT).order_by("id")


def images_of(job: Job) -> QuerySet[Answer, int]:
    """The ids of those that the import said anything of."""
    repeated = Repeat.objects.filter(import_job=job).values_list("answer__image", flat=True)
    return Answer.objects.filter(import_job=job).values_list("image", flat=True).union(repeated)


def changes_of_undo(job: Job) -> dict[str, int]:
    """How many images each `Change` would happen to."""
    return counted(
        history.change_to(left)
        for batch in _batches(job)
        for _, history, left in _replayed(batch, _undone(job))
    )


@transaction.atomic
def start_undo(user: User, job: Job) -> Job:
    """Asking again names the same job. If that one stopped midway, a new one does the rest."""
    lock_project(job.project_id)
    job.refresh_from_db()
    if job.is_active:
        raise Conflict(f'"{job.title}" is still running. Cancel it, or wait until it has ended.')
    if begun := undos(job.project_id).filter(arguments__import_id=job.pk, state__in=USABLE).last():
        nothing_to_record()
        return begun
    record(user, "Undid an import", f"{job.title}, job {job.pk}", job.project)
    return start_job(
        job.project_id,
        f'Undo "{job.title}"',
        [Step(task=Task.UNDO_IMPORT)],
        waits_for=list(labels.label_jobs(job.project_id).filter(state__in=Job.ACTIVE)),
        import_id=job.pk,
        user_id=user.pk,
    )


def undo_import(work: Work, *, import_id: int, user_id: int) -> None:
    job = Job.objects.get(pk=import_id)
    batches = _batches(job)
    for done, batch in enumerate(batches, start=1):
        _undo_batch(work, job, batch, user_id)
        work.report(done, len(batches))
    with work.atomic():
        Offer.objects.filter(job=job).update(job=None)  # It is on offer again.
    retrain_stale_queues(job.project_id)


def _batches(job: Job) -> list[np.ndarray]:
    images = np.sort(np.fromiter(images_of(job).iterator(), np.int64))
    size = labels.IMAGES_PER_TRANSACTION
    return [images[start : start + size] for start in range(0, len(images), size)]


@repeatable
def _undo_batch(work: Work, job: Job, images: np.ndarray, user_id: int) -> None:
    with work.atomic():
        lock_project(job.project_id)
        new, undone, untouched = NewAnswers(), _undone(job), []
        for image, history, left in _replayed(images, undone):
            for category, answer in history.imported.items():
                if category in left and answer.import_job_id not in undone:
                    del left[category]  # It stands already.
                else:
                    new.withdraw(image, answer, work.job.pk, user_id)
            for category, by in left.items():
                new.give(image, category, by.job_id, by.user_id)
            if not history.was_judged:
                untouched.append(image)
        new.store()
        changed = list(new.images)
        settle(changed)
        second_answers.follow_answers(changed)
        gold.drop_untrusted(changed)
        withdrawn = Label.objects.filter(image__in=changed, state=Label.State.WITHDRAWN)
        head.start_again(list(withdrawn.values_list("image", flat=True)))
        audits.forget_labels(withdrawn.filter(image__in=untouched))


def _undone(job: Job) -> set[int]:
    """This import, and the project's others whose undo has ended or has stored anything."""
    has_stored = Exists(Answer.objects.filter(import_job=OuterRef("pk")))
    begun = undos(job.project_id).filter(Q(state=Job.State.DONE) | has_stored)
    return {job.pk, *(each["import_id"] for each in begun.values_list("arguments", flat=True))}


def _replayed(
    images: np.ndarray, undone: Collection[int]
) -> Iterator[tuple[int, ImageHistory, dict[Class, _Import]]]:
    """With each image, the verdicts that the imports which are not undone leave standing."""
    histories = histories_of(images.tolist())
    for image, turns in _turns(histories).items():
        left: dict[Class, _Import] = {}
        for turn in turns:
            if turn.by.job_id not in undone:
                kept = {x: by for x, by in left.items() if x in turn.classes or not turn.replaces}
                left = dict.fromkeys(turn.classes, turn.by) | kept
        yield image, histories[image], left


def _turns(histories: dict[int, ImageHistory]) -> dict[int, list[_Turn]]:
    """By image, in the order of the imports."""
    # Each begins with its place in that order. A repeat comes just after the answer that it names.
    events: defaultdict[int, list[tuple[tuple[int, int], int, Said]]] = defaultdict(list)
    answers = {}
    for image, history in histories.items():
        for each in history.answers:
            if each.purpose == Purpose.IMPORT:
                answers[each.id] = each
                events[image].append(((each.id, 0), each.import_job_id, each))
    repeats = Repeat.objects.filter(answer__image__in=list(histories)).values_list(
        "answer__image", "last_answer", "id", "import_job", "answer"
    )
    for image, last_answer, pk, job_id, answer in repeats:
        if answer in answers:  # The check page reads without a lock.
            events[image].append(((last_answer, pk), job_id, answers[answer]))
    jobs = Job.objects.only("first_task", "arguments").in_bulk(
        {job_id for own in events.values() for _, job_id, _ in own}
    )
    found = {}
    for image, own in events.items():
        turns: dict[int, _Turn] = {}
        for _, job_id, said in sorted(own):
            job = jobs[job_id]
            by = _Import(job_id, job.arguments.get("user_id", said.user_id))
            turn = turns.setdefault(job_id, _Turn(by, job.first_task in labels.REPLACING))
            if said.outcome != Outcome.UNDO:
                turn.classes.add(said.category_id)
        found[image] = list(turns.values())
    return found
