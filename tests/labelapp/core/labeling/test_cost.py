import pytest
from django.db import connection

from labelapp.core.labeling import head
from labelapp.core.labeling.models import Answer, Item, Purpose, QueueSettings
from labelapp.core.labeling.settling import settle
from labelapp.core.projects.models import Category
from labelapp.core.ranking.models import Queue
from tests.labelapp.features.quality.leading import configure


def steps_of_a_round(desk):
    """SQLite's own count of its work, which unlike a query count shows a scan."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    for item in desk.claim(4):
        desk.answer(item, outcome="none_of_these", key=str(item["id"]))
    connection.connection.set_progress_handler(None, 1)
    return len(steps)


def give_a_history(desk, count):
    """As if the caller had answered this many images."""
    queue, common = (
        Queue.objects.get(pk=desk.id),
        {"user": desk.caller.user, "purpose": Purpose.RANKED},
    )
    items = Item.objects.bulk_create(
        Item(queue=queue, entry=entry, position=entry.index, ranker_version=1, **common)
        for entry in queue.pool.entries.filter(image__label=None).order_by("-index")[:count]
    )
    common |= {"queue": queue, "outcome": "class", "category": Category.objects.first()}
    Answer.objects.bulk_create(
        Answer(image_id=item.entry.image_id, item=item, key=f"old {item.pk}", **common)
        for item in items
    )
    settle([item.entry.image_id for item in items])
    Queue.objects.update(head_end=0)
    queue.head.all().delete()
    head.extend_head(Queue.objects.get(pk=desk.id))


@pytest.mark.skipif(connection.vendor != "sqlite", reason="counts the steps of SQLite")
def test_a_claim_and_its_answers_do_not_grow_with_the_pool_or_its_labels(site, monkeypatch):
    monkeypatch.setattr(head, "HEAD_SIZE", 50)
    costs = []
    for size in (120, 1500):
        desk = site.add_queue(size, audit_share=1e-9)
        give_a_history(desk, size // 2)
        configure(desk, budget=10**6, second_share=1, gold_share=0.5)
        QueueSettings.objects.update(gold_share=1)
        steps_of_a_round(desk)
        costs.append(steps_of_a_round(desk))
    assert costs[1] < 1.2 * costs[0], costs
