from labelapp.core.labeling.models import Item
from tests.labelapp.features.quality.leading import configure, image_of, why_empty
from tests.labelapp.helpers import Caller, expire_leases, names


def test_only_the_settings_sent_change_and_a_refusal_changes_none(desk, ann):
    configure(desk, instructions="Count a kitten as a cat.", budget=5)
    before = configure(desk, audit_share=1)
    assert (before["budget"], before["show_prediction"]) == (5, False)
    assert ann.get("/instructions") == {"instructions": "Count a kitten as a cat.", "state": "open"}
    for bad in ({"gold_share": 0.6}, {"budgt": 1}, {"state": None}):
        configure(desk, 422, **bad)
    configure(desk, 422, budget=True)
    assert "'eve'" in configure(desk, 400, budget=1, assignees=["eve"])["detail"]
    assert "'0001.png'" in configure(desk, 400, budget=1, gold_files=["0001.png"])["detail"]
    assert desk.get("/settings") == before
    ann.claim()
    assert Item.objects.get().purpose == "audit"
    assert configure(desk, budget=None)["budget"] is None


def test_only_the_projects_leads_run_the_work(site, desk, ann):
    other = site.admin.post("/projects", name="Other", classes=["a", "b"])["id"]
    stranger = desk.of(Caller("stranger", project=other, role=3))
    for person, status in ((ann, 403), (stranger, 404)):
        configure(person, status, budget=1)
        person.caller.post(f"/images/{image_of(desk, '0000.png')}/review", status, label="cat")
        for route in ("/settings", "/disputes", "/people"):
            person.get(route, expect=status)
        for page in ("settings", "review", "people"):
            assert person.caller.browser.get(f"/queues/{desk.id}/{page}/").status_code == status
    stranger.get("/instructions", expect=404)
    configure(desk, 400, assignees=["stranger"])


def test_a_paused_or_closed_queue_serves_nothing_and_keeps_answers(desk, ann):
    for item, state in zip(ann.claim(2), ("paused", "closed"), strict=True):
        configure(desk, state=state)
        assert why_empty(ann) == state
        ann.answer(item)
    assert desk.metrics()["labelled"] == 2
    configure(desk, state="open")
    assert len(ann.claim(12)) == 10


def test_only_assignees_are_served(desk, ann, bob):
    (his,) = bob.claim()
    configure(desk, assignees=["ann"])
    assert (why_empty(bob), len(ann.claim())) == ("not_assigned", 1)
    bob.answer(his)
    configure(desk, assignees=[])
    assert len(bob.claim()) == 1


def test_leases_count_against_the_budget_and_skips_and_corrections_do_not(desk, ann, bob):
    configure(desk, budget=4)
    hers, his = ann.claim(3), bob.claim(3)
    assert (len(hers), len(his)) == (3, 1)
    bob.answer(his[0], "cat")
    bob.answer(his[0], "dog")
    assert why_empty(bob) == "held"
    ann.answer(hers[0], outcome="skip")
    assert len(bob.label(9)) == 1
    assert len(ann.label(9)) == 2
    assert why_empty(ann) == "budget"
    bob.undo(his[0])
    assert (why_empty(ann), bob.claim(5)) == ("held", his)
    assert desk.get("/settings")["spent"] == desk.metrics()["labelled"] == 3


def test_a_lapsed_lease_is_not_renewed_past_the_budget_but_its_answer_is_kept(desk, ann, bob):
    hers = ann.claim(4)
    configure(desk, budget=2)
    expire_leases()
    assert bob.label(9) == names(hers[:2])
    assert why_empty(ann) == "budget"
    ann.answer(hers[3])
    assert desk.metrics()["labelled"] == 3


def test_the_settings_page_saves_percentages_and_keeps_a_refused_form(desk, ann):
    url, browser = f"/queues/{desk.id}/settings/", desk.caller.browser
    form = {"state": "paused", "audit_share": 7, "second_share": 12.5, "gold_share": 0}
    form |= {"assignees": ["ann"], "instructions": "<b>Look</b> twice"}
    refused = browser.post(url, form | {"gold_files": "nowhere.png"})
    assert (refused.status_code, desk.get("/settings")["state"]) == (400, "open")
    assert "&lt;b&gt;Look" in refused.text
    assert 'value="7"' in browser.post(url, form, follow=True).text
    saved = desk.get("/settings")
    assert (saved["audit_share"], saved["second_share"]) == (0.07, 0.125)
    assert (saved["state"], saved["assignees"], saved["budget"]) == ("paused", ["ann"], None)


def test_an_undo_in_a_closed_queue_leaves_the_image_to_other_queues(site, desk, ann):
    other = site.add_queue(model=desk.model, pool=desk.pool)
    (item,) = ann.claim()
    ann.answer(item)
    configure(desk, state="closed")
    ann.undo(item)
    assert other.claim()[0]["file_name"] == item["file_name"]
