"""Two people have the same form open, and both save."""

import pytest

from labelapp.core.cases.models import Tag, Triage
from labelapp.core.labeling.models import Label
from labelapp.core.pools.models import Entry
from labelapp.core.projects.models import Category, Membership, Project, Role
from tests.labelapp.features.classifiers.calls import correct
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.helpers import drain
from tests.labelapp.web.open_forms import form_in, forms_in, open_form

ASKED = "Discard my changes"


@pytest.fixture
def both(site, desk):
    other = site.member("other", Role.ADMIN)
    return lambda path, text: [open_form(each, path, text) for each in (site.admin, other)]


def question(response, *shown):
    assert response.status_code == 409
    form = form_in(response, ASKED)
    assert [each for each in shown if each not in form.text] == []
    return form


def test_settings_keep_each_persons_fields_and_the_second_chooses_between_the_rest(desk, both):
    configure(desk, instructions="Two\nlines", second_share=0.07, assignees=["admin", "other"])
    first, second = both(f"/queues/{desk.id}/settings/", "Label budget")
    first.send(budget=10, state="paused", gold_share=5)
    typed = {"budget": 20, "gold_share": 6, "show_prediction": "on"}
    refused = form_in(second.send(**typed | {"budget": -1}), "Label budget")
    asked = question(refused.send(**typed), "Label budget", "10", "20", "Paused", "Show the pred")
    assert "Instructions" not in asked.text
    assert desk.get("/settings")["budget"] == 10

    configure(desk, budget=15)
    question(asked.send(), "15").send(**{"answer-gold_share": "theirs"})
    expected = {"budget": 20, "state": "paused", "gold_share": 0.05, "show_prediction": True}
    assert desk.get("/settings").items() >= (expected | {"instructions": "Two\nlines"}).items()


def test_nobody_is_asked_about_the_same_edit_and_going_back_to_a_value_is_no_repeat(site, both):
    first, second = both(f"/projects/{site.project}/", "Save")
    assert [each.send(name="One").status_code for each in (first, second)] == [302, 302]
    question(second.send(name="Two"), "One", "Two").send()
    question(second.send(name="One")).send()
    assert Project.objects.get().name == "One"


def test_a_class_keeps_the_name_and_examples_that_the_other_gave_it(desk, both):
    desk.answer(desk.claim()[0], "cat")
    cat, image = Category.objects.get(name="cat"), Label.objects.get().image_id
    first, second = both(f"/classes/{cat.pk}/", "Save")
    first.send(name="feline", examples=image)
    question(second.send(description="Purrs"), "feline", "Purrs").send()
    cat.refresh_from_db()
    assert (cat.name, cat.description, cat.examples.get().pk) == ("feline", "Purrs", image)


def test_a_role(site, both):
    ann = site.member("a").user
    first, second = both(f"/projects/{site.project}/members/", "Remove")
    first.send(role=Role.LEAD)
    question(second.send(role=Role.ADMIN), "Role of a", "Lead").send(**{"answer-role": "theirs"})
    assert Membership.objects.get(user=ann).role == Role.LEAD
    first.send(remove="", confirmed="yes")
    assert "no longer a member" in second.browser.get(second.send(role=Role.ADMIN).url).text


def test_a_review_and_a_corrected_label(site, desk, both, ann, bob):
    configure(desk, second_share=1)
    for person, label in ((ann, "cat"), (bob, "dog")):
        person.answer(item := person.claim()[0], label)
    index = Entry.objects.get(file_name=item["file_name"]).index
    first, second = both(f"/queues/{desk.id}/review/", "bob")
    third = open_form(site.admin, f"/queues/{desk.id}/images/{index}/", "Save the label")
    first.send(label="cat")
    assert second.send(label="CAT").status_code == 302
    asked = question(second.send(label="dog"), "cat, reviewed by other", "dog")
    assert Label.objects.get().category.name == "cat"
    asked.send()
    question(third.send(verdict="cannot_tell"), "dog, reviewed by other").send()
    assert Label.objects.get().state == Label.State.CANNOT_TELL


def test_marks(site, desk, both):
    site.import_labels(desk.pool, desk.truth)
    first, _ = both(f"/queues/{desk.id}/images/0/", "Update the bug")
    _, second = both(f"/queues/{desk.id}/errors/gallery/", "Apply to selection")
    first.send(new_status="fixed", add_tags="blur")
    asked = question(second.send(entry=[0, 3], new_status="accepted"), "Fixed, tagged blur")
    asked.send(**{"answer-marks-0": "theirs"})
    assert sorted(Triage.objects.values_list("status", flat=True)) == ["accepted", "fixed"]
    assert Tag.objects.get().name == "blur"


def test_a_spec_and_a_button_that_changes_it(site, desk, both):
    first, second = both(f"/models/{desk.model}/spec/", "Save and score")
    first.send(scale=2)
    drain()
    buttons = forms_in(site.admin.browser.get(f"/models/{desk.model}/"))
    [restore] = [each for each in buttons if "changes" in each.values]
    question(second.send(mean=0.5), "Scale", "Mean").send()
    drain()
    spec = site.admin.get(f"/models/{desk.model}")["spec"]
    assert (spec["scale"], spec["mean"]) in ((2, 0.5), (2, [0.5]))
    site.admin.finish(correct(site.admin, desk.model, scale=3))
    question(restore.send(), "scale: 3").send()
    drain()
    assert site.admin.get(f"/models/{desk.model}")["revision"] == 5
