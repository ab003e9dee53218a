import html
import re
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labelapp.core.pools.models import Pool
from labelapp.features.explore.counts import MATRIX_CLASSES, Pair, confusion_matrix
from prioritization.classnames import NONE_OF_THESE
from tests.labelapp.features.explore.pages import bugs, entry_named, submit, visit
from tests.labelapp.helpers import Caller, drain, names

PAGES = ["errors/", "errors/gallery/", "errors/map/", "errors/notes/", "images/0/", "images/"]
FORMS = ["errors/gallery/", "errors/survey/", "images/0/", "images/0/graph/", "images/0/label/"]


def test_counts_agree_with_the_metrics_whatever_the_outcomes(lead):
    none, unclear, skipped = lead.claim(3)
    lead.answer(none, outcome="none_of_these")
    lead.answer(unclear, outcome="cannot_tell")
    lead.answer(skipped, outcome="skip")
    labels = dict(list(lead.truth.items())[:18]) | {none["file_name"]: NONE_OF_THESE}

    confusion, metrics = lead.get("/confusion"), lead.metrics()
    cells = {(each["label"], each["predicted"]): each["entries"] for each in confusion["items"]}
    assert cells == Counter((label, lead.predicted[name]) for name, label in labels.items())
    assert confusion["labelled"] == metrics["labelled"] == 19
    assert confusion["bugs"] == metrics["bugs"] == lead.get("/bugs")["count"] == 7
    assert names(bugs(lead, "label=(None of these)")) == [none["file_name"]]
    assert "7 bugs among 19 labelled images" in visit(lead, "errors/").text


def test_every_count_on_the_page_opens_that_many_images(lead):
    lead.answer(lead.claim()[0], outcome="none_of_these")
    lead.post("/bugs", entries=[bugs(lead)[0]["entry"]], status="fixed", add_tags=["a&b #1"])
    links = re.findall(r'href="([^"]*/images/\?[^"]*)"[^>]*>([^<]*)', visit(lead, "errors/").text)
    kinds = {re.search(r"\?(\w+)", url)[1] for url, _ in links}
    assert kinds == {"status", "tag", "show", "label", "folder"}
    for url, text in links:
        shown = lead.caller.browser.get(html.unescape(url)).context["tiles"]
        assert len(shown) == int(re.findall(r"\d+", text)[-1]), url


def test_folders_count_their_own_files(lead):
    folders = visit(lead, "errors/").context["folders"]
    assert list(folders) == [("day", 3, 9), (".", 2, 4), ("night/far", 1, 5)]


def test_a_matrix_of_a_thousand_classes_is_small_and_loses_no_bug():
    classes = [f"c{n}" for n in range(1000)]
    pairs = [Pair(classes[n], classes[n - 1], n) for n in range(1, 1000)]
    pairs += [Pair("c5", "c5", 7), Pair("c999", "c999", 2), Pair(NONE_OF_THESE, "c3", 1)]
    for around, shown, right in (("", {"c998", "c980"}, 0), ("c5", {"c4", "c5", "c6"}, 7)):
        matrix = confusion_matrix(pairs, classes, around)
        cells = [cell for _, row in matrix.rows for cell in row]
        assert len(matrix.columns) == MATRIX_CLASSES + 1
        assert shown < set(matrix.columns)
        assert sum(cell.entries for cell in cells if cell.is_bug) == sum(range(1000)) + 1
        assert sum(cell.entries for cell in cells if not cell.is_bug) == right
        assert matrix.right_left_out == 9 - right


def test_bugs_come_in_pages_with_the_most_confident_first(lead):
    every = bugs(lead)
    confidences = [bug["confidence"] for bug in every]
    assert confidences == sorted(confidences, reverse=True)
    assert lead.get("/bugs?offset=2&limit=3") == {"count": 6, "items": every[2:5]}
    assert lead.get("/confusion?offset=1&limit=1")["items"] == lead.get("/confusion")["items"][1:2]
    lead.get("/bugs?limit=0", expect=422)


def test_a_filter_that_names_no_class_says_so(lead):
    assert "'cow' is not a class" in lead.get("/bugs?predicted=cow", expect=400)["detail"]
    assert "is not a class" in visit(lead, "errors/gallery/", label="cow").text
    assert "is not a class" in visit(lead, "errors/", around="cow").text


def test_entries_that_await_their_prediction_are_in_no_count(site, lead):
    before = lead.get("/confusion")
    pool, bug = Pool.objects.get(pk=lead.pool), entry_named(lead, "day/00.png")
    pool.entries.create(index=24, file_name="late.png", image=bug.image)
    Pool.objects.filter(pk=pool.pk).update(size=25)
    assert lead.get("/confusion") == before
    assert "Not scored yet" in visit(lead, "images/24/").text


def test_pages_open_before_anything_is_scored(site):
    desk = site.send_queue()
    for page in PAGES:
        visit(desk, page)
    assert desk.get("/bugs") == {"count": 0, "items": []}
    desk.post("/bugs/groups", expect=409)
    submit(desk, "images/0/graph/")


@pytest.mark.parametrize("who", ["annotator", "outsider"])
def test_only_the_projects_leads_get_in(site, lead, who):
    caller, status = (site.member("ann"), 403) if who == "annotator" else (Caller("out"), 404)
    desk = lead.of(caller)
    for page in PAGES:
        visit(desk, page, status)
    for page in FORMS:
        submit(desk, page, status)
    desk.get("/bugs", expect=status)
    desk.get("/confusion", expect=status)
    desk.post("/bugs", entries=[0], status="fixed", expect=status)
    desk.post("/bugs/groups", expect=status)


def test_query_counts_do_not_grow_with_the_pool(site):
    def queries(images):
        desk = site.add_queue(images)
        site.import_labels(desk.pool, desk.truth)
        desk.post("/bugs", entries=[bug["entry"] for bug in bugs(desk)], add_tags=["dark"])
        desk.post("/bugs/groups")
        drain()
        visit(desk, "errors/")
        with CaptureQueriesContext(connection) as captured:
            for page in PAGES:
                visit(desk, page)
        return len(captured)

    assert queries(40) == queries(120)
