import csv
import io
import json

import numpy as np
import pytest

from labelapp.core.jobs.models import Lane
from labelapp.core.labeling.models import Label
from labelapp.core.pools.models import ExportedLabel
from labelapp.core.projects.models import Role
from labelapp.features.robustness import verifying
from labelapp.features.robustness.models import Attempt, Target
from labelapp.ops.demo import road_signs
from labelapp.ops.demo.photographs import photographs
from labelapp.ops.demo.signs import SIGNS
from labelapp.ops.demo.training import train, untrained
from tests.labelapp.features.robustness import linear
from tests.labelapp.features.robustness.linear import Check, radii
from tests.labelapp.helpers import (
    CLASSES,
    Caller,
    Crash,
    expire_job_leases,
    fail_calls,
    npz,
    stored_files,
)
from tests.steps import run_next


def true_counts(epsilon):
    robust = sum(radius > epsilon for radius in radii().values())
    return robust, 0, len(radii()) - robust


def correct_spec(lead, model, **changes):
    url = f"/api/v1/models/{model}/spec"
    lead.finish(lead.http.patch(url, changes, "application/json").json())


def test_figures_are_exact_and_follow_labels_and_the_spec(site, lead, model, pool):
    check = Check.start(lead, model, pool, epsilons=[8, 0.5, 3]).finish()
    assert [check.counts(each) for each in (0, 0.5, 3, 8)] == [
        true_counts(each) for each in (0, 0.5, 3, 8)
    ]
    assert 0 < true_counts(8)[0] < true_counts(3)[0] < true_counts(0)[0] == 7
    lines = list(csv.DictReader(io.StringIO(check.download("/export.csv").decode())))
    assert [each["state"] for each in lines if each["file_name"] == "0"] == ["misclassified"]
    assert ExportedLabel.objects.count() == len({each["file_name"] for each in lines})
    for each in (line for line in lines if line["verdict"]):
        is_robust = radii()[each["file_name"]] > float(each["epsilon"])
        assert each["verdict"] == ("verified" if is_robust else "falsified")

    # The wrong image turns out right, a proved one wrong, and a third loses its label.
    proved = max(radii(), key=radii().get)
    swapped = {"0": CLASSES[linear.LABELS[0] - 1], proved: CLASSES[linear.LABELS[int(proved)] - 1]}
    site.import_labels(pool, swapped)
    weakest = sorted(radii(), key=radii().get)[1]
    Label.objects.filter(image__entries__file_name=weakest).update(state="disputed", category=None)
    assert check.counts(8) == (true_counts(8)[0] - 1, 1, true_counts(8)[2] - 1)
    assert (check.images()[proved]["runs"], check.figures()["left_out"]) == ([], 1)
    lead.finish(check.post("/continue"))
    assert check.counts(8)[1] == check.figures()["pending"] == 0
    check.post("/continue", expect=409)

    correct_spec(lead, model, input_mutants=3)
    assert "Certified accuracy" in check.page()
    correct_spec(lead, model, mean=0.1)
    assert check.figures() is None
    assert "Certified accuracy" not in check.page()
    for route in ("/images", "/export.csv"):
        lead.get(check.path + route, expect=409)
    check.post("/send", expect=409)
    assert Check(lead, check.post("/continue")).finish().figures()["images"] == 7


def test_a_search_brackets_the_radius_and_an_odd_operator_is_never_verified(
    site, lead, model, pool, tmp_path
):
    named = {"file_names": ["1", "2"]}
    for mode in ("radius", "search"):
        for name, image in (
            Check.start(lead, model, pool, mode=mode, **named).finish().images().items()
        ):
            assert image["proved_to"] <= radii()[name] <= image["broken_from"]
            assert image["broken_from"] < 1.05 * image["proved_to"]

    curved = site.add_model(linear.model_file(tmp_path, activation="Tanh"))["id"]
    check = Check.start(lead, curved, pool, epsilons=[0.01], **named).finish()
    assert check.counts(0.01) == (0, 2, 0)
    assert "Tanh" in check.page()


def test_a_tie_is_broken_at_zero_and_a_counterexample_outranks_a_proof(site, lead, pool, tmp_path):
    dead = site.add_model(linear.model_file(tmp_path, 0 * linear.WEIGHTS))["id"]
    check = Check.start(lead, dead, pool, epsilons=[1]).finish()
    assert check.figures()["misclassified"] < 8
    assert check.counts(0) == check.counts(1) == (0, 0, 8)

    target = Attempt.objects.first().target
    target.attempts.create(epsilon=0.5, verdict="verified", seconds=0, nodes=1)
    assert check.images()[target.entry.file_name]["proved_to"] is None


def test_a_model_of_uint8_pixels_is_broken_in_whole_levels_only(site, lead, pool, tmp_path):
    model = site.add_model(linear.model_file(tmp_path, dtype=np.uint8))["id"]
    name, radius = max(radii().items(), key=lambda each: each[1])
    epsilons = [int(radius) + 0.9, int(radius) + 1.9]
    check = Check.start(lead, model, pool, epsilons=epsilons, file_names=[name]).finish()
    image = check.images()[name]
    assert [run["verdict"] for run in image["runs"]] == ["unknown", "falsified"]
    assert image["broken_from"] == int(radius) + 1


def test_a_check_resumes_after_a_crash_and_a_cancel_keeps_what_is_finished(
    site, lead, model, pool, monkeypatch
):
    real = verifying.verify
    check = Check.start(lead, model, pool, epsilons=[0.01, 60], file_names=["1", "2", "3"])
    assert check.counts(60) == (0, 3, 0)
    calls = fail_calls(monkeypatch, verifying, "verify", Crash, numbers={2})
    run_next(Lane.VERIFYING)
    with pytest.raises(Crash):
        run_next(Lane.VERIFYING)
    expire_job_leases()
    run_next(Lane.VERIFYING)
    assert (len(calls), check.counts(0.01)) == (3, (1, 2, 0))

    def score_and_cancel_meanwhile(*arguments, should_stop, **options):
        assert not should_stop()
        queue = lead.post("/queues", model=model, pool=pool, method="deepgini")
        while run_next(Lane.RANKING) or run_next(Lane.INFERENCE):
            pass
        assert lead.job(queue)["state"] == "done"
        check.post("/cancel")
        assert should_stop()
        return real(*arguments, should_stop=should_stop, **options)

    kept = [name for name in stored_files() if name.startswith("robustness")]
    monkeypatch.setattr(verifying, "CANCEL_POLL_SECONDS", -1)
    monkeypatch.setattr(verifying, "verify", score_and_cancel_meanwhile)
    check.finish("cancelled")
    assert (Attempt.objects.count(), check.counts(0.01), check.counts(60)) == (
        2,
        (1, 2, 0),
        (0, 2, 1),
    )
    assert [name for name in stored_files() if name.startswith("robustness")] == kept
    assert "2 of 3 images are not verified yet" in check.page()

    monkeypatch.setattr(verifying, "verify", real)
    lead.finish(check.post("/continue"))
    assert check.counts(0.01) == (3, 0, 0)
    # As if other workers had overtaken the second image.
    Target.objects.filter(position=1).update(is_finished=False)
    assert [each["verified"] for each in check.figures()["trees"]] == [1]


def test_images_are_chosen_as_asked_and_only_by_leads_of_the_project(site, lead, model, pool):
    def chosen(**options):
        return Check.start(lead, model, pool, epsilons=[1], **options).images()

    assert list(chosen(count=4)) == list(chosen(count=4)) != list(chosen(count=4, seed=1))
    assert sorted(each["label"] for each in chosen(count=1, per_class=True).values()) == sorted(
        CLASSES
    )
    assert {each["label"] for each in chosen(classes=["dog"]).values()} == {"dog"}
    path, other = (
        f"/models/{model}/robustness-checks",
        site.admin.post("/projects", name="Other", classes=CLASSES)["id"],
    )
    foreign = site.admin.upload(f"/projects/{other}/pools", npz(linear.IMAGES), "pool.npz")["id"]
    for cause, body in {
        "from 0.001 to 255": {"epsilons": [float("nan")]},
        "values of ε": {"epsilons": []},
        "give none": {"mode": "search"},
        "seconds": {"seconds": 0},
        "from 1 to 900": {"count": 901},
        "named 'absent'": {"file_names": ["1", "absent"]},
        "one project": {"pool": foreign},
    }.items():
        body = {"pool": pool, "epsilons": [1]} | body
        assert cause in site.admin.post(path, expect=400, **body)["detail"]

    check = Check.start(lead, model, pool, epsilons=[1])
    annotator = site.member("ann")
    for caller, status in ((annotator, 403), (Caller("out", project=other, role=Role.ADMIN), 404)):
        for route in ("", "/images", "/export.csv", "/runs/1/original.png"):
            caller.get(check.path + route, expect=status)
        for route in ("/cancel", "/continue", "/send"):
            caller.post(check.path + route, expect=status)
        caller.get(path, expect=status)
        caller.post(path, expect=status, pool=pool, epsilons=[1])
        caller.post(f"/models/{model}/reverify", expect=status)
        assert caller.http.delete(f"/api/v1{check.path}").status_code == status
        assert caller.browser.get(f"/robustness/{check.started['id']}/").status_code == status
    assert "Check robustness" in lead.browser.get(f"/models/{model}/").text
    assert "Check robustness" not in annotator.browser.get(f"/models/{model}/").text


def test_the_demos_model_is_verified_at_a_small_epsilon(site):
    taken = list(photographs("few", 3, road_signs.INPUT_SIDE, ["sun"]))
    images = np.array([each.image for each in taken])
    labels = np.array([list(SIGNS).index(each.sign) for each in taken])
    site.project = site.admin.post("/projects", name="Signs", classes=list(SIGNS))["id"]
    weights = train(untrained(3, road_signs.INPUT_SIDE), images, labels, road_signs.SPEC, steps=20)
    spec = json.dumps(road_signs.SPEC.stated())
    model = site.admin.upload(f"/projects/{site.project}/models", weights, spec=spec)
    pool = linear.add_labelled_pool(site, images, labels)
    check = Check.start(site.admin, model["id"], pool, epsilons=[0.1], seconds=600).finish()
    assert check.counts(0.1) == check.counts(0)
    assert check.counts(0.1)[0]
