"""Figures against their definitions, computed here the slow way."""

import numpy as np
import pytest

from labelapp.core.labeling.models import Item
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.templatetags.figures import percent
from tests.labelapp.helpers import npz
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
    assert figures["accuracy"] is None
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


def test_audits_give_the_accuracy_and_stay_out_of_rauc(site):
    desk = site.add_queue(300, audit_share=0.4)
    log_likelihood, totals, found, picks, audits = np.zeros(301), np.arange(301), 0, [], 0
    for left in range(300, 200, -1):
        (name,) = desk.label(1)
        if Item.objects.latest("id").purpose == "audit":
            chance = np.clip((totals - found) / left, 0, 1)
            with np.errstate(divide="ignore"):
                log_likelihood += np.log(chance if desk.is_bug(name) else 1 - chance)
            audits += 1
        else:
            picks.append(desk.is_bug(name))
        found += desk.is_bug(name)
    likelihood = np.exp(log_likelihood)
    kept = totals[likelihood > 0.05 * likelihood.mean()]
    expected = {"estimate": likelihood.argmax(), "low": kept.max(), "high": kept.min()}

    figures = desk.metrics()
    assert (figures["audits"], figures["bugs"]) == (audits, found)
    assert figures["rauc"]["all"] == rauc_range(picks, sum(picks), 200)
    for name, bugs in expected.items():
        assert figures["accuracy"][name] == pytest.approx(1 - bugs / 300, abs=1.1 / 300)
    assert 0.3 < figures["accuracy"]["low"] < 2 / 3 < figures["accuracy"]["high"] < 0.95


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


def test_stopping_figures_appear_only_with_their_grounds(site):
    desk = site.add_queue(90)
    desk.label(49)
    nothing = dict.fromkeys(["basis", "bugs_left", "next_bugs", "labels_saved"])
    assert desk.metrics()["stopping"] == nothing | {"next_labels": 41}
    desk.label(1)
    stopping = desk.metrics()["stopping"]
    assert (
        stopping["next_bugs"]["low"] <= 30 - desk.metrics()["bugs"] <= stopping["next_bugs"]["high"]
    )
    assert stopping["bugs_left"] is stopping["labels_saved"] is None

    found = desk.metrics()["bugs"]
    site.import_labels(desk.pool, desk.truth)
    stopping = desk.metrics()["stopping"]
    assert (stopping["basis"], stopping["next_bugs"]) == ("exact", None)
    assert set(stopping["bugs_left"].values()) == {0}
    assert set(stopping["labels_saved"].values()) == {round(found * 91 / 31) - 50}


def test_the_bugs_left_are_the_audits_total_less_those_found(site):
    desk = site.add_queue(150, audit_share=0.5)
    desk.label(60)
    figures = desk.metrics()
    left, accuracy = figures["stopping"]["bugs_left"], figures["accuracy"]
    assert figures["stopping"]["basis"] == "audits"
    assert left["high"] == round(150 * (1 - accuracy["low"])) - figures["bugs"]
    assert left["low"] <= 50 - figures["bugs"] <= left["high"]
