"""axe-core finds nothing serious, in light and dark, on any page that links lead to."""

import re
from collections import deque
from urllib.parse import parse_qs, urlsplit

from axe_playwright_python.sync_playwright import Axe

from tests.browser.steps import (
    sign_in,
    small_queue,
)

COLOUR_RULES = {"runOnly": ["color-contrast", "link-in-text-block"]}
# Sifted in the page: handing over axe's whole report would be most of the test's time.
SERIOUS = """async (rules) => (await axe.run({...rules, resultTypes: ["violations"]})).violations
  .filter(({impact}) => impact === "serious" || impact === "critical")
  .map(({id, nodes}) => `${id} at ${nodes.slice(0, 3).map(({target}) => target).join("; ")}`)"""
# Swagger UI draws this page, with faults of its own.
NOT_OURS = "/api/v1/docs"


def faults(page, where):
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    found = []
    for scheme, rules in (("dark", COLOUR_RULES), ("light", {})):
        page.emulate_media(color_scheme=scheme)
        found += [f"{where} ({scheme}): {fault}" for fault in page.evaluate(SERIOUS, rules)]
    return found


def kind_of(url):
    """One page stands for all that differ only in ids or in their query's values."""
    parts = urlsplit(url)
    return re.sub(r"/\d+", "/N", parts.path), *sorted(parse_qs(parts.query))


def crawl(page, server, starts):
    """Opens one page of each kind, and yields its address."""
    waiting, seen = deque(starts), {kind_of(each) for each in [*starts, NOT_OURS]}
    while waiting:
        url = waiting.popleft()
        response = page.request.get(url, timeout=120_000)
        assert response.ok, f"{url}: {response.status}"
        if not response.headers["content-type"].startswith("text/html"):
            continue
        if "attachment" in response.headers.get("content-disposition", ""):
            page.goto("about:blank")
            page.set_content(response.text())
        else:
            page.goto(url, wait_until="networkidle", timeout=120_000)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for link in page.evaluate("[...document.links].map(each => each.href)"):
            if link.startswith(server.url) and kind_of(link) not in seen:
                seen.add(kind_of(link))
                waiting.append(link)
        yield url.removeprefix(server.url)


def test_every_page_that_an_admin_can_reach(page, server, tmp_path):
    project, queue = small_queue(server, tmp_path, images=40, audit_share=0.3)
    api = server.admin
    items = api.post(f"/queues/{queue}/claim", count=24)["items"]
    answers = [{"item": each["id"], "label": ("cat", "dog")[each["id"] % 2]} for each in items]
    api.post(f"/queues/{queue}/labels/batch", answers=answers)
    api.post(f"/queues/{queue}/notes", item=items[0]["id"], text="Blurred.")
    api.finish(api.post(f"/queues/{queue}/retrain"))
    model = api.get(f"/queues/{queue}")["model"]
    version = api.post(f"/models/{model}/derive", prune_percent=80)
    api.finish(version)
    page.goto("/sign-in/")
    found, visited = faults(page, "/sign-in/"), []
    sign_in(page)
    # This project first, so that its pages stand for those of other tests' projects.
    # Both models, as a derived version's page has other sections than its parent's.
    models = [f"/models/{each}/" for each in (model, version["id"])]
    for path in crawl(page, server, [f"/projects/{project}/", *models, "/"]):
        visited.append(path)
        found += faults(page, path)
    assert {f"/queues/{queue}/label/", f"/queues/{queue}/dashboard/"} <= set(visited)
    assert {f"/projects/{project}/suites/new/", f"/models/{model}/robustness/new/"} <= set(visited)
    assert not found, "\n".join(found)


def test_the_check_finds_what_is_only_wrong_in_the_dark(page):
    page.goto("/sign-in/")
    page.add_style_tag(content="h1 { color: #111 }")
    assert [each.split(" at ")[0] for each in faults(page, "h1")] == ["h1 (dark): color-contrast"]
