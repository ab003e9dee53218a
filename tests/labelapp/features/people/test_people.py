import pytest
from django.test import Client
from django.utils import timezone

from labelapp.core.accounts.models import PasswordReset, User
from labelapp.core.labeling.models import Lease
from labelapp.core.projects.models import Membership, Role
from labelapp.features.people.people import deactivate
from tests.labelapp.helpers import CLASSES, Caller
from tests.live import PASSWORD


def of(caller, action):
    return f"/users/{caller.user.pk}/{action}"


def set_password(link):
    return Client().post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD}).status_code


def join_another_project(site, caller):
    other = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    Membership.objects.create(project_id=other, user=caller.user, role=Role.ANNOTATOR)


def test_deactivating_ends_access_for_good_frees_images_and_keeps_answers(site, desk, ann):
    ann.label(2)
    ann.claim(3)
    assert ann.caller.browser.get("/").status_code == 200
    link = site.admin.post(of(ann.caller, "password-link"))["url"]
    assert not site.member("boss", Role.ADMIN).post(of(ann.caller, "deactivate"))["is_active"]
    assert (Lease.objects.count(), desk.metrics()["labelled"]) == (0, 2)
    site.admin.post(of(ann.caller, "password-link"), expect=409)
    assert site.admin.post(of(ann.caller, "reactivate"))["is_active"]
    ann.caller.get("/me", expect=401)
    assert (ann.caller.browser.get("/").status_code, set_password(link)) == (302, 404)


def test_a_password_link_works_once_and_ends_sessions(site):
    ann = site.member("ann")
    assert ann.browser.get("/").status_code == 200
    replaced, link = (site.admin.post(of(ann, "password-link"))["url"] for _ in range(2))
    assert [set_password(each) for each in (replaced, link, link)] == [404, 302, 404]
    assert User.objects.get(username="ann").check_password(PASSWORD)
    assert ann.browser.get("/").status_code == 302
    late = site.admin.post(of(ann, "password-link"))["url"]
    PasswordReset.objects.update(expires_at=timezone.now())
    assert set_password(late) == 404


def test_a_projects_admin_cannot_touch_an_account_that_reaches_further(site):
    boss, ann = site.member("boss", Role.ADMIN), site.member("ann")
    earlier = boss.post(of(ann, "password-link"))["url"]
    [token] = boss.get(of(ann, "tokens"))
    join_another_project(site, ann)
    assert set_password(earlier) == 404
    for person in (ann, site.admin):
        for action in ("password-link", "deactivate", "reactivate"):
            boss.post(of(person, action), expect=403)
        boss.get(of(person, "tokens"), expect=403)
    assert boss.http.delete(f"/api/v1/tokens/{token['id']}").status_code == 404
    assert boss.browser.post(f"/accounts/{ann.user.pk}/", {"action": "reset"}).status_code == 403
    assert b"Other" not in boss.browser.get(f"/accounts/{ann.user.pk}/").content
    boss.post(of(boss, "site-admin"), is_site_admin=True, expect=403)
    boss.post(of(Caller("stranger"), "password-link"), expect=404)
    site.member("lead", Role.LEAD).post(of(boss, "deactivate"), expect=404)


def test_the_last_admin_cannot_be_locked_out(site):
    site.admin.post(of(site.admin, "deactivate"), expect=409)
    site.admin.post(of(site.admin, "site-admin"), is_site_admin=False, expect=409)
    site.admin.user.set_password(PASSWORD)
    site.admin.user.save()
    script = Caller("script", is_site_admin=True)
    assert "sign in" in script.post(of(site.admin, "deactivate"), expect=409)["detail"]

    heir = site.member("heir", Role.ADMIN)
    site.admin.post(of(heir, "deactivate"))
    own = f"/api/v1/projects/{site.project}/members/{site.admin.user.pk}"
    assert site.admin.http.put(own, {"role": "lead"}, "application/json").status_code == 409


def test_two_admins_cannot_deactivate_each_other(site):
    one, two = (site.member(name, Role.ADMIN).user for name in ("one", "two"))
    deactivate(one, User.objects.get(pk=two.pk))
    with pytest.raises(Exception, match="only a site admin"):
        deactivate(two, one)


def test_an_admin_sees_and_revokes_a_members_token_and_sets_their_role(site):
    boss, ann = site.member("boss", Role.ADMIN), site.member("ann")
    members = f"/projects/{site.project}/members"
    boss.http.put(f"/api/v1{members}/{ann.user.pk}", {"role": "lead"}, "application/json")
    assert {each["user"]["username"]: each["role"] for each in boss.get(members)}["ann"] == "lead"
    assert boss.get(of(ann, "tokens"))[0]["last_used_on"] is None
    [token] = ann.get(of(ann, "tokens"))
    assert token["last_used_on"]
    assert boss.http.delete(f"/api/v1/tokens/{token['id']}").status_code == 204
    ann.get("/me", expect=401)


def test_a_site_admin_cannot_seem_to_be_demoted_in_one_project(site):
    boss, path = site.member("boss", Role.ADMIN), f"/projects/{site.project}/members"
    member = f"{path}/{site.admin.user.pk}"
    for response in (
        boss.http.put(f"/api/v1{member}", {"role": "lead"}, "application/json"),
        boss.http.delete(f"/api/v1{member}"),
        boss.browser.post(f"{member}/", {"role": Role.LEAD}, follow=True),
        boss.browser.post(f"{member}/", {"remove": ""}, follow=True),
    ):
        assert "admin is a site admin" in response.text
    assert Membership.objects.get(user=site.admin.user).role == Role.ADMIN
    assert site.admin.http.delete(f"/api/v1{member}").status_code == 204
