from collections import Counter

import pytest
from scipy.stats import chisquare

from labelapp.core.labeling import audits
from labelapp.core.labeling.audits import audit_share
from labelapp.core.labeling.models import Audit, Item, Label
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.ranking.models import Queue
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.helpers import names


@pytest.mark.parametrize(("guesses", "from_head"), [(2, False), (0, False), (0, True)])
def test_draws_are_uniform_over_the_unlabelled_rest(desk, monkeypatch, guesses, from_head):
    monkeypatch.setattr(audits, "GUESSES", guesses)
    rest = set(desk.logits) - set(desk.label(8))
    desk.claim(2)
    if from_head:
        monkeypatch.delattr(audits, "_searched")
    audits.draw_audits(200, desk.pool, 12, (desk.id, 1) if from_head else None)
    counts = Counter(Audit.objects.values_list("entry__file_name", flat=True))
    assert set(counts) == rest
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_about_the_chosen_share_of_items_are_audits(site):
    site.add_queue(400, audit_share=0.3).claim(100)
    assert 15 <= Item.objects.filter(purpose="audit").count() <= 45


def test_a_skipped_audit_is_the_next_persons_first_image(site):
    desk = site.add_queue(100, audit_share=1)
    (item,) = desk.claim()
    desk.answer(item, outcome="skip")
    assert names(desk.of(site.member("ann")).claim()) == names([item])


def test_an_entry_drawn_twice_counts_as_one_audit(site):
    desk = site.add_queue(1, audit_share=1)
    (item,) = desk.claim(5)
    audits.draw_audits(1, desk.pool, 1, None)
    desk.answer(item)
    assert Pool.objects.get().audits.count() == 2
    assert desk.metrics()["audits"] == 1


def test_a_draw_of_an_image_whose_label_was_being_stored_is_no_audit(desk):
    desk.label(1)
    label = Label.objects.get()
    entry = label.image.entries.get()
    Audit.objects.create(pool_id=desk.pool, entry=entry, pool_size=12, last_label=label.pk)
    assert desk.metrics()["audits"] == 0
    Queue.objects.update(audit_share=1e-9)
    assert entry.file_name not in names(desk.claim(12))


def test_audits_stand_anywhere_among_a_claims_items(site):
    site.add_queue(400, audit_share=0.3).claim(100)
    places = Item.objects.filter(purpose="audit").values_list("position", flat=True)
    assert min(places) < 25 < 75 < max(places)


def test_the_default_share_falls_with_the_audits_and_rises_when_the_pool_grows(site):
    desk = site.add_queue(100, audit_share=None)
    queue, entry = Queue.objects.get(), Entry.objects.first()
    assert desk.get()["audit_share"] is desk.get("/settings")["audit_share"] is None
    first = audit_share(queue)
    drawn = {"pool_id": desk.pool, "entry": entry, "pool_size": 100, "last_label": 0}
    Audit.objects.bulk_create(Audit(is_open=False, **drawn) for _ in range(500))
    assert first > 0.15 > audit_share(queue) == 0.05
    Pool.objects.update(size=150)
    assert audit_share(queue) == first
    for share in (0.3, 0, None):
        assert configure(desk, audit_share=share)["audit_share"] == share
        assert audit_share(Queue.objects.get()) == (first if share is None else share)


def test_a_queue_serves_audits_by_default(site):
    site.add_queue(400, audit_share=None).claim(100)
    assert 4 <= Item.objects.filter(purpose="audit").count() <= 35
