import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import needs
from tests.encoders import write_encoder
from tests.labelapp.features.webhooks.receiver import receiving
from tests.live import Server

# Chromium otherwise calls home at every start.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Raised as a script error, so that it is seen also where the page catches the refusal.
RAISE_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) => reportError(new Error(
  `${event.effectiveDirective} blocked ${event.blockedURI} in ${event.sourceFile}`)))"""

expect.set_options(timeout=90_000)


@pytest.fixture(scope="package")
def browser():
    # Not for the session: while Playwright's event loop runs, Django refuses database calls.
    executable = needs.chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=[*QUIET, "--disable-gpu"])


@pytest.fixture(scope="package")
def receiver():
    with receiving() as live:
        yield live


@pytest.fixture(scope="package")
def server(tmp_path_factory, receiver):
    needs.chromium()
    settings = {
        "DJANGO_SETTINGS_MODULE": "tests.quick_settings",
        "LABELAPP_WEBHOOK_HOSTS": receiver.host,
        "LABELAPP_SOURCE_ROOTS": str(tmp_path_factory.getbasetemp()),
        "LABELAPP_RETRAIN_EVERY_SECONDS": "3600",
        "LABELAPP_ENCODER": write_encoder(tmp_path_factory.mktemp("encoder")),
    }
    with Server(tmp_path_factory.mktemp("server"), **settings) as live:
        live.admin = live.client()
        live.set_password("admin")
        yield live


@pytest.fixture
def problems():
    """Script errors, outside requests and breaches of the content policy. Any fails the test."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def open_page(browser, server, problems):
    """Opens a page in a browser of its own.

    Give `wait_for_function` an arrow function: the policy stops it from polling an expression.
    """
    contexts = []

    def open_one(**options):
        options = {"viewport": {"width": 1280, "height": 800}, **options}
        context = browser.new_context(base_url=server.url, **options)
        context.add_init_script(RAISE_VIOLATIONS)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on(
            "request",
            lambda request: (
                request.url.startswith((server.url, "data:", "blob:"))
                or problems.append(request.url)
            ),
        )
        contexts.append(context)
        return context.new_page()

    yield open_one
    for context in contexts:
        context.close()


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture
def snap():
    """Saves a screenshot into the folder that SCREENSHOTS names, if it is set."""

    def save(page, name):
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)

    return save
