from labelapp.core.labeling.models import Item, Lease
from tests.labelapp.features.classifiers.calls import correct
from tests.labelapp.features.quality.leading import configure, why_empty
from tests.labelapp.helpers import names, other_class


def test_every_claimed_bug_goes_to_one_other_person(site, desk, ann, bob):
    configure(desk, second_for_bugs=True)
    bugs = [name for name in ann.label(12) if ann.is_bug(name)]
    before = desk.metrics()
    assert why_empty(ann) == "finished"
    his = bob.claim(12)
    assert names(his) == bugs
    assert {(lease.slot, lease.item.purpose) for lease in Lease.objects.all()} == {(1, "second")}
    cy = desk.of(site.member("cy"))
    assert why_empty(cy) == "held"
    for item in his:
        bob.answer(item)
    assert (why_empty(cy), desk.metrics()) == ("finished", before)


def test_a_policy_covers_earlier_answers_and_can_be_taken_back(site):
    desk = site.add_queue(40)
    bob = desk.of(site.member("bob"))
    desk.label(40)
    assert 8 <= configure(desk, second_share=0.5)["seconds_waiting"] <= 32
    assert configure(desk, second_share=1)["seconds_waiting"] == 40
    bob.label(3)
    assert configure(desk, second_share=0)["seconds_waiting"] == 0
    assert why_empty(bob) == "finished"
    assert configure(desk, second_share=1)["seconds_waiting"] == 37


def test_a_corrected_claim_needs_no_second_answer(desk, ann):
    configure(desk, second_for_bugs=True)
    (item,) = ann.claim()
    right = ann.predicted[item["file_name"]]
    for label, waiting in ((other_class(right), 1), (right, 0), (other_class(right), 1)):
        ann.answer(item, label)
        assert desk.get("/settings")["seconds_waiting"] == waiting
    ann.undo(item)
    assert desk.get("/settings")["seconds_waiting"] == 0


def test_a_second_answer_can_be_skipped_and_undone(desk, ann, bob):
    configure(desk, second_share=1)
    (hers,) = ann.claim()
    ann.answer(hers, "cat")
    (his,) = bob.claim()
    ann.answer(hers, "dog")
    assert bob.claim() == [his]
    bob.answer(his, "cat")
    assert desk.metrics()["disputed"] == 1
    bob.undo(his)
    assert (bob.claim(), list(desk.exported_labels().values())) == ([his], ["dog"])
    bob.answer(his, outcome="skip")
    assert names(desk.claim()) == names([hers]) != names(bob.claim())


def test_an_image_keeps_its_place_when_only_the_second_answer_stands(desk, ann, bob):
    configure(desk, second_share=1)
    (hers,) = ann.claim()
    ann.answer(hers)
    bob.answer(bob.claim()[0])
    ann.undo(hers)
    assert Item.objects.get(pk=hers["id"]).entry.image.label.item_id == hers["id"]
    assert hers["file_name"] not in names(ann.claim(12))


def test_the_claimed_bugs_follow_a_corrected_spec(desk, ann, bob):
    configure(desk, second_for_bugs=True)
    ann.label(12)
    before = {row["file_name"] for row in desk.export() if row["label"] != row["predicted"]}
    desk.caller.finish(correct(desk.caller, desk.model, classes=["dog", "bird", "cat"]))
    bugs = {row["file_name"] for row in desk.export() if row["label"] != row["predicted"]}
    assert bugs - before
    assert before - bugs
    assert set(names(bob.claim(12))) == bugs


def test_a_batchs_second_answers_are_asked_for_in_its_order(desk, ann, bob):
    configure(desk, second_share=1)
    items = ann.claim(8)
    ann.post("/labels/batch", answers=[{"item": each["id"], "label": "cat"} for each in items])
    assert names(bob.claim(8)) == names(items)
