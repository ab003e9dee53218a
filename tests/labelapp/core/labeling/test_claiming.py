import numpy as np
import pytest
from django.db import IntegrityError, connection
from django.test.utils import CaptureQueriesContext
from scipy.special import softmax

from labelapp.core.labeling.models import Item, Lease
from tests.labelapp.features.quality.leading import why_empty
from tests.labelapp.helpers import expire_leases, names
from tests.models import random_images


def test_deepgini_serves_the_least_confident_first(desk):
    purity = {name: np.sum(softmax(each) ** 2) for name, each in desk.logits.items()}
    assert names(desk.claim(100)) == sorted(purity, key=purity.get)


def test_a_claim_tops_up_the_callers_leases(ann):
    first = ann.claim(2)
    assert ann.claim(2) == first
    ann.answer(first[0])
    later = ann.claim(3)
    assert (len(later), later[0]) == (3, first[1])
    assert first[0] not in later


def test_an_item_gives_away_neither_prediction_nor_purpose(ann):
    (item,) = ann.claim()
    picture = {"image_url", "preview_url", "thumbnail_url", "width", "height"}
    assert set(item) == {"id", "file_name", *picture, "choices", "predicted"}
    assert (item["choices"], item["predicted"]) == (["cat", "dog", "bird"], None)


def test_two_people_never_hold_one_image(ann, bob):
    hers, his = names(ann.claim(7)), names(bob.claim(7))
    assert (len(hers), len(his), len({*hers, *his})) == (7, 5, 12)


def test_a_lease_holds_across_queues_and_pools(site, ann):
    ann.claim(12)
    same_images = site.add_queue(model=ann.model)
    assert same_images.post("/claim", count=5) == {"items": [], "empty_because": "held"}


def test_people_who_hold_the_rest_in_another_queue_are_told_that_it_is_them(site, ann, bob):
    other = site.add_queue(model=ann.model, pool=ann.pool)
    (hers,) = ann.claim()
    bob.claim(11)
    assert why_empty(other.of(ann.caller)) == "held_by_you"
    ann.answer(hers)
    assert why_empty(other.of(ann.caller)) == "held"


def test_audits_respect_leases(site):
    desk = site.add_queue(audit_share=1)
    served = names(desk.claim(7)) + names(desk.of(site.member("ann")).claim(7))
    assert sorted(served) == sorted(desk.logits)


def test_the_database_itself_refuses_a_second_lease(ann, bob):
    ann.claim()
    bob.claim()
    first, second = Lease.objects.all()
    second.image = first.image
    with pytest.raises(IntegrityError):
        second.save()


def test_an_expired_lease_passes_to_the_next_person(ann, bob):
    abandoned = names(ann.claim(2))
    expire_leases()
    assert names(bob.claim(2)) == abandoned
    assert not set(names(ann.claim(2))) & set(abandoned)


def test_claiming_again_renews_a_lease_that_nobody_took(ann, bob):
    held = ann.claim()
    expire_leases()
    assert ann.claim() == held
    assert names(bob.claim()) != names(held)


def test_a_skipped_image_goes_to_others_and_comes_back_on_request(ann, bob):
    skipped = ann.claim()[0]
    assert ann.answer(skipped, outcome="skip")["predicted"] is None
    assert len(ann.label(100)) == 11
    assert ann.post("/claim", count=1)["empty_because"] == "skipped"
    (his,) = bob.claim()
    assert his["file_name"] == skipped["file_name"]
    assert ann.claim(include_skipped=True) == []
    bob.answer(his, outcome="skip")
    assert names(ann.claim(include_skipped=True)) == names([skipped])


def test_copies_of_an_image_are_asked_once_and_counted_each(site):
    one, two = random_images(2)
    desk = site.add_queue({"a.png": one, "b.png": two, "copy/a.png": one})
    items = desk.claim(10)
    assert len(items) == 2
    for item in items:
        desk.answer(item, outcome="none_of_these")
    assert (desk.metrics()["labelled"], desk.metrics()["bugs"]) == (3, 3)
    assert len(desk.export()) == 3
    assert desk.post("/claim", count=1)["empty_because"] == "finished"


def test_a_queue_that_is_still_scoring_says_so(site):
    assert site.send_queue().post("/claim", count=1) == {"items": [], "empty_because": "scoring"}
    assert not Item.objects.exists()


def test_a_claim_takes_as_many_queries_on_a_large_pool(site):
    counts = []
    for size in (5, 700):
        desk = site.add_queue(size)
        with CaptureQueriesContext(connection) as queries:
            assert len(desk.claim(2)) == 2
        counts.append(len(queries))
    assert counts[0] == counts[1]
