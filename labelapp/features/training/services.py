"""What a lead does with a queue's training picks."""

from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.browsing.filters import filters_of
from labelapp.core.browsing.labels import STATES
from labelapp.core.browsing.listing import Listing, Query
from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import TrainingPicks
from labelapp.core.cases.training import finished_picks, picked_entries
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.labeling.models import Label, Purpose, RequestedEntry
from labelapp.core.labeling.requested import cancel_requests, request_entries
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.sides import lack_sides
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stored_signals import require_signals
from prioritization.errors import InputError

USUAL_PICKS = 200


@dataclass(frozen=True)
class Progress:
    labelled: int  # with a class, and so exported
    unanswered: int
    at_the_desk: int  # of the unanswered


def source_of(queue: Queue, filters: Query) -> Listing:
    """The images to pick from."""
    if queue.is_comparison:
        raise InputError("A comparison has no training picks. Use either version's queue.")
    # A filter that is passed over would pick from far more than was asked for.
    if unknown := filters.keys() - filters_of(queue.pool).keys():
        raise InputError(f"There is no filter {min(unknown)!r}.")
    return Listing(Table(queue), filters)


def start_picking(queue: Queue, count: int, filters: Query) -> Job:
    """They replace the earlier picks, whose labels stay."""
    source = source_of(queue, filters)
    require_signals(queue)
    if not len(source):
        raise InputError("No image matches these filters, so there is nothing to pick from.")
    if lack_sides(queue.project_id, pool_entries(queue.pool)):
        raise Conflict("The held-out images are still being chosen. Ask again when they have been.")
    with transaction.atomic():
        lock_project(queue.project_id)
        cancel_requests(queue, Purpose.TRAINING)
        step = Step(task=Task.PICK_FOR_TRAINING, turn=1)  # A retrain that is waiting goes first.
        title, query = f"Pick images to train on from {queue.title}", source.query
        job = start_job(
            queue.project_id, title, [step], queue_id=queue.pk, count=count, filters=query
        )
        values = {"job": job, "wanted": count, "filters": query, "entries": []}
        TrainingPicks.objects.update_or_create(queue=queue, defaults=values)
    return job


@transaction.atomic
def send_to_desk(queue: Queue) -> None:
    """Their labels then count like imported ones: neither as draws nor as ranked picks."""
    lock_project(queue.project_id)
    picks = finished_picks(queue)
    if not picks:
        raise Conflict("Pick some images first.")
    places = {index: place for place, index in enumerate(picks)}
    for entries in picked_entries(queue, picks):
        request_entries(queue, sorted(entries, key=lambda x: places[x.index]), Purpose.TRAINING)


def progress_of(table: Table, picks: list[int]) -> Progress:
    assert table.queue
    states = table.labels.states[picks]
    unanswered = np.array(picks, int)[np.isin(states, [0, STATES[Label.State.WITHDRAWN]])]
    requested = list(_open_requests(table.queue).values_list("entry__index", flat=True))
    labelled = int((states == STATES[Label.State.CLASS]).sum())
    return Progress(labelled, len(unanswered), int(np.isin(unanswered, requested).sum()))


def _open_requests(queue: Queue) -> QuerySet[RequestedEntry]:
    return queue.requested_entries.filter(is_open=True)
