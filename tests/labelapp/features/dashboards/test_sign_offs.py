import pytest

from labelapp.core.classifiers.models import Revision
from labelapp.core.labeling.evidence import draws_of
from labelapp.core.labeling.models import Item
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.models import SignOff
from labelapp.workflows.queues.services import rescore
from tests.labelapp.features.dashboards.pages import dashboard, report, shown
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.helpers import Caller, archive, drain, names, other_class
from tests.models import random_images

WIDE = 0.35


@pytest.fixture
def desk(site, once):
    return once(site.add_queue, 90)


def sample_of(desk):
    return desk.metrics()["sign_off"]


def cancel(desk):
    return desk.caller.http.delete(f"/api/v1/queues/{desk.id}/sign-off").status_code


def test_the_planned_sample_is_served_first_and_gives_a_figure_once_answered(desk):
    before = desk.label(10)
    rauc = desk.metrics()["rauc"]["all"]
    plan = desk.get("/sign-off/plan?width=0.1")
    drawn = desk.post("/sign-off", width=0.1)
    assert 30 < drawn["size"] == plan["labels"] < plan["unanswered"] == 80
    assert plan["width"] <= 0.1

    served = desk.label(drawn["size"] - 1)
    sample = sample_of(desk)
    assert (sample["is_final"], sample["accuracy"]) == (False, None)
    for page in (dashboard(desk), report(desk)):
        assert "Not final" in page
        assert shown(page, "signed-accuracy") is None
    served += desk.label(1)
    indices = draws_of(SignOff.objects.get().sample).entries
    assert served == [f"{index:04}.png" for index in indices] != sorted(served)
    assert not set(served) & set(before)

    figures = desk.metrics()
    final = figures["sign_off"]["accuracy"]
    assert sample["so_far"]["low"] - 1e-6 <= final["low"] < 2 / 3 < final["high"]
    assert final["high"] <= sample["so_far"]["high"] + 1e-6
    assert shown(report(desk), "signed-accuracy") == f"{final['estimate']:.1%}"
    assert figures["stopping"]["basis"] == "sign-off"
    assert (figures["audits"], figures["accuracy"]) == (0, final)
    assert figures["rauc"]["all"]["high"] == rauc["high"]
    assert figures["versions"][0]["picks"] == 10
    assert Item.objects.get(pk=desk.claim()[0]["id"]).purpose == "ranked"


def test_skips_disputes_undo_and_corrections_all_reach_the_figure(site, desk):
    size = desk.post("/sign-off", width=WIDE)["size"]
    items = desk.claim(size)
    right = [item for item in items if not desk.is_bug(item["file_name"])]
    for item in items:
        desk.answer(item, **({"outcome": "skip"} if item == right[0] else {}))
    assert (sample_of(desk)["answered"], sample_of(desk)["accuracy"]) == (size - 1, None)
    assert "were skipped: 1." in sample_of(desk)["notes"][0]
    assert "needs a lead's label for 1 skipped" in desk.metrics()["advice"]["text"]
    assert f'/">{right[0]["file_name"]}</a>' in dashboard(desk)
    assert desk.of(site.member("ann")).label(1) == names(right[:1])
    first = sample_of(desk)["accuracy"]

    name = right[1]["file_name"]
    desk.answer(right[1], other_class(desk.truth[name]))
    assert sample_of(desk)["accuracy"]["estimate"] < first["estimate"]
    desk.undo(right[1])
    assert not sample_of(desk)["is_final"]
    desk.answer(right[1], outcome="cannot_tell")
    assert sample_of(desk)["accuracy"]["estimate"] < first["estimate"]
    desk.answer(right[1])
    assert sample_of(desk)["accuracy"] == first

    site.import_labels(desk.pool, {name: other_class(desk.truth[name])})
    sample = sample_of(desk)
    assert (sample["disputed"], sample["is_final"], sample["accuracy"]) == (1, False, None)
    assert sample["so_far"]["low"] < first["low"]


def test_one_answer_settles_every_sampled_entry_of_its_image(site):
    twins = {f"{n}{side}.png": each for n, each in enumerate(random_images(12)) for side in "ab"}
    desk = site.add_queue(twins)
    assert desk.post("/sign-off", width=WIDE)["size"] == 24
    served = desk.label(24)
    assert len(served) == 12
    accuracy = 1 - sum(map(desk.is_bug, served)) / 12
    assert list(sample_of(desk)["accuracy"].values()) == pytest.approx([accuracy] * 3)


def test_a_second_sample_needs_the_first_finished_or_cancelled_and_is_numbered(desk):
    assert cancel(desk) == 409
    desk.post("/sign-off", width=WIDE)
    assert "still waits" in desk.post("/sign-off", expect=409)["detail"]
    assert cancel(desk) == 204
    assert sample_of(desk) is None
    assert Item.objects.get(pk=desk.claim()[0]["id"]).purpose == "ranked"
    assert "It was cancelled" in report(desk)
    assert "no sign-off sample" not in report(desk)
    assert desk.post("/sign-off", width=WIDE)["number"] == 2


def test_another_sample_hides_no_finished_one_and_costs_nothing_if_nobody_saw_it(desk):
    desk.label(desk.post("/sign-off", width=WIDE)["size"])
    signed = pytest.approx(desk.metrics()["accuracy"])
    desk.post("/sign-off", width=WIDE)
    assert [each["accuracy"] for each in desk.metrics()["sign_offs"]] == [signed, None]
    for page in (dashboard(desk), report(desk)):
        assert shown(page, "signed-accuracy") == shown(page, "accuracy") is not None
    cancel(desk)
    assert (sample_of(desk)["number"], sample_of(desk)["accuracy"]) == (1, signed)
    assert "voids" not in report(desk)


def test_a_sample_that_waits_only_for_a_skipped_image_gives_way_to_another(desk):
    first, *others = desk.claim(desk.post("/sign-off", width=WIDE)["size"])
    desk.answer(first, outcome="skip")
    for item in others:
        desk.answer(item)
    before = desk.metrics()["accuracy"]
    assert desk.post("/sign-off", width=WIDE)["number"] == 2
    assert desk.metrics()["accuracy"]["low"] >= before["low"] - 1e-9


def test_a_sample_serves_every_model_and_outlives_its_queue(site, desk):
    desk.label(desk.post("/sign-off", width=0.2)["size"])
    other = site.add_queue(90, model=desk.model, pool=desk.pool)
    signed = desk.metrics()["accuracy"]
    site.admin.post(f"/queues/{desk.id}/delete", confirm=Queue.objects.get(pk=desk.id).name)
    desk.get(expect=404)
    assert other.metrics()["accuracy"] == pytest.approx(signed)


def test_a_sample_says_what_keeps_it_from_being_served(desk):
    desk.label(5)
    configure(desk, budget=15)
    size = desk.post("/sign-off", width=WIDE)["size"]
    assert len(desk.label(size)) == 10
    [note] = sample_of(desk)["notes"]
    assert f"room for 0 of the {size - 10} labels" in note
    configure(desk, budget=5 + size, state="paused")
    assert sample_of(desk)["notes"] == ["The queue is paused, so nobody is served the sample."]


def test_a_sample_says_that_second_answers_are_due_and_gold_leaves_it_alone(site, desk):
    site.import_labels(desk.pool, dict(list(desk.truth.items())[:10]))
    configure(desk, second_for_bugs=True)
    bugs = sum(map(desk.is_bug, desk.label(desk.post("/sign-off", width=WIDE)["size"])))
    first = sample_of(desk)
    assert f"second answer: {bugs}." in first["notes"][0]
    ann = desk.of(site.member("ann"))
    ann.label(bugs)
    assert sample_of(desk) == first | {"notes": []}
    configure(desk, gold_share=0.5)
    for item in ann.claim(30):
        if Item.objects.get(pk=item["id"]).purpose == "gold":
            ann.answer(item, outcome="none_of_these")
    assert sample_of(desk) == first | {"notes": []}


def test_a_draw_from_a_grown_pool_cancels_the_unfinished_sample(site, desk):
    desk.post("/sign-off", width=WIDE)
    added = archive({"new.png": 255 - random_images(1)[0]})
    site.admin.finish(site.admin.upload(f"/pools/{desk.pool}/images", added, "more.zip"))
    assert desk.post("/sign-off", width=WIDE)["images"] == 91
    cancel(desk)
    assert sample_of(desk) is None


def test_a_grown_pool_and_a_new_spec_are_said(site, desk):
    desk.label(desk.post("/sign-off", width=WIDE)["size"])
    first = sample_of(desk)["accuracy"]
    Pool.objects.filter(pk=desk.pool).update(size=95)  # as between an import and its scoring
    figures = desk.metrics()
    assert "newest images (5)" in figures["notes"][0]
    assert "grown by 5" in figures["sign_off"]["notes"][0]
    assert figures["sign_off"]["accuracy"] == first
    assert "being scored" in desk.post("/sign-off", expect=409)["detail"]

    Pool.objects.filter(pk=desk.pool).update(size=90)
    old = Revision.objects.get()
    Revision.objects.create(
        model=old.model,
        number=2,
        spec=old.spec,
        class_ids=old.class_ids[1:] + old.class_ids[:1],
        description=old.description,
    )
    assert "earlier spec" in desk.metrics()["notes"][0]
    rescore(Queue.objects.all())
    drain()
    assert "spec has changed" in report(desk)
    assert sample_of(desk)["accuracy"]["high"] < first["estimate"]


def test_bad_requests_are_refused_with_their_cause(site):
    desk = site.send_queue()
    assert "being scored" in desk.post("/sign-off", expect=409)["detail"]
    assert "no predictions" in desk.get("/report.html", expect=409)["detail"]
    assert shown(dashboard(desk), "accuracy") is None
    assert "not scored yet" in dashboard(desk)
    site.admin.finish(desk.started)
    for width in ("0", "4", "nan", "-1"):
        assert "between" in desk.get(f"/sign-off/plan?width={width}", expect=400)["detail"]
    page = site.admin.browser.post(f"/queues/{desk.id}/sign-off/", {"points": "x"}, follow=True)
    assert b"Enter a number" in page.content
    page = site.admin.browser.post(f"/queues/{desk.id}/sign-off/", {"points": ""}, follow=True)
    assert b"Choose how exact" in page.content
    desk.label(12)
    assert "nothing left" in desk.post("/sign-off", expect=409)["detail"]
    assert not SignOff.objects.exists()


def test_only_the_projects_leads_reach_the_figures(site):
    queue = f"/queues/{site.add_queue().id}"
    for caller, status in ((site.member("ann"), 403), (Caller("outsider"), 404)):
        for route in ("/metrics", "/sign-off/plan", "/replay", "/report.html"):
            caller.get(queue + route, expect=status)
        for route in ("/sign-off", "/replay"):
            caller.post(queue + route, expect=status)
        assert caller.http.delete(f"/api/v1{queue}/sign-off").status_code == status
        for page in ("/dashboard/", "/sign-off/", "/sign-off/cancel/", "/replay/"):
            assert caller.browser.post(queue + page).status_code == status
    site.member("lee", role=2).post(f"{queue}/sign-off")
