import pytest

from labelapp.core.labeling import head
from labelapp.core.ranking.models import Candidate
from tests.labelapp.helpers import expire_leases, names


@pytest.fixture(autouse=True)
def _small_head(monkeypatch):
    monkeypatch.setattr(head, "HEAD_SIZE", 4)


def test_the_head_refills_in_rank_order_to_the_end_of_the_pool(site, monkeypatch):
    desk = site.add_queue(30)
    assert Candidate.objects.count() == 4
    monkeypatch.setattr(head, "HEAD_SIZE", 100)
    whole = names(site.add_queue(30, model=desk.model, pool=desk.pool).claim(30))
    expire_leases()
    monkeypatch.setattr(head, "HEAD_SIZE", 4)
    assert desk.label(100) == whole
    assert len(whole) == 30


def test_a_head_that_is_all_leased_or_skipped_is_extended(ann, bob):
    ann.claim(5)
    for item in bob.claim(4):
        bob.answer(item, outcome="skip")
    assert len(bob.claim(12)) == 3


def test_an_image_undone_after_it_left_the_head_is_asked_again(ann, bob):
    (item,) = ann.claim()
    ann.answer(item)
    assert len(ann.label(100)) == 11
    ann.undo(item)
    expire_leases()
    assert bob.label(100) == names([item])
