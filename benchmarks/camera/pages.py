"""What the pages weigh in Chromium, and the memory that the report takes. No cache is warm."""

import contextlib
import threading
from collections.abc import Iterator

from playwright.sync_api import Browser, Page, Request, sync_playwright

from tests import needs
from tests.browser.conftest import QUIET
from tests.browser.steps import shown_item, sign_in
from tests.live import Client, Server

GALLERY_TILES = 48
GRID_TILES = 12
_MEGABYTE = 1e6
_LOADED = "[...document.querySelectorAll('{}')].filter(each => each.naturalWidth).length >= {}"


def measure(server: Server, queue_id: int) -> dict[str, float]:
    """Needs a scored queue of at least 48 photographs, with no answers. It leaves some there."""
    admin, queue = server.client(), f"/queues/{queue_id}"
    server.set_password("admin")
    items = admin.post(f"{queue}/claim", count=GALLERY_TILES)["items"]
    assert len(items) == GALLERY_TILES, "The pool is too small to fill a gallery page."
    for item in items:  # which makes each a bug
        admin.post(f"{queue}/labels", item=item["id"], outcome="none_of_these")
    rows = {"The report, MB more memory": _report_megabytes(server, admin, queue)}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=needs.chromium(), args=QUIET)
        with _visit(browser, server) as (page, requests):
            page.goto(f"{queue}/errors/gallery/")
            page.evaluate("for (const each of document.images) each.loading = 'eager'")
            _wait_for_images(page, "main img", GALLERY_TILES)
            rows["A gallery page, MB"] = _megabytes(requests)
        for item in items[: 2 * GRID_TILES]:
            admin.post(f"{queue}/undo", item=item["id"])
        admin.post(f"{queue}/claim", count=1)
        with _visit(browser, server) as (page, requests):
            page.goto(f"{queue}/label/")
            shown_item(page)
            _settle(page, requests)
            pictures = [each for each in requests if "/api/v1/images/" in each.url]
            rows["One desk image, MB"] = max(_megabytes([each]) for each in pictures)
            rows["Opening the desk, with the images ahead, MB"] = _megabytes(requests)
            requests.clear()
            page.keyboard.press("g")
            _wait_for_images(page, "#grid img", GRID_TILES)
            _settle(page, requests)
            rows["The grid desk, with the next page, MB"] = _megabytes(requests)
    return rows


@contextlib.contextmanager
def _visit(browser: Browser, server: Server) -> Iterator[tuple[Page, list[Request]]]:
    """A signed-in page with an empty cache, and the requests that it makes from here on."""
    with browser.new_context(base_url=server.url) as first:
        sign_in(first.new_page())
        cookies = first.storage_state()
    with browser.new_context(base_url=server.url, storage_state=cookies) as context:
        page, requests = context.new_page(), list[Request]()
        page.on("request", lambda request: requests.append(request))
        yield page, requests


def _wait_for_images(page: Page, selector: str, count: int) -> None:
    page.wait_for_function(f"() => {_LOADED.format(selector, count)}", timeout=300_000)


def _settle(page: Page, requests: list[Request]) -> None:
    """Until every request has ended, and a second has brought no other."""
    ended = 0
    while ended < len(requests):
        ended = len(requests)
        _megabytes(requests)
        page.wait_for_timeout(1000)


def _megabytes(requests: list[Request]) -> float:
    """With their headers. Asking for the sizes waits for the response's end."""
    sizes = [each.sizes() for each in list(requests)]
    return sum(each["responseBodySize"] + each["responseHeadersSize"] for each in sizes) / _MEGABYTE


def _report_megabytes(server: Server, admin: Client, queue: str) -> float:
    """The most that the web processes grow together."""
    processes, done = server.processes("serving.web"), threading.Event()
    assert processes

    def held() -> int:
        return sum(each.memory_info().rss for each in processes)

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(held())

    sizes = [held()]
    threading.Thread(target=watch, daemon=True).start()
    try:
        admin.get(f"{queue}/report.html")
    finally:
        done.set()
    return (max(sizes) - sizes[0]) / _MEGABYTE
