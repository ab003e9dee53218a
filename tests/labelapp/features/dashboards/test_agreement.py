"""The dashboard, the API, the report and the export tell one story."""

import html
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.labelapp.features.dashboards.pages import dashboard, report, shown
from tests.labelapp.helpers import other_class
from tests.models import random_images


def counts(desk):
    """Labelled, bugs, cannot tell and disputed, once every source has agreed on them."""
    figures, pages = desk.metrics(), (dashboard(desk), report(desk))
    numbers = tuple(figures[name] for name in ("labelled", "bugs", "cannot_tell", "disputed"))
    for page in pages:
        ids = ("labelled", "bugs", "cannot-tell", "disputed")
        assert tuple(int(shown(page, each) or 0) for each in ids) == numbers
    for each in ("accuracy", "advice", "reason"):
        assert shown(pages[0], each) == shown(pages[1], each)
        assert (shown(pages[0], each) is None) == (figures["accuracy"] is None)
    for each in ("accuracy-interval", "bugs-left", "next-bugs", "labels-saved", "rauc-all"):
        assert shown(pages[0], each) == shown(pages[1], each)
    assert (shown(pages[0], "rauc-all") is None) == (figures["rauc"]["all"] is None)
    if figures["accuracy"]:
        assert shown(pages[0], "accuracy") == f"{figures['accuracy']['estimate']:.1%}"
    rows = desk.export()
    assert (len(rows), sum(row["wrong"] == "true" for row in rows)) == numbers[:2]
    assert desk.caller.get(f"/pools/{desk.pool}")["labelled"] == numbers[0]
    return numbers


def test_every_count_agrees_through_corrections_undo_disputes_duplicates_and_imports(site):
    images = {f"{n}.png": each for n, each in enumerate(random_images(6))}
    desk = site.add_queue(images | {"twin.png": images["0.png"]}, audit_share=0.5)
    items = {item["file_name"].replace("twin", "0"): item for item in desk.claim(7)}
    right = desk.predicted
    assert counts(desk) == (0, 0, 0, 0)
    desk.answer(items["0.png"], other_class(right["0.png"]))
    assert counts(desk) == (2, 2, 0, 0)
    desk.answer(items["1.png"], outcome="none_of_these")
    desk.answer(items["2.png"], outcome="cannot_tell")
    desk.answer(items["3.png"], outcome="skip")
    assert counts(desk) == (3, 3, 1, 0)
    desk.answer(items["1.png"], right["1.png"])
    assert counts(desk) == (3, 2, 1, 0)
    desk.undo(items["2.png"])
    assert counts(desk) == (3, 2, 0, 0)
    site.import_labels(
        desk.pool, {"twin.png": right["0.png"], "4.png": other_class(right["4.png"])}
    )
    assert counts(desk) == (2, 1, 0, 2)
    desk.undo(items["0.png"])
    assert counts(desk) == (4, 1, 0, 0)
    site.import_labels(desk.pool, {name: right[name] for name in ("2.png", "3.png", "5.png")})
    assert counts(desk) == (7, 1, 0, 0)
    assert desk.metrics()["accuracy"]["low"] == 1 - 1 / 7


def test_query_counts_do_not_grow_with_the_pool_or_its_labels(site):
    def queries(images):
        desk = site.add_queue(images, audit_share=0.3)
        desk.label(len(images) // 3)
        desk.post("/sign-off", width=0.1)
        dashboard(desk)  # signs in
        with CaptureQueriesContext(connection) as captured:
            dashboard(desk)
            report(desk)
            desk.metrics()
            desk.get("/sign-off/plan")
            desk.caller.browser.get(f"/queues/{desk.id}/replay/")
        return len(captured)

    images = [(f"{n}.png", each) for n, each in enumerate(random_images(300))]
    assert queries(dict(images[:90])) == queries(dict(images[90:]))


def test_each_count_opens_as_many_images(site):
    images = {f"{n}.png": each for n, each in enumerate(random_images(40))}
    desk = site.add_queue(images | {"twin.png": images["0.png"]}, audit_share=0.3)
    first, *_ = desk.label(20)
    desk.answer(desk.claim()[0], outcome="cannot_tell")
    site.import_labels(desk.pool, {first: other_class(desk.truth[first])})
    browser = site.admin.browser
    pages = dashboard(desk) + browser.get(f"/queues/{desk.id}/by-class/").text
    counts = dict(re.findall(r'<a href="([^"]*/images/\?[^"]*)">(?:<[^>]*>|[^\d<])*(\d+)', pages))
    assert len(counts) >= 10
    curve = re.findall(r'href="([^"]*bugs&amp;picks=\d+)".*?This queue</dt><dd>(\d+)', pages)
    for address, count in [*counts.items(), curve[len(curve) // 2], curve[-1]]:
        opened = browser.get(html.unescape(address)).context["tiles"]
        assert opened.paginator.count == int(count), address
