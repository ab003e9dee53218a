from collections import Counter

import pytest
from scipy.stats import chisquare

from labelapp.core.labeling import audits
from labelapp.core.labeling.models import Item
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.models import Queue
from tests.labelapp.helpers import names


@pytest.mark.parametrize(("guesses", "from_head"), [(2, False), (0, False), (0, True)])
def test_draws_are_uniform_over_the_unlabelled_rest(desk, monkeypatch, guesses, from_head):
    monkeypatch.setattr(audits, "GUESSES", guesses)
    rest = set(desk.logits) - set(desk.label(8))
    desk.claim(2)
    pool, head = Pool.objects.get(), Queue.objects.get().head if from_head else None
    counts = Counter(audits.draw_audit(pool, pool.size, head).entry.file_name for _ in range(200))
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
    desk.answer(desk.claim(5)[0])
    assert Pool.objects.get().audits.count() == 2
    assert desk.metrics()["audits"] == 1
