from importlib import import_module

import numpy as np
import pytest
from django.apps import apps
from django.db.models import F

from labelapp.core.jobs.models import Lane, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.jobs.worker import MAX_ATTEMPTS
from labelapp.core.ranking.models import Embedding, EmbeddingPack, Queue
from labelapp.workflows.scoring import embedding, embedding_plan
from prioritization.signals import encoder, encoder_options
from tests.encoders import write_encoder
from tests.labelapp.helpers import Crash, archive, drain, expire_job_leases, fail_calls, npz
from tests.labelapp.workflows.importing.uploading import add_images
from tests.models import random_images, write_onnx_classifier
from tests.steps import next_step, run_next

IMAGES = random_images(30)
DEFAULT = {"method": "auto"}
ASKED = {"method": "auto", "second_opinion": True}
CHUNK = Task.EMBED_CHUNK
LIMIT = 12


@pytest.fixture(autouse=True)
def small_encoder(settings, tmp_path, monkeypatch):
    settings.ENCODER, settings.DEVICE = write_encoder(tmp_path / "encoder"), "cpu"
    monkeypatch.setattr(embedding_plan, "EMBEDDING_CHUNK", 8)
    monkeypatch.setattr(encoder_options, "DEFAULT_CPU_IMAGES", LIMIT)


def embedded():
    return sum(pack.count for pack in EmbeddingPack.objects.all())


def embedded_rows(signals):
    assert len(signals["embedding"]) == len(signals["predicted"])
    return set(np.flatnonzero(signals["embedding"][:].any(axis=1)))


def run_until_embedding():
    while getattr(next_step(Lane.INFERENCE), "task", None) != CHUNK:
        assert run_next(Lane.RANKING) or run_next(Lane.INFERENCE)


def upgrade():
    import_module("labelapp.core.ranking.migrations.0004_encoder_by_default").keep_meaning(
        apps, None
    )


def test_by_default_a_cpu_embeds_the_most_useful_images_for_anyone(site, settings, ranked_with):
    body = {"model": site.add_model()["id"], "pool": site.add_pool(npz(IMAGES))["id"]}
    ann = site.member("ann")
    started = ann.finish(ann.post("/queues", **body))
    useful = encoder_options.most_useful_first(ranked_with["pool"]["confidence"])[:LIMIT]
    expected = np.zeros((30, 16))
    expected[useful] = encoder.Encoder(settings.ENCODER).embed(IMAGES[useful])
    np.testing.assert_allclose(ranked_with["pool"]["embedding"][:], expected, atol=5e-3)
    queue = ann.get(f"/queues/{started['id']}")
    assert (queue["second_opinion"], queue["embeds_all"], queue["notices"]) == (True, False, [])


def test_a_gpu_embeds_all(site, monkeypatch):
    monkeypatch.setattr(embedding_plan, "choose_device", lambda _: encoder.torch.device("cuda"))
    site.add_queue(30, second_opinion=None, **DEFAULT)
    assert embedded() == 30


@pytest.mark.parametrize("options", [DEFAULT | {"second_opinion": False}, {"method": "actgraph"}])
def test_turned_off_or_under_another_method_nothing_is_embedded(site, options):
    desk = site.add_queue(**options)
    assert (embedded(), desk.get()["second_opinion"]) == (0, False)
    assert site.admin.job(desk.started)["warnings"] == []


def test_an_install_without_an_encoder_says_so_only_when_asked(site, settings):
    settings.ENCODER = ""
    assert site.add_queue(**DEFAULT).get()["notices"] == []
    desk = site.add_queue(**ASKED)
    assert desk.get()["notices"] == [
        site.admin.get(f"/pools/{desk.pool}/second-opinion")["missing"]
    ]
    assert embedded() == 0


def test_labelled_images_get_half_the_places_and_a_reference_set_its_own(site, ranked_with):
    plain = site.add_queue(30, second_opinion=False, **DEFAULT)
    order = encoder_options.most_useful_first(ranked_with["pool"]["confidence"])
    site.import_labels(plain.pool, {f"{row:04}.png": "cat" for row in order[-10:]})
    reference = site.add_pool(npz(255 - IMAGES, labels=np.arange(30) % 3))["id"]
    site.add_queue(model=plain.model, pool=plain.pool, reference=reference, **DEFAULT)
    assert embedded_rows(ranked_with["pool"]) == {*order[-10:-4], *order[:6]}
    assert len(embedded_rows(ranked_with["reference"])) == LIMIT


def test_added_images_compete_for_the_places_and_the_cost_stays_low(site, ranked_with):
    images = {f"{n}.png": each for n, each in enumerate(random_images(60))}
    names = list(images)
    pool = site.add_pool(archive({name: images[name] for name in names[:30]}))["id"]
    site.add_queue(pool=pool, **DEFAULT)
    before = embedded_rows(ranked_with["pool"])
    for start in range(30, 60, 6):
        add_images(site, pool, archive({name: images[name] for name in names[start : start + 6]}))
    after = embedded_rows(ranked_with["pool"])
    useful = encoder_options.most_useful_first(ranked_with["pool"]["confidence"])[:LIMIT]
    assert before | set(useful) <= after
    assert max(after) >= 30
    assert embedded() <= 2 * LIMIT


@pytest.mark.parametrize("choice", [None, True, False])
def test_a_new_version_keeps_the_choice(site, tmp_path, choice):
    desk = site.add_queue(second_opinion=choice, **DEFAULT)
    model = site.add_model(write_onnx_classifier(tmp_path / "new.onnx", seed=1).read_bytes())
    started = desk.post("/versions", model=model["id"])
    assert Queue.objects.get(pk=started["id"]).second_opinion is choice
    assert not Queue.objects.get(baseline=desk.model).encoder


def test_the_queue_is_ranked_after_rounds_that_grow(site, monkeypatch):
    monkeypatch.setattr(embedding_plan, "EMBEDDING_CHUNK", 1)
    desk = site.send_queue(30, **ASKED)
    run_until_embedding()
    rankings = []
    while run_next(Lane.INFERENCE):
        while run_next(Lane.RANKING):
            rankings.append(embedded())
    assert rankings == [4, 20, 30]
    assert desk.get("/rankers")[-1]["second_opinion"]


def test_no_retrain_waits_for_the_encoder_and_each_uses_what_is_there(site, ranked_with):
    desk = site.send_queue(30, **ASKED)
    early = desk.post("/retrain")
    run_until_embedding()
    for count in (8, LIMIT):
        run_next(Lane.INFERENCE)
        late = desk.post("/retrain")
        while run_next(Lane.RANKING):
            pass
        assert [site.admin.job(each)["state"] for each in (early, late)] == ["done", "done"]
        assert len(embedded_rows(ranked_with["pool"])) == count
    assert site.admin.job(desk.started)["state"] == "running"
    assert "still improving" in site.admin.browser.get(f"/projects/{site.project}/").text


def test_another_queues_first_pass_goes_before_all_embedding(site, settings):
    settings.CHUNK_IMAGES = 2
    model, pool = site.add_model()["id"], site.add_pool(npz(255 - IMAGES))["id"]
    site.send_queue(30, **ASKED)
    run_until_embedding()
    other = site.send_queue(model=model, pool=pool)
    while run_next(Lane.RANKING) or (
        next_step(Lane.INFERENCE).task != CHUNK and run_next(Lane.INFERENCE)
    ):
        pass
    assert (site.admin.job(other.started)["state"], embedded()) == ("done", 0)


def test_planning_twice_after_a_crash_adds_the_chunks_once(site, monkeypatch):
    desk = site.send_queue(30, **DEFAULT)
    plan = embedding_plan.plan_embedding

    def plan_and_die(work):
        plan(work)
        raise Crash

    monkeypatch.setattr(embedding_plan, "plan_embedding", plan_and_die)
    with pytest.raises(Crash):
        drain()
    monkeypatch.setattr(embedding_plan, "plan_embedding", plan)
    planned = site.admin.job(desk.started)["total"]
    expire_job_leases()
    assert (site.admin.finish(desk.started)["total"], embedded()) == (planned, LIMIT)


def test_a_replay_says_how_much_was_embedded(site):
    desk = site.add_queue(30, **DEFAULT)
    site.import_labels(desk.pool, desk.truth)
    site.admin.finish(desk.post("/replay", methods=["auto"]))
    assert f"second opinion on {LIMIT} of the images" in desk.get("/replay")["curves"][0]["note"]


def test_the_upgrade_keeps_what_queues_meant(site):
    site.send_queue(**DEFAULT)
    site.send_queue(second_opinion=False, **DEFAULT)
    upgrade()
    assert [queue.second_opinion for queue in Queue.objects.order_by("id")] == [True, False]


@pytest.mark.parametrize("by_stored_step", [False, True])
def test_old_embeddings_are_computed_again(site, settings, by_stored_step):
    site.add_queue(20, **ASKED)
    upgrade()
    old = set(EmbeddingPack.objects.values_list("pk", flat=True))
    pool = site.add_pool(npz(255 - IMAGES[:5]))["id"]
    if by_stored_step:
        arguments = {"encoder": settings.ENCODER, "pool_id": pool, "start": 0, "stop": 5}
        step = Step(task=CHUNK, arguments=arguments)
        site.admin.finish({"job": start_job(site.project, "Score", [step]).pk})
    else:
        site.add_queue(pool=pool, **DEFAULT)
    assert old
    assert not EmbeddingPack.objects.filter(pk__in=old).exists()
    assert Embedding.objects.filter(pack__is_outdated=False).count() == embedded() == 25


def test_each_image_is_embedded_once_for_all_models_and_pools(site, settings, ranked_with):
    site.add_queue(pool=site.add_pool(npz(IMAGES[:20]))["id"], **ASKED)
    rows = [*range(24, 4, -1), 7, 24]
    pool = site.add_pool(npz(IMAGES[rows]))["id"]
    reference = site.add_pool(npz(IMAGES[25:], labels=[0, 1, 2, 0, 1]))["id"]
    desk = site.add_queue(pool=pool, reference=reference, **ASKED)
    assert embedded() == 30
    expected = encoder.Encoder(settings.ENCODER).embed(IMAGES)
    np.testing.assert_allclose(ranked_with["pool"]["embedding"][:], expected[rows], atol=1e-3)
    np.testing.assert_allclose(ranked_with["reference"]["embedding"][:], expected[25:], atol=1e-3)
    assert desk.get("/rankers")[-1]["second_opinion"]
    assert desk.get()["notices"] == []


def test_the_queue_opens_first_and_embedding_resumes_after_a_crash(site, monkeypatch):
    fail_calls(monkeypatch, embedding, "file_batches", Crash, numbers=[2])
    desk = site.send_queue(**ASKED)
    with pytest.raises(Crash):
        drain()
    assert len(desk.label(2)) == 2
    assert not desk.get("/rankers")[-1]["second_opinion"]
    expire_job_leases()
    site.admin.finish(desk.started)
    assert desk.get("/rankers")[-1]["second_opinion"]
    assert embedded() == 12


def test_the_estimate_counts_what_is_left_at_the_measured_rate(site):
    pool = site.add_pool(npz(IMAGES[[*range(30), 29]]))["id"]
    before = site.admin.get(f"/pools/{pool}/second-opinion")
    assert (before["images"], before["measured"], before["missing"]) == (30, False, None)
    site.add_queue(pool=site.add_pool(npz(IMAGES[:16]))["id"], **ASKED)
    EmbeddingPack.objects.update(seconds=0.5 * F("count"))
    after = site.admin.get(f"/pools/{pool}/second-opinion")
    assert (after["images"], after["seconds"], after["measured"]) == (14, 7, True)


def assert_works_without_it(site, desk, cause, *, has_some=False):
    (warning,) = site.admin.finish(desk.started)["warnings"]
    assert "without the second opinion" in warning
    assert cause in warning
    assert len(desk.label(3)) == 3
    desk.retrain()
    assert desk.get("/rankers")[-1]["second_opinion"] == has_some
    for page in ("label", "dashboard", "ranker"):
        assert cause in site.admin.browser.get(f"/queues/{desk.id}/{page}/").text


def test_without_the_extra_the_queue_works_and_says_so(site, monkeypatch):
    for module in (encoder, encoder_options):
        monkeypatch.setattr(module, "missing_extra", lambda: "Install the hub extra.")
    desk = site.send_queue(**DEFAULT)
    assert_works_without_it(site, desk, "hub extra")
    assert "hub extra" in site.admin.get(f"/pools/{desk.pool}/second-opinion")["missing"]


def test_so_does_it_when_the_encoder_cannot_be_loaded(site, settings, tmp_path):
    (tmp_path / "empty").mkdir()
    settings.ENCODER = str(tmp_path / "empty")
    assert_works_without_it(site, site.send_queue(**DEFAULT), "could not be loaded")


def test_so_does_it_when_the_encoder_keeps_killing_the_worker(site, monkeypatch):
    fail_calls(monkeypatch, embedding, "file_batches", Crash, numbers=range(2, 99))
    desk = site.send_queue(**ASKED)
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(Crash):
            drain()
        expire_job_leases()
    assert_works_without_it(site, desk, "out of memory", has_some=True)


def test_an_encoder_replaced_in_its_folder_is_not_mixed_with_the_old(site, tmp_path):
    site.add_queue(6, **ASKED)
    write_encoder(tmp_path / "encoder", width=8)
    embedding.load_encoder.cache_clear()
    assert_works_without_it(site, site.send_queue(12, **ASKED), "has changed", has_some=True)


def test_a_pool_of_one_image_takes_a_second_opinion(site):
    assert len(site.add_queue(1, **ASKED).claim()) == 1
