from django.test import Client
from django.utils import timezone

from labelapp.core.accounts.models import User
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Invitation, Project, Role
from labelapp.features.people.invitations import invite
from tests.live import PASSWORD


def join(link, name):
    form = {"username": name, "password1": PASSWORD, "password2": PASSWORD}
    return Client().post(link, form).status_code


def test_a_link_makes_one_account_with_its_role(site):
    link = invite(Project.objects.get(), Role.LEAD)
    assert [join(link, name) for name in ("admin", "ann", "bob")] == [400, 302, 404]
    ann = User.objects.get(username="ann")
    assert (role_of(ann, site.project), ann.is_superuser) == (Role.LEAD, False)


def test_an_expired_link_is_dead(site):
    link = invite(Project.objects.get(), Role.LEAD)
    Invitation.objects.update(expires_at=timezone.now())
    assert join(link, "ann") == 404


def test_a_link_never_lowers_a_role(site):
    lead = site.member("lead", Role.LEAD)
    assert lead.browser.post(invite(Project.objects.get(), Role.ANNOTATOR)).status_code == 302
    assert role_of(lead.user, site.project) == Role.LEAD


def test_set_up_links_die_once_a_site_admin_can_sign_in(empty_site):
    old, new = invite(None, Role.ADMIN), invite(None, Role.ADMIN)
    assert (join(new, "first"), join(old, "second")) == (302, 404)
    assert User.objects.get().is_superuser


def test_an_admin_lists_and_revokes_open_invitations(site):
    path = f"/projects/{site.project}/invitations"
    link = site.admin.post(path, role="lead")["url"]
    [listed] = site.admin.get(path)
    assert (listed["role"], listed["made_by"]) == ("lead", "admin")
    site.member("lead", Role.LEAD).get(path, expect=403)
    assert site.admin.http.delete(f"/api/v1{path}/{listed['id']}").status_code == 204
    assert (site.admin.get(path), join(link, "ann")) == ([], 404)


def test_an_admin_who_is_removed_cannot_come_back_by_their_own_link(site):
    leaver = site.member("leaver", Role.ADMIN)
    link = leaver.post(f"/projects/{site.project}/invitations", role="admin")["url"]
    site.admin.http.delete(f"/api/v1/projects/{site.project}/members/{leaver.user.pk}")
    assert leaver.browser.post(link).status_code == 404
