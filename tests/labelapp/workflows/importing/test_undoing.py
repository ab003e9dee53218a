import random
from importlib import import_module

import numpy as np
import pytest
from django.db import connection

from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.models import Answer, GoldImage, Label, Repeat, SecondRequest, Tally
from labelapp.core.ranking.models import Queue
from labelapp.workflows.importing import labels, undoing
from tests.labelapp.features.classifiers.calls import page
from tests.labelapp.features.quality.leading import review
from tests.labelapp.helpers import CLASSES, archive, drain, fail_calls, names, npz
from tests.labelapp.workflows.importing.uploading import IMAGES, accept, labels_of, named


def undo(site, job, expect="done"):
    return site.admin.finish(site.admin.post(f"/imports/{job['job']}/undo"), expect)


def changes(site, job):
    found = site.admin.get(f"/imports/{job['job']}/undo")
    return {kind: count for kind, count in found.items() if count}


def configure(desk, **values):
    path = f"/api/v1/queues/{desk.id}/settings"
    assert desk.caller.http.patch(path, values, "application/json").status_code == 200


def test_an_undo_says_what_it_will_change_and_leaves_everyone_elses_work(site, desk):
    (item,) = desk.claim()
    desk.answer(item, "cat")
    answered = item["file_name"]
    earlier, reviewed, corrected, repeated, *rest = sorted(set(desk.logits) - {answered})
    site.import_labels(desk.pool, {earlier: "cat"})
    wrong = site.import_labels(desk.pool, dict.fromkeys(desk.logits, "dog"))
    review(desk, reviewed, label="bird")
    site.import_labels(desk.pool, {corrected: "bird", repeated: "dog"})
    assert desk.claim() == []
    before = list(Answer.objects.order_by("id").values())

    assert changes(site, wrong) == {"changed": 1, "undisputed": 1, "unchanged": 3, "removed": 7}
    address = f"/imports/{wrong['job']}/undo/?pool={desk.pool}"
    assert address in site.admin.browser.get(f"/pools/{desk.pool}/").text
    assert "7 images would lose their labels" in page(site.admin, address)
    assert site.admin.browser.post(address).url == f"/pools/{desk.pool}/"
    drain()

    left = {answered: "cat", earlier: "cat", reviewed: "bird", corrected: "bird", repeated: "dog"}
    assert desk.exported_labels() == left
    bugs = sum(desk.predicted[name] != label for name, label in left.items())
    figures = desk.metrics()
    assert (figures["labelled"], figures["disputed"], figures["bugs"]) == (5, 0, bugs)
    assert Tally.objects.get().bugs == bugs
    assert sorted(names(desk.claim(12))) == rest
    assert list(Answer.objects.order_by("id").values())[: len(before)] == before
    listed = site.admin.get(f"/pools/{desk.pool}/imports")
    assert [(x["images"], x["undone"]) for x in listed] == [(2, False), (12, True), (1, False)]
    assert undo(site, wrong)["job"] == undo(site, wrong)["job"]


@pytest.mark.parametrize("seed", range(3))
def test_imports_and_undos_in_any_order_equal_the_other_imports_alone(site, seed):
    chance, count = random.Random(seed), len(IMAGES)
    pool, live = site.add_pool(npz(IMAGES))["id"], []
    for _ in range(16):
        given = {n: chance.randrange(3) for n in chance.sample(range(count), 9)}
        if live and chance.random() < 0.4:
            undo(site, live.pop(chance.randrange(len(live)))[0])
        elif chance.random() < 0.3:
            upload = npz(IMAGES, labels=[given.get(n, -1) for n in range(count)])
            live.append((site.add_pool(upload), given, False))
        else:
            job = site.import_labels(pool, {str(n): CLASSES[x] for n, x in given.items()})
            live.append((job, given, True))
        said = {}
        for _, own, replaces in live:
            said |= {n: {x} | (set() if replaces else said.get(n, set())) for n, x in own.items()}
        agreed = {str(n): CLASSES[min(x)] for n, x in said.items() if len(x) == 1}
        assert (labels_of(site, pool), Label.objects.count()) == (agreed, len(said))


def test_an_undone_offer_is_on_offer_again(site):
    pool = site.add_pool(archive(named("cat/a.png", "dog/b.png")))["id"]
    (offer,) = site.admin.get(f"/pools/{pool}/offers")
    undo(site, accept(site, offer))
    assert (labels_of(site, pool), site.admin.get(f"/pools/{pool}/offers")) == ({}, [offer])
    assert "Latest label import" not in page(site.admin, f"/pools/{pool}/")
    accept(site, offer)
    assert len(labels_of(site, pool)) == 2


def test_an_import_and_an_undo_that_stop_midway_can_both_be_finished_off(site, desk, monkeypatch):
    monkeypatch.setattr(labels, "IMAGES_PER_TRANSACTION", 4)
    fail_calls(monkeypatch, labels, "settle", MemoryError, numbers=[3])
    fail_calls(monkeypatch, undoing, "settle", MemoryError, numbers=[2])
    started = site.send_labels(desk.pool, desk.truth)
    assert "running" in site.admin.post(f"/imports/{started['job']}/undo", expect=409)["detail"]
    site.admin.finish(started, "failed")
    undo(site, started, "failed")
    assert len(desk.exported_labels()) == 4
    assert "Its undo stopped midway" in page(site.admin, f"/pools/{desk.pool}/")
    undo(site, started)
    assert desk.exported_labels() == {}
    site.admin.post(f"/imports/{desk.started['job']}/undo", expect=404)


def test_a_deleted_pools_import_is_undone_where_its_images_are(site):
    pool, other = (site.add_pool(npz(each))["id"] for each in (IMAGES[:2], IMAGES[2:]))
    wrong = site.add_pool(npz(IMAGES[:2], labels=[0, 1]), name="wrong")
    site.admin.post(f"/pools/{wrong['id']}/delete", confirm="wrong")
    assert [each["id"] for each in site.admin.get(f"/pools/{pool}/imports")] == [wrong["job"]]
    assert site.admin.get(f"/pools/{other}/imports") == []
    undo(site, wrong)
    assert labels_of(site, pool) == {}


def test_an_undone_import_no_longer_vouches_for_an_answer(site, desk):
    configure(desk, second_share=1)
    (item,) = desk.claim()
    desk.answer(item, "cat")
    configure(desk, gold_share=0.2)
    wrong = site.import_labels(desk.pool, dict.fromkeys(desk.logits, "dog"))
    assert (GoldImage.objects.count(), SecondRequest.objects.count()) == (12, 0)
    undo(site, wrong)
    assert (GoldImage.objects.count(), SecondRequest.objects.count()) == (0, 1)


def test_audits_from_meanwhile_speak_only_of_the_others_and_new_ones_draw_from_all(site):
    desk = site.add_queue(40, audit_share=1)
    imported = sorted(desk.logits)[:30]
    wrong = site.import_labels(desk.pool, dict.fromkeys(imported, "dog"))
    desk.label(5)
    undo(site, wrong)
    assert set(desk.label(10)) & set(imported)
    draws = results_of(Queue.objects.get()).evidence.draws
    left = np.concatenate([run.total_left(np.ones(40, bool)) for run in draws])
    assert (left[0], left[-1]) == (10, 35)
    accuracy = desk.metrics()["accuracy"]
    assert accuracy["low"] <= 1 - sum(map(desk.is_bug, desk.logits)) / 40 <= accuracy["high"]


def test_what_an_import_of_the_release_left_standing_counts_as_said_by_it(site):
    first, second = (site.add_pool(npz(IMAGES[:1], labels=[label])) for label in (0, 1))
    site.import_labels(first["id"], {"0": "cat"})
    Repeat.objects.all().delete()
    with connection.cursor() as cursor:
        cursor.execute(import_module("labelapp.core.labeling.migrations.0011_repeats").FIND_REPEATS)
    undo(site, second)
    undo(site, first)
    assert labels_of(site, first["id"]) == {"0": "cat"}
