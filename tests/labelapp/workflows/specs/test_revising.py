import pytest

from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import Lane
from labelapp.core.jobs.worker import Work
from labelapp.core.projects.models import Category, Role
from labelapp.workflows.specs import revising
from tests.labelapp.features.classifiers.calls import correct, page, press
from tests.labelapp.features.classifiers.files import with_own_spec
from tests.labelapp.helpers import Caller, Crash, drain, expire_job_leases, fail_calls
from tests.steps import run_next

ROTATED = ["dog", "bird", "cat"]


def test_a_correction_keeps_every_label_and_the_figures_follow(site, desk):
    desk.label(12)
    labels = desk.exported_labels()
    correct(site.admin, desk.model, classes=ROTATED)
    run_next(Lane.INFERENCE)
    assert "those of the old spec" in " ".join(desk.get()["notices"])
    drain()
    predicted = {name: ROTATED[each.argmax()] for name, each in desk.logits.items()}
    assert {row["file_name"]: row["predicted"] for row in desk.export()} == predicted
    assert desk.exported_labels() == labels
    assert desk.metrics()["bugs"] == sum(predicted[name] != labels[name] for name in labels) == 8
    assert desk.get()["notices"] == []

    press(site.admin, f"/models/{desk.model}/", "Restore")
    assert desk.metrics()["bugs"] == 4
    revisions = site.admin.get(f"/models/{desk.model}/revisions")
    assert [(each["number"], each["created_by"]) for each in revisions] == [
        (number, "admin") for number in (1, 2, 3)
    ]


def test_a_spec_that_does_not_run_leaves_the_old_one_in_force(site, desk):
    scoring = desk.get()["job"]
    job = site.admin.finish(correct(site.admin, desk.model, crop=5), "failed")
    assert "8 x 8" in job["error"]
    assert "revision 1 stays in force" in page(site.admin, f"/models/{desk.model}/")
    assert (Revision.objects.count(), desk.get()["job"]) == (1, scoring)
    assert desk.claim()
    site.admin.finish(correct(site.admin, desk.model, scale=1))


def test_bad_changes_are_refused_at_once(site):
    model = site.add_model()["id"]
    for cause, changes in [
        ("maen", {"maen": 1}),
        ("above 0", {"std": 0}),
        ("fish", {"classes": ["cat", "dog", "fish"]}),
        ("nothing", {"mean": None}),
    ]:
        assert cause in correct(site.admin, model, 400, **changes)["detail"]
    job = site.admin.finish(correct(site.admin, model, classes=["cat", "dog"]), "failed")
    assert "3 outputs" in job["error"]


def test_two_corrections_do_not_overwrite_each_other(site):
    model = site.add_model()["id"]
    correct(site.admin, model, scale=1)
    correct(site.admin, model, 409, mean=1)
    drain()
    stale = {"revision": 1, "changes": '{"scale": 2}'}
    response = site.admin.browser.post(f"/models/{model}/apply/", stale, follow=True)
    assert b"revision 2 is in force" in response.content


@pytest.mark.parametrize(("owner", "name"), [(revising, "rescore"), (Work, "finish")])
def test_a_crash_gives_one_revision_which_is_scored(site, desk, monkeypatch, owner, name):
    started = correct(site.admin, desk.model, classes=ROTATED)
    fail_calls(monkeypatch, owner, name, Crash, numbers=[1])
    with pytest.raises(Crash):
        drain()
    assert Revision.objects.count() == (1 if name == "rescore" else 2)
    expire_job_leases()
    site.admin.finish(started)
    assert [each.number for each in Revision.objects.order_by("id")] == [1, 2]
    assert Revision.objects.get(number=2).shards.exists()


def test_the_form_changes_only_what_was_edited(site):
    own = with_own_spec(site.model_file, classes=ROTATED, std=0.5, resize=10, crop=8)
    model = site.add_model(own, spec='{"resample": "bicubic"}')["id"]
    Category.objects.filter(name="dog").update(name="hound")
    path = f"/models/{model}/spec/"
    shown = {x.name: x.value() or "" for x in site.admin.browser.get(path).context["form"]}
    assert b"changes nothing" in site.admin.browser.post(path, shown).content
    site.admin.browser.post(path, shown | {"mean": "0.25", "resize": "12", "others": ""})
    drain()
    assert Revision.objects.last().given == {"mean": [0.25], "resize": 12, "crop": [8, 8]}
    about = site.admin.get(f"/models/{model}")
    assert (about["classes"], about["spec"]["std"]) == (["hound", "bird", "cat"], [0.5])


def test_an_admin_chooses_layers_and_too_few_are_announced(site):
    desk = site.add_queue(method="auto")
    path = f"/models/{desk.model}/"
    assert desk.get()["notices"] == []
    assert "dense0 (dense, 16 neurons)" in page(site.admin, f"{path}layers/")
    site.admin.browser.post(f"{path}layers/", {"revision": 1, "layers": ["dense0", "dense3"]})
    drain()
    layers = site.admin.get(f"/models/{desk.model}")["description"]["layers"]
    assert [each["name"] for each in layers] == ["dense0", "dense3"]
    assert "ranking uses the other signals" in page(site.admin, path)
    assert "the other signals rank" in desk.get()["notices"][0]
    assert desk.claim()

    site.admin.browser.post(f"{path}layers/", {"revision": 2})
    drain()
    assert desk.get()["notices"] == []


def test_leads_correct_the_spec_and_admins_the_layers(site):
    model = site.add_model()["id"]
    ann, lead = site.member("ann"), site.member("lead", Role.LEAD)
    correct(Caller("outsider"), model, 404, scale=1)
    correct(ann, model, 403, scale=1)
    correct(lead, model, 403, layers=["dense3"])
    assert lead.browser.get(f"/models/{model}/layers/").status_code == 403
    for route in ("spec", "layers", "apply", "checks"):
        assert ann.browser.post(f"/models/{model}/{route}/").status_code == 403
    lead.finish(correct(lead, model, scale=1))
