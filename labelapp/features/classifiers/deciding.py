"""Gets the few images labelled that would settle a preprocessing check."""

from django.db.models import QuerySet
from django.http import Http404

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import Check, ModelVersion
from labelapp.core.labeling.models import Purpose, QueueSettings, RequestedEntry
from labelapp.core.labeling.requested import request_entries
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.ranking.models import Queue
from labelapp.workflows.preprocessing.findings import findings
from labelapp.workflows.queues.services import create_queue


def check_of(model: ModelVersion, pool_id: int) -> Check:
    if check := model.checks.filter(pool_id=pool_id).defer("trial").first():
        return check
    raise Http404(f"{model.title} has not been checked on pool {pool_id}.")


@repeatable
def request_deciding_labels(user: User, check: Check) -> tuple[Queue, int]:
    """The queue that now serves those images first, and their number. It starts one if need be."""
    lock_project(check.model.project_id)
    check.refresh_from_db()
    revision = check.model.revision
    outcome = revision and findings(revision, check.pool).outcome
    if not outcome or not outcome.to_label:
        raise Conflict("The check needs no labels at present.")
    queue = _queue_to_ask(check) or create_queue(user, check.model, check.pool)
    entries = {each.index: each for each in check.pool.entries.filter(index__in=outcome.to_label)}
    request_entries(queue, [entries[index] for index in outcome.to_label], Purpose.CHECK)
    Check.objects.filter(pk=check.pk).update(asked=sorted({*check.asked, *outcome.deciding}))
    return queue, len(entries)


def waiting_requests(check: Check) -> QuerySet[RequestedEntry]:
    requests = RequestedEntry.objects.filter(queue__pool=check.pool_id, is_open=True)
    return requests.filter(entry__index__in=check.asked).exclude(purpose=Purpose.SLICE)


def _queue_to_ask(check: Check) -> Queue | None:
    queues = Queue.objects.filter(model=check.model, pool=check.pool, kind=Queue.Kind.RANKED)
    state = None
    for queue in queues.order_by("-id"):
        if (state := settings_of(queue).state) == QueueSettings.State.OPEN:
            return queue
    if state:
        raise Conflict(f"The model's queue on this pool is {state}. Open it to label these images.")
    return None
