"""A desk that was open or offline during a deletion still gets its answers stored."""

import pytest

from labelapp.core.desk.models import Note
from labelapp.core.labeling.models import Answer, Label
from labelapp.web.input_limits import SMALL_BODY_BYTES
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.features.versions.test_switching import switch
from tests.labelapp.helpers import Caller, names
from tests.labelapp.ops.deleting.test_deleting import delete


def beside(site, desk):
    """Another model's queue on the same pool."""
    return site.add_queue(pool=desk.pool)


def send_batch(desk, items):
    answers = [{"item": x["id"], "label": "cat", "key": f"batch {x['id']}"} for x in items]
    # A large body has its role checked by another path.
    reply = desk.post(
        "/labels/batch", answers=answers, padding=[" " * (SMALL_BODY_BYTES // 20)] * 20
    )
    return [each["error"] for each in reply["results"]]


@pytest.mark.parametrize("noun", ["queue", "model", "pool"])
def test_whatever_a_desk_still_sends_is_stored_once(site, desk, ann, bob, noun):
    copy = site.add_queue()  # the same images, in another pool
    resent, undone, corrected, late, skipped, *batch = ann.claim(7)
    for item in (resent, undone, corrected):
        ann.answer(item, "cat", key=str(item["id"]))
    delete(site, noun, getattr(desk, "id" if noun == "queue" else noun))

    for _ in range(2):  # as if every reply were lost the first time
        ann.answer(resent, "cat", key=str(resent["id"]))
        ann.undo(undone, key="undo")
        ann.answer(corrected, "dog", key="correction")
        assert ann.answer(late, "bird", key="late")["item"] == late["id"]
        ann.answer(skipped, outcome="skip", key="skip")
        assert send_batch(ann, batch) == [None, None]
        ann.post("/notes", item=late["id"], text="Blurred", key="note")
        assert (Answer.objects.count(), Note.objects.count()) == (9, 1)

    labels = dict.fromkeys(names([resent, *batch]), "cat")
    labels |= {corrected["file_name"]: "dog", late["file_name"]: "bird"}
    assert copy.exported_labels() == labels
    assert copy.metrics()["bugs"] == sum(copy.predicted[x] != labels[x] for x in labels)
    assert undone["file_name"] in names(copy.claim(12))
    assert [each["name"] for each in ann.get("/classes")] == ["cat", "dog", "bird"]
    ann.post("/claim", count=1, expect=404)
    bob.answer(late, "cat", expect=404)
    ann.of(Caller("outsider")).answer(late, "cat", expect=404)
    site.admin.post(f"/projects/{site.project}/archive")
    ann.answer(late, "cat", expect=423)


def test_a_desk_follows_a_switch_whose_old_model_is_gone(site, desk, ann):
    configure(desk, budget=10)
    second, third = beside(site, desk), beside(site, desk)
    first, other, unsent = ann.claim(3)
    switch(desk, second)
    delete(site, "model", desk.model)

    ann.answer(first, key="a")
    ann.of(ann.caller).answer(first, key="a")
    at_second = second.of(ann.caller)
    at_second.truth = desk.truth
    at_second.answer(first, key="a")
    at_second.answer(other, "cat")
    at_second.answer(other)
    assert second.get("/settings")["budget"] == 8
    claim = ann.post("/claim", count=1)
    assert claim["moved_to"] == second.id
    assert ann.answer(claim["items"][0])["predicted"]  # still asking the old queue
    assert len(ann.get("/history")) == 1

    switch(second, third)
    delete(site, "queue", second.id)
    assert ann.post("/claim", count=1)["moved_to"] == third.id
    assert ann.caller.browser.get(f"/queues/{desk.id}/label/").url == f"/queues/{third.id}/label/"
    ann.answer(unsent)
    assert third.exported_labels().keys() == set(names([first, other, unsent, *claim["items"]]))


def test_deleting_the_new_version_strands_no_answer_to_either(site, desk, ann):
    new = beside(site, desk)
    ann.claim(1)
    switch(desk, new)
    at_new = new.of(ann.caller)
    items = at_new.claim(2)
    delete(site, "model", new.model)
    assert send_batch(at_new, items) == [None, None]
    assert desk.exported_labels().keys() == set(names(items))


def test_a_gold_answer_still_settles_nothing_and_an_erased_image_takes_none(site, desk, ann):
    site.import_labels(desk.pool, dict.fromkeys(list(desk.truth)[:6], "dog"))
    configure(desk, gold_share=0.5)
    items = ann.claim(6)
    delete(site, "pool", desk.pool)
    is_gold = [item["file_name"] < "0006" for item in items]
    assert 0 < sum(is_gold) < 6
    assert [error is None for error in send_batch(ann, items)] == is_gold
    assert set(Label.objects.values_list("category__name", flat=True)) == {"dog"}
