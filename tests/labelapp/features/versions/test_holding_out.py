from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from labelapp.core.activity.models import Event
from labelapp.core.classifiers.exposure import exposed_entries
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.labeling.models import Answer
from labelapp.core.pools.models import ExportedLabel, Pool, Side
from tests.labelapp.features.classifiers.calls import page
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.features.versions.retraining import Retraining, almost
from tests.labelapp.helpers import Desk, drain
from tests.labelapp.workflows.importing.uploading import download


@pytest.fixture
def work(site, once, tmp_path):
    found = once(lambda: Retraining(site, tmp_path))
    found.file = tmp_path / "lookup.onnx"
    return found


def exposed_names(work, model, pool=None):
    pool = Pool.objects.get(pk=pool or work.pool)
    mask = exposed_entries(ModelVersion.objects.get(pk=model), pool)
    return {each.file_name for each in pool.entries.all() if mask[each.index]}


@pytest.mark.parametrize("scope", ["training", "labels", "bugs", "ranking"])
def test_a_version_that_memorised_an_export_is_not_called_better(work, scope):
    work.label(list(work.truth)[:120])
    learnt = work.export(scope)
    new = work.upload(right_on=learnt)
    work.label(work.truth)
    found = work.compare(new)
    assert exposed_names(work, new) == set(learnt)
    assert found["fixed"] == found["exposed"]["fixed"] == len(set(learnt) & set(work.bugs)) > 40
    assert (found["unexposed"]["labelled"], found["accuracies"]) == (150 - len(learnt), None)
    difference = found["difference"]
    assert (difference["better"], difference["exact"]) == (None, False)
    assert difference["low"] < 0 < difference["high"]
    assert difference["held_out"]["exposed"] == len(work.held_out() & set(learnt))
    assert "Add a fresh pool" in found["advice"]
    assert work.admin.get(f"/queues/{found['id']}/metrics")["advice"] is None
    assert "cannot tell which is better" in page(work.admin, f"/comparisons/{found['id']}/")
    assert work.compare(work.old, old=new)["difference"]["better"] is None


@pytest.mark.parametrize("scope", ["training", "labels"])
def test_a_retrained_versions_dashboard_leads_with_the_held_out_images(site, work, scope):
    work.label(work.truth)
    learnt = work.export(scope)
    desk = site.add_queue(work.images, model=work.upload(right_on=learnt), pool=work.pool)
    figures, text = desk.metrics(), page(work.admin, f"/queues/{desk.id}/dashboard/")
    assert work.desk.metrics()["exposed"] is None
    assert (figures["exposed"]["images"], figures["accuracy"]["low"] > 0.8) == (len(learnt), True)
    if scope == "labels":
        assert figures["exposed"]["held_out_accuracy"] is None
        assert "Add a fresh pool" in text
    else:
        fair = 1 - len(work.held_out() & set(work.bugs)) / len(work.held_out())
        found = figures["exposed"]["held_out_accuracy"]
        assert found["low"] + 0.1 < found["estimate"] == pytest.approx(fair)
        assert text.index(f">{fair:.1%}<") < text.index('id="accuracy"')
        report = page(work.admin, f"/api/v1/queues/{desk.id}/report.html")
        assert report.index(f">{fair:.1%}<") < report.index("<h2>Sign-off")


def test_a_better_version_is_proved_on_the_held_out_images_which_come_first(work):
    labelled, held_out = list(work.truth)[:40], work.held_out()
    work.label(labelled)
    assert set(work.export("training")) == set(labelled) - held_out
    found = work.compare(work.upload(right_on=work.bugs))
    deciding = held_out & set(work.bugs) - set(labelled)
    assert found["difference"]["held_out"]["unlabelled"] == len(deciding)
    assert f"at most {len(deciding)} more" in found["advice"]

    queue = Desk(work.admin, found, found["new"], work.pool, {})
    queue.truth = work.truth
    configure(queue, state="open")
    assert set(queue.label(len(deciding))) == deciding
    found = work.admin.get(f"/comparisons/{queue.id}")
    difference = found["difference"]
    assert (difference["better"], found["advice"]) == ("new", None)
    assert difference["estimate"] == pytest.approx(len(held_out & set(work.bugs)) / len(held_out))
    assert difference["low"] < 0.5 < difference["high"]
    assert len(queue.label(150)) == difference["unlabelled"] > 0
    listed = work.admin.get(f"/comparisons/{queue.id}/images?change=fixed&exposed=true")
    assert listed["count"] == found["exposed"]["fixed"]


def test_the_whole_pool_decides_for_versions_that_cannot_have_learnt_an_export(work):
    work.label(work.truth)
    earlier = work.upload(right_on=work.bugs[:2])
    work.export("labels")
    stated = work.upload(right_on=work.bugs[:2], not_trained_on_labels=True)
    exposed = work.upload(right_on=work.bugs[:2])
    derived = {
        parent: work.admin.finish(work.admin.post(f"/models/{parent}/derive", int8=True))["id"]
        for parent in (earlier, exposed)
    }
    for new in (earlier, derived[earlier], stated):
        found = work.compare(new)
        assert (found["difference"]["exact"], found["difference"]["better"]) == (True, "new")
    assert "uploader's statement" in page(work.admin, f"/comparisons/{found['id']}/")
    assert len(exposed_names(work, derived[exposed])) == 150


def test_copies_take_the_side_and_the_exposure_of_their_original(work):
    names = list(work.truth)
    work.label(names[:50])
    download(work.admin, f"/queues/{work.desk.id}/export.csv")
    new = work.upload(right_on=names[:50])
    copies = work.add_pool({name: almost(work.images[name]) for name in names})
    assert work.held_out(copies) == work.held_out()
    assert exposed_names(work, new, copies) == set(names[:50])
    work.label(names, copies)
    assert work.compare(new, pool=copies)["difference"]["better"] is None

    # A stray copy in a fresh pool counts both ways, and leaves the verdict to the whole pool.
    fresh = work.add_pool({name: work.images[name] for name in [names[0], *names[50:]]})
    work.label(names[50:], fresh)
    comparison = work.compare(new, pool=fresh)
    assert "Add a fresh pool" in comparison["advice"]
    found = comparison["difference"]
    assert (found["held_out"], found["low"], found["high"]) == (None, 0, pytest.approx(1 / 101))


def test_a_suite_gives_exposed_and_unexposed_images_apart(work):
    work.label(work.truth)
    suite = work.admin.post("/suites", pool=work.pool, name="All")["id"]
    new = work.upload(right_on=work.export("training"), parent=work.old)
    run = work.admin.finish(work.admin.post(f"/suites/{suite}/runs", model=new))["id"]
    work.admin.post(f"/models/{new}/delete", confirm="model.onnx")
    result = work.admin.get(f"/suite-runs/{run}")["result"]
    assert (result["images"], result["unexposed"]["images"]) == (150, len(work.held_out()))
    assert (result["exposed"]["accuracy"], result["exposed"]["fixed"]) == (1, result["fixed"])
    assert result["unexposed"]["accuracy"] == result["unexposed"]["baseline_accuracy"]
    shown = f'id="accuracy">{100 * result["unexposed"]["accuracy"]:.1f}%'
    assert shown in page(work.admin, f"/suite-runs/{run}/")
    assert not work.admin.get(f"/suite-runs/{run}/images?change=fixed&exposed=false")["count"]


def test_after_an_upgrade_nothing_decides_until_the_images_have_sides(work):
    held_out, names = work.held_out(), list(work.truth)
    work.label(names[:10])
    work.export("training")
    work.label(names[10:])
    Side.objects.all().delete()
    ExportedLabel.objects.all().delete()
    migration = import_module("labelapp.core.pools.migrations.0005_earlier_exports")
    # As if it had been given before there was an audit log.
    unlogged = Answer.objects.filter(image__entries__file_name=names[-1])
    unlogged.update(created_at=timezone.now() - timedelta(days=1))
    migration.assume_that_each_export_held_every_label(apps, None)
    logged = Event.objects.get(action="Exported").at
    assert ExportedLabel.objects.filter(at=logged).count() == 10

    new = work.upload(right_on=work.bugs)
    assert exposed_names(work, new) == {*names[:10], names[-1]}
    path = f"/comparisons/{work.compare(new)['id']}"
    Side.objects.all().delete()
    found = work.admin.get(path)
    assert (found["difference"]["better"], "being chosen" in found["advice"]) == (None, True)
    assert work.desk.get("/export/counts")["training"] is None
    work.desk.get("/export?scope=training", expect=409)
    drain()
    assert work.held_out() == held_out
    assert work.admin.get(path)["difference"]["better"] == "new"
