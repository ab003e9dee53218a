"""An annotator's own queue is no way round a lead's."""

from importlib import import_module

import pytest
from django.apps import apps

from labelapp.core.labeling import head
from labelapp.core.labeling.models import Lease, QueueSettings, Tally
from labelapp.core.projects.models import Membership, Role
from tests.labelapp.features.quality.leading import configure, why_empty
from tests.labelapp.features.versions.test_switching import switch
from tests.labelapp.helpers import Desk, archive, names
from tests.models import random_images


def own_queue(person, images=None):
    """On the same pool, or on an upload of these images under other names."""
    caller, pool = person.caller, person.pool
    if images is not None:
        content = archive({f"own{n:02}.png": random_images(40)[n] for n in images})
        project = caller.user.memberships.get().project_id
        pool = caller.finish(caller.upload(f"/projects/{project}/pools", content, "own.zip"))["id"]
    started = caller.finish(caller.post("/queues", model=person.model, pool=pool))
    return Desk(caller, started, person.model, pool, {})


def answer_all(desk, count=40):
    served = []
    while len(served) < count and (items := desk.claim(min(3, count - len(served)))):
        for item in items:
            desk.answer(item, "cat")
        served += items
    return served


@pytest.mark.parametrize("images", [None, range(12)], ids=["same pool", "copies"])
def test_it_serves_only_while_a_leads_queue_is_open_to_the_person(site, desk, ann, bob, images):
    own = own_queue(ann, images)
    for rule, reason in (
        ({"state": "closed"}, "closed"),
        ({"state": "paused"}, "paused"),
        ({"assignees": ["bob"]}, "not_assigned"),
        ({"budget": 0}, "budget"),
    ):
        configure(desk, state="open", assignees=[], budget=None)
        held = own.claim(2)
        assert len(held) == 2
        configure(desk, **rule)
        refusal = {"items": [], "empty_because": reason, "governed_by": desk.id}
        assert own.post("/claim", count=2) == refusal
        assert not Lease.objects.exists()
    own.answer(held[0], "cat")  # A late answer is kept.
    assert desk.metrics()["labelled"] == 1

    configure(desk, budget=None, assignees=["bob"])
    assert own.of(bob.caller).claim()
    site.add_queue(model=desk.model)  # One that is open is enough, in any pool.
    assert own.claim()


def test_a_pool_that_overlaps_in_part_serves_the_rest(desk, ann, monkeypatch):
    monkeypatch.setattr(head, "HEAD_SIZE", 2)
    own = own_queue(ann, range(4, 17))
    configure(desk, state="closed")
    assert sorted(names(answer_all(own))) == [f"own{n}.png" for n in range(12, 17)]
    assert why_empty(own) == "closed"
    configure(desk, state="open", budget=3)
    assert len(answer_all(own)) == 3
    assert why_empty(own) == "budget"
    configure(desk, budget=None)
    assert len(answer_all(own)) == 5
    assert own.post("/claim", count=1) == {"items": [], "empty_because": "finished"}


def test_both_queues_share_the_leads_budget(site, desk, ann, bob):
    configure(desk, budget=5)
    own = own_queue(ann, range(12))
    hers = own.claim(3)
    his = bob.claim(10)
    assert (len(his), own.claim(10)) == (2, hers)
    assert why_empty(own_queue(ann)) == "held"
    for item in hers:
        own.answer(item, "cat")
    own.answer(hers[0], "dog")
    assert desk.get("/settings")["spent"] == 3
    own.undo(hers[1])
    assert desk.get("/settings")["spent"] == 2
    Tally.objects.all().delete()
    assert desk.get("/settings")["spent"] == 2

    new = site.add_queue(pool=desk.pool)
    switch(desk, new)
    assert bob.claim(10) == his
    assert len(answer_all(own)) == 1
    for item in his:
        bob.answer(item)
    assert (why_empty(own), why_empty(bob)) == ("budget", "budget")


def test_its_answers_get_the_leads_second_answers(desk, ann, bob):
    own = own_queue(ann, range(12))
    answer_all(own, 1)
    configure(desk, second_share=1)
    first = answer_all(own, 2)
    assert desk.get("/settings")["seconds_waiting"] == 3
    bob.answer(bob.claim()[0], "dog")
    assert sorted(names(answer_all(own.of(bob.caller), 2))) == sorted(names(first))
    settings = desk.get("/settings")
    assert (settings["seconds_waiting"], settings["spent"], desk.metrics()["disputed"]) == (0, 6, 1)


def test_an_open_disagreement_queue_does_not_open_the_pool(site, desk, ann):
    other = site.add_model()["id"]
    started = site.admin.post("/comparisons", old=desk.model, new=other, pool=desk.pool)
    configure(Desk(site.admin, site.admin.finish(started), other, desk.pool, {}), state="open")
    configure(desk, state="closed")
    assert why_empty(own_queue(ann)) == "closed"


def test_a_queue_is_a_leads_by_what_a_lead_did_and_not_by_todays_roles(site, ann):
    lead = site.member("lee", Role.LEAD)
    theirs, own = own_queue(ann.of(lead), range(20, 24)), own_queue(ann, range(20, 24))
    configure(theirs, state="closed")
    Membership.objects.filter(user=lead.user).update(role=Role.ANNOTATOR)
    assert why_empty(own) == why_empty(own_queue(theirs)) == "closed"
    Membership.objects.filter(user=ann.caller.user).update(role=Role.LEAD)
    configure(own, instructions="Look twice")
    assert why_empty(own) == "closed"

    started_by_lee = own_queue(theirs, range(30, 34))
    configure(started_by_lee.of(site.admin), state="closed")
    assert why_empty(own_queue(started_by_lee)) == "closed"


def test_stored_queues_of_annotators_are_governed_after_the_upgrade(desk, ann):
    own, taken_over = own_queue(ann), own_queue(ann)
    configure(taken_over.of(desk.caller), budget=3)
    QueueSettings.objects.filter(pk=own.id).delete()
    migration = import_module("labelapp.core.labeling.migrations.0013_annotators_queues")
    migration.mark_annotators_queues(apps, None)
    assert list(QueueSettings.objects.filter(is_governed=True).values_list("pk")) == [(own.id,)]


def test_comparing_two_models_stops_nobody(site, ann):
    own, other = own_queue(ann, range(20, 24)), site.add_model()["id"]
    started = site.admin.post("/comparisons", old=own.model, new=other, pool=own.pool)
    comparison = Desk(site.admin, site.admin.finish(started), other, own.pool, {})
    assert own.claim()
    configure(comparison, state="open", assignees=[site.admin.user.username])
    assert why_empty(own) == "not_assigned"


def test_a_new_version_takes_the_leads_rules_and_not_a_busier_annotators(site, desk, ann):
    configure(desk, assignees=["ann"], budget=9)
    own, other = own_queue(ann), site.add_model()["id"]
    own.claim(2)
    tried = own.of(site.admin).post("/versions", model=other)
    for queue_id in (tried["id"], tried["comparison"]):
        assert site.admin.get(f"/queues/{queue_id}/settings")["assignees"] == ["ann"]
    page = site.admin.browser.get(f"/comparisons/{tried['comparison']}/")
    assert page.context["old_queue"].pk == desk.id


def test_a_switch_to_an_annotators_queue_charges_her_held_images_once(site, desk, ann):
    configure(desk, budget=5)
    own = own_queue(ann)
    held = own.claim(2)
    switch(desk, own)
    for item in held:
        own.answer(item, "cat")
    assert len(answer_all(own)) == 3
