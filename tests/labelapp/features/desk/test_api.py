import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labelapp.core.desk.models import Note
from labelapp.core.labeling.models import Answer, Item, Purpose
from labelapp.core.pools.models import Image
from labelapp.core.projects.models import Category
from tests.labelapp.helpers import Caller


def test_history_lists_only_the_callers_standing_verdicts(ann, bob):
    corrected, undone, skipped, unclear = ann.claim(4)
    ann.answer(corrected, "cat")
    ann.answer(undone, "cat")
    ann.undo(undone)
    ann.answer(skipped, outcome="skip")
    ann.answer(unclear, outcome="cannot_tell")
    ann.answer(corrected, "dog")
    bob.label(3)
    rows = ann.get("/history")
    assert [(row["item"], row["outcome"], row["label"]) for row in rows] == [
        (corrected["id"], "class", "dog"),
        (unclear["id"], "cannot_tell", None),
    ]
    assert ann.get("/history?count=1") == rows[:1]
    assert ann.get(f"/history?before={rows[0]['id']}") == rows[1:]
    for query in ("count=0", "before=x", f"before={2**63}"):
        ann.get(f"/history?{query}", expect=422)


def test_history_is_the_same_whatever_an_item_was_served_for(ann):
    ann.label(2)
    ranked = ann.get("/history")
    picture = {"image_url", "preview_url", "thumbnail_url", "width", "height"}
    assert set(ranked[0]) == {"id", "item", *picture, "outcome", "label", "answered_at", "notes"}
    for purpose in (Purpose.AUDIT, Purpose.SECOND, Purpose.GOLD):
        Item.objects.update(purpose=purpose)
        Answer.objects.update(purpose=purpose)
        assert ann.get("/history") == ranked


def test_history_takes_no_more_queries_as_it_grows(ann):
    counts = []
    for more in (1, 8):
        ann.label(more)
        with CaptureQueriesContext(connection) as queries:
            ann.get("/history")
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_resent_note_is_stored_once_and_other_annotators_do_not_see_it(ann, bob):
    [item] = ann.claim()
    for _ in range(2):
        ann.post("/notes", item=item["id"], text=" Two animals. ", key="k")
    assert list(Note.objects.values_list("user__username", "text")) == [("ann", "Two animals.")]
    ann.answer(item, outcome="skip")
    [same] = bob.claim()
    assert same["image_url"] == item["image_url"]
    bob.post("/notes", item=same["id"], text="Dark.", key="k")
    bob.answer(same)
    assert bob.get("/history")[0]["notes"] == ["Dark."]


def test_a_note_needs_text_and_an_item_of_ones_own(ann, bob):
    [item] = ann.claim()
    for text, status in ((" \n", 400), ("x" * 2001, 422), ("a\0b", 400)):
        ann.post("/notes", item=item["id"], text=text, expect=status)
    bob.post("/notes", item=item["id"], text="Not mine.", expect=404)
    ann.post("/notes", item=2**70, text="No such item.", expect=404)
    assert not Note.objects.exists()


def test_classes_come_with_descriptions_and_examples_that_are_still_theirs(ann):
    [item] = ann.claim()
    ann.answer(item, "dog")
    dog, image = Category.objects.get(name="dog"), Image.objects.get(label__isnull=False)
    dog.description = "Wolves too."
    dog.save()
    dog.examples.add(image)
    described = {"id": dog.pk, "name": "dog", "description": "Wolves too.", "examples": [image.url]}
    described["example_thumbnails"] = [image.thumbnail_url]
    assert ann.get("/classes")[1] == described
    ann.answer(item, "cat")
    assert [each["examples"] for each in ann.get("/classes")] == [[], [], []]


def test_outsiders_get_nothing(desk):
    outsider = desk.of(Caller("outsider"))
    outsider.get("/classes", expect=404)
    outsider.get("/history", expect=404)
    outsider.post("/notes", item=desk.claim()[0]["id"], text="Hello.", expect=404)
    assert outsider.caller.browser.get(f"/queues/{desk.id}/label/").status_code == 404


@pytest.mark.django_db
def test_key_changes_add_up_for_each_person():
    ann, bob = Caller("ann"), Caller("bob")
    ann.post("/keymap", changes={"skip": "KeyQ", "undo": "F2"})
    chosen = ann.post("/keymap", changes={"class:7": "Digit1", "undo": None})
    assert chosen == {"skip": "KeyQ", "class:7": "Digit1"}
    assert bob.post("/keymap", changes={}) == {}
    ann.post("/keymap", changes={"skip": "q"}, expect=422)
    ann.post("/keymap", changes={"no such action": "KeyQ"}, expect=422)
    ann.post("/keymap", changes={f"class:{n}": "KeyQ" for n in range(2001)}, expect=400)
    assert ann.post("/keymap", changes={}) == chosen
