"""Starts and reads replays. `replaying` runs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from django.conf import settings

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.classifiers.tables.needs import can_rank, require_method
from labelapp.core.jobs.models import USABLE, Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.charts import bug_curve
from labelapp.features.dashboards.figures import RAUC_DEPTHS, Figures, queue_figures
from labelapp.features.dashboards.models import Curve, Replay
from prioritization.errors import InputError
from prioritization.metrics import rauc
from prioritization.ranking.methods import METHODS, get_method

DEFAULT_METHODS = [name for name, each in METHODS.items() if "mutants" not in each.stages]
DEFAULT_BUDGET = 1000
LARGEST_BUDGET = 10_000


@dataclass(frozen=True)
class Replayed:
    method: str
    title: str
    note: str
    picks: int
    bugs: int
    rauc: dict[str, float | None]
    spent: list[int]
    found: list[int]


@dataclass(frozen=True)
class Comparison:
    job: Job
    started_at: datetime
    images: int
    bugs: int
    retrain_every: int
    is_current: bool  # no label or prediction has changed since
    curves: list[Replayed]
    history: list[Job]  # of all the queue's replays, the newest first


def why_no_replay(queue: Queue, figures: Figures) -> str:
    if queue.ranker is None or figures.lags:
        if queue.job.state in USABLE:
            return "The pool is still being scored or imported. Replay once that has ended."
        return "The queue's scoring stopped before it was done. Try it again on the project's page."
    if figures.undecided:
        return (
            f"A replay needs every label, and {figures.undecided:,} of the pool's "
            f"{figures.images:,} images have none or are disputed. Label them, or import labels."
        )
    return "" if figures.bugs else "No image is a bug, so there is nothing to find."


@repeatable
def start_replay(queue: Queue, methods: Sequence[str], budget: int) -> Job:
    chosen = {get_method(name).name for name in methods}
    if not chosen:
        raise InputError("Choose at least one method.")
    if chosen == set(DEFAULT_METHODS):  # A table of predictions gets those that it can.
        chosen = {name for name in chosen if can_rank(queue.model, name)}
    for name in sorted(chosen):
        require_method(queue.model, name)
    if not 1 <= budget <= LARGEST_BUDGET:
        raise InputError(f"The budget must be between 1 and {LARGEST_BUDGET:,}, not {budget}.")
    lock_project(queue.project_id)
    figures = queue_figures(queue)
    if reason := why_no_replay(queue, figures):
        raise Conflict(reason)
    if queue.replays.filter(job__state__in=Job.ACTIVE).exists():
        raise Conflict("A replay of this queue is running. Wait for it, or cancel its job.")
    assert queue.ranker
    step = Step(task=Task.PLAN_REPLAY)
    job = start_job(queue.project_id, f"Replay {queue.title}", [step])
    Replay.objects.create(
        queue=queue,
        ranker=queue.ranker,
        job=job,
        methods=[name for name in METHODS if name in chosen],
        budget=min(budget, figures.images),
        retrain_every=settings.RETRAIN_EVERY_LABELS or budget,
        labels_digest=figures.labels_digest,
        images=figures.labelled,
        bugs=figures.bugs or 0,
    )
    return job


def latest_replay(queue: Queue, figures: Figures, job_id: int | None = None) -> Comparison | None:
    """The latest that finished, or the latest of all while none has. `job_id` asks for another."""
    newest_first = list(queue.replays.select_related("job").order_by("-id"))
    wanted = [each for each in newest_first if job_id in (None, each.job_id)]
    if not wanted:
        return None
    replay = next((each for each in wanted if each.job.state == Job.State.DONE), wanted[0])
    curves = sorted(replay.curves.all(), key=lambda curve: replay.methods.index(curve.method))
    return Comparison(
        job=replay.job,
        started_at=replay.created_at,
        images=replay.images,
        bugs=replay.bugs,
        retrain_every=replay.retrain_every,
        is_current=replay.labels_digest == figures.labels_digest,
        curves=[_replayed(curve, replay.bugs) for curve in curves],
        history=[each.job for each in newest_first],
    )


def best_of(comparison: Comparison | None) -> list[Replayed]:
    """The method with the highest RAUC in a finished replay of several, or all that tie for it."""
    if not comparison or comparison.job.state != Job.State.DONE or len(comparison.curves) < 2:
        return []
    highest = max(each.rauc["all"] or 0 for each in comparison.curves)
    return [each for each in comparison.curves if each.rauc["all"] == highest]


def _replayed(curve: Curve, total_bugs: int) -> Replayed:
    is_bug = np.array(curve.pick_is_bug, bool)
    spent, found = bug_curve(is_bug)
    return Replayed(
        method=curve.method,
        title=METHODS[curve.method].title,
        note=curve.note,
        picks=len(is_bug),
        bugs=int(is_bug.sum()),
        rauc={
            name: rauc(is_bug, depth, total_bugs=total_bugs)
            if len(is_bug) >= (depth or 1)
            else None
            for name, depth in RAUC_DEPTHS.items()
        },
        spent=spent.tolist(),
        found=found.tolist(),
    )
