from datetime import timedelta

from django.forms.models import model_to_dict
from django.utils import timezone

from labelapp.base import prepared
from labelapp.core.labeling.models import Item, Lease
from labelapp.core.ranking.models import Queue


def test_prepared_queries_give_what_django_gives(site, desk):
    desk.claim(3)
    unscored = site.send_queue(model=desk.model, pool=desk.pool)

    def queues(ids, before):
        rows = Queue.objects.filter(pk__in=ids, created_at__lt=before, method="deepgini")
        return rows.select_related("ranker__revision", "pool").order_by("pk")

    def content(queue):
        rows = (queue, queue.pool, queue.ranker, queue.ranker and queue.ranker.revision)
        return queue.created_at, [row and (model_to_dict(row), row._state.adding) for row in rows]

    read, now = prepared.select(queues), timezone.now()
    for ids, count in (([desk.id], 1), ({desk.id, unscored.id}, 2), ([], 0)):
        found = read(ids, now)
        assert len(found) == count
        assert list(map(content, found)) == list(map(content, queues(ids, now)))
    assert prepared.first(queues)([desk.id], now - timedelta(hours=1)) is None
    assert prepared.first(lambda pk: Queue.objects.filter(pk=pk))(2**70) is None

    first, second, third = Lease.objects.order_by("pk")
    prepared.update(lambda pk, to: (Lease.objects.filter(pk=pk), {"expires_at": to}))(first.pk, now)
    prepared.delete(lambda pks: Lease.objects.filter(pk__in=pks))([second.pk])
    left = Lease.objects.order_by("pk").values_list("pk", "expires_at")
    assert list(left) == [(first.pk, now), (third.pk, third.expires_at)]

    item = first.item
    item.pk, item.reason = None, "100%s ?"
    assert model_to_dict(Item.objects.get(pk=prepared.insert(item).pk)) == model_to_dict(item)
    assert Item.objects.count() == 4
