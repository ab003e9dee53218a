import pytest

from labelapp.core.labeling.models import Answer
from tests.labelapp.helpers import expire_leases, names, other_class


def test_an_answer_says_whether_the_prediction_was_wrong(ann):
    for item in ann.claim(12):
        name, reply = item["file_name"], ann.answer(item)
        assert (reply["predicted"], reply["wrong"]) == (ann.predicted[name], ann.is_bug(name))


def test_an_answer_records_who_gave_it_and_where(ann):
    ann.answer(ann.claim(2)[1])
    stored = Answer.objects.get()
    assert (stored.user, stored.queue_id, stored.purpose) == (ann.caller.user, ann.id, "ranked")
    assert (stored.position, stored.ranker_version) == (1, 1)


def test_a_class_name_matches_in_any_letter_case(desk):
    desk.answer(desk.claim()[0], "DOG")
    assert list(desk.exported_labels().values()) == ["dog"]


@pytest.mark.parametrize("label", ["fish", "0"])
def test_an_unknown_class_is_refused_and_the_lease_kept(ann, label):
    held = ann.claim()
    assert "'cat', 'dog', 'bird'" in ann.answer(held[0], label, expect=400)["detail"]
    assert ann.claim() == held
    assert not Answer.objects.exists()


def test_a_repeated_key_gets_the_first_answer_again(desk):
    first, second = desk.claim(2)
    reply = desk.answer(first, "cat", key="k")
    assert desk.answer(first, "dog", key="k") == desk.answer(second, "dog", key="k") == reply
    assert desk.exported_labels() == {first["file_name"]: "cat"}
    assert Answer.objects.count() == 1


def test_a_key_sent_again_after_an_undo_does_not_bring_the_label_back(desk):
    (item,) = desk.claim()
    desk.answer(item, key="answer")
    assert desk.undo(item, key="undo") == desk.undo(item, key="undo")
    desk.answer(item, key="answer")
    assert desk.export() == []


def test_two_people_may_use_the_same_key(desk, ann, bob):
    for each in (ann, bob):
        each.answer(each.claim()[0], key="1")
    assert desk.metrics()["labelled"] == 2


def test_only_the_person_served_can_answer_or_undo_an_item(ann, bob):
    (item,) = ann.claim()
    ann.answer(item)
    bob.answer(item, expect=404)
    bob.undo(item, expect=404)
    assert Answer.objects.count() == 1


def test_an_item_cannot_be_answered_through_another_queue(site, desk):
    site.add_queue(model=desk.model, pool=desk.pool).answer(desk.claim()[0], expect=404)


def test_a_late_answer_is_kept(desk, ann, bob):
    (item,) = ann.claim()
    expire_leases()
    bob.claim()
    ann.answer(item, "dog")
    assert desk.exported_labels() == {item["file_name"]: "dog"}
    assert names(bob.claim()) != names([item])


@pytest.mark.parametrize(("second", "labelled", "disputed"), [("cat", 1, 0), ("dog", 0, 1)])
def test_two_answers_settle_only_if_they_agree(desk, ann, bob, second, labelled, disputed):
    (hers,) = ann.claim()
    expire_leases()
    bob.answer(bob.claim()[0], second)
    ann.answer(hers, "cat")
    figures = desk.metrics()
    assert (figures["labelled"], figures["disputed"]) == (labelled, disputed)
    assert len(desk.export()) == labelled
    assert hers["file_name"] not in names(desk.claim(12))
    ann.undo(hers)
    assert desk.exported_labels() == {hers["file_name"]: second}


def test_answering_again_corrects_every_figure_and_erases_nothing(desk):
    (item,) = desk.claim()
    right = desk.predicted[item["file_name"]]
    desk.answer(item, other_class(right))
    assert desk.metrics()["bugs"] == 1
    desk.answer(item, right)
    assert (desk.metrics()["labelled"], desk.metrics()["bugs"]) == (1, 0)
    first, second = Answer.objects.order_by("id")
    assert (first.category.name, second.supersedes) == (other_class(right), first)


def test_undo_withdraws_the_label_and_hands_the_image_back(desk, ann, bob):
    (item,) = ann.claim()
    ann.answer(item)
    ann.undo(item)
    assert desk.metrics()["labelled"] == 0
    assert item["file_name"] not in names(bob.claim(12))
    assert ann.claim() == [item]
    ann.undo(item, expect=409)


def test_undoing_a_skip_does_not_take_the_image_from_its_new_holder(ann, bob):
    (item,) = ann.claim()
    ann.answer(item, outcome="skip")
    his = bob.claim()
    assert "Someone else" in ann.undo(item, expect=409)["detail"]
    assert names(his) == names([item]) != names(ann.claim())
    assert bob.claim() == his


def test_undoing_a_skip_hands_the_image_back(ann):
    (item,) = ann.claim()
    ann.answer(item, outcome="skip")
    ann.undo(item)
    assert ann.claim() == [item]


def test_none_of_these_is_a_bug_and_cannot_tell_is_no_label(desk):
    first, second = desk.claim(2)
    assert desk.answer(first, outcome="none_of_these")["wrong"] is True
    assert desk.answer(second, outcome="cannot_tell")["wrong"] is None
    figures = desk.metrics()
    assert (figures["labelled"], figures["bugs"], figures["cannot_tell"]) == (1, 1, 1)
    assert len(desk.claim(12)) == 10
