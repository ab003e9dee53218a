"""Changes how a queue is run. Any setting may change in the middle of the work."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.labeling import gold, second_answers
from labelapp.core.labeling.leases import end_barred
from labelapp.core.labeling.models import Lease, QueueSettings
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.labeling.succession import with_predecessors
from labelapp.core.projects.access import require
from labelapp.core.projects.models import Membership, Role
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError

MAX_INSTRUCTIONS = 20_000
MAX_BUDGET = 10**9
MAX_GOLD_SHARE = 0.5  # gold finds no bugs, so it may not crowd out the work

_SECOND = ("second_share", "second_for_bugs")
_GOLD = ("gold_share", "gold_from_reviews", "gold_from_imports")
_RULES = ("state", "assignees", "budget", *_SECOND)  # Setting one takes an annotator's queue over.
_STORED = ("instructions", "show_prediction", "budget", "state", *_SECOND, *_GOLD)


def current_settings(queue: Queue) -> dict[str, Any]:
    options = settings_of(queue)
    return {name: getattr(options, name) for name in _STORED} | {
        "assignees": sorted(options.assignees.values_list("username", flat=True)),
        "audit_share": queue.audit_share,
    }


@repeatable
def configure(user: User, queue: Queue, changes: Mapping[str, Any]) -> None:
    """`changes` has some keys of `current_settings`, with values that a form or schema checked."""
    require(user, queue.project_id, Role.LEAD)
    lock_project(queue.project_id)
    queue.refresh_from_db()
    before, options = current_settings(queue), settings_of(queue)
    changed = {name: value for name, value in changes.items() if value != before[name]}
    if queue.is_comparison and (changed.get("show_prediction") or "audit_share" in changed):
        raise InputError("A disagreement queue shows no prediction and serves no audits.")
    if changes.get("state", options.state) != QueueSettings.State.CLOSED:
        options.successor = None  # It does its own work again.
    if "assignees" in changed:
        options.assignees.set(_people_named(queue, changed["assignees"]))
    if "audit_share" in changed:
        queue.audit_share = changed["audit_share"]
        queue.save(update_fields=["audit_share"])
    for name in changed.keys() & _STORED:
        setattr(options, name, changed[name])
    if changed.keys() & _RULES:
        options.is_governed = False
    options.save()
    if changed.keys() & _SECOND:
        # It also asks for the second answers of the queues that it took over from.
        for each in QueueSettings.objects.filter(pk__in=with_predecessors(queue.pk)):
            each.second_share, each.second_for_bugs = options.second_share, options.second_for_bugs
            each.save(update_fields=_SECOND)
            second_answers.refill(each)
    if changed.keys() & _GOLD:
        gold.refill(options)
    end_barred(Lease.objects.filter(Q(queue=queue) | Q(item__governor=queue)))


def assignable(queue: Queue) -> QuerySet[User]:
    """A former member stays on the list until taken off: an empty one would let everyone in."""
    members = Membership.objects.filter(project_id=queue.project_id).values("user")
    assigned = settings_of(queue).assignees.values("pk")
    people = User.objects.filter(Q(pk__in=members) | Q(pk__in=assigned) | Q(is_superuser=True))
    return people.order_by("username")


def _people_named(queue: Queue, names: Sequence[str]) -> list[User]:
    people = {user.username: user for user in assignable(queue)}
    if unknown := [name for name in names if name not in people]:
        raise InputError(f"{unknown[0]!r} is not a member of this project.")
    return [people[name] for name in names]
