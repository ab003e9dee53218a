"""Asks for a queue's map, and reads it beside today's labels."""

import hashlib
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.cases.models import Survey
from labelapp.core.cases.selectors import Case
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.signals import store

POINTS_PER_KIND = 400


class Kind(IntEnum):
    UNLABELLED = 0
    RIGHT = 1
    BUG = 2


def kinds_of(cases: Sequence[Case], size: int) -> np.ndarray:
    """By entry index."""
    kinds = np.full(size, Kind.UNLABELLED, np.uint8)
    kinds[[case.entry for case in cases]] = [
        Kind.BUG if case.is_bug else Kind.RIGHT for case in cases
    ]
    return kinds


def fingerprint_of(kinds: np.ndarray) -> str:
    return hashlib.sha256(kinds.tobytes()).hexdigest()


@transaction.atomic
def request_survey(queue: Queue, waits_for: Sequence[Job] = ()) -> Job:
    if queue.ranker is None:
        raise Conflict("The images have not been scored yet. Ask again when they have been.")
    lock_project(queue.project_id)
    survey, _ = Survey.objects.get_or_create(queue=queue)
    if not (survey.job and survey.job.is_active):
        # A retrain that is waiting goes first.
        step = Step(task=Task.SURVEY_QUEUE, turn=1)
        title = f"Map the bugs of {queue.title}"
        survey.job = start_job(
            queue.project_id, title, [step], waits_for=waits_for, queue_id=queue.pk
        )
        survey.save(update_fields=["job"])
    return survey.job


def survey_of(queue: Queue) -> Survey:
    return Survey.objects.filter(queue=queue).select_related("job").first() or Survey(queue=queue)


def why_outdated(survey: Survey, queue: Queue, cases: Sequence[Case]) -> str:
    """Empty if it is current, or has yet to be computed."""
    if not survey.is_ready or queue.ranker is None:
        return ""
    if survey.revision_id != queue.ranker.revision_id:
        return "the model's spec has changed"
    if survey.size != arrays.scored(queue.ranker):
        return "the pool has grown"
    if survey.fingerprint != fingerprint_of(kinds_of(cases, survey.size)):
        return "labels have changed"
    return ""


def points_of(survey: Survey) -> dict[int, list[float]]:
    """By entry index. Empty for a model that has no ActGraph features."""
    if not survey.is_ready:
        return {}
    stored = store.from_bytes(bytes(survey.arrays))
    return dict(zip(stored["mapped"].tolist(), stored["points"].tolist(), strict=True))
