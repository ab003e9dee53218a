"""A model that was stored before its file was read in full keeps its meaning, and says so."""

import importlib
import io
import zipfile

import onnx
import pytest
from django.apps import apps
from django.core.files.base import ContentFile

from labelapp.base import files
from labelapp.core.classifiers.loading import classifier_of
from labelapp.core.classifiers.models import ModelVersion
from tests.labelapp.features.classifiers.calls import correct, page, press
from tests.labelapp.helpers import CLASSES, drain
from tests.models import random_images

MIGRATION = "labelapp.core.classifiers.migrations.0006_read_stored_models_again"
WIDE = random_images(3, side=20)[:, :8]
METADATA = {"task": "classify", "imgsz": "[8, 8]", "Image.NominalPixelRange": "Normalized_1_1"}


def saved(site, metadata=None, labels=None, sigmoid=False):
    model, content = onnx.load_from_string(site.model_file), io.BytesIO()
    onnx.helper.set_model_props(model, metadata or {})
    if sigmoid:
        model.graph.node.append(onnx.helper.make_node("Sigmoid", [model.graph.output[0].name], "p"))
        model.graph.output[0].name = "p"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("model.onnx", model.SerializeToString())
        if labels:
            archive.writestr("labels.txt", "\n".join(labels))
    return content.getvalue()


def upgraded(site, content):
    """Its revision is that of the bare graph, which is all that used to be read."""
    model = site.add_model()["id"]
    file = files.save_upload(ContentFile(content, "model.zip"))
    ModelVersion.objects.filter(pk=model).update(file=file)
    before = site.admin.get(f"/models/{model}/revisions")
    importlib.import_module(MIGRATION).start_jobs(apps, None)
    drain()
    assert site.admin.get(f"/models/{model}/revisions") == before
    return model


def logits(model):
    classifier = classifier_of(ModelVersion.objects.get(pk=model).revision)
    return classifier.logits(classifier.preprocess(WIDE)).tolist()


def test_a_model_whose_file_says_nothing_new_is_left_alone(site):
    model = upgraded(site, saved(site, labels=CLASSES))
    assert site.admin.get(f"/models/{model}")["description"]["warnings"] == []


def test_predictions_change_only_when_a_lead_asks(site):
    content = saved(site, METADATA, CLASSES[::-1])
    model = upgraded(site, content)
    bare, new = site.add_model()["id"], site.add_model(content)["id"]
    assert logits(model) == logits(bare) != logits(new)
    assert "which was not read" in str(site.add_queue(model=model).get("")["notices"])

    site.admin.finish(correct(site.admin, model, aggregation="max"))
    assert logits(model) == logits(bare)
    assert site.admin.get(f"/models/{model}")["classes"] == CLASSES


def test_a_lead_can_use_what_the_file_says(site):
    content = saved(site, METADATA, CLASSES[::-1])
    model = upgraded(site, content)
    press(site.admin, f"/models/{model}/", "Use what the file says")
    about = site.admin.get(f"/models/{model}")
    assert (about["revision"], about["classes"]) == (2, CLASSES[::-1])
    assert (about["description"]["warnings"], logits(model)) == (
        [],
        logits(site.add_model(content)["id"]),
    )
    press(site.admin, f"/models/{model}/", "Restore")
    assert logits(model) == logits(site.add_model()["id"])


@pytest.mark.parametrize("labels", [None, ["too", "few"]])
def test_a_multi_label_model_stays_and_says_that_its_figures_do_not_apply(site, labels):
    content = saved(site, labels=labels, sigmoid=True)
    model = upgraded(site, content)
    site.admin.finish(correct(site.admin, model, aggregation="max"))
    about, desk = site.admin.get(f"/models/{model}"), site.add_queue(model=model)
    assert about["multi_label"]
    shown = (about["description"]["warnings"], desk.get("")["notices"])
    for text in (*map(str, shown), page(site.admin, f"/models/{model}/")):
        assert "figures do not apply" in text
    assert "multi-label" in site.add_model(content, "failed", parent=model)["error"]

    press(site.admin, f"/models/{model}/", "Each image has one class")
    assert not site.admin.get(f"/models/{model}")["multi_label"]
    assert "figures do not apply" not in page(site.admin, f"/models/{model}/")
