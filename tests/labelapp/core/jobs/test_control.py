from datetime import timedelta

from django.utils import timezone

from labelapp.core.jobs import presence
from labelapp.core.jobs.models import Job, Lane, Step, Worker
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Entry
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.workflows.importing import images as importing
from labelapp.workflows.scoring import chunks, retraining
from prioritization.errors import InputError
from tests.labelapp.helpers import CLASSES, Caller, drain, fail_calls, npz, stored_files
from tests.models import random_images
from tests.steps import run_next


def act(caller, action, started, **options):
    return caller.post(f"/jobs/{started['job']}/{action}", **options)


def test_an_import_cancelled_midway_leaves_nothing_and_its_dependant_says_why(site, monkeypatch):
    model = site.add_model()["id"]
    files = stored_files()
    monkeypatch.setattr(importing, "PACK_FILES", 4)
    pool = site.send_pool(npz(random_images(12)))
    queue = site.admin.post("/queues", model=model, pool=pool["id"])
    report = Work.report

    def cancel_once_images_are_in(work, done, total):
        if Entry.objects.exists():
            act(site.admin, "cancel", pool)
        report(work, done, total)

    monkeypatch.setattr(Work, "report", cancel_once_images_are_in)
    assert site.admin.finish(pool, "cancelled")["error"] == "Cancelled by admin."
    assert (Entry.objects.count(), stored_files()) == (0, files)
    assert site.admin.job(queue)["error"].endswith("did not succeed. Cancelled by admin.")
    assert "Upload the file again" in act(site.admin, "retry", pool, expect=409)["detail"]
    assert "did not succeed" in act(site.admin, "retry", queue, expect=409)["detail"]


def test_cancelled_scoring_resumes_without_scoring_anything_twice(site, monkeypatch, settings):
    settings.CHUNK_IMAGES = 4
    desk = site.send_queue(12)
    scored = fail_calls(monkeypatch, chunks, "run_stages", None, numbers=())
    run_next(Lane.RANKING)
    run_next(Lane.INFERENCE)
    act(site.member("lead", Role.LEAD), "cancel", desk.started, expect=403)
    assert act(site.admin, "cancel", desk.started)["state"] == "cancelled"
    drain()
    assert len(scored) == 1
    retried = site.admin.finish(act(site.admin, "retry", desk.started))
    assert (len(scored), len(desk.claim(12))) == (3, 12)
    for action, started in (("retry", desk.started), ("retry", retried), ("cancel", retried)):
        act(site.admin, action, started, expect=409)


def test_a_failed_retrain_is_retried_in_place(site, desk, monkeypatch):
    fail_calls(
        monkeypatch, retraining, "answers_complete_up_to", InputError("No luck."), numbers=[1]
    )
    started = site.admin.finish(desk.post("/retrain"), "failed")
    assert b"No luck." in site.admin.browser.get(f"/projects/{site.project}/jobs/").content
    assert site.admin.get(f"/projects/{site.project}/jobs?state=failed")["count"] == 1
    assert site.admin.finish(act(site.admin, "retry", started))["id"] == started["job"]


def test_a_lead_retries_an_optional_step_that_failed(site, monkeypatch):
    site.add_model()
    # After the sketch and the probes comes the peer.
    fail_calls(monkeypatch, chunks, "run_stages", InputError("Busy."), numbers=[3])
    desk = site.add_queue(method="auto")
    assert (len(Queue.objects.get().job.warnings), Queue.objects.get().ranker.peers) == (1, [])
    desk.of(site.member("ann")).post("/rescore", expect=403)
    lead = desk.of(site.member("lead", Role.LEAD))
    assert lead.caller.finish(lead.post("/rescore"))["warnings"] == []
    assert Queue.objects.get().ranker.peers == ["model.onnx"]


def test_workers_are_seen_by_heartbeat_and_a_silent_lane_is_named(site):
    started = site.send_pool(npz(random_images(2)))
    presence.check_in("ranking@a", [Lane.RANKING])
    assert "No inference worker" in site.admin.job(started)["stalled"]
    presence.check_in("inference@b", [Lane.INFERENCE])
    until = timezone.now() + timedelta(hours=1)
    Step.objects.update(owner="0" * 32, worker="inference@b", available_at=until)
    seen = site.admin.get("/workers")
    assert [each["job_id"] for each in seen["workers"]] == [Job.objects.get().pk, None]
    assert (seen["warnings"], site.admin.job(started)["stalled"]) == ([], None)

    other = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    busy = Caller("outsider", project=other, role=Role.ADMIN).get("/workers")["workers"][0]
    assert (busy["is_busy"], busy["job_id"]) == (True, None)
    site.member("lead", Role.LEAD).get("/workers", expect=403)

    Worker.objects.filter(lane="ranking").update(seen_at=timezone.now() - presence.LOST_AFTER)
    assert b"No ranking worker" in site.admin.browser.get("/jobs/").content
