import json
from unittest.mock import Mock

import numpy as np
import pytest

from labelapp.core.jobs.models import Job, Task
from labelapp.core.jobs.worker import Work
from labelapp.core.ranking.models import Shard
from labelapp.features.dashboards.batches import features
from labelapp.features.dashboards.models import BatchCheck
from labelapp.features.webhooks.models import Delivery
from tests.labelapp.helpers import Crash, archive, drain, expire_job_leases
from tests.models import random_images

IMAGES = random_images(90)


def day(name, rows, light=1.0):
    return {f"{name}/{n}.png": (IMAGES[n] * light).astype(np.uint8) for n in rows}


def add(site, pool, name, rows, light=1.0):
    return site.admin.upload(f"/pools/{pool}/images", archive(day(name, rows, light)), name)


def looks(site, pool):
    return [each["look"] for each in site.admin.get(f"/pools/{pool}/batches")["items"]]


@pytest.fixture
def pool(site, settings):
    settings.CHUNK_IMAGES = 64
    return site.add_pool(archive(day("first", range(50))))["id"]


def test_each_batch_has_its_figures_and_a_dark_one_is_shown(site, pool):
    desk = site.add_queue(day("first", range(50)), pool=pool)
    dashboard = f"/queues/{desk.id}/dashboard/"
    assert "By batch" not in site.admin.browser.get(dashboard).text
    add(site, pool, "monday", range(50, 60))
    add(site, pool, "tuesday", range(60, 75), 0.3)
    drain()
    site.import_labels(pool, desk.truth | dict.fromkeys(day("tuesday", range(60, 75)), "cat"))
    bugs = [row["file_name"].split("/")[0] for row in desk.export() if row["wrong"] == "true"]

    dark, usual, first = desk.get("/batches")["items"]
    assert [each["look"] for each in (dark, usual, first)] == ["flagged", "usual", "first"]
    assert (first["images"], first["bugs"], dark["bugs"]) == (50, 17, bugs.count("tuesday"))
    assert first["accuracy"] == pytest.approx(dict.fromkeys(("estimate", "low", "high"), 33 / 50))
    assert (usual["labelled"], usual["accuracy"]["low"], usual["accuracy"]["high"]) == (0, 0, 1)
    assert "darker" in dark["changes"]
    assert {each["file_name"].split("/")[0] for each in dark["unfamiliar"]} == {"tuesday"}
    for path in (dashboard, f"/queues/{desk.id}/batches/"):
        page = site.admin.browser.get(path).text
        assert "Unlike the earlier ones" in page
        assert dark["unfamiliar"][0]["file_name"] in page
    link = page.split('<td class="end"><a href="')[1].split('"')[0]
    shown = site.admin.browser.get(link).text
    assert ("tuesday/60.png" in shown, "monday/50.png" in shown) == (True, False)
    assert "Label this batch" not in page  # Every image of it has a label.
    assert "By batch" in site.admin.http.get(f"/api/v1/queues/{desk.id}/report.html").text


def test_a_flag_needs_no_model_and_is_announced_once_despite_a_crash(
    site, pool, settings, monkeypatch
):
    settings.WEBHOOK_HOSTS = ["hooks.invalid"]  # Messages are only stored here, and never sent.
    site.admin.post(f"/projects/{site.project}/webhooks", url="https://hooks.invalid/in")
    finish = Work.finish

    def die_once(work):
        if work.step.task == Task.CHECK_BATCHES and work.step.attempts == 1:
            raise Crash
        finish(work)

    monkeypatch.setattr(Work, "finish", die_once)
    added = add(site, pool, "night", range(50, 65), 0.3)
    with pytest.raises(Crash):
        drain()
    expire_job_leases()
    drain()
    assert looks(site, pool) == ["flagged", "first"]
    messages = [json.loads(each.body) for each in Delivery.objects.order_by("id")]
    assert [each["type"] for each in messages] == ["job.finished", "batch.flagged"]
    assert {"pool": pool, "batch": added["id"], "images": 15}.items() <= messages[1]["data"].items()


def test_a_change_stays_flagged_until_a_lead_accepts_it(site, pool):
    add(site, pool, "a", range(50, 70), 0.3)
    second = add(site, pool, "b", range(70, 90), 0.3)
    drain()
    site.admin.http.post(f"/api/v1/pools/{pool}/batches/{second['id']}/accept")
    add(site, pool, "c", range(20), 0.3)
    add(site, pool, "d", range(50, 70))
    drain()
    assert looks(site, pool) == ["usual", "usual", "accepted", "flagged", "first"]


def test_a_request_starts_the_check_that_an_older_batch_lacks(site, pool):
    site.admin.finish(add(site, pool, "a", range(50, 60)))
    BatchCheck.objects.all().delete()
    checks = Job.objects.filter(first_task=Task.CHECK_BATCHES)
    checks.delete()
    for _ in range(2):
        site.admin.get(f"/pools/{pool}/batches", expect=409)
    drain()
    assert (looks(site, pool), checks.count()) == (["usual", "first"], 1)


def test_the_earlier_signals_are_read_only_once(site, pool, monkeypatch):
    site.add_queue(day("first", range(50)), pool=pool, method="auto", second_opinion=False)
    site.admin.finish(add(site, pool, "a", range(50, 60)))
    spy = Mock(wraps=features.files)
    monkeypatch.setattr(features, "files", spy)
    added = site.admin.finish(add(site, pool, "b", range(60, 70)))
    spy.read.assert_called_once_with(Shard.objects.get(segment=added["id"], stage="sketch").file)
    assert looks(site, pool) == ["usual", "usual", "first"]


def test_a_table_that_lacks_the_new_rows_still_gets_the_flag(site, pool):
    rows = "".join(f"{name},cat,0.9\n" for name in day("first", range(50)))
    table = f"file_name,predicted,confidence\n{rows}".encode()
    model = site.admin.upload(f"/projects/{site.project}/models", table, "said.csv")["id"]
    queue = site.admin.post("/queues", model=model, pool=pool, second_opinion=False)["id"]
    drain()
    add(site, pool, "day", range(50, 60))
    add(site, pool, "night", range(60, 75), 0.3)
    drain()
    dark, usual, first = site.admin.get(f"/queues/{queue}/batches")["items"]
    assert (dark["flagged"], usual["flagged"], first["images"]) == (True, False, 50)
    assert (dark["added"], dark["images"], dark["accuracy"]) == (15, 0, None)
    assert "night" in site.admin.browser.get(f"/queues/{queue}/batches/").text
