"""Entries that are served before any ranked pick, and look like one."""

from collections.abc import Iterable

from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.labeling.models import Purpose, RequestedEntry
from labelapp.core.labeling.selectors import still_to_ask
from labelapp.core.pools.models import Entry
from labelapp.core.ranking.models import Queue


@transaction.atomic
def request_entries(queue: Queue, entries: Iterable[Entry], purpose: Purpose) -> None:
    """They are served in the order given. One with a verdict is asked only if that is undone."""
    entries = list(entries)
    if any(entry.pool_id != queue.pool_id for entry in entries):
        raise ValueError("Only entries of the queue's own pool can be requested.")
    lock_project(queue.project_id)
    # An entry has one request, and these must be served even if a lead calls the others off.
    others = queue.requested_entries.filter(
        purpose__in={Purpose.SLICE, Purpose.TRAINING} - {purpose}
    )
    taken = set(others.values_list("entry", flat=True)) & {entry.pk for entry in entries}
    others.filter(entry__in=taken).delete()
    RequestedEntry.objects.bulk_create(
        (RequestedEntry(queue=queue, entry=entry, purpose=purpose) for entry in entries),
        batch_size=1000,
        ignore_conflicts=True,
    )
    waiting = queue.requested_entries.filter(is_open=True)
    waiting.exclude(still_to_ask("entry__image")).update(is_open=False)


@transaction.atomic
def cancel_requests(queue: Queue, purpose: Purpose) -> None:
    """Those already on a desk can still be answered."""
    lock_project(queue.project_id)
    queue.requested_entries.filter(purpose=purpose).delete()
