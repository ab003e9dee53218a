from collections import Counter

import pytest

from labelapp.core.cases.models import Survey
from labelapp.features.explore import surveying
from tests.labelapp.features.explore.pages import bugs, revise, submit, visit
from tests.labelapp.helpers import drain
from tests.models import write_onnx_classifier


def survey(desk):
    desk.caller.finish(desk.post("/bugs/groups"))
    return visit(desk, "errors/map/")


def kind_counts(page):
    return {kind: len(points) for kind, points in page.context["scatter"].items()}


@pytest.mark.parametrize("method", ["deepgini", "auto"])
def test_the_map_is_a_bounded_sample_and_every_bug_gets_a_group(site, method, monkeypatch):
    monkeypatch.setattr(surveying, "POINTS_PER_KIND", 10)
    desk = site.add_queue(40, method=method)
    site.import_labels(desk.pool, dict(list(desk.truth.items())[:24]))
    page = survey(desk)
    assert kind_counts(page) == {"bug": 8, "right": 10, "unlabelled": 10}
    for point in page.context["scatter"]["bug"]:
        opened = desk.caller.browser.get(point["url"]).context["entry"]
        assert desk.is_bug(opened.file_name)
    assert [row[:2] for row in page.context["distances"]] == [
        ("Right", 10),
        ("Bugs", 8),
        ("Unlabelled", 10),
    ]
    groups = Counter(bug["group"] for bug in bugs(desk))
    assert min(groups) == 1
    assert {number: len(bugs(desk, f"group={number}")) for number in groups} == groups


def test_an_old_survey_says_so_and_shows_todays_labels(lead):
    assert len(bugs(lead, "group=0")) == 6
    page = survey(lead)
    assert "Out of date" not in page.text
    assert {row.title: row.points for row in page.context["distances"]}["Bugs in day"] == 3
    item = lead.claim()[0]
    lead.answer(item, outcome="none_of_these")

    page = visit(lead, "errors/map/")
    assert "Out of date: labels have changed" in page.text
    assert kind_counts(page) == {"bug": 7, "right": 12, "unlabelled": 5}
    assert "Out of date" not in survey(lead).text
    assert bugs(lead, "group=0") == []
    revise(lead, scale=200)
    assert "spec has changed" in visit(lead, "errors/map/").text


def test_requests_share_a_job_and_another_format_counts_as_missing(lead):
    assert lead.post("/bugs/groups") == lead.post("/bugs/groups")
    drain()
    Survey.objects.update(format_version=Survey.FORMAT_VERSION + 1, arrays=b"unknown")
    assert "Draw the map" in visit(lead, "errors/map/").text
    assert submit(lead, "errors/survey/").url.endswith("/map/")
    drain()
    assert visit(lead, "errors/map/").context["scatter"]


def test_a_model_without_actgraph_features_says_so_and_still_has_groups(site, tmp_path):
    site.model_file = write_onnx_classifier(tmp_path / "linear.onnx", hidden=()).read_bytes()
    desk = site.add_queue()
    site.import_labels(desk.pool, desk.truth)
    assert "has no ActGraph features" in survey(desk).text
    assert min(bug["group"] for bug in bugs(desk)) == 1
    submit(desk, "images/0/graph/")
    drain()
    assert "has no activation graph" in visit(desk, "images/0/").text
