import pytest
from django.test import Client

from labelapp.core.accounts.models import Token, User
from tests.live import PASSWORD


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic YTpi", "Bearer \xff\0"])
def test_a_bad_token_is_refused_even_in_a_signed_in_browser(site, header):
    response = site.admin.browser.get("/api/v1/projects", headers={"Authorization": header})
    assert response.status_code == 401
    assert "Bearer TOKEN" in response.json()["detail"]


def test_a_token_works_until_its_owner_revokes_it(site):
    ann = site.member("ann")
    secret = ann.browser.post("/account/", {"name": "script"}).context["secret"]
    token = Token.objects.get(name="script")
    assert secret not in token.digest
    http = Client(headers={"Authorization": f"Bearer {secret}"})
    for caller, status in ((site.member("bob"), 200), (ann, 401)):
        caller.browser.post(f"/account/tokens/{token.pk}/revoke/")
        assert http.get("/api/v1/projects").status_code == status


def test_a_deactivated_users_token_is_refused(site):
    User.objects.update(is_active=False)
    site.admin.get("/projects", expect=401)


def test_a_session_needs_the_csrf_token_to_write(site, desk):
    browser = Client(enforce_csrf_checks=True)
    browser.cookies = site.admin.browser.cookies
    browser.get(f"/queues/{desk.id}/label/")
    call = (f"/api/v1/queues/{desk.id}/claim", {"count": 1}, "application/json")
    assert browser.post(*call).status_code == 403
    headers = {"X-CSRFToken": browser.cookies["csrftoken"].value}
    assert browser.post(*call, headers=headers).status_code == 200


def test_repeated_wrong_passwords_lock_the_sign_in(empty_site, client, settings):
    User.objects.create_user("ann", password=PASSWORD)
    right = {"username": "ann", "password": PASSWORD}
    assert Client().post("/sign-in/", right).status_code == 302
    for _ in range(settings.AXES_FAILURE_LIMIT):
        client.post("/sign-in/", right | {"password": "wrong"})
    assert client.post("/sign-in/", right).status_code == 429
