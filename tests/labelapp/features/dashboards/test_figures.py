"""Figures against their definitions, computed here the slow way."""

import html

import numpy as np
import pytest

from labelapp.core.jobs.models import Job
from labelapp.core.labeling.models import Item
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.templatetags.figures import percent
from tests.labelapp.features.dashboards.pages import dashboard, report, shown
from tests.labelapp.helpers import CLASSES, archive, drain, npz
from tests.models import random_images


def rauc(bugs, total):
    found = [sum(bugs[: i + 1]) for i in range(len(bugs))]
    return sum(found) / sum(min(i + 1, total) for i in range(len(bugs)))


def rauc_range(bugs, least, left):
    return pytest.approx({"low": rauc(bugs, least + left), "high": rauc(bugs, least)})


def test_there_is_no_figure_before_any_label(site):
    desk = site.send_queue()
    assert desk.metrics()["bugs"] is None
    site.admin.finish(desk.started)
    figures = desk.metrics()
    assert (figures["labelled"], figures["bugs"], figures["accuracy"]) == (0, 0, None)
    assert figures["rauc"] == dict.fromkeys(["100", "500", "1000", "all"])


def test_rauc_is_a_range_that_closes_as_the_pool_is_labelled(site):
    desk = site.add_queue(120)
    bugs = [desk.is_bug(name) for name in desk.label(99)]
    assert desk.metrics()["rauc"]["100"] is None
    bugs += [desk.is_bug(name) for name in desk.label(1)]
    figures = desk.metrics()
    assert (figures["labelled"], figures["bugs"]) == (100, sum(bugs))
    assert figures["rauc"]["100"] == rauc_range(bugs, sum(bugs), 20)
    right = 100 - sum(bugs)  # With no random draws, only what is certain bounds it.
    low, estimate, high = (figures["accuracy"][each] for each in ("low", "estimate", "high"))
    assert (low, high) == pytest.approx((right / 120, (right + 20) / 120))
    assert low < estimate < high
    bugs += [desk.is_bug(name) for name in desk.label(20)]
    figures = desk.metrics()
    assert figures["rauc"]["100"] == rauc_range(bugs[:100], 40, 0)
    assert figures["rauc"]["all"] == rauc_range(bugs, 40, 0)
    assert figures["rauc"]["500"] is None
    assert figures["accuracy"] == pytest.approx(dict.fromkeys(["estimate", "low", "high"], 2 / 3))


def test_rauc_follows_the_order_served_not_the_order_answered(desk):
    items = desk.claim(12)
    for item in reversed(items):
        desk.answer(item)
    bugs = [desk.is_bug(item["file_name"]) for item in items]
    assert rauc(bugs, 4) != rauc(bugs[::-1], 4)
    assert desk.metrics()["rauc"]["all"] == rauc_range(bugs, 4, 0)


def test_there_is_no_rauc_without_bugs(desk):
    for item in desk.claim(12):
        desk.answer(item, desk.predicted[item["file_name"]])
    assert desk.metrics()["rauc"]["all"] is None


def test_bugs_known_before_the_first_pick_count_but_not_in_rauc(site):
    desk = site.add_queue(30)
    site.import_labels(desk.pool, dict(list(desk.truth.items())[:9]))
    bugs = [desk.is_bug(name) for name in desk.label(30)]
    figures = desk.metrics()
    assert (len(bugs), figures["labelled"], figures["bugs"]) == (21, 30, 10)
    assert figures["rauc"]["all"] == rauc_range(bugs, 7, 0)


@pytest.mark.parametrize("source", ["import", "another queue"])
def test_bugs_that_the_queue_missed_and_others_found_still_lower_rauc(site, source):
    desk = site.add_queue(30)
    bugs = [desk.is_bug(name) for name in desk.label(12)]
    if source == "import":
        site.import_labels(desk.pool, desk.truth)
    else:
        site.add_queue(30, model=desk.model, pool=desk.pool).label(30)
    assert 0 < sum(bugs) < 10
    assert desk.metrics()["rauc"]["all"] == rauc_range(bugs, 10, 0)
    charts = site.admin.browser.get(f"/queues/{desk.id}/dashboard/").context["charts"]
    assert charts["ideal"]["low"][-1] == charts["ideal"]["high"][-1] == 10
    assert charts["random"]["rate"] == pytest.approx(10 / 30)
    assert shown(dashboard(desk), "ranking-quality") == f"{rauc(bugs, 10):.2f}"
    assert shown(dashboard(desk), "rauc-at-random") == f"{rauc([10 / 30] * 12, 10):.2f}"


def test_a_deleted_queues_audits_stay_out_of_anothers_rauc(site):
    desk = site.add_queue(30)
    desk.label(12)
    other = site.add_queue(30, model=desk.model, pool=desk.pool, audit_share=1)
    assert any(map(desk.is_bug, other.label(18)))
    before = desk.metrics()
    name = Queue.objects.get(pk=other.id).name
    site.admin.browser.post(f"/queues/{other.id}/delete/", {"confirm": name})
    other.get(expect=404)
    assert desk.metrics() == before


def test_only_a_flawless_model_is_shown_as_100_percent():
    assert list(map(percent, (0.9214, 0.9998, 1 - 1e-6, 1.0))) == [
        "92.1%",
        "99.98%",
        "99.9999%",
        "100.0%",
    ]


def test_audits_narrow_the_accuracy_and_stay_out_of_rauc(site):
    desk = site.add_queue(400, audit_share=0.6)
    served = desk.label(120)
    ranked = Item.objects.filter(purpose="ranked").order_by("position")
    picks = [desk.is_bug(name) for name in ranked.values_list("entry__file_name", flat=True)]
    figures = desk.metrics()
    assert (figures["audits"], figures["bugs"]) == (120 - len(picks), sum(map(desk.is_bug, served)))
    assert figures["rauc"]["all"] == rauc_range(picks, sum(picks), 280)
    assert figures["accuracy"]["high"] - figures["accuracy"]["low"] < 0.4  # and not 0.7

    left, accuracy = figures["stopping"]["bugs_left"], figures["accuracy"]
    assert figures["stopping"]["basis"] == "audits"
    for bugs, share in (("high", "low"), ("estimate", "estimate"), ("low", "high")):
        assert left[bugs] == pytest.approx(400 * (1 - accuracy[share]) - figures["bugs"], abs=1)


def test_a_pool_that_grows_keeps_what_is_known_of_its_earlier_images(site):
    desk = site.add_queue(300, audit_share=1)
    desk.label(80)
    before = desk.metrics()
    added = archive({f"new{n}.png": 255 - each for n, each in enumerate(random_images(5))})
    site.admin.finish(site.admin.upload(f"/pools/{desk.pool}/images", added, "more.zip"))
    drain()
    after = desk.metrics()
    assert (after["images"], after["audits"]) == (305, before["audits"])
    assert after["accuracy"] == pytest.approx(before["accuracy"], abs=0.02)
    assert after["accuracy"]["low"] < before["accuracy"]["low"]


def test_precision_and_recall_hold_the_truth_and_close_on_it(site):
    desk = site.add_queue(60)
    assert desk.get("/metrics/classes") == {"count": 0, "items": []}
    desk.label(30)
    early = {row["name"]: row for row in desk.get("/metrics/classes")["items"]}
    site.import_labels(desk.pool, desk.truth)
    rows = desk.get("/metrics/classes")["items"]
    assert {row["name"] for row in rows} == set(CLASSES)
    assert desk.get("/metrics/classes?offset=1&limit=1")["items"] == rows[1:2]
    for row in rows:
        for figure, classes in (("precision", desk.predicted), ("recall", desk.truth)):
            own = [not desk.is_bug(name) for name, each in classes.items() if each == row["name"]]
            if not own:
                assert row[figure] is None
                continue
            assert list(row[figure].values()) == pytest.approx([np.mean(own)] * 3)
            if before := early[row["name"]][figure]:
                assert before["low"] - 1e-9 <= np.mean(own) <= before["high"] + 1e-9
    page = site.admin.browser.get(f"/queues/{desk.id}/by-class/").text
    for text in (page, report(desk)):
        assert f">{rows[0]['recall']['estimate']:.1%}<" in text


def test_a_pool_that_is_being_imported_is_not_called_finished(site):
    pool = site.send_pool(npz(random_images(12)))["id"]
    desk = site.send_queue(pool=pool, model=site.add_model()["id"])
    Pool.objects.update(size=0)
    Segment.objects.update(is_complete=False)
    Job.objects.filter(segment__isnull=False).update(state="running")
    assert "being imported" in (page := dashboard(desk))
    assert "left to label" not in page
    assert desk.metrics()["advice"] is None


def test_a_fully_labelled_pool_has_an_exact_accuracy(site):
    pool = site.add_pool(npz(random_images(12), labels=[0] * 12))["id"]
    desk = site.add_queue(pool=pool, method="auto", audit_share=0.05)
    right = list(desk.predicted.values()).count("cat")
    figures = desk.metrics()
    assert (figures["labelled"], figures["bugs"], figures["rauc"]["all"]) == (12, 12 - right, None)
    assert list(figures["accuracy"].values()) == pytest.approx([right / 12] * 3)
    assert desk.post("/claim", count=1)["empty_because"] == "finished"


def test_images_that_nobody_can_tell_are_left_out_of_the_accuracy(desk):
    for item in desk.claim(12):
        if item["file_name"] in ("0001.png", "0002.png"):
            desk.answer(item, outcome="cannot_tell")
        else:
            desk.answer(item)
    assert desk.metrics()["accuracy"]["estimate"] == pytest.approx(6 / 10)


def test_the_chart_follows_the_picks_and_marks_each_retrain(site):
    desk = site.add_queue(40, method="auto")
    served = desk.label(10)
    desk.retrain()
    served += desk.label(5)
    charts = site.admin.browser.get(f"/queues/{desk.id}/dashboard/").context["charts"]
    assert charts["spent"] == list(range(16))
    assert charts["found"] == [sum(map(desk.is_bug, served[:n])) for n in range(16)]
    assert [mark["n"] for mark in charts["retrains"]] == [10]


def test_each_version_is_judged_on_its_own_picks_and_the_bugs_then_left(site):
    desk = site.add_queue(40, method="auto")
    first = [desk.is_bug(name) for name in desk.label(10)]
    held = desk.claim(2)  # served by the old version, and answered under the new one
    desk.retrain()
    first += [desk.answer(item)["wrong"] for item in held]
    second = [desk.is_bug(name) for name in desk.label(15)]
    old, new = desk.metrics()["versions"]
    assert (old["picks"], old["bugs"]) == (12, sum(first))
    assert (new["picks_before"], new["picks"], new["bugs"]) == (12, 15, sum(second))
    assert new["version"] == old["version"] + 1
    assert old["rauc"] == rauc_range(first, sum(first + second), 13)
    assert new["rauc"] == rauc_range(second, sum(second), 13)

    site.import_labels(desk.pool, desk.truth)
    old, new = desk.metrics()["versions"]
    assert old["rauc"] == rauc_range(first, 14, 0)
    assert new["rauc"] == rauc_range(second, 14 - sum(first), 0)


def test_stopping_figures_come_with_the_first_label_and_end_exact(site):
    desk = site.add_queue(90)
    nothing = dict.fromkeys(["basis", "bugs_left", "next_bugs", "labels_saved"])
    assert desk.metrics()["stopping"] == nothing | {"next_labels": 90}
    desk.label(50)
    stopping, found = desk.metrics()["stopping"], desk.metrics()["bugs"]
    assert (stopping["basis"], stopping["next_labels"]) == ("ranker", 40)
    assert stopping["next_bugs"] == stopping["bugs_left"]  # as those 40 finish the pool
    assert (stopping["bugs_left"]["low"], stopping["bugs_left"]["high"]) == (0, 40)

    site.import_labels(desk.pool, desk.truth)
    stopping = desk.metrics()["stopping"]
    assert (stopping["basis"], stopping["next_bugs"]) == ("exact", None)
    assert set(stopping["bugs_left"].values()) == {0}
    assert set(stopping["labels_saved"].values()) == {round(found * 91 / 31) - 50}


def test_the_advice_is_to_go_on_while_bugs_come_then_to_sign_off_then_to_stop(site):
    desk = site.add_queue(400)

    def advice():
        found = desk.metrics()["advice"]
        page = dashboard(desk)
        headlines = {"Keep going": "go_on", "Sign off": "sign_off", "You can stop": "stop"}
        assert headlines[shown(page, "advice")] == found["action"]
        assert html.escape(found["text"]).endswith(f": {shown(page, 'reason').lower()}.")
        return found["action"], found["text"]

    first = {"action": "go_on", "text": "Go on: the first labels will bring the first figures."}
    assert desk.metrics()["advice"] == first
    assert "The first label brings the first figures" in dashboard(desk)
    desk.label(20)
    assert "next 100 labels should find about" in advice()[1]

    desk.truth = desk.predicted
    for item in Item.objects.all():
        desk.answer({"id": item.pk, "file_name": item.entry.file_name})
    desk.label(100)
    assert advice()[0] == "sign_off"
    size = desk.post("/sign-off", width=0.1)["size"]
    assert advice() == ("go_on", f"Go on: the sign-off sample needs {size} more labels.")
    desk.label(size)
    assert advice()[0] == "stop"
    site.import_labels(desk.pool, desk.truth)
    assert advice() == ("stop", "Stop: no image is left to label.")
