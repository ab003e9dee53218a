import base64
import io
import json

import numpy as np
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from labelapp.core.projects.models import Role
from labelapp.workflows.preprocessing import findings, sampling
from prioritization.errors import InputError
from tests.labelapp.features.classifiers.calls import correct, page, press
from tests.labelapp.helpers import CLASSES, Site, drain, fail_calls, logits_of, npz, other_class
from tests.models import random_images


def check_of(desk, **options):
    return desk.caller.get(f"/models/{desk.model}/checks/{desk.pool}", **options)


def test_a_real_model_is_given_its_preset_and_no_label_is_lost(site, shared_data):
    admin, data = site.admin, np.load(shared_data / "images" / "mnist_test.npz")
    images, truth = data["images"][:300], data["labels"][:300]
    project = admin.post("/projects", name="Digits", classes=list("0123456789"))["id"]
    digits = Site(admin, project, (shared_data / "models" / "mnist-12-int8.onnx").read_bytes())
    model, pool = digits.add_model()["id"], digits.add_pool(npz(images))["id"]
    queue = admin.finish(admin.post("/queues", model=model, pool=pool, method="deepgini"))["id"]
    check = f"/models/{model}/checks/{pool}"
    assert admin.get(check)["recommended"] is None

    for item in admin.post(f"/queues/{queue}/claim", count=50)["items"]:
        label = str(truth[int(item["file_name"])])
        admin.post(f"/queues/{queue}/labels", item=item["id"], label=label)
    admin.finish(admin.post(check))
    found, before = admin.get(check), admin.get(f"/queues/{queue}/metrics")
    assert (found["recommended"], found["labels"], found["ranked"]) == ("0-255", 50, True)
    assert found["presets"][0]["accuracy"] == (50 - before["bugs"]) / 50
    assert "0-255" in admin.get(f"/queues/{queue}")["notices"][-1]

    press(admin, f"/models/{model}/", "Apply 0-255")
    after = admin.get(f"/queues/{queue}/metrics")
    assert before["labelled"] == after["labelled"] == 50
    assert after["bugs"] < 5 < 20 < before["bugs"]
    assert (admin.get(check)["revision"], admin.get(check)["recommended"]) == (2, None)
    assert admin.get(f"/queues/{queue}")["notices"] == []


def test_a_new_queue_is_checked_on_images_as_the_model_sees_them(site):
    images = random_images(30, side=12)
    model, pool = site.add_model(spec='{"crop": 8}')["id"], site.add_pool(npz(images))["id"]
    found = check_of(site.add_queue(model=model, pool=pool))
    assert (found["images"], found["labels"], len(found["samples"])) == (30, 0, 12)
    assert [each["name"] for each in found["presets"] if not each["changes"]] == ["current", "0-1"]
    for sample in found["samples"]:
        cropped = images[int(sample["file_name"]), 2:10, 2:10]
        picture = Image.open(io.BytesIO(base64.b64decode(sample["picture"].split(",")[1])))
        np.testing.assert_array_equal(picture, cropped)
        for preset, factor in (("current", 1), ("0-255", 255)):
            logits = logits_of(site.model_file, cropped[None].astype("f4") * factor)
            assert sample["predicted"][preset] == CLASSES[logits.argmax()]


def test_the_check_runs_again_as_labels_come_in(site):
    desk = site.add_queue(40, method="auto")
    site.import_labels(desk.pool, desk.predicted)
    desk.retrain()
    found = check_of(desk)
    assert (found["labels"], found["ranked"], found["presets"][0]["accuracy"]) == (40, False, 1)
    assert desk.get()["notices"] == []


def test_a_collapse_is_told_to_all_but_only_leads_see_predictions(site):
    desk = site.add_queue(30, model=site.add_model(spec='{"scale": 1e20}')["id"])
    collapse, path = check_of(desk)["collapse"], f"/models/{desk.model}/"
    assert collapse["share"] == 1
    assert f"100% of the predictions are “{collapse['predicted']}”" in page(site.admin, path)

    ann = desk.of(site.member("ann"))
    [notice] = ann.get()["notices"]
    assert "one class" in notice
    assert collapse["predicted"] not in notice
    shown = page(ann.caller, path).replace("cat, dog, bird", "")
    assert "one class" in shown
    assert f"“{collapse['predicted']}”" not in shown
    check_of(ann, expect=403)
    assert ann.caller.browser.get(f"{path}checks/{desk.pool}/").status_code == 403
    assert ann.claim()

    press(site.member("lead", Role.LEAD), f"{path}checks/{desk.pool}/", "Use 0-1")
    assert desk.get()["notices"] == []


def test_labels_suggest_the_order_of_the_classes_without_a_new_check(site, monkeypatch):
    model = site.add_model(spec=json.dumps({"classes": [*map(other_class, CLASSES)]}))["id"]
    desk = site.add_queue(60, model=model)
    site.import_labels(desk.pool, desk.predicted)
    assert "wrong order" in desk.get()["notices"][0]
    searches = fail_calls(monkeypatch, findings, "suggested_order", None, numbers=[])
    assert (check_of(desk)["suggested_classes"], check_of(desk)["labels"]) == (CLASSES, 0)
    assert searches == []
    assert desk.metrics()["bugs"] == 60

    press(site.admin, f"/models/{model}/", "Apply this order")
    assert (desk.metrics()["bugs"], desk.metrics()["labelled"]) == (0, 60)
    assert desk.get()["notices"] == []


def test_a_failed_check_does_not_hold_up_the_queue(site, monkeypatch):
    fail_calls(monkeypatch, sampling, "try_presets", InputError("No luck."), numbers=[1])
    desk = site.add_queue()
    assert desk.claim()
    assert "No luck." in page(site.admin, f"/models/{desk.model}/checks/{desk.pool}/")


def test_a_result_of_an_older_revision_is_not_shown(site, desk, monkeypatch):
    fail_calls(monkeypatch, sampling, "try_presets", InputError("No luck."), numbers=[1])
    site.admin.finish(correct(site.admin, desk.model, scale=1))
    assert (check_of(desk)["revision"], check_of(desk)["samples"]) == (None, [])


def test_a_check_stays_inside_its_project(site):
    other = Site(site.admin, site.admin.post("/projects", name="B", classes=CLASSES)["id"], b"")
    model, pool = site.add_model()["id"], other.add_pool(npz(random_images(2)))["id"]
    site.admin.post(f"/models/{model}/checks/{pool}", expect=400)
    site.admin.get(f"/models/{model}/checks/{pool}", expect=404)
    assert site.admin.browser.post(f"/models/{model}/checks/", {"pool": pool}).status_code == 404


def test_the_models_page_asks_no_more_of_a_larger_pool(site):
    counts = []
    for size in (10, 100):
        desk = site.add_queue(size)
        site.import_labels(desk.pool, desk.truth)
        drain()
        assert site.admin.browser
        with CaptureQueriesContext(connection) as queries:
            page(site.admin, f"/models/{desk.model}/")
        counts.append(len(queries))
    assert counts[0] == counts[1]
