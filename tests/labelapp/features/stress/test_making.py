import json

import numpy as np
import pytest

from labelapp.core.classifiers.loading import classifier_of, predict
from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.models import Answer, Label
from labelapp.core.pools.models import Entry, Image
from labelapp.features.stress import making, planning
from labelapp.features.stress.models import Origin
from tests.labelapp.helpers import (
    CLASSES,
    Crash,
    drain,
    expire_job_leases,
    fail_calls,
    npz,
    other_class,
    stored_files,
)
from tests.models import random_images, write_safetensors_classifier

HALF = {"failure_share": 0.5}


@pytest.fixture
def source(site, once, monkeypatch):
    """A labelled pool of 60, a third of them bugs, and its ONNX model."""
    monkeypatch.setattr(planning, "CHUNK_SOURCES", 30)
    desk = once(site.add_queue, 60)
    once(lambda: site.import_labels(desk.pool, desk.truth))
    return desk


def start(source, scenario="rotate", **options):
    body = {"model": source.model, "pool": source.pool, "scenario": scenario} | options
    return source.caller.post("/stress-pools", **body)


def exported(site, model, pool):
    """The export of a new queue, by file name."""
    return {row["file_name"]: row for row in site.add_queue(model=model, pool=pool).export()}


def self_labelled(site, model, images):
    """A pool on which the model is always right."""
    labels = predict(classifier_of(Revision.objects.get(model=model)), images)
    return site.add_pool(npz(images, labels=labels))["id"]


def test_failures_and_right_images_keep_their_sources_labels(site, source):
    labels_before = list(Label.objects.values())
    made = site.admin.finish(start(source, failure_share=0.3))
    rows = exported(site, source.model, made["id"])
    assert site.admin.get(f"/pools/{made['id']}")["images"] == len(rows)
    groups = Origin.objects.values_list("entry__image__side__group", "source__side__group")
    assert {own == sources for own, sources in groups} == {True}
    for name, row in rows.items():
        kind, original = name.split("/")
        assert row["label"] == source.truth[original[:8]]
        assert kind == "same" or (row["wrong"], source.is_bug(original[:8])) == ("true", False)
    assert any(name.startswith("rotate/") for name in rows)
    assert np.mean([row["wrong"] == "true" for row in rows.values()]) == pytest.approx(
        0.3, abs=0.05
    )
    assert list(Label.objects.values()[:60]) == labels_before
    assert Answer.objects.filter(image__entries__pool=source.pool).count() == 60
    queue = site.add_queue(5, model=source.model, method="actgraph", reference=made["id"])
    assert "ActGraph ranks" in queue.get("/rankers")[-1]["report"]["summary"]


def test_original_takes_every_natural_error_and_copies_no_image(site, source):
    rows = exported(site, source.model, site.admin.finish(start(source, "original", **HALF))["id"])
    assert sorted(row["wrong"] for row in rows.values()) == ["false"] * 20 + ["true"] * 20
    assert Image.objects.count() == 60


@pytest.mark.parametrize(
    ("scenario", "rounding"),
    [("jsma", "nearest"), ("cw", "nearest"), ("cw", "down"), ("mix", "nearest")],
)
def test_attacks_survive_being_saved_and_cropped_again(site, tmp_path, scenario, rounding):
    weights = write_safetensors_classifier(tmp_path / "model.safetensors").read_bytes()
    spec = json.dumps(
        {"resize": 31, "crop": 28, "crop_rounding": rounding, "mean": 0.5, "std": 0.05}
    )
    model = site.add_model(weights, spec=spec)["id"]
    pool = self_labelled(site, model, random_images(12, side=40))
    made = site.admin.post("/stress-pools", model=model, pool=pool, scenario=scenario, **HALF)
    rows = exported(site, model, site.admin.finish(made)["id"])
    found = {(name.split("/")[0], row["wrong"]) for name, row in rows.items()}
    assert found == {(scenario, "true"), ("same", "false")}


def test_a_made_image_that_exists_with_another_label_is_left_out(site, source):
    site.admin.finish(first := start(source))
    entry = Entry.objects.filter(pool=first["id"], file_name__startswith="rotate/").first()
    corrected = other_class(entry.image.label.category.name)
    site.import_labels(first["id"], {entry.file_name: corrected})
    answers = Answer.objects.count()
    second = site.admin.finish(start(source))
    images = [
        set(Entry.objects.filter(pool=each["id"]).values_list("image")) for each in (first, second)
    ]
    assert images[0] - images[1] == {(entry.image_id,)}
    assert Label.objects.get(image=entry.image).category.name == corrected
    assert Answer.objects.count() == answers


def test_a_chunk_that_was_stored_before_a_crash_is_not_stored_twice(site, source, monkeypatch):
    fail_calls(monkeypatch, Work, "finish", Crash, numbers=[2])
    started = start(source)
    with pytest.raises(Crash):
        drain()
    assert Origin.objects.exists()
    expire_job_leases()
    job = site.admin.finish(started)
    names = list(Entry.objects.filter(pool=started["id"]).values_list("file_name", flat=True))
    pool = site.admin.get(f"/pools/{started['id']}")
    assert len(set(names)) == len(names) == pool["images"] == pool["labelled"]
    assert job["done"] == 60


def test_a_failed_job_leaves_nothing(site, source, monkeypatch):
    before = stored_files(), Image.objects.count(), Entry.objects.count(), Answer.objects.count()
    fail_calls(monkeypatch, making, "make_failures", RuntimeError("no memory"), numbers=[2])
    job = site.admin.finish(start(source), "failed")
    after = stored_files(), Image.objects.count(), Entry.objects.count(), Answer.objects.count()
    assert after == before
    assert "no memory" in site.admin.browser.get(f"/pools/{job['id']}/").text


def test_sources_that_give_nothing_fail_with_the_cause(site, source):
    images = random_images(len(CLASSES), seed=5)
    job = site.admin.finish(start(source, pool=site.add_pool(npz(images))["id"]), "failed")
    assert "is labelled" in job["error"]
    pool = self_labelled(site, source.model, images)
    job = site.admin.finish(start(source, "original", pool=pool), "failed")
    assert "no image that the model gets wrong" in job["error"]


def test_bad_options_are_refused(source):
    for options, cause in [
        ({"scenario": "cw"}, "gradients"),
        ({"scenario": "fog"}, "rotate"),
        ({"failure_share": 0}, "above 0"),
        ({"max_images": 0}, "from 1"),
    ]:
        assert cause in start(source, expect=400, **options)["detail"]


def test_flips_change_what_rotate_makes(site, source):
    def made(**options):
        pool = site.admin.finish(start(source, **options))["id"]
        return set(Entry.objects.filter(pool=pool).values_list("image", flat=True))

    assert made() == made() != made(flips=True)
