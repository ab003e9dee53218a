"""Every page fits each screen, logs no error, satisfies axe-core and works by keyboard."""

import re
from collections import deque
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.furnishing import furnish
from tests.browser.inspecting import (
    AXE,
    COLOUR_RULES,
    EVERY_RULE,
    faults_on_every_screen,
    serious_findings,
)
from tests.browser.steps import sign_in
from tests.labelapp.web.routes import PAGES
from tests.labelapp.web.test_access import pattern_of
from tests.live import wait_for

# Of the API, only the report is a page of ours. Swagger UI draws the docs.
NOT_A_PAGE = re.compile(r"/api/(?!.*report\.html)")


def faults(page, where):
    """What axe-core finds in light and dark, at the present size."""
    found = []
    for scheme, rules in (("dark", COLOUR_RULES), ("light", EVERY_RULE)):
        page.emulate_media(color_scheme=scheme)
        found += [f"{where} ({scheme}): {fault}" for fault in serious_findings(page, rules)]
    return found


def kind_of(url):
    """One page stands for all that have its route and, like it, a query or none."""
    parts = urlsplit(url)
    return pattern_of(parts.path), bool(parts.query)


class Crawl:
    """Opens one page of each kind that links lead to, and collects what is wrong with them."""

    def __init__(self, page, server):
        self.page, self.server = page, server
        self.found, self.routes, self._seen, self._loading = [], set(), set(), set()
        page.context.add_init_script(AXE)
        page.on("console", self._note_error)
        page.on("framenavigated", lambda frame: self._loading.clear())
        page.on("request", lambda request: self._loading.add(request))
        for end in ("requestfinished", "requestfailed"):
            page.on(end, lambda request: self._loading.discard(request))

    def follow(self, starts):
        waiting = deque(starts)
        self._seen |= set(map(kind_of, starts))
        while waiting:
            for link in self.visit(waiting.popleft()):
                is_ours = link.startswith(self.server.url) and not NOT_A_PAGE.search(link)
                if is_ours and kind_of(link) not in self._seen:
                    self._seen.add(kind_of(link))
                    waiting.append(link)

    def visit(self, url):
        """Returns the page's links."""
        page, path = self.page, url.removeprefix(self.server.url)
        self.routes.add(kind_of(path)[0])
        before = len(self.found)
        if path.startswith("/api/"):  # a download
            response = page.request.get(path)
            page.goto("about:blank")
            page.set_content(response.text())
        else:
            response = page.goto(path, timeout=120_000)
        if not response.ok:
            self.found.append(f"{path}: status {response.status}")
        while (jobs := page.locator("[data-job]")).count():  # The page reloads when they end.
            expect(jobs).to_have_count(0)
            page.wait_for_load_state()
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        wait_for(self._has_loaded, what=f"{path} to load")
        self.found += faults_on_every_screen(page, path)
        print(path, *self.found[before:], sep="\n    ", flush=True)  # Shown as it goes with -s.
        return page.evaluate("[...document.links].map(each => each.href)")

    def _has_loaded(self):
        """Playwright's own "networkidle" would wait half a second on each page."""
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return not self._loading

    def _note_error(self, message):
        if message.type == "error":
            self.found.append(f"{self.page.url} logs {message.text} ({message.location['url']})")


def test_every_page_on_every_screen(page, server, tmp_path):
    starts, for_visitors = furnish(server, tmp_path)
    crawl = Crawl(page, server)
    for path in for_visitors:
        crawl.visit(path)
    sign_in(page)
    crawl.follow(starts)  # first, so that its pages stand for those of other tests' projects
    # test_access.py holds that table to the URL configuration, so no new page escapes.
    missed = {pattern_of(each.path) for each in PAGES if each.method == "GET"} - crawl.routes
    found = crawl.found + [f"No link leads to {each}: add it to furnish" for each in sorted(missed)]
    assert not found, "\n".join(found)


def test_a_project_is_renamed_in_place_by_keyboard(page, server):
    project = server.admin.post("/projects", name="Draft", classes=["a", "b"])["id"]
    sign_in(page, then=f"/projects/{project}/")
    pencil = page.get_by_role("button", name="Rename the project")
    for key in ("Tab", "Enter", "Tab"):  # by way of "Skip to the content"
        page.keyboard.press(key)
    for name, key in (("Given up", "Escape"), ("Final", "Enter")):
        expect(pencil).to_be_focused()
        page.keyboard.press("Enter")
        page.keyboard.type(name)
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Final")
    assert server.admin.get(f"/projects/{project}")["name"] == "Final"


def test_the_checks_find_what_is_only_wrong_on_one_screen(page):
    page.goto("/sign-in/")
    page.add_style_tag(
        content="""h1 { color: #111 }
        @media (max-width: 400px) { form { width: 500px } }
        @media (min-width: 1900px) { h1 { cursor: pointer } }"""
    )
    assert [re.split(" at | <", each)[0] for each in faults_on_every_screen(page, "/")] == [
        "/ (1920, light): the keyboard cannot reach",
        "/ (390, light): scrolls sideways",
        "/ (1366, dark): color-contrast",
    ]
