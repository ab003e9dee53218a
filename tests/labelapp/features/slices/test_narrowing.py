import pytest

from labelapp.core.labeling import focus
from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.models import Item, Purpose
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import queue_figures
from labelapp.features.dashboards.outlook import advice, outlook
from tests.labelapp.features.slices.conftest import attach
from tests.labelapp.helpers import drain, names


def narrow(desk, value="quay", expect=200):
    body = {"by": "site", "value": value}
    response = desk.caller.http.put(f"/api/v1/queues/{desk.id}/focus", body, "application/json")
    assert response.status_code == expect, response.content
    return response.json()


def served(purpose):
    return list(Item.objects.filter(purpose=purpose).values_list("entry__file_name", flat=True))


def queue_of(desk):
    return Queue.objects.get(pk=desk.id)


def test_a_narrowed_queue_serves_its_slice_until_it_is_widened_or_runs_out(sites, monkeypatch):
    monkeypatch.setattr("labelapp.features.dashboards.outlook.HORIZON", 10)
    desk, of_image = sites
    assert narrow(desk) == {"title": "site: quay", "left": 15}
    assert {of_image[name] for name in desk.label(6)} == {"quay"}
    queue = queue_of(desk)
    figures = queue_figures(queue)
    assert "slice comes first, with 9" in advice(figures, outlook(queue, figures), []).text
    desk.caller.browser.post(f"/queues/{desk.id}/slices/widen/")
    assert desk.get("/focus") == {"title": None, "left": 0}
    desk.label(3)
    assert len(served(Purpose.RANKED)) == 3

    left = narrow(desk)["left"]
    assert [of_image[name] for name in desk.label(left + 1)] == ["quay"] * left + ["mill"]
    assert desk.get("/focus")["title"] is None
    narrow(desk, expect=409)
    narrow(desk, "pier", expect=400)


def test_a_slice_s_labels_are_neither_ranked_picks_nor_audits(sites):
    desk, _ = sites
    desk.label(5)
    before = queue_figures(queue_of(desk)).rauc_at(None)
    desk.label(narrow(desk)["left"])
    figures = queue_figures(queue_of(desk))
    assert (len(figures.picks), figures.is_own_pick.sum(), figures.audits) == (5, 5, 0)
    assert not any(len(run.entries) for run in figures.evidence.draws)
    assert before.low <= figures.rauc_at(None).low <= figures.rauc_at(None).high <= before.high

    later = desk.label(60)
    figures, is_bug = queue_figures(queue_of(desk)), [desk.is_bug(name) for name in later]
    is_bug = [*figures.pick_is_bug[:5], *is_bug]
    found = [sum(is_bug[: n + 1]) for n in range(len(is_bug))]
    ideal = [min(n + 1, sum(is_bug)) for n in range(len(is_bug))]  # without the slice's bugs
    assert abs(figures.rauc_at(None).high - sum(found) / sum(ideal)) < 1e-9


def test_audits_and_a_sign_off_sample_still_come_from_the_whole_pool(sites):
    desk, of_image = sites
    Queue.objects.update(audit_share=0.5)
    narrow(desk, "mill")
    desk.label(20)
    assert {of_image[name] for name in served(Purpose.SLICE)} == {"mill"}
    assert "quay" in {of_image[name] for name in served(Purpose.AUDIT)}
    desk.post("/sign-off", width=0.3)
    [sample] = [run for run in results_of(queue_of(desk)).evidence.draws if run.is_sample]
    drawn = [list(desk.truth)[index] for index in sample.entries]
    assert desk.label(len(drawn)) == drawn == served(Purpose.SIGN_OFF)


def test_what_is_left_of_a_slice_follows_a_new_ranking(sites):
    desk, _ = sites
    narrow(desk)
    desk.label(2)
    queue = queue_of(desk)
    before = focus.waiting(queue)
    focus.follow_ranking(queue, before[::-1])
    after = focus.waiting(queue)
    assert (sorted(after), after[0]) == (sorted(before), before[-1])


def test_a_slice_and_an_import_teach_the_ranking_but_not_the_figures(site):
    desk = site.add_queue(60, method="auto")
    bugs, before = [name for name in desk.truth if desk.is_bug(name)], queue_of(desk).ranker
    scores = arrays.scores(before)[:]
    attach(site.admin, desk.pool, dict.fromkeys(bugs[:6], "quay"))
    desk.label(narrow(desk)["left"])
    site.import_labels(desk.pool, {name: desk.truth[name] for name in bugs[6:12]})
    site.admin.finish(desk.post("/retrain"))
    queue = queue_of(desk)
    assert arrays.scores(queue.ranker)[:].sum() > 1.2 * scores.sum()
    assert results_of(queue).evidence.chances.at_random == pytest.approx(scores, abs=1e-4)


def test_a_narrowing_follows_a_switch(site, sites):
    desk, of_image = sites
    narrow(desk)
    desk.label(3)
    model = site.add_model()["id"]
    new = site.admin.finish(site.admin.post("/queues", model=model, pool=desk.pool))["id"]
    site.admin.http.post(f"/api/v1/queues/{desk.id}/switch", {"to": new}, "application/json")
    assert desk.get("/focus")["title"] is None
    assert site.admin.get(f"/queues/{new}/focus") == {"title": "site: quay", "left": 12}
    assert {of_image[name] for name in names(desk.claim(12))} == {"quay"}


def test_a_comparison_names_the_slice_that_got_worse(site, sites):
    desk, _ = sites
    version = site.admin.finish(site.admin.post(f"/models/{desk.model}/derive", prune_percent=95))
    started = site.admin.post("/comparisons", old=desk.model, new=version["id"], pool=desk.pool)
    path = f"/comparisons/{site.admin.finish(started)['id']}"
    site.import_labels(desk.pool, desk.predicted)  # The old version is then always right.
    site.admin.get(f"{path}/slices", expect=409)
    drain()
    found = {each["value"]: each for each in site.admin.get(f"{path}/slices")["items"]}
    shown = site.admin.browser.get(f"{path}/images/", {"meta.site": "mill"}).context["tiles"]
    assert (found["mill"]["fixed"], found["mill"]["regressed"]) == (0, len(shown))
    assert found["mill"]["difference"]["estimate"] == -len(shown) / 45
    assert "Slices that got worse" in site.admin.browser.get(f"{path}/").text
    narrow(type(desk)(site.admin, started, desk.model, desk.pool, {}), expect=409)
