import pytest

from labelapp.core.cases.models import Tag, Triage
from labelapp.web.browser import page as browser_page
from tests.labelapp.features.explore.pages import bugs, entry_named, revise, submit, visit
from tests.labelapp.helpers import names


def marks(desk):
    return {bug["file_name"]: (bug["status"], bug["tags"]) for bug in bugs(desk)}


def test_marks_are_set_filtered_and_removed_and_change_no_figure(lead):
    figures = lead.metrics(), lead.export(), lead.get("/confusion")
    one, two, *_ = bugs(lead)
    both = [one["entry"], two["entry"]]
    assert lead.post("/bugs", entries=both * 2, add_tags=[" Blurry", "dark"]) == {"marked": 2}
    lead.post("/bugs", entries=both[:1], status="fixed", add_tags=["blurry"], remove_tags=["DARK"])

    assert marks(lead)[one["file_name"]] == ("fixed", ["blurry"])
    assert marks(lead)[two["file_name"]] == ("open", ["blurry", "dark"])
    assert names(bugs(lead, "tag=Blurry&status=open")) == [two["file_name"]]
    assert len(bugs(lead, "status=open")) == 5
    assert (lead.metrics(), lead.export(), lead.get("/confusion")) == figures


def test_marks_outlast_a_retrain_and_a_spec_that_is_corrected_back(lead):
    lead.post("/bugs", entries=[each["entry"] for each in bugs(lead)], status="accepted")
    before = marks(lead)
    lead.retrain()
    revise(lead, slice(None, None, -1))
    assert marks(lead) != before
    revise(lead, slice(None, None, -1))
    assert marks(lead) == before


def test_marks_follow_the_model_into_another_queue_and_to_no_other_model(site, lead):
    lead.post("/bugs", entries=[bugs(lead)[0]["entry"]], status="fixed", add_tags=["dark"])
    assert marks(site.add_queue(model=lead.model, pool=lead.pool)) == marks(lead)
    assert bugs(site.add_queue(pool=lead.pool), "status=fixed") == []


def test_a_corrected_label_takes_a_marked_bug_out_of_every_list(lead):
    item = lead.claim()[0]
    lead.answer(item, outcome="none_of_these")
    lead.post("/bugs", entries=[entry_named(lead, item["file_name"]).index], add_tags=["odd"])
    lead.answer(item, lead.predicted[item["file_name"]])
    assert item["file_name"] not in marks(lead)
    assert not visit(lead, "errors/gallery/", show="all", tag="odd").context["tiles"]
    assert visit(lead, "errors/").context["tags"] == []


def test_a_refused_request_changes_nothing(lead):
    bug, right = (entry_named(lead, name).index for name in ("day/00.png", "day/02.png"))
    for body, status, cause in [
        ({"entries": [bug, right], "status": "fixed"}, 409, f"Entry {right} is not a bug"),
        ({"entries": [bug, 10**30], "add_tags": ["a"]}, 409, "is not a bug"),
        ({"entries": [], "status": "fixed"}, 400, "at least one bug"),
        ({"entries": [bug]}, 400, "Give a status"),
        ({"entries": [bug], "status": "closed"}, 422, "status"),
        ({"entries": [bug], "add_tags": ["a", " "]}, 400, "cannot be empty"),
        ({"entries": [bug], "add_tags": ["a,b"]}, 400, "comma"),
        ({"entries": [bug], "add_tags": ["a" * 51]}, 400, "longer than 50"),
        ({"entries": [bug], "add_tags": ["a"], "remove_tags": ["A"]}, 400, "both"),
    ]:
        assert cause in lead.post("/bugs", expect=status, **body)["detail"]
    assert not Tag.objects.exists()
    assert not Triage.objects.exists()


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(browser_page, "TILES_PER_PAGE", 2)


@pytest.mark.usefixtures("small_pages")
def test_a_gallery_marks_all_that_match_unless_they_have_changed(lead):
    page = "errors/gallery/?folder=day"
    assert len(visit(lead, "errors/gallery/", folder="day", page=2).context["tiles"]) == 1
    assert "there are now 3" in submit(lead, page, 400, all_of=2, new_status="fixed").text
    assert bugs(lead, "status=fixed") == []
    submit(lead, page, all_of=3, new_status="fixed", add_tags="<b>glare</b>, sun,")
    assert bugs(lead, "status=fixed&tag=sun") == bugs(lead, "folder=day")
    assert "<b>glare" not in visit(lead, "errors/gallery/").text


def test_a_refused_form_keeps_the_selection(lead):
    entry = bugs(lead)[0]["entry"]
    refused = submit(lead, "errors/gallery/", 400, entry=[entry])
    assert "Give a status" in refused.text
    assert refused.text.count(" checked>") == 1
