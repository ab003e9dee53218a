import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from onnx import helper

from labelapp.core.jobs.models import Lane
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Entry
from labelapp.core.projects.models import Category, Project, Role
from labelapp.core.ranking.models import Shard
from labelapp.features.suites import predicting
from tests.labelapp.features.suites.versions import two_versions
from tests.labelapp.helpers import (
    CLASSES,
    Caller,
    Crash,
    drain,
    expire_job_leases,
    fail_calls,
    npz,
    other_class,
    stored_files,
)
from tests.models import random_images, write_graph
from tests.steps import run_next


@pytest.fixture
def versions(site, once, tmp_path, settings):
    settings.CHUNK_IMAGES = 16
    return once(lambda: two_versions(site, tmp_path))


@pytest.fixture
def suite(site, versions):
    return site.admin.post("/suites", name="Release", pool=versions.pool)["id"]


@pytest.fixture
def new(site, versions):
    return site.add_model(versions.new_file.read_bytes(), parent=versions.old)["id"]


def run(site, suite, model, **options):
    started = site.admin.finish(site.admin.post(f"/suites/{suite}/runs", model=model, **options))
    return site.admin.get(f"/suite-runs/{started['id']}")


def totals(report):
    parts = ("classes", "exposed", "unexposed", "rows_missing")
    return {key: value for key, value in report["result"].items() if key not in parts}


def delete(site, noun, pk):
    path = f"/{noun}s/{pk}/delete"
    return " ".join(site.admin.post(path, confirm=site.admin.get(path)["confirm"])["stays"])


def test_a_run_counts_what_changed_since_the_parent(site, versions, suite, new, monkeypatch):
    calls = fail_calls(monkeypatch, predicting, "predict", None, numbers=())
    fail_calls(monkeypatch, Work, "finish", Crash, numbers=(1, 3))
    started = site.admin.post(f"/suites/{suite}/runs", model=new)
    path = f"/suite-runs/{started['id']}"
    for _ in range(2):
        with pytest.raises(Crash):
            drain()
        expire_job_leases()
        assert site.admin.get(path)["result"] is None
        site.admin.get(f"{path}/images", expect=409)
    drain()

    report = site.admin.get(path)
    assert report["baseline"]["id"] == versions.old
    assert totals(report) == versions.counts()
    assert min(versions.counts().values()) > 0
    assert {row["label"] for row in report["result"]["classes"]} == set(versions.labels.values())
    for row in report["result"]["classes"]:
        assert row.items() > versions.counts(row["label"]).items()
        fixed = site.admin.get(f"{path}/images?change=fixed&class_id={row['class_id']}")["items"]
        assert [each["file_name"] for each in fixed] == versions.names(False, True, row["label"])
    regressed = site.admin.get(f"{path}/images?offset=1&limit=3")["items"]
    assert [(each["file_name"], each["predicted"], each["label"]) for each in regressed] == [
        (name, versions.new_says[name], versions.labels[name])
        for name in versions.names(True, False)[1:4]
    ]

    alone = totals(run(site, suite, versions.old))
    assert (alone["accuracy"], alone["regressed"]) == (versions.counts()["baseline_accuracy"], None)
    # Each model saw the suite's images only, and once, through both crashes and the second run.
    assert sum(len(images) for _, images in calls) == 2 * 40
    assert not Shard.objects.exists()

    # A corrected spec is run anew, and its outputs are mapped by name.
    changes = {"classes": [other_class(name) for name in CLASSES]}
    site.admin.http.patch(f"/api/v1/models/{new}/spec", changes, "application/json")
    versions.new_says = {name: other_class(said) for name, said in versions.new_says.items()}
    assert totals(run(site, suite, new)) == versions.counts()
    assert site.admin.get(path) == report


def test_corrections_renames_and_deletions_change_no_figure(site, versions, suite, new):
    before, (first, second, *_) = run(site, suite, new), versions.names(True, False)
    for name, body in ((first, {"label": versions.new_says[first]}), (second, {})):
        image = Entry.objects.get(file_name=name).image_id
        site.admin.post(f"/images/{image}/review", **(body or {"outcome": "cannot_tell"}))
    cat = Category.objects.get(name="cat").pk
    site.admin.http.patch(f"/api/v1/classes/{cat}", {"name": "lynx"}, "application/json")
    assert "The suite Release, with all its images" in delete(site, "pool", versions.pool)

    told = site.admin.get(f"/suites/{suite}")
    assert (told["images"], told["corrected"], told["unsettled"]) == (40, 1, 1)
    assert told["classes"]["lynx"] == list(versions.labels.values()).count("cat")
    twin = site.add_model(versions.new_file.read_bytes())["id"]
    assert totals(run(site, suite, twin, baseline=versions.old)) == versions.counts()

    # Deleting a baseline cancels the run that needs it, and keeps those that have ended.
    unfinished = site.admin.post(
        f"/suites/{suite}/runs", model=site.add_model()["id"], baseline=versions.old
    )
    run_next(Lane.INFERENCE)
    assert "2 suite runs" in delete(site, "model", versions.old)
    site.admin.finish(unfinished, "cancelled")
    delete(site, "model", new)
    after = site.admin.get(f"/suite-runs/{before['id']}")
    assert (totals(after), after["model"]) == (totals(before), before["model"] | {"id": None})
    page = site.admin.browser.get(f"/suite-runs/{before['id']}/").text
    assert f"(v{before['model']['number']}) on Release" in page
    for words in ("1 of these labels has been corrected", "Now labelled", "No longer settled"):
        assert words in page
    assert "&lt;b&gt;&amp;" in page
    assert "<b>&" not in page

    doomed = site.admin.post(f"/suites/{suite}/runs", model=twin)
    delete(site, "suite", suite)
    site.admin.finish(doomed, "cancelled")
    site.admin.get(f"/suites/{suite}", expect=404)


def test_a_cancelled_run_resumes_with_the_spec_that_it_began_with(site, versions, suite, new):
    started = site.admin.post(f"/suites/{suite}/runs", model=new)
    for _ in range(2):
        run_next(Lane.INFERENCE)
    site.admin.post(f"/jobs/{started['job']}/cancel")
    changes = {"classes": [other_class(name) for name in CLASSES]}
    site.admin.http.patch(f"/api/v1/models/{new}/spec", changes, "application/json")
    site.admin.post(f"/projects/{site.project}/classes", name="fish")
    drain()
    assert site.admin.get(f"/models/{new}")["revision"] == 2
    site.admin.finish(site.admin.post(f"/jobs/{started['job']}/retry") | started)
    report = site.admin.get(f"/suite-runs/{started['id']}")
    assert (report["model"]["revision"], totals(report)) == (1, versions.counts())


def test_a_model_that_gives_nan_is_not_right_on_the_first_class(site, tmp_path):
    # NaN only where the pixels sum to about 1, as on no trial image.
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w", "b"], ["sum"]),
        helper.make_node("Abs", ["sum"], ["distance"]),
        helper.make_node("Sub", ["distance", "near"], ["margin"]),
        helper.make_node("Sqrt", ["margin"], ["y"]),
    ]
    weights = {"w": np.ones((64, 3), np.float32), "b": np.float32([-1, 1, 2])}
    weights["near"] = np.float32(0.1)
    file = write_graph(tmp_path / "nan.onnx", nodes, weights, ["N", 1, 8, 8])
    model = site.add_model(file.read_bytes())["id"]
    pool = site.add_pool(npz(np.full((1, 8, 8), 4, np.uint8), labels=[0]))["id"]
    suite = site.admin.post("/suites", name="Night", pool=pool)["id"]
    started = site.admin.post(f"/suites/{suite}/runs", model=model)
    run = site.admin.finish(started)["id"]
    assert site.admin.get(f"/suite-runs/{run}")["result"]["accuracy"] == 0
    assert "(no prediction)" in site.admin.browser.get(f"/suite-runs/{run}/").text


def test_freezing_takes_bugs_or_says_why_it_cannot(site, versions, suite, new):
    def refusal(expect=409, **body):
        body = {"name": "Bugs", "pool": versions.pool} | body
        return site.admin.post("/suites", expect, **body)["detail"]

    assert "already" in refusal(name="Release")
    assert "control character" in refusal(400, name="a\0")
    assert "not been scored" in refusal(bugs_of=versions.old)
    site.send_labels(versions.pool, versions.labels)
    assert "still running" in refusal()
    assert "no settled label" in refusal(pool=site.add_pool(npz(random_images(1, seed=7)))["id"])
    site.admin.post(f"/suites/{suite}/runs", 400, model=new, baseline=new)
    broken = site.add_model(b"no model", expect="failed")["id"]
    site.admin.post(f"/suites/{suite}/runs", 409, model=new, baseline=broken)

    queue = site.add_queue(model=versions.old, pool=versions.pool).id
    form = {"name": "Bugs", "pool": versions.pool, "bugs_of": versions.old}
    site.admin.browser.post(f"/projects/{site.project}/suites/new/", form)
    delete(site, "queue", queue)
    bugs = site.admin.get(f"/projects/{site.project}/suites")[0]
    found, expected = totals(run(site, bugs["id"], new)), versions.counts()
    assert found["baseline_accuracy"] == 0
    assert (found["fixed"], found["wrong"]) == (expected["fixed"], expected["still_wrong"])

    delete(site, "project", site.project)
    assert not Project.objects.exists()
    assert stored_files() == []


def test_only_the_projects_leads_reach_a_suite(site, versions, suite, new):
    started = run(site, suite, new)["id"]
    other = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    outsider = Caller("outsider", project=other, role=Role.ADMIN)
    lead = site.member("lea", Role.LEAD)
    pages = [f"/projects/{site.project}/suites", f"/suites/{suite}", f"/suite-runs/{started}"]
    for caller, status in ((site.member("ann"), 403), (outsider, 404), (lead, 200)):
        for path in (*pages, f"/suites/{suite}/runs", f"/suite-runs/{started}/images"):
            caller.get(path, status)
        for path in (*pages, f"{pages[0]}/new"):
            assert caller.browser.get(f"{path}/").status_code == status
        caller.post("/suites", status, name="Mine", pool=versions.pool)
        caller.post(f"/suites/{suite}/runs", status, model=new)
    foreign = site.admin.upload(f"/projects/{other}/models", site.model_file, "m.onnx")["id"]
    site.admin.post(f"/suites/{suite}/runs", 400, model=new, baseline=foreign)
    site.admin.post("/suites", 400, name="Mixed", pool=versions.pool, bugs_of=foreign)

    def queries(query):
        with CaptureQueriesContext(connection) as captured:
            assert lead.browser.get(f"/suite-runs/{started}/{query}").status_code == 200
        return len(captured)

    assert queries("?change=regressed") == queries("?change=still_wrong&class_id=0")
    site.admin.post(f"/projects/{site.project}/archive")
    lead.post("/suites", 423, name="Late", pool=versions.pool)
    lead.post(f"/suites/{suite}/runs", 423, model=new)
