from labelapp.core.labeling.models import Audit, Purpose
from labelapp.core.labeling.requested import cancel_requests, request_entries
from labelapp.core.labeling.selectors import answered_entries
from labelapp.core.pools.models import Entry
from labelapp.core.ranking.models import Queue
from labelapp.workflows.queues.services import rescore
from tests.labelapp.features.quality.leading import why_empty


def request(file_names):
    entries = [Entry.objects.get(file_name=name) for name in file_names]
    request_entries(Queue.objects.get(), entries, Purpose.SIGN_OFF)


def test_requested_entries_come_first_and_are_no_ranked_picks(desk, ann, bob):
    (known,) = ann.label(1)
    wanted = sorted(set(desk.logits) - {known}, reverse=True)[:4]
    request([known, *wanted])
    first, second = ann.claim(2)
    ann.answer(first)
    ann.answer(second, outcome="skip")
    assert [first["file_name"], *bob.label(2)] == wanted[:3]
    cancel_requests(Queue.objects.get(), Purpose.SIGN_OFF)
    bob.label(12)
    answered = answered_entries(Queue.objects.get().pool, 12)
    assert (answered.by_audit.sum(), (answered.ranked_by == desk.id).sum()) == (3, 9)


def test_an_entry_without_a_prediction_is_never_served(site):
    desk = site.add_queue(6, audit_share=1)
    newer = site.add_queue(30, model=desk.model)
    queue = Queue.objects.get(pk=desk.id)
    # As when a segment completes, before the queue has been scored again.
    Entry.objects.filter(pool=newer.pool, index__gte=6).update(pool=desk.pool)
    queue.pool.size = 30
    queue.pool.save()
    unscored = queue.pool.entries.filter(index__gte=6)
    request_entries(queue, unscored[:3], Purpose.SIGN_OFF)
    Audit.objects.create(pool=queue.pool, entry=unscored.last(), pool_size=30, last_label=0)
    rescore([queue])
    assert sorted(desk.label(30)) == sorted(desk.logits)
    assert set(Audit.objects.filter(is_open=False).values_list("pool_size", flat=True)) == {6}
    assert why_empty(desk) == "scoring"
