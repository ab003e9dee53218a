import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from labelapp.core.jobs.models import Job, Task
from labelapp.core.labeling.models import Label
from labelapp.core.pools.models import Image
from labelapp.core.projects.classes import class_ids
from labelapp.core.projects.models import Category, Project, Role
from prioritization.errors import InputError
from tests.labelapp.helpers import archive
from tests.models import random_images


def edit(caller, current, expect=200, **body):
    path = f"/api/v1/classes/{Category.objects.get(name=current).pk}"
    response = caller.http.patch(path, body, "application/json")
    assert response.status_code == expect, response.content
    return response.json()


def test_an_answer_sent_under_a_former_name_goes_to_the_same_class(site, ann):
    first, second = ann.claim(2)
    assert edit(site.admin, "cat", name="feline")["former_names"] == ["cat"]
    assert "unsent" in edit(site.admin, "dog", name="cat", expect=409)["detail"]
    site.admin.post(f"/projects/{site.project}/classes", name="cat", expect=409)
    ann.answer(first, "cat")
    ann.answer(second, "CAT")
    assert [label.category.name for label in Label.objects.all()] == ["feline", "feline"]
    assert edit(site.admin, "feline", name="cat")["former_names"] == ["feline"]


def test_names_can_be_swapped_before_anyone_labels_and_a_doubtful_name_is_refused(site):
    cat, dog, bird = class_ids(site.project, ["cat", "dog", "bird"])
    for former, name in (("cat", "Pet"), ("dog", "cat"), ("Pet", "dog"), ("bird", "pet")):
        edit(site.admin, former, name=name)
    edit(site.admin, "pet", name="owl")
    assert class_ids(site.project, ["cat", "dog", "Pet", "pet"]) == [dog, cat, cat, bird]
    with pytest.raises(InputError):
        class_ids(site.project, ["PET"])
    for name, status in (("cat", 409), (" ", 400), ("(none of these)", 400)):
        edit(site.admin, "owl", name=name, expect=status)


def test_a_model_goes_on_working_after_a_class_is_added(site, desk, ann):
    assert site.admin.post(f"/projects/{site.project}/classes", name="fox")["position"] == 3
    assert ann.answer(ann.claim()[0], "fox")["wrong"]
    again = site.add_queue(model=desk.model, pool=desk.pool, method="auto")
    again.retrain()
    assert (again.metrics()["labelled"], again.metrics()["bugs"]) == (1, 1)


def test_a_lead_describes_a_class_and_picks_examples_that_are_labelled_with_it(site, ann):
    ann.answer(ann.claim()[0], "cat")
    labelled, other = Label.objects.get().image_id, Image.objects.filter(label=None).first().pk
    lead = site.member("lead", Role.LEAD)
    found = edit(lead, "cat", description="Has <b>whiskers</b>", examples=[labelled])
    assert (found["description"], found["examples"]) == ("Has <b>whiskers</b>", [labelled])
    for bad in ([other], [10**30]):
        edit(lead, "cat", description="Lost", examples=bad, expect=400)
    edit(lead, "dog", examples=[labelled], expect=400)
    edit(lead, "cat", name="feline", expect=403)
    edit(ann.caller, "cat", description="Mine", expect=403)
    lead.post(f"/projects/{site.project}/classes", name="fox", expect=403)
    assert (
        b"&lt;b&gt;whiskers" in ann.caller.browser.get(f"/projects/{site.project}/classes/").content
    )


def test_classes_from_a_file_are_shown_before_they_are_saved(site):
    def send(content):
        form = {"name": "Fish", "file": SimpleUploadedFile("classes", content)}
        return site.admin.browser.post("/projects/new/", form)

    assert send(b'{"0": "a", "2": "b"}').status_code == 400
    shown = send(b'{"1": "shark", "0": "tench, Tinca tinca"}').context["form"].initial
    assert Project.objects.count() == 1
    site.admin.browser.post("/projects/new/", shown)
    assert site.admin.get("/projects")[0]["classes"] == ["tench, Tinca tinca", "shark"]


def delete(caller, name, expect=204):
    response = caller.http.delete(f"/api/v1/classes/{Category.objects.get(name=name).pk}")
    assert response.status_code == expect, response.content
    return response.text


def test_only_a_class_that_nothing_names_is_deleted_and_later_ones_move_up(site, desk, ann):
    path = f"/projects/{site.project}/classes"
    for name in ("typo", "fox", "owl"):
        site.admin.post(path, name=name)
    item = ann.claim()[0]
    ann.answer(item, "fox")
    ann.answer(item, "cat")
    site.add_pool(archive({"owl/1.png": random_images(1)[0], "cat/2.png": random_images(2)[1]}))
    for name, cause in (("bird", "has an output"), ("fox", "An answer"), ("owl", "on offer")):
        assert cause in delete(site.admin, name, 409)
    delete(site.admin, "typo")
    left = [(each["position"], each["name"]) for each in site.admin.get(path)]
    assert left == list(enumerate(["cat", "dog", "bird", "fox", "owl"]))


@pytest.mark.parametrize("task", [Task.IMPORT_SEGMENT, Task.SYNC_SOURCE, Task.ADD_TABLE_ROWS])
def test_a_class_stays_while_a_job_matches_names_to_the_classes(site, task):
    site.admin.post(f"/projects/{site.project}/classes", name="typo")
    Job.objects.create(project_id=site.project, title="Reading", first_task=task)
    assert "is using the classes" in delete(site.admin, "typo", 409)


@pytest.mark.parametrize("sent_as", ["Cat", "kitten"])
def test_an_unsent_answer_brings_its_deleted_class_back(site, ann, sent_as):
    site.admin.post(f"/projects/{site.project}/classes", name="kitten")
    first, second = ann.claim(2)
    edit(site.admin, "kitten", name="Cat")
    delete(site.admin, "Cat")
    assert "unsent" in edit(site.admin, "dog", name=sent_as, expect=409)["detail"]
    ann.answer(first, sent_as)
    ann.answer(second, "kitten")
    assert [label.category.name for label in Label.objects.all()] == ["Cat", "Cat"]
