from django.apps import apps

from labelapp.core.cases.models import Graph
from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import Job, Lane
from labelapp.core.labeling.models import Answer, Item, Label
from labelapp.core.labeling.settling import settle
from labelapp.core.pools.content import image_bytes
from labelapp.core.pools.models import Entry, Image
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.ops.deleting import services
from labelapp.tasks import periodic
from labelapp.workflows.deleting import erasing
from labelapp.workflows.importing import growth
from prioritization.errors import InputError
from tests.labelapp.helpers import (
    CLASSES,
    Site,
    active_jobs,
    archive,
    drain,
    fail_calls,
    npz,
    other_class,
    stored_files,
)
from tests.models import random_images
from tests.steps import run_next


def delete(site, noun, pk):
    path = f"/{noun}s/{pk}/delete"
    return site.admin.post(path, confirm=site.admin.get(path)["confirm"])


def history():
    return (
        list(Answer.objects.order_by("id").values_list("id", "image", "outcome", "category")),
        list(Label.objects.order_by("id").values_list("id", "image", "state", "category")),
    )


def row_counts():
    kept = ("accounts", "activity")
    return {
        model._meta.label: model._base_manager.count()
        for model in apps.get_models(include_auto_created=True)
        if model.__module__.startswith("labelapp.") and model._meta.app_label not in kept
    }


def work_on(desk):
    """Leaves rows in other apps' tables: a note, a review, tags, settings and a map."""
    [item] = desk.claim()
    desk.answer(item, other_class(desk.predicted[item["file_name"]]))
    desk.post("/notes", item=item["id"], text="Blurred")
    entry = Item.objects.get(pk=item["id"]).entry
    desk.caller.post(f"/images/{entry.image_id}/review", outcome="none_of_these")
    desk.post("/bugs", entries=[entry.index], status="fixed", add_tags=["blur"])
    body = {"gold_share": 0.1, "second_share": 0.5}
    desk.caller.http.patch(f"/api/v1/queues/{desk.id}/settings", body, "application/json")
    desk.post("/bugs/groups")


def test_deleting_needs_an_admin_and_the_name(site, desk):
    lead = site.member("lead", Role.LEAD)
    ids = {"project": site.project, "queue": desk.id, "model": desk.model, "pool": desk.pool}
    before = row_counts()
    for noun, pk in ids.items():
        path = f"/{noun}s/{pk}/delete"
        lead.post(path, confirm=site.admin.get(path)["confirm"], expect=403)
        site.admin.post(path, confirm="yes", expect=400)
        assert site.admin.browser.post(f"{path}/", {"confirm": "yes"}).status_code == 400
    assert row_counts() == before


def test_deleting_a_queue_changes_no_label_nor_anothers_figures(site):
    doomed = site.add_queue(30, audit_share=0.5)
    other = site.add_queue(30, model=doomed.model, pool=doomed.pool)
    other.label(8)
    for item in doomed.claim(10):
        doomed.answer(item, other_class(doomed.predicted[item["file_name"]]))
    doomed.claim(3)
    before, figures, rows = history(), other.metrics(), other.exported_labels()
    assert "3 images on people's desks" in delete(site, "queue", doomed.id)["stays"][-1]
    assert (history(), other.exported_labels()) == (before, rows)
    assert other.metrics() == figures
    settle(list(Label.objects.values_list("image", flat=True)))
    assert other.metrics() == figures
    assert not [name for name in stored_files() if name.startswith(f"queues/{doomed.id}/")]
    assert len(other.label(30)) == 12


def test_labels_outlive_their_model_and_their_pool(site, desk):
    desk.label(4)
    work_on(desk)
    before = history()
    delete(site, "model", desk.model)
    assert {name.split("/")[0] for name in stored_files()} == {"packs"}
    delete(site, "pool", desk.pool)
    assert (history(), Image.objects.count(), Queue.objects.count()) == (before, 5, 0)
    assert site.add_queue().metrics()["labelled"] == 5


def test_a_note_keeps_its_image_even_through_a_failed_upload_and_a_graph_does_not(
    site, desk, monkeypatch
):
    [item] = desk.claim()
    desk.post("/notes", item=item["id"], text="Blurred")
    Graph.objects.create(revision=Revision.objects.get(), image=Image.objects.filter(notes=None)[0])
    delete(site, "pool", desk.pool)
    assert Image.objects.get().notes.get().text == "Blurred"
    fail_calls(monkeypatch, growth, "finish_segment", InputError("Too late."), numbers={1})
    again = archive({"again.png": image_bytes(Image.objects.get())})
    site.admin.finish(site.send_pool(again), "failed")
    assert Image.objects.get().notes.get().text == "Blurred"


def test_an_unlabelled_pool_and_one_still_waiting_leave_no_file(site):
    imported = site.add_pool(npz(random_images(5)))
    waiting = site.send_pool(npz(random_images(7)))
    labels = site.send_labels(waiting["id"], {"0": "cat"})
    for pool in (waiting, imported):
        delete(site, "pool", pool["id"])
    assert (stored_files(), Image.objects.count(), active_jobs().count()) == ([], 0, 0)
    assert "deleted the pool" in site.admin.job(labels)["error"]


def test_a_large_pool_or_project_is_gone_at_once_and_erased_in_batches(site, desk, monkeypatch):
    monkeypatch.setattr(erasing, "BATCH", 3)
    monkeypatch.setattr(services, "ERASING_SECONDS", 0)
    desk.label(2)
    before = history()
    delete(site, "pool", desk.pool)
    assert Entry.objects.count() == 9
    site.admin.get(f"/pools/{desk.pool}", expect=404)
    assert ">pool<" not in site.admin.browser.get(f"/projects/{site.project}/").text
    again = site.add_queue(model=desk.model)  # the same images, meanwhile
    periodic.erase_deleted()
    assert (Entry.objects.count(), history(), len(again.label(12))) == (12, before, 10)

    delete(site, "pool", again.pool)
    delete(site, "project", site.project)
    assert Image.objects.count() == 9
    assert site.admin.get("/projects?archived=true") == []
    for path in (f"/projects/{site.project}", f"/models/{desk.model}"):
        site.admin.get(path, expect=404)
    periodic.erase_deleted()
    periodic.erase_deleted()
    assert (set(row_counts().values()), stored_files()) == ({0}, [])


def test_the_admin_is_told_of_the_robustness_checks_that_would_go(site):
    model = site.add_model()["id"]
    pool = site.add_pool(npz(random_images(1), labels=[0]))["id"]
    site.admin.post(f"/models/{model}/robustness-checks", pool=pool, epsilons=[1])
    for path in (f"/models/{model}/delete", f"/pools/{pool}/delete"):
        assert "1 robustness check," in " ".join(site.admin.get(path)["goes"])


def test_a_queue_goes_on_when_its_peer_and_its_reference_set_are_deleted_midway(site):
    peer = site.add_model()["id"]
    reference = site.add_pool(npz(random_images(20)[12:], labels=[0, 1] * 4))["id"]
    desk = site.send_queue(method="auto", reference=reference)
    run_next(Lane.RANKING)
    delete(site, "model", peer)
    assert site.admin.job(desk.started)["warnings"][0].endswith("It was deleted.")
    delete(site, "pool", reference)
    drain()
    queue = Queue.objects.get()
    assert (queue.job.state, queue.job.warnings, queue.reference) == ("done", [], None)
    assert len(desk.label(12)) == 12


def test_a_deleted_queues_jobs_are_cancelled_and_cannot_be_retried(site):
    desk = site.send_queue()
    retrain = desk.post("/retrain")
    run_next(Lane.RANKING)
    delete(site, "queue", desk.id)
    for started in (desk.started, retrain):
        assert site.admin.job(started)["state"] == "cancelled"
        site.admin.post(f"/jobs/{started['job']}/retry", expect=409)


def test_deleting_a_project_counts_its_labels_and_leaves_nothing_but_the_others(site, desk):
    desk.label(2)
    rows, files = row_counts(), stored_files()
    project = site.admin.post("/projects", name="Doomed", classes=CLASSES)["id"]
    other = Site(site.admin, project, site.model_file)
    doomed = other.add_queue(method="auto", audit_share=0.3)
    [item] = doomed.claim()
    doomed.answer(item, "cat")
    doomed.undo(item)
    doomed.answer(item, "dog")
    other.import_labels(doomed.pool, dict.fromkeys(("0000.png", item["file_name"]), "dog"))
    work_on(doomed)
    labels, answers = doomed.metrics()["labelled"], Answer.objects.count() - 2
    doomed.claim(2)
    other.send_pool(npz(random_images(3)))
    site.admin.post(f"/projects/{project}/archive")

    told = delete(site, "project", project)["goes"][0]
    assert told.startswith(f"{labels} label")
    assert f"{answers} answers" in told
    assert (row_counts(), stored_files()) == (rows, files)
    assert not Job.objects.filter(project=project).exists()
    assert f"{answers} answers" in site.admin.get("/activity")["items"][0]["target"]
