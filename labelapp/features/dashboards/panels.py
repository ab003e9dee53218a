"""The dashboard's figures, rendered.

A large pool's take too long to derive at every load. The page then shows the latest that were
derived, with the moment that they describe, and has a worker derive the next.
"""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count
from django.template.loader import render_to_string

from labelapp.base.locks import lock_project
from labelapp.core.jobs import clock
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.selectors import answers_complete_up_to, last_answer_id
from labelapp.core.labeling.succession import serving_settings
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.batches.services import flagged_checks
from labelapp.features.dashboards.models import Snapshot
from labelapp.features.dashboards.overview import page_context
from labelapp.features.dashboards.plots import replay_plot
from labelapp.features.dashboards.replays import latest_replay, why_no_replay
from labelapp.features.dashboards.sign_offs import being_served, in_the_way
from labelapp.features.dashboards.standing import standing
from labelapp.features.dashboards.themes import largest_themes

MOST_IMAGES_LIVE = 20_000
KEPT_AFTER_AN_ANSWER = timedelta(seconds=5)
KEPT = timedelta(minutes=1)  # a retrain or a deleted queue changes them without an answer
WORKER_PATIENCE = timedelta(minutes=1)
IMAGES_SHOWN, PAIRS_SHOWN, BATCHES_SHOWN = 10, 6, 7
THEMES_SHOWN = 3
_LAYOUT = 4  # Raise it when the panels change, so that stored ones are not shown.


def panels_of(queue: Queue) -> dict[str, Any]:
    if queue.pool.size <= MOST_IMAGES_LIVE:
        return _rendered(queue)
    stored = Snapshot.objects.filter(queue=queue).select_related("job").first()
    if stored is None or stored.basis != _basis(queue):
        stored = _take(queue)
    elif stored.job is None or stored.job.state == Job.State.DONE:
        if _is_due(stored):
            _request_next(queue)
    elif clock.now() - max(stored.job.created_at, stored.taken_at) >= WORKER_PATIENCE:
        # No worker has brought them. A failed job is replaced only now, or this wait would not end.
        stored = _take(queue)
        _request_next(queue)
    return stored.panels | {"as_of": stored.taken_at, "is_old": _age(stored) > 2 * KEPT}


def stored_standing(queue: Queue) -> dict[str, Any]:
    """Of a large pool, with no label read. Empty until its dashboard has been opened."""
    valid = Snapshot.objects.filter(queue=queue, basis=_basis(queue))
    found, taken_at = valid.values_list("panels__standing", "taken_at").first() or (None, None)
    return found | {"as_of": taken_at} if found else {}


def refresh(work: Work, *, queue_id: int) -> None:
    if queue := Queue.objects.filter(pk=queue_id).first():
        _take(queue)


def _basis(queue: Queue) -> str:
    """What a lead changes, and expects to see at the next load."""
    samples = queue.pool.samples.aggregate(all=Count("id"), cancelled=Count("asked"))
    predictions, revision = queue.ranker and queue.ranker.predictions_file, queue.model.revision
    options = serving_settings(queue)
    flags = flagged_checks(queue.pool).count()
    inputs = (queue.pool.size, predictions, revision and revision.pk, *samples.values(), flags)
    focus = list(queue.focuses.filter(is_on=True).values_list("pk", flat=True))
    return str([_LAYOUT, *inputs, *focus, queue.audit_share, str(options.state), options.budget])


def _age(stored: Snapshot) -> timedelta:
    return clock.now() - stored.taken_at


def _is_due(stored: Snapshot) -> bool:
    return _age(stored) >= (
        KEPT if stored.last_answer == last_answer_id() else KEPT_AFTER_AN_ANSWER
    )


@transaction.atomic
def _request_next(queue: Queue) -> None:
    lock_project(queue.project_id)
    own = Snapshot.objects.filter(queue=queue)
    last = Job.objects.filter(pk__in=own.values("job")).first()
    if last is None or not last.is_active:
        step = Step(task=Task.REFRESH_DASHBOARD, arguments={"queue_id": queue.pk})
        own.update(
            job=start_job(queue.project_id, f"Update the dashboard of {queue.title}", [step])
        )
        if last:
            last.delete()  # or they would fill the list of jobs


def _take(queue: Queue) -> Snapshot:
    # Noted before the labels are read, so that the panels hold everything up to that moment.
    taken_at, last_answer = clock.now(), answers_complete_up_to(queue.project_id)
    values = {"taken_at": taken_at, "last_answer": last_answer, "basis": _basis(queue)}
    values["panels"] = _rendered(queue)
    with transaction.atomic():
        lock_project(queue.project_id)
        if not Snapshot.objects.filter(queue=queue, taken_at__gt=values["taken_at"]).exists():
            Snapshot.objects.update_or_create(queue=queue, defaults=values)
    return Snapshot(queue=queue, **values)


def _rendered(queue: Queue) -> dict[str, Any]:
    context = page_context(queue, images=IMAGES_SHOWN, pairs=PAIRS_SHOWN, batches=BATCHES_SHOWN)
    figures, samples = context["figures"], context["sign_offs"]
    has_room = figures.is_unanswered.any() and not in_the_way(samples, figures)
    # A pool that came with every label, as a stress pool does, has no curve of its own.
    leads_to_replay = not context["picks"] and not why_no_replay(queue, figures)
    replay = latest_replay(queue, figures) if leads_to_replay else None
    context |= {"leads_to_replay": leads_to_replay, "replay": replay}
    context |= largest_themes(queue, figures, THEMES_SHOWN, typical=5, right=0)
    context["replay_plot"] = replay_plot(replay)
    return {
        **{
            name: render_to_string(f"dashboards/panels/{name}.html", context)
            for name in ("figures", "sample", "ranking")
        },
        "standing": standing(figures, context["exposed"]),
        "has_sample": bool(samples),
        "can_cancel": being_served(samples) is not None,
        "can_draw": bool(queue.ranker and has_room),
        "is_complete": figures.is_complete,
        "leads_to_replay": leads_to_replay,
    }
