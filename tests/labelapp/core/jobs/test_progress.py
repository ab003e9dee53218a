from datetime import timedelta

import pytest

from labelapp.core.jobs import clock, worker
from labelapp.core.jobs.models import Lane, Step, Task
from labelapp.core.jobs.services import start_job
from tests.labelapp.helpers import drain, expire_job_leases
from tests.steps import next_step


@pytest.fixture(autouse=True)
def count_at_once(monkeypatch):
    monkeypatch.setattr(worker, "COUNT_EVERY_SECONDS", 0)


def take():
    return worker.take(next_step(Lane.INFERENCE), "")


def test_a_job_gives_the_images_done_and_the_time_left_in_each_pass(site, monkeypatch):
    steps = [
        Step(task=Task.SCORE_CHUNK, arguments={"stage": stage}, phase=phase, weight=1000)
        for phase, stage in enumerate(["sketch", "probes"])
        for _ in range(2)
    ]
    started, now = {"job": start_job(site.project, "Score", steps).pk}, clock.now()
    assert site.admin.job(started)["progress"] is None
    take().finish()
    work = take()
    work.count(200)
    monkeypatch.setattr(clock, "now", lambda: now + timedelta(seconds=300))
    job = site.admin.job(started)
    assert (job["done"], job["total"]) == (1200, 4000)
    assert job["progress"]["seconds_left"] == pytest.approx(200, abs=5)
    assert job["progress"]["text"] == "Scoring: 1,200 of 2,000 images, about 3 minutes left"

    work.finish()
    take().count(30)
    assert site.admin.job(started)["progress"]["text"] == "Scoring, pass 2: 30 of 2,000 images"
    expire_job_leases()
    take()  # What the lost attempt had done is done again.
    assert site.admin.job(started)["done"] == 2000


def test_scoring_counts_its_images_within_a_chunk(site, monkeypatch):
    seen, count = [], worker.Work.count

    def watched(work, images):
        count(work, images)
        seen.append(site.admin.job(desk.started)["done"])

    monkeypatch.setattr(worker.Work, "count", watched)
    desk = site.send_queue(12)
    drain()
    assert seen == [12]
    assert site.admin.job(desk.started)["progress"] is None


def test_an_import_gives_its_images_too(site):
    started = {"job": start_job(site.project, "Import", [Step(task=Task.IMPORT_SEGMENT)]).pk}
    take().report(40, 150)
    assert site.admin.job(started)["progress"]["text"].startswith("Importing: 40 of 150 images")
