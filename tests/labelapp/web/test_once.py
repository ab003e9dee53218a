import re
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.test import Client

from labelapp.core.accounts.models import SentForm, Token
from labelapp.core.activity.models import Event
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Invitation, Membership, Project, Role
from labelapp.features.webhooks.models import Webhook
from labelapp.web import once
from tests.labelapp.core.labeling.test_concurrency import in_thread
from tests.labelapp.helpers import npz
from tests.labelapp.web.open_forms import form_in, open_form
from tests.live import PASSWORD
from tests.models import random_images

TREES = {"name": "Trees", "classes": "ash,oak"}


@pytest.fixture
def new_project(site):
    return open_form(site.admin, "/projects/new/", "Create project")


def secret_in(response):
    return re.findall('<code class="secret">(.*?)<', response.text)


def grow_older(age):
    SentForm.objects.update(sent_at=F("sent_at") - age)


@pytest.mark.parametrize(
    ("path", "button", "typed", "kind"),
    [
        ("/projects/{}/members/", "Make a link", {}, Invitation),
        ("/projects/{}/webhooks/", "Add the webhook", {"url": "https://hooks.invalid/"}, Webhook),
        ("/account/", "Make a token", {"name": "Mine"}, Token),
    ],
)
def test_a_reload_shows_the_same_secret_for_a_while(site, settings, path, button, typed, kind):
    settings.WEBHOOK_HOSTS = ["hooks.invalid"]
    form, before = open_form(site.admin, path.format(site.project), button), kind.objects.count()
    [secret], events = secret_in(form.send(**typed)), Event.objects.count()
    assert secret_in(form.send(**typed)) == [secret]
    stored = str(SentForm.objects.values().get())
    assert secret[-20:-1] not in stored
    assert form.values["form_id"][0] not in stored
    grow_older(once.PAGE_SHOWN_FOR)
    assert form.send(**typed)["Location"] == form.action
    assert (kind.objects.count(), Event.objects.count()) == (before + 1, events)


def test_the_page_of_a_reload_has_fresh_forms(site):
    form = open_form(site.admin, f"/projects/{site.project}/members/", "Make a link")
    for _ in range(2):
        form_in(form.send(), "Make a link").send()
    assert Invitation.objects.count() == 3


def test_posts_that_arrive_together_make_one_project(site, new_project):
    start = threading.Barrier(4)

    @in_thread
    def send(_):
        form = replace(new_project, browser=deepcopy(site.admin).browser)
        start.wait(60)
        return form.send(**TREES)["Location"]

    with ThreadPoolExecutor(4) as threads:
        urls = set(threads.map(send, range(4)))
    assert urls == {f"/projects/{Project.objects.get(name='Trees').pk}/start/"}


def test_a_form_can_be_corrected_and_used_for_something_else(new_project):
    assert new_project.send(name="Trees", classes="ash").status_code == 400
    for name in ("Trees", "Woods", "Trees"):
        assert new_project.send(**TREES | {"name": name}).status_code == 302
    assert sorted(Project.objects.values_list("name", flat=True)) == ["Pets", "Trees", "Woods"]


def test_a_button_that_was_refused_works_once_it_may(site):
    boss = site.member("boss", Role.ADMIN)
    Membership.objects.filter(user=site.admin.user).delete()
    form = open_form(site.admin, f"/projects/{site.project}/members/", "Remove")
    form.send(role=Role.LEAD)
    assert Membership.objects.get(user=boss.user).role == Role.ADMIN
    site.member("heir", Role.ADMIN)
    form.send(role=Role.LEAD)
    assert Membership.objects.get(user=boss.user).role == Role.LEAD


def test_an_upload_is_told_from_another_by_its_content(site):
    form = open_form(site.admin, f"/projects/{site.project}/pools/new/", "Upload")
    one, other = (npz(each) for each in random_images(2)[:, None])
    urls = [
        form.send(file=SimpleUploadedFile("a.npz", each))["Location"] for each in (one, one, other)
    ]
    assert urls[0] == urls[1] != urls[2]
    assert Pool.objects.count() == 2


def test_a_post_that_never_finished_is_not_repeated_until_it_is_given_up(new_project, monkeypatch):
    monkeypatch.setattr(once, "WAIT_SECONDS", 0)
    new_project.send(**TREES)
    SentForm.objects.update(response="")
    assert (new_project.send(**TREES).status_code, Project.objects.count()) == (409, 2)
    grow_older(once.ABANDONED_AFTER)
    assert new_project.send(**TREES).status_code == 302
    grow_older(once.KEPT_FOR + timedelta(seconds=1))
    new_project.send(**TREES | {"name": "Woods"})
    assert SentForm.objects.count() == 1


def test_a_script_needs_only_the_csrf_token_and_each_sign_in_gets_a_session(site):
    site.admin.user.set_password(PASSWORD)
    site.admin.user.save()
    script = Client(enforce_csrf_checks=True)
    form = form_in(script.get("/sign-in/"), "Sign in")
    for browser in (Client(), script):
        replace(form, browser=browser).send(username="admin", password=PASSWORD)
        assert browser.get("/").status_code == 200
    token = {"csrfmiddlewaretoken": script.cookies["csrftoken"].value}
    assert len({script.post("/projects/new/", TREES | token)["Location"] for _ in range(2)}) == 2
