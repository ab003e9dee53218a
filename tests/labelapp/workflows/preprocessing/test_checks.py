import base64
import io
import json

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from labelapp.core.classifiers.models import Check
from labelapp.core.jobs.models import Lane
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue, Shard
from labelapp.workflows.preprocessing import findings, sampling
from prioritization.classifiers.clues import nearest_neighbours
from prioritization.errors import InputError
from prioritization.signals.encoder import Encoder
from tests.encoders import write_encoder
from tests.labelapp.features.classifiers.calls import correct, page, press
from tests.labelapp.helpers import CLASSES, Site, drain, fail_calls, logits_of, npz, other_class
from tests.models import random_images
from tests.steps import run_next


def check_of(desk, **options):
    return desk.caller.get(f"/models/{desk.model}/checks/{desk.pool}", **options)


def label(caller, queue, count, truth):
    """Returns the file names."""
    items = caller.post(f"/queues/{queue}/claim", count=count)["items"]
    for item in items:
        name = str(truth[int(item["file_name"])])
        caller.post(f"/queues/{queue}/labels", item=item["id"], label=name)
    return [item["file_name"] for item in items]


def real_site(site, shared_data, model, images):
    """With the ids of the model, which has no spec, and of the pool."""
    project = site.admin.post("/projects", name="Real", classes=list("0123456789"))["id"]
    real = Site(site.admin, project, (shared_data / "models" / model).read_bytes())
    return real.add_model()["id"], real.add_pool(npz(images))["id"]


def test_a_missing_spec_is_seen_with_no_labels_and_a_few_choose_the_fix(site, shared_data):
    admin, data = site.admin, np.load(shared_data / "images" / "cifar10_test.npz")
    images, truth = data["images"][:128], data["labels"][:128]
    model, pool = real_site(site, shared_data, "cifar10_resnet20.onnx", images)
    queue = admin.finish(admin.post("/queues", model=model, pool=pool, method="deepgini"))["id"]
    check = f"/models/{model}/checks/{pool}"
    found = admin.get(check)
    assert (found["state"], found["recommended"], found["labels"]) == ("wrong", None, 0)
    assert "probably wrong" in admin.get(f"/queues/{queue}")["notices"][0]
    assert "encoder (this install has turned it off)" in found["evidence_not_used"][0]
    assert "No warning" not in page(admin, f"/models/{model}/")

    for _ in range(3):
        if wanted := admin.get(check)["to_label"]:
            assert admin.post(f"{check}/labels") == {"queue": queue, "images": len(wanted)}
            assert admin.get(check)["labels_waiting"] == len(wanted)
            assert label(admin, queue, len(wanted), truth) == wanted
    assert admin.get(check)["recommended"] == "ImageNet"
    admin.post(f"{check}/labels", expect=409)


@pytest.mark.parametrize("classes", ["1234567890", "0125436789"])
def test_a_wrong_class_order_neither_passes_nor_brings_a_preset(site, shared_data, classes):
    admin, data = site.admin, np.load(shared_data / "images" / "cifar10_test.npz")
    spec = json.loads((shared_data / "models" / "cifar10_vgg16.json").read_text())
    project = admin.post("/projects", name="Real", classes=list("0123456789"))["id"]
    real = Site(admin, project, (shared_data / "models" / "cifar10_vgg16.onnx").read_bytes())
    model = real.add_model(spec=json.dumps(spec | {"classes": list(classes)}))["id"]
    pool = real.add_pool(npz(data["images"][5000:5200], labels=data["labels"][5000:5200]))["id"]
    admin.finish(admin.post(f"/models/{model}/checks/{pool}"))
    found = admin.get(f"/models/{model}/checks/{pool}")
    assert (found["state"], found["recommended"]) == ("wrong", None)
    assert "wrong order" in found["summary"]


def test_a_real_model_is_given_its_preset_and_no_label_is_lost(site, shared_data):
    admin, data = site.admin, np.load(shared_data / "images" / "mnist_test.npz")
    images, truth = data["images"][:300], data["labels"][:300]
    model, pool = real_site(site, shared_data, "mnist-12-int8.onnx", images)
    queue = admin.finish(admin.post("/queues", model=model, pool=pool, method="deepgini"))["id"]
    check = f"/models/{model}/checks/{pool}"
    assert admin.get(check)["recommended"] is None

    label(admin, queue, 50, truth)
    admin.finish(admin.post(check))
    found, before = admin.get(check), admin.get(f"/queues/{queue}/metrics")
    assert (found["recommended"], found["labels"], found["ranked"]) == ("0-255", 50, True)
    assert found["summary"].endswith("is recommended, on 300 images and 50 labels.")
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


def test_the_check_runs_again_when_a_small_pool_has_grown(site):
    desk = site.add_queue(20)
    assert check_of(desk)["state"] == "not_checked"
    added = npz(random_images(40, seed=9))
    site.admin.finish(site.admin.upload(f"/pools/{desk.pool}/images", added, "more.npz"))
    assert (check_of(desk)["images"], check_of(desk)["state"]) == (60, "passed")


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
    assert check_of(desk)["state"] == "not_checked"
    assert "has not been checked" in desk.get()["notices"][0]


def test_too_few_images_are_not_checked_until_they_have_labels(site):
    model, pool = site.add_model()["id"], site.add_pool(npz(random_images(30)))["id"]
    site.admin.finish(site.admin.post(f"/models/{model}/checks/{pool}"))
    shown = page(site.admin, f"/models/{model}/")
    assert "Not checked" in shown
    assert "No warning" not in shown

    press(site.admin, f"/models/{model}/", "Label 20 images")  # It has to start a queue.
    truth = np.array(CLASSES)[logits_of(site.model_file, random_images(30)).argmax(axis=1)]
    label(site.admin, Queue.objects.get(model=model).pk, 20, truth)
    assert site.admin.get(f"/models/{model}/checks/{pool}")["state"] == "passed"


def test_the_check_starts_after_the_first_ranking_and_works_in_short_steps(site, monkeypatch):
    opened, run = [], sampling.try_presets

    def watched(*arguments, **options):
        opened.append(not Queue.objects.filter(ranker=None).exists())
        return run(*arguments, **options)

    monkeypatch.setattr(sampling, "try_presets", watched)
    monkeypatch.setattr(sampling, "_STEP_SECONDS", 0)
    desk = site.add_queue(70)
    assert (opened, check_of(desk)["images"]) == ([True] * 3, 70)
    site.admin.finish(site.admin.post(f"/models/{desk.model}/checks/{desk.pool}"))
    assert len(opened) == 3  # The outputs are kept.


def test_a_check_gives_way_to_another_projects_work_in_the_middle_of_a_batch(site, monkeypatch):
    project = site.admin.post("/projects", name="B", classes=CLASSES)["id"]
    other = Site(site.admin, project, site.model_file)
    model, pool = other.add_model()["id"], other.add_pool(npz(random_images(12)))["id"]
    desks, events, run = [], [], sampling.try_presets

    def watched(*arguments, **options):
        if not desks:
            desks.append(other.send_queue(model=model, pool=pool))
            run_next(Lane.RANKING)  # which plans its chunks
        trial = run(*arguments, **options)
        events.append(Shard.objects.filter(segment__pool=pool).exists())
        return trial

    monkeypatch.setattr(sampling, "try_presets", watched)
    desk = site.add_queue(70)
    assert events == [True] * 4
    assert check_of(desk)["images"] == 70


def test_the_encoder_goes_on_where_the_last_step_left_off(site, settings, tmp_path, monkeypatch):
    model, pool = site.add_model()["id"], site.add_pool(npz(random_images(50)))["id"]
    write_encoder(tmp_path)
    settings.ENCODER = str(tmp_path)
    monkeypatch.setattr(sampling, "_STEP_SECONDS", 0)
    calls = fail_calls(monkeypatch, Encoder, "embed", None, numbers=[])
    site.admin.finish(site.admin.post(f"/models/{model}/checks/{pool}"))
    assert [len(images) for _, images in calls] == [8] * 6 + [2]
    kept = Check.objects.get(model=model).trial
    vectors = Encoder(str(tmp_path)).embed(random_images(50)[kept["drawn"]])
    assert (kept["neighbours"] == nearest_neighbours(vectors)).mean() > 0.9


def test_the_encoder_is_used_where_it_loads(site, settings, tmp_path):
    model, pool = site.add_model()["id"], site.add_pool(npz(random_images(50)))["id"]
    check = f"/models/{model}/checks/{pool}"
    settings.ENCODER = str(tmp_path / "encoder")
    site.admin.finish(site.admin.post(check))
    assert "encoder (it could not be run)" in site.admin.get(check)["evidence_not_used"][0]
    write_encoder(tmp_path / "encoder")
    site.admin.finish(site.admin.post(check))
    assert "agreement with the encoder" in site.admin.get(check)["evidence_used"]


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
