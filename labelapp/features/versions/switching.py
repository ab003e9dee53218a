"""Moves the work on a pool from one queue to another."""

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.labeling import focus, gold, tallies
from labelapp.core.labeling.models import Item, Lease, QueueSettings
from labelapp.core.labeling.retrains import retrain_stale_queues
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.labeling.succession import with_predecessors
from labelapp.core.projects.access import require
from labelapp.core.projects.models import Role
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.workflows.queues.configuring import configure, current_settings
from prioritization.errors import InputError


@repeatable
def switch(user: User, source: Queue, target: Queue) -> None:
    """Close `source`, and have `target` serve its people, with its settings and its open work."""
    require(user, source.project_id, Role.LEAD)
    lock_project(source.project_id)
    source.refresh_from_db()
    target.refresh_from_db()
    _refuse_misfits(source, target)
    inherit_settings(user, source, target, _what_is_left(source, target))
    Item.objects.filter(lease__queue__in=(source, target)).update(governor=None)
    Item.objects.filter(governor=source, lease__isnull=False).update(governor=target)
    Lease.objects.filter(queue=source).update(queue=target)
    # All point to the latest, so that no claim has a chain to follow.
    QueueSettings.objects.filter(pk__in=with_predecessors(source.pk)).update(
        successor=target, state=QueueSettings.State.CLOSED, has_switched=True
    )
    QueueSettings.objects.filter(pk=target.pk).update(has_switched=True)
    focus.hand_over(source, target)
    retrain_stale_queues(source.project_id)


def inherit_settings(user: User, source: Queue, target: Queue, instead: dict[str, object]) -> None:
    """Run `target` as `source` is run, but for the settings in `instead`."""
    carried = current_settings(source) | instead
    # A former member may be on the list, and must stay there: see `assignable`.
    del carried["assignees"]
    settings_of(target).assignees.set(settings_of(source).assignees.all())
    QueueSettings.objects.filter(pk=target.pk).update(is_governed=False)
    configure(user, target, carried)
    chosen = source.gold_images.filter(is_chosen=True)
    gold.add(target.pk, chosen.values_list("entry", "image"))
    target.gold_images.filter(image__in=chosen.values("image")).update(is_chosen=True)


def _refuse_misfits(source: Queue, target: Queue) -> None:
    if source == target or source.pool_id != target.pool_id:
        raise InputError("Switch to another queue on the same pool.")
    if source.is_comparison or target.is_comparison:
        raise InputError("A disagreement queue runs beside the others: open or pause it instead.")
    if successor := settings_of(source).successor:
        raise Conflict(f"This queue's annotators have moved already, to {successor.title}.")
    if _scored(target) < max(_scored(source), 1):
        raise Conflict(f"{target.title} has not been scored yet. Switch once it has opened.")


def _scored(queue: Queue) -> int:
    return arrays.scored(queue.ranker) if queue.ranker else 0


def _what_is_left(source: Queue, target: Queue) -> dict[str, object]:
    options, left = settings_of(source), dict[str, object]()
    if options.state == QueueSettings.State.CLOSED:
        left["state"] = QueueSettings.State.OPEN
    if options.budget is not None:
        left["budget"] = tallies.spent(target) + max(options.budget - tallies.spent(source), 0)
    return left
