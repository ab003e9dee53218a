"""Sentences of the pages that are true in some states only."""

from django.urls import reverse

from labelapp.core.jobs.models import Job
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from tests.labelapp.features.classifiers.calls import correct, page
from tests.labelapp.features.quality.leading import review
from tests.labelapp.helpers import drain
from tests.steps import run_next


def tab(desk, name):
    return page(desk.caller, reverse(name, args=[desk.id]))


def test_bugs_are_said_to_be_the_old_specs_until_the_new_one_is_scored(desk):
    desk.label(3)
    assert "old spec" not in tab(desk, "errors")
    correct(desk.caller, desk.model, classes=["dog", "bird", "cat"])
    while desk.caller.get(f"/models/{desk.model}")["revision"] == 1:
        assert run_next("inference")
    assert all("old spec" in tab(desk, name) for name in ("errors", "gallery"))
    drain()
    assert "old spec" not in tab(desk, "errors")


def test_a_fully_labelled_pool_is_not_said_to_lean(site, desk):
    desk.label(3)
    assert "lean towards" in tab(desk, "errors")
    site.import_labels(desk.pool, desk.truth)
    assert "lean towards" not in tab(desk, "errors")


def test_a_failed_retrain_is_forgotten_once_there_is_a_newer_ranking(desk):
    Job.objects.filter(pk=desk.retrain()["job"]).update(state=Job.State.FAILED)
    assert "last retrain failed" in tab(desk, "ranker")
    desk.caller.finish(correct(desk.caller, desk.model, classes=["dog", "bird", "cat"]))
    assert "last retrain failed" not in tab(desk, "ranker")


def test_a_random_queue_is_not_said_to_favour_hard_images(desk):
    desk.label(1)
    assert "favours hard images" in tab(desk, "people")
    Queue.objects.update(method="random")
    assert "favours hard images" not in tab(desk, "people")


def test_a_stress_pool_is_not_said_to_draw_on_images_of_no_class(desk):
    review(desk, "0000.png", label="cat")
    review(desk, "0001.png", outcome="none_of_these")
    assert "this pool's 1 image " in page(desk.caller, reverse("new-stress-pool", args=[desk.pool]))


def test_an_annotator_of_an_archived_project_is_promised_no_export(site):
    ann, lead = site.member("ann"), site.member("lead", Role.LEAD)
    site.admin.post(f"/projects/{site.project}/archive")
    path = reverse("project", args=[site.project])
    assert ("export it" in page(ann, path), "export it" in page(lead, path)) == (False, True)
    assert "no active project" in page(ann, reverse("projects"))


def test_a_refusal_names_the_projects_admins_only_where_they_can_help(site):
    browser = site.member("ann").browser
    assert "Its admins can" in browser.get(reverse("members", args=[site.project])).text
    refused = browser.get(reverse("accounts")).text
    assert "<div>This is for site admins only.</div>" in refused
