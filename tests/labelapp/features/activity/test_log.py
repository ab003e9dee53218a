import pytest
from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from labelapp.core.activity.models import Event
from labelapp.core.projects.models import Role
from tests.labelapp.features.quality.leading import image_of, review
from tests.labelapp.helpers import CLASSES, Caller, archive
from tests.labelapp.workflows.importing.uploading import named
from tests.live import PASSWORD


def logged(caller, path):
    return [(each["actor"], each["action"]) for each in reversed(caller.get(path)["items"])]


def last_event():
    return Event.objects.values_list("action", "target").latest("id")


def test_changes_and_exports_are_logged_but_not_labelling_reading_or_refusals(site, desk, ann):
    ann.label(2)
    ann.post("/retrain", expect=403)
    desk.metrics()
    desk.export()
    site.admin.browser.post(f"/queues/{desk.id}/retrain/")
    site.admin.browser.post(f"/jobs/{desk.started['job']}/cancel/")
    site.admin.browser.post(f"/projects/{site.project}/pools/new/")
    path = f"/projects/{site.project}/activity"
    assert [action for _, action in logged(site.admin, path)] == [
        "Created the project",
        "Uploaded a model",
        "Uploaded a pool",
        "Started a queue",
        "Exported",
        "Asked for a retrain",
    ]
    retrain, export = site.admin.get(path)["items"][:2]
    assert (export["target"], export["by_token"]) == ("queue model.onnx on pool.zip", True)
    assert not retrain["by_token"]
    assert "pool.zip" in site.admin.get(f"{path}?action=Uploaded a pool")["items"][0]["target"]


def test_what_a_call_makes_is_logged_by_its_own_name_and_not_by_its_inputs(site, desk):
    new = site.add_model(name="second", parent=desk.model)["id"]
    assert last_event() == ("Uploaded a model", "model second")
    site.admin.post(f"/models/{desk.model}/derive", int8=True, name="small")
    assert last_event() == ("Made a smaller version", "model small")
    ids = {"model": desk.model, "pool": desk.pool}
    site.admin.post("/stress-pools", **ids, scenario="rotate", name="turned")
    assert last_event() == ("Made a stress pool", "pool turned")
    site.admin.post("/queues", **ids)
    assert last_event() == ("Started a queue", "queue model.onnx on pool.zip")
    site.admin.browser.post(f"/queues/{desk.id}/versions/", {"model": new})
    assert last_event() == (
        "Tried a queue with another model",
        "queue second against model.onnx on pool.zip, queue second on pool.zip",
    )


def test_a_review_is_logged_by_its_image_through_every_route(site, desk):
    review(desk, "0000.png", label="cat")
    form = {"image": image_of(desk, "0001.png"), "label": "cat"}
    site.admin.browser.post(f"/queues/{desk.id}/review/", form)
    site.admin.browser.post(reverse("image-label", args=[desk.id, 2]), {"verdict": "cannot_tell"})
    reviews = Event.objects.filter(action="Reviewed an image").order_by("id")
    assert [each.target for each in reviews] == [f"image 000{n}.png" for n in range(3)]


@pytest.mark.parametrize(("form", "verb"), [({}, "Accepted"), ({"decline": ""}, "Discarded")])
def test_a_decision_on_offered_labels_says_which_it_was(site, form, verb):
    pool = site.add_pool(archive(named("cat/1.png", "dog/1.png")), name="Pets")["id"]
    (offer,) = site.admin.get(f"/pools/{pool}/offers")
    site.admin.browser.post(f"/offers/{offer['id']}/", form)
    assert last_event() == (f"{verb} an upload's labels", "upload pool.zip, pool Pets")


def test_a_call_that_finds_its_work_done_is_not_logged_as_doing_it(site):
    desk = site.send_queue()
    desk.post("/rescore")
    for _ in range(2):
        site.admin.post(f"/jobs/{desk.started['job']}/cancel")
    assert logged(site.admin, "/activity")[-2:] == [
        ("admin", "Started a queue"),
        ("admin", "Cancelled a job"),
    ]


def test_changes_on_the_command_line_are_logged_too(site, tmp_path, capsys):
    call_command("create_token", "ci", role="admin")
    assert Event.objects.filter(action="Made a site admin").get().target == "ci"
    (path := tmp_path / "more.zip").write_bytes(archive(named("a.png")))
    call_command("import_images", path, user="ci", project=site.project)
    assert last_event() == ("Uploaded a pool", "pool more.zip, on the command line")
    assert "No inference worker is running" in capsys.readouterr().err


def test_calls_that_share_a_path_are_told_apart(site, desk):
    desk.post("/sign-off", width=0.5)
    site.admin.http.delete(f"/api/v1/queues/{desk.id}/sign-off")
    upload = site.admin.post("/uploads", name="big.zip", size=2, sha256="0" * 64)["id"]
    assert site.admin.http.put(f"/api/v1/uploads/{upload}?offset=0", b"x").status_code == 200
    assert [action for _, action in logged(site.admin, "/activity")][-2:] == [
        "Drew a sign-off sample",
        "Cancelled a sign-off sample",
    ]


def test_a_change_through_a_route_without_words_is_logged_by_its_pattern(site, desk):
    site.admin.browser.post(f"/queues/{desk.id}/ranker/")
    assert logged(site.admin, "/activity")[-1] == ("admin", "POST /queues/<id:pk>/ranker/")


def test_a_projects_admin_reads_that_projects_log_alone_and_can_filter_it(site):
    other = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    boss, path = site.member("boss", Role.ADMIN), f"/projects/{site.project}/activity"
    boss.post(f"/projects/{site.project}/classes", name="fox")
    assert logged(boss, path) == [("admin", "Created the project"), ("boss", "Added a class")]
    for query in ("actor=boss", "text=FOX", "action=Added a class", "limit=1"):
        assert logged(boss, f"{path}?{query}") == [("boss", "Added a class")]
    assert logged(boss, f"{path}?until=2000-01-01") == []
    assert len(boss.browser.get(f"{path}/?actor=admin").context["page"]) == 1
    boss.get("/activity", expect=403)
    boss.get(f"/projects/{other}/activity", expect=404)
    site.member("lead", Role.LEAD).get(path, expect=403)


def test_sign_ins_are_logged_and_no_secret_is(site, settings):
    settings.WEBHOOK_HOSTS = ["hooks.invalid"]
    ann, browser, project = Caller("ann"), Client(), f"/projects/{site.project}"
    reset = site.admin.post(f"/users/{ann.user.pk}/password-link")["url"]
    invitation = site.admin.post(f"{project}/invitations", role="lead")["url"]
    webhook = site.admin.post(f"{project}/webhooks", url="https://hooks.invalid/in-the-path")
    browser.post(reset, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    for name, password in ((PASSWORD, "ann"), ("ann", "wrong"), ("ann", PASSWORD)):
        browser.post("/sign-in/", {"username": name, "password": password})
    browser.post(invitation)
    token = browser.post("/account/", {"name": "nightly"}).context["secret"]

    assert logged(site.admin, "/activity?text=sign")[:3] == [
        *[("", "Failed to sign in")] * 2,
        ("ann", "Signed in"),
    ]
    everything = str(list(Event.objects.values()))
    links = [link.split("/")[-2] for link in (reset, invitation)]
    for secret in (PASSWORD, token, webhook["secret"], "in-the-path", *links):
        assert secret not in everything


def test_the_log_cannot_be_changed(site):
    event = Event.objects.first()
    for change in (event.save, event.delete, Event.objects.all().delete, Event.objects.update):
        with pytest.raises(TypeError, match="append-only"):
            change()
