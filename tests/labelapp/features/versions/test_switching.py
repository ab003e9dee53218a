from labelapp.core.labeling.models import Answer, Item, Lease, QueueSettings
from labelapp.core.labeling.retrains import retrain_stale_queues
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.statistics import sign_off
from tests.labelapp.features.quality.leading import configure, review, why_empty
from tests.labelapp.helpers import drain, names
from tests.models import random_images


def switch(source, target, expect=204, caller=None):
    http = (caller or source.caller).http
    reply = http.post(f"/api/v1/queues/{source.id}/switch", {"to": target.id}, "application/json")
    assert reply.status_code == expect, reply.content


def test_a_new_version_inherits_every_label_and_learns_from_them_at_once(site, try_version):
    old = site.add_queue(40, method="act")
    known = dict(list(old.truth.items())[:30])
    site.import_labels(old.pool, known)
    new, _ = try_version(old, random_images(40), spec='{"classes": ["BIRD", "Cat", "dog"]}')
    said = {name: ["bird", "cat", "dog"][each.argmax()] for name, each in new.logits.items()}
    bugs = sum(said[name] != label for name, label in known.items())

    assert (new.metrics()["labelled"], new.metrics()["bugs"]) == (30, bugs)
    assert bugs != old.metrics()["bugs"]
    first = Ranker.objects.get(queue=new.id, version=1)
    assert (first.report["labels"], first.report["bugs"]) == (30, bugs)
    assert first.file
    assert first.revision.model_id == new.model
    assert sorted(names(new.claim(40))) == sorted(old.truth.keys() - known)
    assert old.post("/versions", model=new.model)["id"] == new.id


def test_a_new_versions_queue_inherits_the_rules_from_the_api_and_the_page(site, desk, ann):
    rules = {"instructions": "Look twice", "assignees": ["ann"], "budget": 9}
    rules |= {"second_share": 0.5, "second_for_bugs": True}
    configure(desk, **rules)
    by_api, by_page, hers = (site.add_model()["id"] for _ in range(3))
    ann.caller.finish(ann.caller.post("/queues", model=hers, pool=desk.pool))
    desk.post("/versions", model=hers)
    tried = desk.post("/versions", model=by_api)
    site.admin.browser.post(f"/queues/{desk.id}/versions/", {"model": by_page})
    for model in (by_api, by_page, hers):
        queue = Queue.objects.get(model=model, kind=Queue.Kind.RANKED)
        inherited = site.admin.get(f"/queues/{queue.pk}/settings")
        assert inherited | rules == inherited
    configure(desk, budget=1)
    desk.post("/versions", model=by_api)
    assert site.admin.get(f"/queues/{tried['id']}/settings")["budget"] == 9


def test_a_desk_that_has_not_claimed_since_a_switch_gets_the_new_instructions(site, desk, ann):
    new = site.add_queue(pool=desk.pool)
    switch(desk, new)
    configure(new, instructions="Look twice")
    assert ann.get("/instructions") == {"instructions": "Look twice", "state": "closed"}


def test_a_switch_loses_nothing_in_flight_and_can_be_taken_back(site, try_version, monkeypatch):
    monkeypatch.setattr(sign_off, "FEWEST_LABELS", 5)
    old = site.add_queue(40)
    ann, bob = old.of(site.member("ann")), old.of(site.member("bob"))
    rules = {"instructions": "Look twice", "assignees": ["ann", "bob"], "second_share": 1}
    configure(old, budget=60, **rules)
    done, undone, unsent, held = ann.claim(4)
    first = ann.answer(done, key="a")
    ann.answer(undone)
    configure(old, gold_files=[done["file_name"]])
    old.post("/sign-off", width=0.5)
    sample = old.metrics()["sign_off"]["size"]
    new, disagreements = try_version(old, random_images(40))
    switch(old, new, 403, ann.caller)
    switch(old, disagreements, 400)
    switch(old, new)
    switch(old, new, 409)

    carried = new.get("/settings")
    assert carried | rules | {"budget": 58, "gold_files": [done["file_name"]]} == carried
    assert (carried["seconds_waiting"], old.get("/settings")["state"]) == (2, "closed")
    assert ann.caller.browser.get(f"/queues/{old.id}/label/").url == f"/queues/{new.id}/label/"
    claim = ann.post("/claim", count=2)
    assert (claim["moved_to"], claim["items"]) == (new.id, [unsent, held])

    ann = new.of(ann.caller)
    ann.truth = bob.truth
    assert ann.answer(done, key="a") == first
    assert ann.answer(unsent)["predicted"] == old.predicted[unsent["file_name"]]
    ann.post("/notes", item=held["id"], text="Blurred")
    ann.undo(undone)
    assert ann.claim(2) == [undone, held]
    assert [each["item"] for each in ann.get("/history")] == [unsent["id"], done["id"]]
    assert new.get("/settings")["budget"] == 58  # one more answer, and one fewer
    ann.answer(held)
    assert new.get("/settings")["budget"] == 57
    ann.answer(undone)

    bob.label(sample + 6)  # still asking the old queue
    purposes = list(Item.objects.filter(queue=new.id).values_list("purpose", flat=True))
    assert purposes.count("second") == 4
    assert "ranked" in purposes
    assert old.metrics()["sign_off"]["is_final"]
    assert (old.metrics()["versions"][0]["picks"], old.metrics()["disputed"]) == (4, 0)

    [waiting] = bob.claim()
    left = new.get("/settings")["budget"] - new.get("/settings")["spent"]
    switch(new, old)
    assert bob.post("/claim", count=1) == {"items": [waiting], "empty_because": None}
    assert old.get("/settings")["budget"] - old.get("/settings")["spent"] == left
    assert ann.post("/claim", count=1)["moved_to"] == old.id
    review(old, done["file_name"], outcome="none_of_these")
    assert new.exported_labels() == old.exported_labels()

    configure(new, state="paused")
    assert why_empty(ann) == "paused"
    unscored = site.send_queue(40, model=old.model, pool=old.pool)
    switch(old, unscored, 409)


def test_deleting_a_parent_deletes_no_label_and_leaves_its_child_at_work(site, try_version):
    old = site.add_queue(20)
    old.label(4)
    new, disagreements = try_version(old, random_images(20))
    configure(disagreements, state="open")
    disagreements.label(3)
    third = site.add_model(parent=new.model, name="v3")["id"]
    kept = site.admin.finish(
        site.admin.post("/comparisons", old=new.model, new=third, pool=old.pool)
    )
    old.claim(2)
    switch(old, new)
    labels, answers = new.exported_labels(), Answer.objects.count()
    before = site.admin.get(f"/comparisons/{kept['id']}")
    checking = site.admin.post(f"/models/{new.model}/checks/{old.pool}")

    assert "Switch back" in " ".join(site.admin.get(f"/models/{new.model}/delete")["stays"])
    told = site.admin.post(f"/models/{old.model}/delete", confirm="model.onnx")
    drain()
    assert "v2 (v2) against model (v1)" in " ".join(told["goes"])
    assert "1 later version" in " ".join(told["stays"])
    assert (len(labels), new.exported_labels(), Answer.objects.count()) == (7, labels, answers)
    assert set(Queue.objects.values_list("pk", flat=True)) == {new.id, kept["id"]}
    assert site.admin.get(f"/models/{new.model}")["parent"] is None
    assert site.admin.get(f"/comparisons/{kept['id']}") == before
    assert site.admin.job(checking)["state"] == "done"
    assert not Lease.objects.exists()
    assert len(new.label(20)) == 13
    site.admin.post(f"/projects/{site.project}/delete", confirm="Pets")


def test_gold_answers_cause_no_retrain(site, settings):

    desk = site.add_queue(method="act")
    site.import_labels(desk.pool, dict(list(desk.truth.items())[:6]))
    configure(desk, gold_share=0.5)
    QueueSettings.objects.update(gold_share=1)
    settings.RETRAIN_EVERY_LABELS = 1
    desk.of(site.member("ann")).label(2)
    assert Answer.objects.filter(purpose="gold").count() == 2
    assert not Queue.objects.get().retrain_job.is_active
    assert retrain_stale_queues() == []
