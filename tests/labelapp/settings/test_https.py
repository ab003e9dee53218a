import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.management.base import SystemCheckError

from labelapp.core.activity.models import Event
from labelapp.settings import https
from tests.labelapp.web.gateway.running import web_server

HOST = "labels.example.org"


def switch_on(settings, monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for name, value in runpy.run_path(https.__file__).items():
        if name.isupper():
            setattr(settings, name, value)


def test_one_variable_passes_the_deployment_checks(settings, monkeypatch):
    with pytest.raises(SystemCheckError, match="SESSION_COOKIE_SECURE"):
        call_command("check", "--deploy", "--fail-level=WARNING")
    switch_on(settings, monkeypatch, LABELAPP_PUBLIC_URL=f"https://{HOST}/")
    call_command("check", "--deploy", "--fail-level=WARNING")


@pytest.mark.parametrize("url", [HOST, f"http://{HOST}", f"https://{HOST}/app", "https://"])
def test_a_public_url_that_cannot_work_is_refused(settings, monkeypatch, url):
    with pytest.raises(ImproperlyConfigured, match="LABELAPP_PUBLIC_URL"):
        switch_on(settings, monkeypatch, LABELAPP_PUBLIC_URL=url)


@pytest.mark.parametrize("is_trusted", [True, False])
def test_only_the_proxy_is_believed(transactional_db, settings, monkeypatch, is_trusted):
    proxy = "" if is_trusted else "192.0.2.1"
    switch_on(
        settings, monkeypatch, LABELAPP_PUBLIC_URL=f"https://{HOST}", LABELAPP_TRUSTED_PROXY=proxy
    )
    forwarded = {"Host": HOST, "X-Forwarded-Proto": "https", "X-Forwarded-For": "203.0.113.7"}

    def ask(path, headers, body=None):
        link.request("POST" if body else "GET", path, body, headers)
        response = link.getresponse()
        response.read()
        return response

    with web_server() as connect:
        link = connect()
        assert ask("/healthz", {}).status == 200
        assert ask("/sign-in/", {}).headers["Location"] == f"https://{HOST}/sign-in/"
        page = ask("/sign-in/", forwarded)
        assert page.status == (200 if is_trusted else 301)
        if is_trusted:
            assert "Secure" in page.headers["Set-Cookie"]
            assert "max-age=2592000" in page.headers["Strict-Transport-Security"]
            cookie = page.headers["Set-Cookie"].partition(";")[0]
            form = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": cookie}
            body = f"username=ann&password=wrong&csrfmiddlewaretoken={cookie.partition('=')[2]}"
            ask("/sign-in/", forwarded | form | {"Origin": f"https://{HOST}"}, body)
            # Throttling goes by this address too: by the proxy's, one guesser would lock out all.
            assert Event.objects.get().target.endswith("from 203.0.113.7")
