import json

import numpy as np
import onnx
import pytest

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.jobs.worker import Work
from labelapp.core.projects.models import Category, Role
from labelapp.features.compression import deriving, measuring
from tests.labelapp.helpers import (
    CLASSES,
    Caller,
    Crash,
    Site,
    drain,
    expire_job_leases,
    fail_calls,
    logits_of,
    npz,
    stored_files,
)
from tests.models import random_images

IMAGES = random_images(60)


def download(caller, model):
    response = caller.http.get(f"/api/v1/models/{model}/download")
    return b"".join(response.streaming_content), response["Content-Disposition"]


def page(site, model):
    return site.admin.browser.get(f"/models/{model}/").text


def delete(site, path, name):
    response = site.admin.browser.post(f"{path}/delete/", {"confirm": name})
    assert response.status_code == 302


def test_a_derived_version_has_true_figures_and_can_be_downloaded(site, monkeypatch):
    spec = json.dumps({"classes": ["bird", "cat", "dog"]})
    parent = site.add_model(spec=spec, name='../n"et.onnx')["id"]
    Category.objects.filter(name="bird").update(name="hen")
    pool = site.add_pool(npz(IMAGES))["id"]
    started = site.admin.post(f"/models/{parent}/derive", prune_percent=60.5, int8=True)
    child = started["id"]
    assert site.admin.get(f"/models/{child}/derivation")["size"] is None
    site.admin.get(f"/models/{child}/download", expect=409)

    made = fail_calls(monkeypatch, deriving, "compress", None, numbers=[])
    fail_calls(monkeypatch, Work, "finish", Crash, numbers=[1])
    with pytest.raises(Crash):
        drain()
    expire_job_leases()
    site.admin.finish(started)
    assert len(made) == 1

    model = site.admin.get(f"/models/{child}")
    assert (model["parent"], model["classes"]) == (parent, ["hen", "cat", "dog"])
    assert site.admin.get(f"/models/{child}/spec.json") == model["spec"]
    assert download(site.admin, parent)[0] == site.model_file
    content, disposition = download(site.admin, child)
    assert disposition == 'attachment; filename="n-et-pruned-60.5-int8.onnx"'

    stored = map(onnx.numpy_helper.to_array, onnx.load_from_string(content).graph.initializer)
    levels = np.concatenate([each.ravel() for each in stored if each.dtype == np.int8])
    old, new = (logits_of(each, IMAGES).argmax(axis=1) for each in (site.model_file, content))
    figures = site.admin.get(f"/models/{child}/derivation")
    assert figures["sparsity"] == (levels == 0).mean() == pytest.approx(0.605, abs=0.001)
    assert figures["size"]["deflated_bytes"] < figures["size"]["bytes"] == len(content)
    assert figures["parent_size"]["bytes"] == len(site.model_file)
    [agreement] = figures["agreements"]
    assert (agreement["pool"], agreement["images"]) == (pool, 60)
    assert agreement["agreed"] == (old == new).sum() < 60
    assert f"for {agreement['agreed']} of the 60 images" in page(site, child)

    before = stored_files()
    again = site.admin.finish(site.admin.post(f"/models/{child}/derive", int8=True), "failed")
    assert "already quantised" in again["error"]
    assert stored_files() == before


def test_agreement_can_be_measured_later_and_is_not_shown_once_outdated(site, monkeypatch):
    parent = site.add_model(name="Parent")["id"]
    browser = site.admin.browser
    refusal = browser.post(f"/models/{parent}/derive/", {})
    assert (refusal.status_code, "Give a percentage" in refusal.text) == (400, True)
    browser.post(f"/models/{parent}/derive/", {"prune_percent": "0.1"})
    drain()
    child = ModelVersion.objects.get(name="Parent (pruned 0.1%)").pk
    assert "Upload some images, then measure" in page(site, child)

    monkeypatch.setattr(measuring, "_MOST_IMAGES", 25)
    pool = site.add_pool(npz(IMAGES), name="Pool")["id"]
    browser.post(f"/models/{child}/agreement/", {"pool": pool})
    drain()
    assert "25 of 25 images drawn at random from the 60" in page(site, child)
    site.admin.http.patch(f"/api/v1/models/{parent}/spec", {"mean": 0.3}, "application/json")
    drain()
    assert "25 of 25" not in page(site, child)
    site.admin.finish(site.admin.post(f"/models/{child}/agreement", pool=pool))
    [agreement] = site.admin.get(f"/models/{child}/derivation")["agreements"]
    assert agreement["is_current"]

    started = site.admin.post(f"/models/{parent}/derive", int8=True)
    delete(site, f"/pools/{pool}", "Pool")
    assert "Agreement was not measured" in site.admin.finish(started)["warnings"][0]
    orphan = site.admin.post(f"/models/{parent}/derive", int8=True)
    delete(site, f"/models/{parent}", "Parent")
    assert "has been deleted" in site.admin.finish(orphan, "failed")["error"]
    assert "its parent has been deleted" in page(site, child)
    delete(site, f"/models/{child}", "Parent (pruned 0.1%)")
    drain()
    site.admin.get(f"/models/{child}/derivation", expect=404)


def test_roles_projects_and_recipes_are_checked(site):
    model, ann = site.add_model()["id"], site.member("ann")
    ann.get(f"/models/{model}/download", expect=403)
    assert "Download the model" not in ann.browser.get(f"/models/{model}/").text
    assert download(site.member("lea", Role.LEAD), model)[0] == site.model_file
    outsider = Caller("out")
    for route in ("download", "spec.json", "derivation"):
        outsider.get(f"/models/{model}/{route}", expect=404)
    outsider.post(f"/models/{model}/derive", int8=True, expect=404)

    other = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    pool = Site(site.admin, other, site.model_file).add_pool(npz(IMAGES[:2]))["id"]
    site.admin.post(f"/models/{model}/derive", int8=True, pool=pool, expect=400)
    site.admin.post(f"/models/{model}/agreement", pool=pool, expect=400)
    for percent in (0, -1, 100):
        ann.post(f"/models/{model}/derive", prune_percent=percent, expect=400)
    assert ModelVersion.objects.count() == 1
