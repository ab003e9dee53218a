"""A model that gives NaN on some images."""

import numpy as np
import pytest
from onnx import helper

from labelapp.core.classifiers.models import ModelVersion
from tests.labelapp.features.classifiers.calls import page
from tests.labelapp.helpers import CLASSES, drain
from tests.models import random_images, write_graph

BLACK = "cats/black.png"


@pytest.fixture
def dividing(site, tmp_path):
    """It divides each image by its brightest pixel."""
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("ReduceMax", ["flat"], ["top"], axes=[1]),
        helper.make_node("Div", ["flat", "top"], ["scaled"]),
        helper.make_node("Gemm", ["scaled", "w"], ["y"]),
    ]
    weights = {"w": np.random.default_rng(0).normal(size=(64, 3)).astype(np.float32)}
    file = write_graph(tmp_path / "dividing.onnx", nodes, weights, ["N", 1, 8, 8])
    return site.add_model(file.read_bytes())["id"]


def with_a_black_one(count):
    images = {f"{n}.png": each for n, each in enumerate(random_images(count))}
    return images | {BLACK: np.zeros((8, 8), np.uint8)}


def test_the_image_is_named_and_is_a_bug_and_the_rest_are_served(site, dividing):
    desk = site.add_queue(with_a_black_one(20), model=dividing, method="auto")
    [warning] = site.admin.get(f"/jobs/{desk.started['job']}")["warnings"]
    assert f"no prediction, for {BLACK}." in warning
    assert desk.get()["notices"].count(warning) == 1
    assert BLACK not in page(site.admin, f"/queues/{desk.id}/label/")

    [first] = desk.claim()
    feedback = desk.answer(first, CLASSES[0])
    assert (first["file_name"], feedback["predicted"]) == (BLACK, "(no prediction)")
    assert (feedback["wrong"], desk.metrics()["bugs"]) == (True, 1)
    assert len(desk.label(12)) == 12
    desk.retrain()
    assert len(desk.label(20)) == 8

    rows = {row["file_name"]: row for row in desk.export()}
    assert (rows[BLACK]["predicted"], rows[BLACK]["wrong"]) == ("(no prediction)", "true")
    bugs = sum(row["wrong"] == "true" for row in rows.values())
    assert desk.metrics()["accuracy"]["estimate"] == pytest.approx(1 - bugs / 21)
    assert sum(row["misses"] for row in desk.get("/metrics/classes")["items"]) == bugs
    assert desk.get("/bugs?predicted=(no prediction)")["count"] == 1
    for address in ("errors/", "errors/gallery/", "images/20/"):
        assert "(no prediction)" in page(site.admin, f"/queues/{desk.id}/{address}")
    page(site.admin, f"/api/v1/queues/{desk.id}/report.html")
    site.admin.browser.post(f"/queues/{desk.id}/images/20/graph/")
    drain()
    assert "so it has no graph" in page(site.admin, f"/queues/{desk.id}/images/20/")

    sound = site.add_queue(with_a_black_one(20), pool=desk.pool, method="auto")
    site.import_labels(desk.pool, {BLACK: CLASSES[0]})
    ids = {"old": dividing, "new": sound.model, "pool": desk.pool}
    comparison = site.admin.finish(site.admin.post("/comparisons", **ids))["id"]
    found = site.admin.get(f"/comparisons/{comparison}")
    assert found["fixed"] + found["still_wrong"] == bugs
    assert BLACK in page(site.admin, f"/comparisons/{comparison}/")


@pytest.mark.parametrize("method", ["auto", "deepgini"])
def test_a_pool_on_which_it_always_fails_still_opens(site, dividing, method):
    desk = site.add_queue(with_a_black_one(0), model=dividing, method=method)
    assert desk.answer(desk.claim()[0], CLASSES[0])["wrong"]
    assert desk.metrics()["accuracy"]["high"] == 0


def test_an_outdated_warning_names_no_file_on_the_desk(site, dividing):
    desk = site.add_queue(with_a_black_one(2), model=dividing)
    ModelVersion.objects.update(name="Renamed")
    assert BLACK not in page(site.admin, f"/queues/{desk.id}/label/")
    assert sum(BLACK in each for each in desk.get()["notices"]) == 1
