"""The compare page against numbers computed straight from CIFAR-10's true labels."""

import json
import os
import re

import numpy as np
import onnx
import onnxruntime
import pytest

from labelapp.workflows.queues import services
from prioritization import compression
from tests.labelapp.features.classifiers.calls import page
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.helpers import Desk, Site, npz

# All of them take minutes on two cores.
IMAGES = 10_000 if os.environ.get("ALL_MODELS") else 200


def predictions(model, spec, images):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    pixels = (images / np.float32(255) - np.float32(spec["mean"])) / np.float32(spec["std"])
    batches = np.split(pixels.transpose(0, 3, 1, 2), len(images) // 100)
    name = session.get_inputs()[0].name
    return np.concatenate([session.run(None, {name: x})[0].argmax(axis=1) for x in batches])


def shown(text, name):
    number = re.search(f'id="{name}">(.*?)<', text)[1]
    return float(number.replace(",", "").replace("\N{MINUS SIGN}", "-"))


def test_resnet20_against_its_pruned_and_int8_versions(site, shared_data, monkeypatch, settings):
    monkeypatch.setattr(services, "request_check", lambda *_: None)  # most of the time otherwise
    settings.CHUNK_IMAGES = 1000
    data = np.load(shared_data / "images" / "cifar10_test.npz")
    images, truth = data["images"][:IMAGES], data["labels"][:IMAGES]
    spec = json.loads((shared_data / "models" / "cifar10_resnet20.json").read_text())
    original = onnx.load(shared_data / "models" / "cifar10_resnet20.onnx")
    admin, classes = site.admin, spec["classes"]
    cifar = Site(admin, admin.post("/projects", name="CIFAR-10", classes=classes)["id"], b"")
    old = cifar.add_model(original.SerializeToString(), spec=json.dumps(spec))["id"]
    pool = cifar.add_pool(npz(images))["id"]
    labels = {str(index): classes[each] for index, each in enumerate(truth)}
    before = predictions(original, spec, images)
    was_right, is_right = before == truth, {}

    for model in (compression.prune_onnx(original, 60), compression.quantise_onnx(original)):
        new = cifar.add_model(model.SerializeToString(), parent=old)["id"]
        started = admin.finish(admin.post("/comparisons", old=old, new=new, pool=pool))
        desk, after = Desk(admin, started, new, pool, {}), predictions(model, spec, images)
        desk.truth, is_right[desk.id] = labels, after == truth
        configure(desk, state="open")
        served = desk.label(IMAGES)
        assert (before != after)[list(map(int, served))].all()
        found = admin.get(f"/comparisons/{desk.id}")["difference"]
        assert (found["exact"], found["disagreements"]) == (True, (before != after).sum())
        difference = is_right[desk.id].mean() - was_right.mean()
        assert found["low"] == found["high"] == pytest.approx(difference)
        print(f"{len(served)} labels gave {found}")

    cifar.import_labels(pool, labels)
    assert any((right != was_right).any() for right in is_right.values())
    for comparison, right in is_right.items():
        masks = {
            "fixed": ~was_right & right,
            "regressed": was_right & ~right,
            "still_wrong": ~was_right & ~right,
            "still_right": was_right & right,
        }
        text = page(admin, f"/comparisons/{comparison}/")
        figures = admin.get(f"/comparisons/{comparison}")
        for change, mask in masks.items():
            assert shown(text, change.replace("_", "-")) == figures[change] == mask.sum()
            by_class = {row["label"]: row[change] for row in figures["classes"]}
            assert by_class == {name: (truth[mask] == n).sum() for n, name in enumerate(classes)}
        assert shown(text, "difference") == pytest.approx(100 * (right.mean() - was_right.mean()))
        assert figures["accuracies"] == {"old": was_right.mean(), "new": right.mean()}
        print({key: figures[key] for key in (*masks, "accuracies")})
