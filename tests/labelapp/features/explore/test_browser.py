import csv
import html
import io
import re

import numpy as np
import pytest

from labelapp.core.browsing.orders import lowest_first
from labelapp.core.cases import relabelling
from labelapp.core.cases.models import Tag
from labelapp.core.labeling.models import Label
from labelapp.core.pools.models import Entry, ExportedLabel, Side
from labelapp.core.projects.models import Category, Project
from tests.labelapp.features.explore.pages import bugs, entry_named, submit, visit
from tests.labelapp.helpers import archive, drain, names, other_class
from tests.labelapp.web.open_forms import form_in
from tests.models import random_images


def shown(desk, **filters):
    return [tile.file_name for tile in visit(desk, "images/", **filters).context["tiles"]]


def labels(desk):
    return {tile.entry: tile.label for tile in visit(desk, "images/").context["tiles"]}


def ask_to_relabel(desk, label, query="", **fields):
    verdict = Category.objects.get(name=label).pk
    asked = submit(desk, f"images/?{query}", 200, relabel="", verdict=verdict, **fields)
    return form_in(asked, "Relabel")


def undo(desk):
    done = visit(desk, "images/").context["relabelling"]
    submit(desk, "images/", undo=done.pk)


@pytest.mark.parametrize("query", [{}, {"show": "bugs", "label": ["cat", "dog"]}])
def test_every_count_opens_that_many_images(lead, query):
    none, unclear = lead.claim(2)
    lead.answer(none, outcome="none_of_these")
    lead.answer(unclear, outcome="cannot_tell")
    submit(lead, "images/", entry=list(range(12)), add_tags="a&b", new_status="fixed")
    facets = visit(lead, "images/", part="counts", **query).context["facets"]
    assert query or len(facets) == 8
    for facet in facets:
        for link in facet.first if facet.name not in query else ():
            assert len(lead.caller.browser.get(link.href).context["tiles"]) == link.images, link


def test_filters_agree_with_the_dashboard_as_labels_come_and_go(lead):
    def check():
        figures = lead.metrics()
        for value in ("bugs", "labelled", "cannot_tell"):
            assert len(shown(lead, show=value)) == figures[value]
        assert len(shown(lead, found="audit")) == figures["audits"]

    check()
    items = lead.claim(3)
    for item in items:
        lead.answer(item, outcome="none_of_these")
    check()
    assert shown(lead, picks=2) == names(items[:2])
    lead.undo(items[0])
    lead.answer(items[1], outcome="cannot_tell")
    check()
    assert (
        shown(lead, found="ranked") == shown(lead, annotator="lea", show="bugs") == names(items[2:])
    )
    assert len(shown(lead, found="import")) == 18


def test_search_and_order(lead):
    assert shown(lead, q="FAR/0", sort="name") == [f"night/far/0{n}.png" for n in (1, 5, 9)]
    assert shown(lead, q="%") == []
    assert shown(lead, sort="name") == sorted(lead.truth)
    every = shown(lead)
    assert shown(lead, entries="7,2,7,99,4") == [every[7], every[2], every[4]]
    unsure = [each.confidence for each in visit(lead, "images/", sort="unsure").context["tiles"]]
    assert unsure == sorted(unsure)


def test_a_page_of_a_partial_sort_is_that_of_the_whole():
    keys = np.random.default_rng(0).integers(0, 5, 200)
    for count in (0, 1, 50, 199, 200):
        assert lowest_first(keys, count).tolist() == keys.argsort(kind="stable")[:count].tolist()


def test_a_bad_filter_is_named_and_selects_nothing(lead):
    for query, cause in {
        "confidence=high": "not a range",
        "show=some": "not one of",
        "picks=-1": "not a whole number",
        "change=fixed": "needs a comparison",
        "sort=size": "Sort by",
    }.items():
        assert cause in submit(lead, f"images/?{query}", 400, all_of=24, add_tags="x").text
        assert cause in lead.caller.browser.get(f"/queues/{lead.id}/images/export/?{query}").text
    assert "no filter" in visit(lead, "images/export/", 400, lable="cat", format="csv").text
    assert shown(lead, tag="x") == []


def test_a_pool_without_a_queue_is_browsed_tagged_labelled_and_deleted(site):
    pool = site.add_pool(archive({f"{n}.png": x for n, x in enumerate(random_images(3))}))["id"]
    browser, path = site.admin.browser, f"/pools/{pool}/images/"
    browser.post(path, {"entry": [0, 2], "add_tags": "Dark"})
    browser.post(f"{path}2/label/", {"verdict": Category.objects.get(name="cat").pk})
    [tile] = browser.get(path, {"tag": "dark", "label": "cat"}).context["tiles"]
    assert (tile.entry, tile.tags) == (2, ["dark"])
    assert 'id="label">cat<' in browser.get(tile.page_url).text
    assert len(browser.get(path, {"part": "counts"}).context["facets"]) == 5
    asked = browser.post(path, {"entry": 1, "relabel": "", "verdict": "cannot_tell"})
    assert form_in(asked, "Relabel").send().status_code == 302
    project = Project.objects.get()
    browser.post(f"/projects/{project.pk}/delete/", {"confirm": project.name})
    drain()
    assert not Entry.objects.exists()
    assert not Tag.objects.exists()


def test_relabelling_asks_wins_over_answers_and_is_undone_as_a_whole(lead):
    item = lead.claim()[0]
    lead.answer(item, "dog")
    before, figures = labels(lead), lead.metrics()
    asked = ask_to_relabel(lead, "cat", all_of=24)
    changing = sum(label != "cat" for label in before.values())
    assert f"Relabel {changing} images" in asked.text
    assert labels(lead) == before
    asked.send()
    assert set(labels(lead).values()) == {"cat"}
    assert lead.claim() == []
    ask_to_relabel(lead, "dog", entry=[0, 1, 23]).send()
    undo(lead)
    assert set(labels(lead).values()) == {"cat"}
    undo(lead)
    assert labels(lead) == before
    assert [lead.metrics()[x] for x in ("labelled", "bugs")] == [19, figures["bugs"]]
    assert Label.objects.count() == 19  # so audits can draw the others again
    assert len(lead.claim(9)) == 5


def test_relabelling_and_its_undo_spare_what_another_lead_did_meanwhile(site, lead):
    other, first = lead.of(site.admin), labels(lead)[0]
    mine = other_class(first)
    asked = ask_to_relabel(lead, mine, entry=[0, 23])
    submit(other, "images/0/label/", verdict="none_of_these")
    again = asked.send()
    assert "changed while you were asked" in again.text
    assert "1 by admin" in again.text
    form_in(again, "Relabel").send()
    assert [labels(lead)[n] for n in (0, 23)] == [mine, mine]
    submit(other, "images/23/label/", verdict="cannot_tell")
    undo(lead)
    assert labels(lead)[0] == "(none of these)"
    assert len(shown(lead, show="cannot_tell")) == 1


def test_a_review_that_agrees_with_a_relabelling_outlasts_its_undo(site, lead):
    entry = next(entry for entry, label in labels(lead).items() if not label)
    ask_to_relabel(lead, "cat", entry=[entry]).send()
    verdict = Category.objects.get(name="cat").pk
    submit(lead.of(site.admin), f"images/{entry}/label/", verdict=verdict)
    undo(lead)
    assert labels(lead)[entry] == "cat"


def test_too_many_are_not_relabelled(lead, monkeypatch):
    monkeypatch.setattr(relabelling, "MOST_RELABELLED", 5)
    refused = submit(lead, "images/", 400, relabel="", verdict="cannot_tell", all_of=24)
    assert "at most 5 images" in refused.text


def test_an_export_leaves_out_held_out_images_unless_asked_and_is_recorded(lead):
    selected = names(bugs(lead))
    held_out = entry_named(lead, selected[0])
    Side.objects.update(is_held_out=False)
    Side.objects.filter(image=held_out.image).update(is_held_out=True)
    link = re.search(r'id="export" href="([^"]+)"', visit(lead, "errors/gallery/").text)[1]
    assert 'id="for-training">5 images' in lead.caller.browser.get(html.unescape(link)).text
    assert not ExportedLabel.objects.exists()
    for choice, expected in (("", selected[1:]), ("include", selected)):
        sent = visit(lead, "images/export/", show="bugs", format="csv", held_out=choice)
        rows = csv.DictReader(io.StringIO(sent.getvalue().decode("utf-8-sig")))
        assert names(rows) == expected
        recorded = Entry.objects.filter(image__in=ExportedLabel.objects.values("image"))
        assert {each.file_name for each in recorded} == set(expected)


def test_an_empty_selection_is_not_exported_as_the_whole_pool(lead):
    assert "No image is" in visit(lead, "images/export/", 400, entries="", format="csv").text
