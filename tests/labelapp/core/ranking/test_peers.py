import json

import numpy as np
import pytest

from labelapp.core.ranking.models import Shard
from labelapp.workflows.scoring import chunks
from tests.labelapp.helpers import CLASSES, fail_calls, logits_of, npz
from tests.models import random_images, write_onnx_classifier

IMAGES = random_images(12)


@pytest.fixture
def add_peer(site, tmp_path):
    """Returns the new model's id, and the names of the classes that it predicts."""

    def add(name, classes=CLASSES, images=IMAGES):
        file = write_onnx_classifier(tmp_path / name, classes=len(classes), seed=ord(name[0]))
        spec = json.dumps({"classes": classes})
        model = site.add_model(file.read_bytes(), name=name, spec=spec)["id"]
        return model, np.array(classes)[logits_of(file.read_bytes(), images).argmax(axis=1)]

    return add


def peers_of(desk):
    return desk.get("/rankers")[-1]["peers"]


def test_a_peers_classes_are_matched_by_name(site, add_peer, ranked_with):
    images = random_images(100)
    _, said = add_peer("other", ["bird", "cat", "dog"], images)
    own, _ = add_peer("tested", ["dog", "cat"])
    reference = site.add_pool(npz(images[80:], labels=[0, 1] * 10))["id"]
    site.add_queue(80, model=own, method="auto", reference=reference)
    given = np.vstack([ranked_with[each]["peer_predicted"] for each in ("pool", "reference")])[:, 0]
    assert set(said) == set(CLASSES)
    assert [{0: "dog", 1: "cat"}.get(each, "bird") for each in given] == said.tolist()


def test_existing_predictions_are_reused_and_only_the_newest_three_scored(site, desk, add_peer):
    for name in "abcd":
        add_peer(name)
    later = site.add_queue(pool=desk.pool, method="auto")
    assert peers_of(later) == ["d", "c", "b", "model.onnx"]
    assert Shard.objects.filter(stage="predicted").count() == 3


def test_a_retrain_picks_up_a_new_model(site, add_peer):
    desk = site.add_queue(method="auto")
    assert peers_of(desk) == []
    add_peer("newer")
    desk.retrain()
    assert peers_of(desk) == ["newer"]


def test_a_pruned_or_int8_copy_is_no_peer_but_has_its_parent_for_one(site, add_peer):
    other, _ = add_peer("other")
    copy = site.admin.finish(site.admin.post(f"/models/{other}/derive", int8=True))["id"]
    desk = site.add_queue(method="auto")
    assert peers_of(desk) == ["other"]
    assert "other" in peers_of(site.add_queue(model=copy, pool=desk.pool, method="auto"))


def test_a_peer_that_fails_is_left_out_and_not_tried_again(site, add_peer, monkeypatch):
    add_peer("sound")
    add_peer("broken")
    calls = fail_calls(monkeypatch, chunks, "run_stages", RuntimeError("no kernel"), numbers=[3])
    desk = site.add_queue(method="auto")
    (warning,) = site.admin.job(desk.started)["warnings"]
    assert "broken" in warning
    assert "no kernel" in warning
    desk.retrain()
    assert peers_of(desk) == ["sound"]
    assert [stage for (stage,), *_ in calls] == ["sketch", "probes", "predicted", "predicted"]


def test_other_methods_score_no_peers(site, add_peer):
    add_peer("other")
    site.add_queue(method="act").retrain()
    assert Shard.objects.count() == 1


def test_a_peer_does_not_object_to_a_class_that_it_lacks(site, add_peer, ranked_with):
    _, said = add_peer("narrow", ["dog", "cat"], random_images(80))
    site.add_queue(80, method="auto")
    own = np.array(CLASSES)[ranked_with["pool"]["predicted"]]
    given = np.array(CLASSES)[ranked_with["pool"]["peer_predicted"][:, 0]]
    assert "bird" in own
    assert (own != given).any()
    assert given.tolist() == np.where(own == "bird", own, said).tolist()


def test_a_model_with_none_of_the_tested_classes_is_no_peer(site, add_peer):
    site.project = site.admin.post("/projects", name="Zoo", classes=[*CLASSES, "fox"])["id"]
    add_peer("other", ["bird", "fox"])
    own, _ = add_peer("tested", ["cat", "dog"])
    assert peers_of(site.add_queue(model=own, method="auto")) == []
