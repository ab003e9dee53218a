"""A large pool's dashboard shows what a worker last derived, and says when that was."""

from datetime import timedelta

from django.db.models import F

from labelapp.core.jobs.models import Job
from labelapp.core.labeling import selectors
from labelapp.core.labeling.models import QueueSettings
from labelapp.features.dashboards import panels
from labelapp.features.dashboards.models import Snapshot
from labelapp.features.webhooks.models import Delivery, EventType, Webhook
from tests.labelapp.features.dashboards.pages import dashboard, shown
from tests.labelapp.helpers import active_jobs, drain


def wait(seconds):
    Snapshot.objects.update(taken_at=F("taken_at") - timedelta(seconds=seconds))
    Job.objects.update(created_at=F("created_at") - timedelta(seconds=seconds))


def test_figures_are_dated_follow_by_a_job_and_do_without_a_worker(site, monkeypatch):
    desk = site.add_queue(40)
    desk.label(3)
    assert "As of" not in dashboard(desk)
    monkeypatch.setattr(panels, "MOST_IMAGES_LIVE", 10)
    monkeypatch.setattr(selectors, "_LARGE_POOL", 10)
    Webhook.objects.create(project_id=site.project, url="", events=[EventType.JOB])
    jobs = Job.objects.count()

    def labelled():
        page = dashboard(desk)
        assert f'datetime="{Snapshot.objects.get().taken_at.isoformat()}"' in page
        return int(shown(page, "labelled"))

    assert labelled() == 3
    for before in (3, 4):
        desk.label(1)
        wait(6)
        assert (labelled(), labelled(), desk.metrics()["labelled"]) == (before, before, before + 1)
        assert active_jobs().count() == 1
        drain()
        assert labelled() == before + 1
    assert (Job.objects.count(), Delivery.objects.count()) == (jobs + 1, 0)

    desk.label(1)
    wait(3600)
    assert "Newer figures are on their way" in dashboard(desk)
    wait(61)
    assert labelled() == 6

    desk.post("/sign-off", width=0.3)
    assert shown(dashboard(desk), "sample-progress").startswith("Not final: 0 of")
    QueueSettings.objects.update(state="paused")
    assert "nobody is served the sample" in dashboard(desk)


def test_figures_move_on_although_every_job_fails(desk, monkeypatch):
    monkeypatch.setattr(panels, "MOST_IMAGES_LIVE", 10)
    monkeypatch.setattr(panels, "refresh", None)
    for before in ("0", "1"):
        assert shown(dashboard(desk), "labelled") == before
        desk.label(1)
        for _ in range(3):
            drain()
            wait(25)
            dashboard(desk)
        wait(25)
    assert shown(dashboard(desk), "labelled") == "2"
    assert Job.objects.filter(title__contains="dashboard").count() == 1
