import numpy as np
import pytest
from django.utils.html import escape

from labelapp.core.pools import content
from labelapp.core.ranking import shards
from labelapp.core.ranking.models import Queue, Shard
from labelapp.workflows.scoring import chunks
from prioritization.ranking.methods import METHODS
from tests.labelapp.helpers import Crash, drain, expire_job_leases, fail_calls, npz
from tests.models import random_images
from tests.steps import run_next


def signals_of(desk):
    queue = Queue.objects.get(pk=desk.id)
    signals = shards.pool_signals(queue.model.revision, queue.pool, ["sketch", "probes"])
    return {name: values[:] for name, values in signals.items()}


def assert_rows_match_the_model(signals, desk):
    logits = -np.sort(-np.array(list(desk.logits.values())), axis=1)
    np.testing.assert_allclose(signals["contest"], logits - logits[:, :1], atol=1e-4)


def test_chunks_and_batches_line_up_with_the_pool(site, monkeypatch):
    first = site.add_queue(150, method="auto")
    whole = signals_of(first)
    monkeypatch.setattr(content, "PIXELS_PER_BATCH", 10 * 64)
    desk = site.add_queue(150, method="auto")
    signals = signals_of(desk)
    assert_rows_match_the_model(signals, desk)
    np.testing.assert_allclose(signals["probe_contests"], whole["probe_contests"], atol=0.02)
    job = site.admin.job(first.started)
    assert job["done"] == job["total"] == 300


def test_a_long_pool_ends_in_quarter_chunks(site, settings):
    settings.CHUNK_IMAGES = 8
    desk = site.add_queue(59, method="auto")
    sketches = Shard.objects.filter(stage="sketch").order_by("start")
    assert [each.stop - each.start for each in sketches] == [8] * 6 + [2] * 5 + [1]
    assert_rows_match_the_model(signals_of(desk), desk)


def test_scoring_resumes_at_the_chunk_that_was_lost(site, monkeypatch):
    calls = fail_calls(monkeypatch, chunks, "run_stages", Crash, numbers=[2])
    desk = site.send_queue(150, method="auto")
    with pytest.raises(Crash):
        drain()
    drain()
    assert site.admin.job(desk.started)["state"] == "running"
    expire_job_leases()
    site.admin.finish(desk.started)
    assert (len(calls), Shard.objects.count()) == (7, 6)
    assert_rows_match_the_model(signals_of(desk), desk)


def test_the_queue_opens_before_the_probes_are_in(site):
    desk = site.send_queue(method="auto")
    for lane in ("ranking", "inference", "ranking"):
        assert run_next(lane)
    assert desk.claim()
    assert site.admin.job(desk.started)["state"] == "running"


def test_a_second_queue_reuses_the_signals(site, desk, monkeypatch):
    calls = fail_calls(monkeypatch, chunks, "run_stages", None, numbers=[])
    site.add_queue(model=desk.model, pool=desk.pool, method="prima")
    assert [call[0] for call in calls] == [["mutants"]]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_serves_learns_and_gives_reasons(site, method):
    desk = site.add_queue(30, method=method)
    desk.label(20)
    desk.retrain()
    summary = desk.get("/rankers")[-1]["report"]["summary"]
    assert "stands in" not in summary
    (item,) = desk.claim()
    assert desk.answer(item)["reason"]
    page = site.admin.browser.get(f"/queues/{desk.id}/ranker/")
    assert escape(summary) in page.text
    assert ("no reference set" in page.text) == METHODS[method].needs_labels


def test_primas_counts_have_shards_of_their_own(site, desk):
    def mutants_counted(**counts):
        started = site.add_queue(model=desk.model, pool=desk.pool, method="prima", **counts)
        queue = Queue.objects.get(pk=started.id)
        signals = shards.pool_signals(queue.model.revision, queue.pool, queue.ranker.stages)
        histograms = signals["mutants"][:1].reshape(9, -1)[:, 4:14]
        return histograms.sum(axis=1)[[0, -1]].tolist()

    assert mutants_counted(input_mutants=2, model_mutants=3) == [2, 3]
    assert mutants_counted(input_mutants=1) == [1, 10]
    assert mutants_counted(input_mutants=1, model_mutants=10) == [1, 10]
    assert Shard.objects.filter(stage__startswith="mutants").count() == 2


def test_an_option_that_the_method_ignores_is_reported(site):
    desk = site.add_queue(method="mcp", second_opinion=True, model_mutants=2)
    second_opinion, mutants = site.admin.job(desk.started)["warnings"]
    assert "Only Auto" in second_opinion
    assert "Only PRIMA" in mutants
    assert not desk.get()["second_opinion"]


def test_a_queue_may_be_asked_for_before_its_uploads_are_read(site):
    model = site.admin.upload(f"/projects/{site.project}/models", site.model_file)["id"]
    pool = site.send_pool(npz(random_images(12)))["id"]
    assert len(site.add_queue(model=model, pool=pool).claim(100)) == 12


def test_a_queue_fails_with_the_reason_of_its_failed_model(site):
    pool = site.add_pool(npz(random_images(12)))["id"]
    model = site.admin.upload(f"/projects/{site.project}/models", b"PK\x03\x04")["id"]
    desk = site.send_queue(model=model, pool=pool)
    assert "zip archive" in site.admin.finish(desk.started, "failed")["error"]
    assert desk.post("/claim", count=1)["empty_because"] == "failed"
    desk.post("/retrain", expect=409)
    site.admin.post("/queues", model=model, pool=pool, expect=409)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"method": "best"}, 400, "deepgini"),
        ({"audit_share": 5}, 400, "between 0 and 1"),
        ({"audit_share": float("nan")}, 400, "between 0 and 1"),
        ({"audit_share": True}, 422, "audit_share"),
        ({"auditshare": 0.5}, 422, "auditshare"),
        ({"method": "prima", "input_mutants": 0}, 400, "input_mutants"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(site, desk, options, status, cause):
    body = {"model": desk.model, "pool": desk.pool, "second_opinion": False} | options
    assert cause in site.admin.post("/queues", expect=status, **body)["detail"]
    assert Queue.objects.count() == 1


def test_the_form_passes_its_options_on(site, desk, settings):
    fields = {"model": desk.model, "pool": desk.pool, "audit_share": 10, "reference": ""}
    path = f"/projects/{site.project}/queues/new/"
    settings.ENCODER = "owner/net"  # No job runs here.
    autos = [{"method": "auto", "second_opinion": each} for each in ("", "true", "false")]
    for options in ({"method": "prima", "input_mutants": 2}, *autos):
        response = site.admin.browser.post(path, fields | options)
        assert response.status_code == 302, response.context["form"].errors
    prima, *others = Queue.objects.order_by("id")[1:]
    assert (prima.mutant_counts, prima.encoder, prima.audit_share) == (
        {"input_mutants": 2},
        "",
        0.1,
    )
    assert [each.second_opinion for each in others] == [None, True, False]
