import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from labelapp.core.pools.models import Offer
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from tests.labelapp.features.classifiers.calls import page
from tests.labelapp.helpers import archive, drain, logits_of
from tests.labelapp.web.open_forms import form_in
from tests.models import random_images

NAMES = ["whippet", "beagle", "pug"]  # in the order of the outputs, which is not the alphabet's


@pytest.fixture
def guide(site):
    site.project = site.admin.post("/projects", name="Dogs")["id"]
    return f"/projects/{site.project}/start/"


def send(site, guide, model=None, images=None, expect=302):
    body = {"model": [SimpleUploadedFile(*each) for each in (model or {}).items()]}
    if images:
        body["images"] = SimpleUploadedFile("dogs.zip", archive(images))
    response = site.admin.browser.post(guide, body)
    assert response.status_code == expect
    for _ in range(2):  # The page starts the check.
        drain()
        shown = site.admin.browser.get(guide)
    return shown if expect == 302 else response


def in_class_folders(site):
    images = random_images(60)
    outputs = logits_of(site.model_file, images).argmax(axis=1)
    return {f"dogs/{NAMES[x]}/{n}.png": images[n] for n, x in enumerate(outputs)}


def classes(site):
    return site.admin.get(f"/projects/{site.project}")["classes"]


def test_a_bare_model_takes_its_classes_from_the_folders_once_a_lead_confirms(site, guide):
    shown = send(site, guide, {"m.onnx": site.model_file}, in_class_folders(site))
    form = form_in(shown, "Start labelling")
    assert (form.values["name"], classes(site)) == (NAMES, ["output 0", "output 1", "output 2"])
    refused = form.send(name=["pug", "pug", "typed"])
    assert "listed twice" in refused.text
    assert form_in(refused, "Start labelling").values["name"] == ["pug", "pug", "typed"]
    opening = form.send()["Location"]
    assert "Finding the likeliest mistakes" in page(site.admin, opening)
    drain()
    queue = Queue.objects.get()
    assert site.admin.browser.get(opening)["Location"] == f"/queues/{queue.pk}/label/"
    assert site.admin.get(f"/models/{queue.model_id}")["classes"] == NAMES
    assert (Offer.objects.get().images, Offer.objects.get().is_accepted) == (60, False)


def test_a_bad_file_is_explained_and_a_dropped_spec_and_a_chosen_preset_count(site, guide):
    images = {f"{n}.png": each for n, each in enumerate(random_images(5))}
    shown = send(site, guide, {"m.onnx": b"no model"}, images)
    assert "did not load" in shown.text
    assert list(shown.context["form"].fields) == ["model"]
    files = {"m.onnx": site.model_file, "m.json": b'{"means": 1}'}
    assert "cannot be read as the spec" in send(site, guide, files, expect=400).text
    files["m.json"] = json.dumps({"classes": NAMES}).encode()
    assert len(send(site, guide, files).context["look"].predictions) == 5
    form_in(site.admin.browser.get(f"{guide}?preset=0-255"), "Start labelling").send()
    drain()
    revision = Queue.objects.get().ranker.revision
    assert (classes(site), revision.spec["scale"]) == (NAMES, 1)


def test_the_stand_ins_of_a_deleted_model_make_way_for_the_next_ones_classes(site, guide):
    images = {"0.png": random_images(1)[0]}
    model = send(site, guide, {"m.onnx": site.model_file}, images).context["setup"].model
    confirm = site.admin.get(f"/models/{model.pk}/delete")["confirm"]
    site.admin.post(f"/models/{model.pk}/delete", confirm=confirm)
    send(site, guide, {"m.onnx": site.model_file, "labels.txt": "\n".join(NAMES).encode()})
    assert classes(site) == NAMES
    assert Project.objects.get(pk=site.project).model_versions.get().revision
