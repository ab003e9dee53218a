"""Starts comparisons, and queues on new versions. Asking twice gives the first again."""

from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.labeling.models import QueueSettings
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.pools.models import Pool
from labelapp.core.projects.access import require
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.versions.selectors import queue_of
from labelapp.features.versions.switching import inherit_settings
from labelapp.workflows.queues.services import create_queue
from prioritization.errors import InputError


@transaction.atomic
def start_comparison(user: User, old: ModelVersion, new: ModelVersion, pool: Pool) -> Queue:
    """A comparison is a disagreement queue. It is paused until a lead wants labels for it."""
    require(user, pool.project_id, Role.LEAD)
    if old == new:
        raise InputError("Choose two different models to compare.")
    lock_project(pool.project_id)
    if earlier := pool.queues.filter(baseline=old, model=new).first():
        return earlier
    queue = create_queue(user, new, pool, method="random", audit_share=0, baseline=old)
    options = settings_of(queue)
    options.state = QueueSettings.State.PAUSED
    if usual := queue_of(old, pool) or queue_of(new, pool):
        # Its labels count everywhere, so they must be given by the same people and rules.
        rules = settings_of(usual)
        options.instructions, options.second_share = rules.instructions, rules.second_share
        options.second_for_bugs = rules.second_for_bugs
        options.assignees.set(rules.assignees.all())
    options.save()
    return queue


@repeatable
def try_version(user: User, queue: Queue, model: ModelVersion) -> tuple[Queue, Queue]:
    """A queue like this one for `model`, and the comparison of the two models on its pool."""
    if queue.is_comparison:
        raise InputError("Start from an ordinary queue, not from a disagreement queue.")
    if settings_of(queue).is_governed:  # It has no rules of its own to hand on.
        queue = queue_of(queue.model, queue.pool) or queue
    comparison = start_comparison(user, queue.model, model, queue.pool)
    earlier = queue_of(model, queue.pool)
    alike = earlier or create_queue(
        user,
        model,
        queue.pool,
        method=queue.method,
        audit_share=queue.audit_share,
        reference=queue.reference,
        second_opinion=queue.second_opinion,
        **queue.mutant_counts,
    )
    if not earlier or settings_of(earlier).is_governed:  # What a lead has set stays.
        inherit_settings(user, queue, alike, {"state": QueueSettings.State.OPEN})
    return alike, comparison
