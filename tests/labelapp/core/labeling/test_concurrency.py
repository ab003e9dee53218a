"""Simulated annotators, each a thread with its own connection to the database."""

import random
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from labelapp.core.labeling.models import Answer, Item, Label, Tally
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.ranking.models import Queue
from labelapp.workflows.scoring import retraining
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.helpers import CLASSES, commit_without_waiting, drain, expire_leases

PEOPLE, IMAGES, BUDGET = 16, 300, 128


def in_thread(work):
    def run(*arguments):
        try:
            commit_without_waiting()
            return work(*arguments)
        finally:
            connection.close()

    return run


def test_sixteen_annotators_through_retrains(site, settings, monkeypatch):
    settings.RETRAIN_EVERY_LABELS = 25
    orders, publish = {}, retraining._publish

    def note_order(work, ranker, order, **options):
        orders[ranker.version] = order.indices.tolist()
        return publish(work, ranker, order, **options)

    monkeypatch.setattr(retraining, "_publish", note_order)
    desk = site.add_queue(IMAGES, method="auto", audit_share=0.05)
    configure(desk, second_for_bugs=True, budget=BUDGET)
    people = [desk.of(site.member(f"simulated-{n}")) for n in range(PEOPLE)]
    finished, retrained = threading.Event(), threading.Event()

    @in_thread
    def retrain():
        while not finished.wait(0.05):
            drain()
            if Queue.objects.get().ranker.served_before:
                retrained.set()

    @in_thread
    def annotate(person):
        acknowledged = []
        while items := person.claim(2):
            for item in items:
                person.answer(item, key=str(item["id"]))
                acknowledged.append(item["file_name"])
            # However the threads are scheduled, some claims must follow a retrain.
            if Answer.objects.count() > BUDGET // 2:
                assert retrained.wait(120)
        return acknowledged

    with ThreadPoolExecutor(PEOPLE + 1) as threads:
        worker = threads.submit(retrain)
        try:
            answered = list(threads.map(annotate, people))
        finally:
            finished.set()
        worker.result()

    times = Counter(name for each in answered for name in each)
    assert times.total() == Answer.objects.count() == Item.objects.count() == BUDGET
    assert desk.exported_labels() == {name: desk.truth[name] for name in times}
    assert all(len(set(each)) == len(each) for each in answered)
    twice = [name for name, count in times.items() if count > 1]
    assert max(times.values()) == 2
    assert all(map(desk.is_bug, twice))
    assert len(twice) == Item.objects.filter(purpose="second").count()

    served, versions = set(), set()
    for item in Item.objects.select_related("entry").order_by("position"):
        if item.purpose == "ranked":
            waiting = [n for n in orders[item.ranker_version] if n not in served]
            # On PostgreSQL, claims choose side by side, and pass over what another has locked.
            at_once = 2 * PEOPLE if connection.vendor == "postgresql" else 1
            assert item.entry.index in waiting[:at_once]
            versions.add(item.ranker_version)
        served.add(item.entry.index)
    assert len(versions) > 1


def test_counts_and_labels_hold_when_everyone_answers_the_same_images_at_once(site):
    first = site.add_queue(24, audit_share=0.2)
    second = site.add_queue(24, model=first.model, pool=first.pool)
    people = [(first, second)[n % 2].of(site.member(f"simulated-{n}")) for n in range(6)]
    held = []
    for person in people:
        held.append(person.claim(24))
        expire_leases()
    start = threading.Barrier(len(people))

    @in_thread
    def annotate(person, items):
        chance = random.Random(person.caller.user.pk)
        start.wait(60)
        for _ in range(6):
            batch = [
                {"item": x["id"], "label": chance.choice(CLASSES)} for x in chance.sample(items, 3)
            ]
            results = person.post("/labels/batch", answers=batch)["results"]
            assert [each["error"] for each in results] == [None] * 3
            person.claim(3)
            person.undo({"id": batch[0]["item"]})

    with ThreadPoolExecutor(len(people)) as threads:
        list(threads.map(annotate, people, held))

    assert Answer.objects.count() == len(people) * 6 * 4
    said = defaultdict(set)
    for image, category in standing_verdicts().values_list("image", "category"):
        said[image].add(category)
    agreed = {image: min(each) for image, each in said.items() if len(each) == 1}
    assert dict(Label.objects.filter(state="class").values_list("image", "category")) == agreed
    assert Label.objects.filter(state="disputed").count() == len(said) - len(agreed) > 0
    for desk in (first, second):
        tally = Tally.objects.get(pk=desk.id)
        assert tally.spent == standing_verdicts().filter(queue=desk.id).count()
        assert tally.bugs == desk.metrics()["bugs"]
