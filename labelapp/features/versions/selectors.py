"""Finds comparisons, and the queues that a switch would be between."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.labeling.models import QueueSettings
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.web.access import fetch


def fetch_comparison(user: User, pk: int) -> Queue:
    """For leads only, as it shows predictions."""
    queue = fetch(user, Queue, pk, Role.LEAD)
    if not queue.is_comparison:
        raise Http404(f"There is no comparison {pk} in your projects.")
    return queue


def comparisons_of(model: ModelVersion) -> QuerySet[Queue]:
    either = Queue.objects.filter(Q(baseline=model) | Q(model=model, kind=Queue.Kind.COMPARISON))
    return either.select_related("baseline", "model", "pool").order_by("-id")


def current_queues(model: ModelVersion) -> QuerySet[Queue]:
    """Its ordinary queues, but for those whose annotators have moved on."""
    moved = QueueSettings.objects.filter(successor__isnull=False).values("pk")
    return model.queues.filter(kind=Queue.Kind.RANKED).exclude(pk__in=moved).order_by("id")


def queue_of(model: ModelVersion, pool: Pool) -> Queue | None:
    """Of several, the one at work that has served most. A lead's comes before an annotator's."""
    is_leads = ~Exists(QueueSettings.objects.filter(queue=OuterRef("pk"), is_governed=True))
    for queues in (current_queues(model), model.queues.filter(kind=Queue.Kind.RANKED)):
        if queue := queues.filter(pool=pool).order_by(is_leads.asc(), "served", "id").last():
            return queue
    return None
