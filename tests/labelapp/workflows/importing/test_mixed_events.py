"""A pool that grows, a spec that is corrected, and labels on their way in and out, all at once."""

import random

import pytest

from labelapp.core.jobs.models import Lane
from prioritization.exchange.exports import FORMATS
from tests.labelapp.features.classifiers.calls import correct
from tests.labelapp.helpers import CLASSES, active_jobs, archive, drain, logits_of, npz
from tests.labelapp.workflows.importing.uploading import (
    IMAGES,
    add_images,
    download,
    labels_of,
    named,
    rows_of,
    send_images,
)
from tests.steps import run_next


def test_each_export_of_a_grown_pool_restores_its_labels(site):
    pool = site.add_pool(npz(IMAGES[:2], labels=[0, 1]))["id"]
    add_images(site, pool, npz(IMAGES[2:4], labels=[2, 0]))
    add_images(site, pool, archive(named("0.png", "dog/0.png", "images/1", start=4)))
    site.import_labels(pool, {"0.png": "bird", "dog/0.png": "cat", "images/1": "cat"})
    expected = labels_of(site, pool)
    assert len(expected) == 7
    for name in FORMATS:
        content = download(site.admin, f"/pools/{pool}/export", format=name)
        site.import_labels(pool, dict.fromkeys(expected, "(none of these)"))
        job = site.admin.finish(site.admin.upload(f"/pools/{pool}/labels", content))
        assert (labels_of(site, pool), job["warnings"]) == (expected, []), name


@pytest.mark.parametrize("seed", range(2))
def test_jobs_in_any_order_keep_every_label_and_end_with_the_new_predictions(site, seed):
    chance, names = random.Random(seed), [f"{n:02}.png" for n in range(12)]
    desk = site.add_queue(named(*names[:6]))
    labels = {}

    def answer():
        for item in desk.claim():
            labels[item["file_name"]] = "bird"
            desk.answer(item, "bird")

    def grow():
        send_images(site, desk.pool, archive(named(*names[6:], start=6)))
        site.send_labels(desk.pool, {names[-1]: "bird"})
        labels[names[-1]] = "bird"

    actions = [answer, answer, grow, lambda: correct(site.admin, desk.model, classes=CLASSES[::-1])]
    chance.shuffle(actions)
    while actions or active_jobs().exists():
        if actions and chance.random() < 0.4:
            actions.pop()()
        else:
            run_next(chance.choice(Lane.values))
        if desk.get("/export/counts")["ranking"] is not None:
            assert rows_of(site.admin, f"/queues/{desk.id}/export", scope="ranking")
    drain()
    rows = rows_of(site.admin, f"/queues/{desk.id}/export", scope="ranking")
    predicted = [CLASSES[::-1][each] for each in logits_of(site.model_file, IMAGES).argmax(1)]
    assert {row["file_name"]: row["predicted"] for row in rows} == dict(
        zip(names, predicted, strict=True)
    )
    assert labels_of(site, desk.pool) == labels
