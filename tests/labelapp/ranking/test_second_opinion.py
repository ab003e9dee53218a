import numpy as np
import pytest

from labelapp.jobs.worker import MAX_ATTEMPTS
from labelapp.ranking import embedding, planning
from labelapp.ranking.models import EmbeddingPack
from prioritization.signals import encoder, encoder_options
from tests.encoders import write_encoder
from tests.labelapp.helpers import Crash, drain, expire_job_leases, fail_calls, npz
from tests.models import random_images

IMAGES = random_images(30)
ASKED = {"method": "auto", "second_opinion": True}


@pytest.fixture(autouse=True)
def small_encoder(settings, tmp_path, monkeypatch):
    settings.ENCODER = write_encoder(tmp_path / "encoder")
    monkeypatch.setattr(planning, "EMBEDDING_CHUNK", 8)


def embedded():
    return sum(pack.count for pack in EmbeddingPack.objects.all())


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
    fail_calls(monkeypatch, embedding, "decoded_batches", Crash, numbers=[2])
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
    EmbeddingPack.objects.update(seconds=4)
    after = site.admin.get(f"/pools/{pool}/second-opinion")
    assert (after["images"], after["seconds"], after["measured"]) == (14, 7, True)


def assert_works_without_it(site, desk, cause):
    (warning,) = site.admin.finish(desk.started)["warnings"]
    assert "without the second opinion" in warning
    assert cause in warning
    assert len(desk.label(3)) == 3
    desk.retrain()
    assert not desk.get("/rankers")[-1]["second_opinion"]
    for page in ("label", "dashboard", "ranker"):
        assert cause in site.admin.browser.get(f"/queues/{desk.id}/{page}/").text


def test_without_the_extra_the_queue_works_and_says_so(site, monkeypatch):
    for module in (encoder, encoder_options):
        monkeypatch.setattr(module, "missing_extra", lambda: "Install the hub extra.")
    desk = site.send_queue(**ASKED)
    assert_works_without_it(site, desk, "hub extra")
    assert "hub extra" in site.admin.get(f"/pools/{desk.pool}/second-opinion")["missing"]


def test_so_does_it_when_the_encoder_cannot_be_loaded(site, settings, tmp_path):
    (tmp_path / "empty").mkdir()
    settings.ENCODER = str(tmp_path / "empty")
    assert_works_without_it(site, site.send_queue(**ASKED), "could not be loaded")


def test_so_does_it_when_the_encoder_keeps_killing_the_worker(site, monkeypatch):
    fail_calls(monkeypatch, embedding, "decoded_batches", Crash, numbers=range(2, 99))
    desk = site.send_queue(**ASKED)
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(Crash):
            drain()
        expire_job_leases()
    assert_works_without_it(site, desk, "out of memory")


def test_an_encoder_replaced_in_its_folder_is_not_mixed_with_the_old(site, tmp_path):
    site.add_queue(6, **ASKED)
    write_encoder(tmp_path / "encoder", width=8)
    embedding._load.cache_clear()
    assert_works_without_it(site, site.send_queue(12, **ASKED), "has changed")


def test_a_pool_of_one_image_takes_a_second_opinion(site):
    assert len(site.add_queue(1, **ASKED).claim()) == 1
