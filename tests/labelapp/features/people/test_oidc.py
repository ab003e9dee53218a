import pytest
from django.test import Client

from labelapp.core.accounts.models import Identity, User
from labelapp.core.projects.models import Project, Role
from labelapp.features.people import people, resets
from labelapp.features.people.invitations import invite
from tests.labelapp.features.people.provider import CLIENT_ID, CLIENT_SECRET, new_key, providing

PASSWORD = "a long and unusual phrase"
LIKE_THE_ADMIN = {"preferred_username": "Admin", "email": "a@example.org", "email_verified": True}


@pytest.fixture
def provider(site, settings):
    admin = site.admin.user
    admin.email = LIKE_THE_ADMIN["email"]
    admin.set_password(PASSWORD)
    admin.save()
    with providing() as live:
        settings.OIDC_ISSUER = live.url
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        yield live


def go_through(provider, browser, then="", **claims):
    there = browser.get("/oidc/start/", {"next": then}).url
    return browser.get(provider.approve(there, **claims), follow=True)


def name_in(browser):
    return browser.get("/api/v1/me").json().get("username")


def signed_in_as(provider, then="", **claims):
    browser = Client()
    go_through(provider, browser, then, **claims)
    return name_in(browser)


def test_it_is_off_until_a_provider_is_named(site):
    browser = site.admin.browser
    assert "oidc" not in Client().get("/sign-in/").text + browser.get("/account/").text
    for path in ("start", "callback", "connect"):
        assert browser.get(f"/oidc/{path}/").status_code == 404


def test_a_matching_name_and_address_open_no_account_and_an_invitation_makes_one(site, provider):
    assert "/oidc/start/" in Client().get("/sign-in/").text
    browser = Client()
    assert "No account here" in go_through(provider, browser, sub="1", **LIKE_THE_ADMIN).text
    assert name_in(browser) is None

    link = invite(Project.objects.get(), Role.LEAD)
    assert f"/oidc/start/?next={link}" in Client().get(link).text
    assert signed_in_as(provider, link, sub="1", **LIKE_THE_ADMIN) == "Admin-2"
    new = User.objects.get(username="Admin-2")
    assert new.memberships.get().role == Role.LEAD
    assert not new.is_superuser
    assert not new.has_usable_password()
    assert signed_in_as(provider, link, sub="2") is None  # the link is used up

    page = go_through(provider, browser, "//elsewhere.invalid/", sub="1", preferred_username="x")
    assert (page.redirect_chain, name_in(browser)) == ([("/", 302)], "Admin-2")
    assert "only way in" in browser.post("/oidc/disconnect/", follow=True).text

    people.deactivate(site.admin.user, new)
    assert name_in(browser) is None
    assert "deactivated" in go_through(provider, Client(), sub="1").text


def test_connecting_takes_the_password_and_a_password_link_undoes_it(site, provider):
    admin, browser = site.admin.user, site.admin.browser
    assert Client().post("/oidc/connect/").url.startswith("/sign-in/")
    assert browser.post("/oidc/connect/", {"password": "wrong"}).status_code == 400
    go_through(provider, browser, sub="1")
    assert not Identity.objects.exists()

    def connect(subject):
        assert "/oidc/start/" in browser.post("/oidc/connect/", {"password": PASSWORD}).text
        return go_through(provider, browser, sub=subject).text

    Identity.objects.create(user=site.member("ann").user, issuer=provider.url, subject="anns")
    assert "another account" in connect("anns")
    assert "Disconnect" in connect("1")
    assert signed_in_as(provider, sub="1") == "admin"
    browser.post("/oidc/disconnect/")
    assert signed_in_as(provider, sub="1") is None

    connect("1")
    resets.use_reset(resets.issue_reset(admin, admin).split("/")[2], PASSWORD)
    assert signed_in_as(provider, sub="1") is None


def test_a_faulty_answer_signs_nobody_in(site, provider):
    Identity.objects.create(user=site.admin.user, issuer=provider.url, subject="1")
    Identity.objects.create(user=site.admin.user, issuer="https://former.invalid", subject="2")
    assert signed_in_as(provider, sub="1") == "admin"
    for fault in (
        {"sub": "2"},
        {"iss": "https://former.invalid"},
        {"aud": "another app"},
        {"nonce": "stale"},
        {"exp": 1},
        {"key": new_key()},
    ):
        assert signed_in_as(provider, **{"sub": "1"} | fault) is None, fault

    begun_elsewhere = provider.approve(Client().get("/oidc/start/").url, sub="1")
    for path in (begun_elsewhere, "/oidc/callback/", "/oidc/callback/?error=access_denied"):
        browser = Client()
        assert "did not succeed" in browser.get(path, follow=True).text
        assert name_in(browser) is None
