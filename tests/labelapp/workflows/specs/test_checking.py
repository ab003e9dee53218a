import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from labelapp.core.classifiers.models import ModelVersion, Revision
from tests.labelapp.features.classifiers.files import with_own_spec
from tests.labelapp.helpers import CLASSES, npz, stored_files
from tests.models import random_images, write_onnx_classifier, write_safetensors_classifier


def test_safetensors_weights_score_a_pool(site, tmp_path):
    model = site.add_model(write_safetensors_classifier(tmp_path / "weights").read_bytes())
    pool = site.add_pool(npz(random_images(5, side=28)))
    desk = site.add_queue(model=model["id"], pool=pool["id"], method="auto")
    assert len(desk.claim(10)) == 5


@pytest.mark.parametrize("as_file", [False, True])
def test_a_spec_is_taken_as_a_field_or_a_file(site, as_file):
    spec = '{"mean": 0.5}'
    model = site.add_model(spec=SimpleUploadedFile("s.json", spec.encode()) if as_file else spec)
    assert site.admin.get(f"/models/{model['id']}")["spec"]["mean"] == [0.5]


def test_a_spec_may_give_the_classes_in_another_order(site):
    order = ["bird", "cat", "dog"]
    model = site.add_model(spec=json.dumps({"classes": ["Bird", "cat", "dog"]}))["id"]
    desk = site.add_queue(model=model, method="auto")
    predicted = {name: order[each.argmax()] for name, each in desk.logits.items()}
    for item in desk.claim(12):
        reply, expected = desk.answer(item, "cat"), predicted[item["file_name"]]
        assert (reply["predicted"], reply["wrong"]) == (expected, expected != "cat")
    assert {row["file_name"]: row["predicted"] for row in desk.export()} == predicted
    desk.retrain()
    bugs = sum(each != "cat" for each in predicted.values())
    assert desk.metrics()["bugs"] == desk.get("/rankers")[-1]["report"]["bugs"] == bugs


def test_a_class_that_the_model_lacks_is_always_a_bug(site, tmp_path):
    content = write_onnx_classifier(tmp_path / "two.onnx", classes=2).read_bytes()
    model = site.add_model(content, spec='{"classes": ["dog", "cat"]}')["id"]
    desk = site.add_queue(model=model)
    assert {desk.answer(item, "bird")["wrong"] for item in desk.claim(12)} == {True}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("{", "not valid JSON"),
        ('{"maen": 1}', "maen"),
        ('{"classes": ["cat", "fish"]}', "fish"),
        ('{"classes": ["cat", "CAT"]}', "two of the model's outputs"),
    ],
)
def test_a_bad_spec_is_refused_before_anything_is_stored(site, spec, cause):
    path = f"/projects/{site.project}/models"
    assert cause in site.admin.upload(path, site.model_file, spec=spec, expect=400)["detail"]
    assert (ModelVersion.objects.count(), stored_files()) == (0, [])


def test_a_broken_model_names_the_cause_and_leaves_nothing(site, tmp_path):
    broken = {
        "ONNX": site.model_file[:300],
        "pickle": b"\x80\x04junk",
        "5 outputs": write_onnx_classifier(tmp_path / "five.onnx", classes=5).read_bytes(),
    }
    for cause, content in broken.items():
        error = site.add_model(content, "failed")["error"]
        assert cause in error
        assert str(tmp_path) not in error
    assert (Revision.objects.count(), stored_files()) == (0, [])


def test_a_models_own_normalisation_and_class_order_are_used(site):
    order = ["bird", "cat", "dog"]
    own = with_own_spec(site.model_file, classes=order, mean=0.25, std=0.5)
    about = site.admin.get(f"/models/{site.add_model(own)['id']}")
    assert (about["spec"]["mean"], about["spec"]["std"]) == ([0.25], [0.5])
    assert about["description"]["warnings"] == []

    desk = site.add_queue(model=site.add_model(with_own_spec(site.model_file, classes=order))["id"])
    desk.label(12)
    predicted = {name: order[each.argmax()] for name, each in desk.logits.items()}
    assert {row["file_name"]: row["predicted"] for row in desk.export()} == predicted


def test_a_models_own_classes_must_be_the_projects_unless_they_are_placeholders(site):
    foreign = with_own_spec(site.model_file, classes=["cat", "dog", "fish"])
    assert "'fish' is not a class" in site.add_model(foreign, "failed")["error"]
    site.add_model(foreign, spec=json.dumps({"classes": CLASSES}))
    site.add_model(with_own_spec(site.model_file, classes=[f"LABEL_{n}" for n in range(3)]))
    named, unnamed = Revision.objects.order_by("id")
    assert named.class_ids == unnamed.class_ids
