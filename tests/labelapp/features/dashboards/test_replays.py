import re

import pytest

from labelapp.core.labeling.models import Answer
from labelapp.core.ranking.models import Shard
from labelapp.features.dashboards.models import Curve
from labelapp.features.dashboards.replays import DEFAULT_METHODS
from prioritization.ranking.methods import METHODS
from tests.labelapp.features.classifiers.calls import page
from tests.labelapp.features.dashboards.pages import dashboard, report, shown
from tests.labelapp.features.dashboards.test_figures import rauc
from tests.labelapp.helpers import drain, other_class


def stages():
    return set(Shard.objects.values_list("stage", flat=True))


def test_each_method_chooses_its_own_labels_and_missing_signals_are_scored(site):
    desk = site.add_queue(70)
    live = [desk.is_bug(name) for name in desk.label(60)]
    assert "10 of the pool's 70" in desk.post("/replay", expect=409)["detail"]
    desk.get("/replay", expect=404)
    desk.label(10)
    answers = Answer.objects.count()
    started = desk.post("/replay", budget=60)
    assert "is running" in desk.post("/replay", expect=409)["detail"]
    site.admin.finish(started)
    assert stages() == {"forward", "sketch", "probes"}
    assert Answer.objects.count() == answers

    replay = desk.get("/replay")
    curves = {curve["method"]: curve for curve in replay["curves"]}
    assert list(curves) == [name for name in METHODS if name != "prima"]
    assert (replay["images"], replay["bugs"], replay["is_current"]) == (70, 24, True)
    assert Curve.objects.get(method="deepgini").pick_is_bug == live
    assert curves["deepgini"]["rauc"]["all"] == pytest.approx(rauc(live, 24))
    assert curves["deepgini"]["rauc"]["100"] is None
    assert curves["random"]["found"] != curves["deepgini"]["found"]
    # Without the pool's labels, a learner has only DeepGini until its first retrain.
    assert curves["actgraph"]["found"][:51] == curves["deepgini"]["found"][:51]
    assert "DeepGini stood in" in curves["actgraph"]["note"]
    assert "Methods compared" in report(desk)

    site.import_labels(desk.pool, {"0001.png": other_class(desk.truth["0001.png"])})
    assert not desk.get("/replay")["is_current"]
    assert "have changed since this replay" in report(desk)


def test_prima_is_a_choice_and_images_that_nobody_can_tell_are_left_out(site, desk):
    for item in desk.claim(12):
        desk.answer(item, **({"outcome": "cannot_tell"} if item["file_name"] == "0000.png" else {}))
    site.admin.finish(desk.post("/replay", methods=["prima"]))
    (curve,) = desk.get("/replay")["curves"]
    assert (curve["method"], curve["picks"], curve["bugs"]) == ("prima", 11, 3)
    assert any(stage.startswith("mutants") for stage in stages())


def test_a_label_that_changes_under_a_replay_fails_it(site, desk):
    items = desk.claim(12)
    for item in items:
        desk.answer(item)
    started = desk.post("/replay", methods=["random"])
    desk.answer(items[0], outcome="none_of_these")
    assert "changed" in site.admin.finish(started, "failed")["error"]
    assert desk.get("/replay")["curves"] == []


def test_the_last_finished_replay_stays_until_another_finishes(site, desk):
    def curves_shown(query=""):
        text = page(desk.caller, f"/queues/{desk.id}/replay/{query}")
        return [each["method"] for each in desk.get(f"/replay{query}")["curves"]], titles_in(text)

    def titles_in(text):
        return re.findall(r"<tr><td>(\w+)<div", text)

    site.import_labels(desk.pool, desk.truth)
    first = site.admin.finish(desk.post("/replay", methods=["deepgini"]))["job"]
    second = desk.post("/replay", methods=["random"])["job"]
    for said in ("has not ended yet", "did not finish"):
        assert curves_shown() == (["deepgini"], ["DeepGini"])
        assert titles_in(report(desk)) == ["DeepGini"]
        assert said in page(desk.caller, f"/queues/{desk.id}/replay/")
        assert curves_shown(f"?job={second}") == ([], [])
        site.admin.post(f"/jobs/{second}/cancel")
    third = site.admin.finish(desk.post("/replay", methods=["random"]))["job"]
    assert curves_shown() == (["random"], ["Random"])
    assert f'href="?job={first}"' in page(desk.caller, f"/queues/{desk.id}/replay/")
    assert curves_shown(f"?job={first}") == (["deepgini"], ["DeepGini"])
    history = [(each["job"], each["state"]) for each in desk.get("/replay")["history"]]
    assert history == [(third, "done"), (second, "cancelled"), (first, "done")]
    desk.get(f"/replay?job={desk.started['job']}", expect=404)


def test_scoring_that_was_cancelled_is_not_said_to_go_on(site):
    desk = site.send_queue()
    assert "still being scored" in desk.post("/replay", expect=409)["detail"]
    site.admin.post(f"/jobs/{desk.started['job']}/cancel")
    assert "scoring stopped" in desk.post("/replay", expect=409)["detail"]


def test_bad_replays_are_refused_with_their_cause(site, desk):
    site.import_labels(desk.pool, desk.predicted)
    assert "no method 'best'" in desk.post("/replay", methods=["best"], expect=400)["detail"]
    assert "at least one" in desk.post("/replay", methods=[], expect=400)["detail"]
    assert "budget" in desk.post("/replay", budget=0, expect=400)["detail"]
    assert "nothing to find" in desk.post("/replay", expect=409)["detail"]


def test_a_pool_that_came_with_every_label_leads_to_the_comparison_of_methods(site, desk):
    assert 'id="methods"' not in dashboard(desk)
    site.import_labels(desk.pool, desk.truth)
    sent = {}
    for name, value in re.findall(r'name="(methods|budget)" value="(\w+)"', dashboard(desk)):
        sent.setdefault(name, []).append(value)
    assert sent["methods"] == DEFAULT_METHODS
    site.admin.browser.post(f"/queues/{desk.id}/replay/", sent | {"methods": ["random", "mcp"]})
    drain()
    assert dashboard(desk).count("<polyline") == 3
    curves = desk.get("/replay")["curves"]
    best = max(curves, key=lambda each: each["rauc"]["all"])["method"]
    assert best in shown(page(desk.caller, f"/queues/{desk.id}/replay/"), "best").lower()
