import numpy as np
import pytest

from labelapp.base import files
from labelapp.core.ranking import shards
from labelapp.core.ranking.models import Queue
from labelapp.tasks import periodic
from labelapp.workflows.scoring import inputs, retraining
from prioritization import loop
from prioritization.ranking.schedule import retrain_gap
from tests.labelapp.helpers import (
    CLASSES,
    active_jobs,
    drain,
    fail_calls,
    logits_of,
    names,
    npz,
)
from tests.models import random_images


@pytest.fixture
def desk(site, once):
    return once(site.add_queue, 60, method="auto")


def newest(desk):
    return desk.get("/rankers")[-1]


def test_the_ranker_retrains_after_every_n_labels(desk, settings):
    settings.RETRAIN_EVERY_LABELS = 5
    desk.answer(desk.claim()[0], outcome="skip")
    for seen in (5, 10):
        desk.label(4)
        assert not active_jobs()
        desk.label(1)
        drain()
        assert newest(desk)["report"]["labels"] == seen


def test_auto_retrains_often_at_first_and_other_methods_do_not(site, desk):
    for gap in (5, 5, 5, 5, 5, 6, 7, 9):
        desk.label(gap - 1)
        assert not active_jobs()
        desk.label(1)
        assert active_jobs()
        drain()
    site.add_queue(model=desk.model, pool=desk.pool, images=60, method="actgraph").label(10)
    assert not active_jobs()


def test_with_a_count_of_zero_only_the_timer_retrains(desk, settings):
    settings.RETRAIN_EVERY_LABELS = 0
    desk.label(6)
    assert not active_jobs()


def test_the_timer_retrains_only_when_there_is_news(desk):
    periodic.retrain_stale_queues()
    assert not active_jobs()
    desk.label(3)
    periodic.retrain_stale_queues()
    drain()
    assert newest(desk)["report"]["labels"] == 3
    periodic.retrain_stale_queues()
    assert not active_jobs()


def test_a_retrain_with_nothing_changed_succeeds_and_stores_nothing(desk):
    before = newest(desk)
    (item,) = desk.claim()
    desk.answer(item)
    desk.undo(item)
    desk.retrain()
    assert newest(desk) == before
    periodic.retrain_stale_queues()
    assert not active_jobs()


def test_a_method_that_does_not_learn_is_never_retrained(site, settings):
    settings.RETRAIN_EVERY_LABELS = 2
    desk = site.add_queue(method="deepgini")
    desk.label(4)
    periodic.retrain_stale_queues()
    assert not active_jobs()


def test_imported_labels_retrain(site, desk):
    site.import_labels(desk.pool, desk.truth)
    assert (newest(desk)["report"]["labels"], newest(desk)["report"]["bugs"]) == (60, 20)


def test_the_app_serves_what_the_librarys_loop_would(desk):
    served = []
    while len(served) < 38:
        served += desk.label(retrain_gap("auto", len(served), 15))
        desk.retrain()
    queue = Queue.objects.get()
    signals = shards.pool_signals(queue.model.revision, queue.pool, queue.ranker.stages)
    truth = np.array([CLASSES.index(each) for each in desk.truth.values()])
    expected = loop.simulate("auto", signals, truth, budget=38, every=15)
    assert served == [f"{index:04}.png" for index in expected]


def test_a_retrain_reads_no_shard_again_and_keeps_the_near_duplicates(desk, monkeypatch, settings):
    group_reads = fail_calls(monkeypatch, inputs, "group_numbers", None, numbers=[])
    reads = fail_calls(monkeypatch, files, "read", None, numbers=[])

    def shards_read():
        desk.label(2)
        reads.clear()
        desk.retrain()
        return len({name for name, *_ in reads if name.startswith("signals/")})

    shards_read()  # The queue may have been built by an earlier test.
    group_reads.clear()
    assert shards_read() == 0
    assert group_reads == []
    settings.SIGNAL_CACHE_BYTES = 0
    shards_read()
    assert shards_read() == 2


def test_each_version_keeps_what_it_learnt(site):
    desk = site.add_queue(60, method="actgraph")
    for _ in range(3):
        desk.label(15)
        desk.retrain()
    assert [each["report"]["labels"] for each in desk.get("/rankers")] == [0, 15, 30, 45]
    learnt = Queue.objects.get().rankers.filter(version__gt=1)
    assert len({files.read(each.file) for each in learnt}) == 3


def test_a_retrain_leaves_leases_alone(desk, ann):
    held = ann.claim(3)
    desk.label(20)
    desk.retrain()
    assert ann.claim(3) == held
    assert not set(names(desk.claim(100))) & set(names(held))


def test_waiting_requests_share_one_job(desk):
    assert desk.post("/retrain") == desk.post("/retrain")


def test_a_request_during_a_retrain_gets_a_job_that_sees_the_later_labels(desk, monkeypatch):
    later = []

    def rank(*arguments, **options):
        if not later:
            desk.label(2)
            later.append(desk.post("/retrain"))
        return loop.rank(*arguments, **options)

    monkeypatch.setattr(retraining, "rank", rank)
    desk.label(5)
    assert desk.retrain()["job"] != later[0]["job"]
    assert desk.caller.job(later[0])["state"] == "done"
    assert newest(desk)["report"]["labels"] == 7


def test_a_retrain_asked_during_scoring_ends_after_it(site):
    desk = site.send_queue(method="auto")
    desk.retrain()
    assert newest(desk)["stages"] == ["sketch", "probes"]


def test_a_failed_retrain_keeps_the_ranking_and_the_next_one_works(desk, monkeypatch):
    fail_calls(monkeypatch, retraining, "rank", RuntimeError("no trees"), numbers=[1])
    desk.label(5)
    assert "no trees" in desk.caller.finish(desk.post("/retrain"), "failed")["error"]
    assert len(desk.label(5)) == 5
    desk.retrain()
    assert newest(desk)["report"]["labels"] == 10


def test_the_timer_repeats_a_failed_retrain_only_after_new_answers(desk, monkeypatch):
    fail_calls(monkeypatch, retraining, "rank", RuntimeError("no trees"), numbers=[1])
    desk.label(3)
    periodic.retrain_stale_queues()
    drain()
    periodic.retrain_stale_queues()
    assert not active_jobs()
    desk.label(1)
    periodic.retrain_stale_queues()
    drain()
    assert newest(desk)["report"]["labels"] == 4


def test_a_reference_set_trains_the_ranker_and_stays_out_of_the_figures(site):
    images = random_images(200, seed=1)
    predicted = logits_of(site.model_file, images).argmax(axis=1)
    always_wrong_on_dogs = np.where(predicted == 1, 2, predicted)
    reference = site.add_pool(npz(images, labels=always_wrong_on_dogs))["id"]
    desk = site.add_queue(60, method="actgraph", reference=reference)
    assert newest(desk)["report"]["labels"] == 200
    assert {desk.predicted[name] for name in names(desk.claim(5))} == {"dog"}
    assert desk.metrics()["labelled"] == 0


def test_an_image_in_the_pool_and_the_reference_set_is_learnt_from_once(site):
    images = random_images(30)
    pool = site.add_pool(npz(images[:20]))["id"]
    reference = site.add_pool(npz(images[10:], labels=[0] * 20))["id"]
    desk = site.add_queue(pool=pool, method="auto", reference=reference)
    assert newest(desk)["report"]["labels"] == 20


def test_copies_of_an_image_are_learnt_from_once_and_not_served_again(site):
    images = random_images(20)
    copies = {f"{folder}/{n}.png": each for folder in "abc" for n, each in enumerate(images)}
    desk = site.add_queue(copies, method="auto")
    served = desk.label(8)
    desk.retrain()
    assert (newest(desk)["report"]["labels"], desk.metrics()["labelled"]) == (8, 24)
    served += desk.label(60)
    assert sorted(name[2:] for name in served) == sorted(f"{n}.png" for n in range(20))
