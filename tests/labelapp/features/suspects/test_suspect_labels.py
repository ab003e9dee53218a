import numpy as np
import pytest

from labelapp.core.labeling.models import ReviewRequest
from tests.labelapp.features.quality.leading import review
from tests.labelapp.helpers import CLASSES, drain, names, other_class
from tests.models import random_images


def surest(desk):
    return sorted(desk.logits, key=lambda name: np.diff(np.sort(desk.logits[name]))[-1])[-2:]


@pytest.fixture
def labelled(site, once):
    """Fully labelled. Every label agrees with the model, but for its two surest images'."""

    def build():
        desk = site.add_queue(30)
        changed = {name: other_class(desk.predicted[name]) for name in surest(desk)}
        site.import_labels(desk.pool, desk.predicted | changed)
        desk.get("/suspect-labels", expect=409)
        drain()
        return desk

    return once(build)


def page(desk, path):
    response = desk.caller.browser.get(f"/queues/{desk.id}/{path}/")
    assert response.status_code == 200
    return " ".join(response.text.split())


def test_the_wrong_labels_come_first_with_the_right_class(labelled):
    found = labelled.get("/suspect-labels")
    assert found["count"] == 30
    top = {each["file_name"]: each["suggested"] for each in found["items"][:2]}
    assert top == {name: labelled.predicted[name] for name in surest(labelled)}
    scores = [each["score"] for each in found["items"]]
    assert scores == sorted(scores, reverse=True)
    assert labelled.get("/suspect-labels?offset=1&limit=2")["items"] == found["items"][1:3]
    assert found["items"][0]["file_name"] in page(labelled, "suspect-labels")


def test_sending_moves_no_figure_and_a_review_settles_it_for_good(labelled):
    before, labels = labelled.metrics(), labelled.exported_labels()
    assert labelled.post("/suspect-labels/review", count=2) == {"images": 2}
    assert (labelled.metrics(), labelled.exported_labels()) == (before, labels)
    waiting = labelled.get("/disputes")["disputes"]
    assert names(waiting) == names(labelled.get("/suspect-labels")["items"][:2])
    assert all(each["is_suspect"] for each in waiting)
    assert "Is this label right?" in page(labelled, "review")

    fixed, upheld = surest(labelled)
    review(labelled, fixed, label=labelled.predicted[fixed])
    review(labelled, upheld, label=labels[upheld])
    assert labelled.get("/disputes")["count"] == 0
    labelled.retrain()
    labelled.get("/suspect-labels", expect=409)
    drain()
    found = labelled.get("/suspect-labels")
    assert set(names(found["items"])) == labels.keys() - set(surest(labelled))
    assert found["reviewed"] == {"images": 2, "changed": 1, "bugs_cleared": 1, "bugs_added": 0}
    report = labelled.caller.http.get(f"/api/v1/queues/{labelled.id}/report.html").text
    assert "That cleared 1 bug and added 0." in report


def test_more_can_be_sent_and_those_that_wait_taken_back(labelled):
    for _ in range(2):
        labelled.post("/suspect-labels/review", count=2)
    review(labelled, surest(labelled)[0], outcome="cannot_tell")
    assert "3 wait in" in page(labelled, "suspect-labels")
    path = f"/api/v1/queues/{labelled.id}/suspect-labels/review"
    assert labelled.caller.http.delete(path).json() == {"images": 3}
    assert (labelled.get("/disputes")["count"], ReviewRequest.objects.count()) == (0, 1)


def test_new_labels_are_ranked_without_a_retrain_and_a_copy_is_listed_once(site):
    first, second = random_images(2)
    desk = site.add_queue({"a.png": first, "copy.png": first, "b.png": second})
    assert "No labels to check" in page(desk, "suspect-labels")
    desk.post("/suspect-labels/review", count=1, expect=409)
    for labels, listed in (({}, []), ({"a.png": "cat"}, ["a.png"])):
        if labels:
            site.import_labels(desk.pool, labels)
        desk.get("/suspect-labels", expect=409)
        drain()
        assert names(desk.get("/suspect-labels")["items"]) == listed


def test_a_table_with_no_confidence_and_missing_rows_has_suspects_and_picks(site):
    images = {f"{n:04}.png": each for n, each in enumerate(random_images(24))}
    truth = {name: CLASSES[n % 3] for n, name in enumerate(images)}
    rows = "".join(f"{name},{label}\n" for name, label in list(truth.items())[:20])
    path, content = f"/projects/{site.project}/models", f"file_name,predicted\n{rows}".encode()
    table = site.admin.finish(site.admin.upload(path, content, "predictions.csv"))["id"]
    desk = site.add_queue(images, model=table, method="auto")
    site.import_labels(desk.pool, truth | {"0004.png": "cat"})
    desk.get("/suspect-labels", expect=409)
    site.admin.finish(desk.post("/training-picks", count=24))
    first = desk.get("/suspect-labels")["items"][0]
    assert (first["file_name"], first["label"], first["suggested"]) == ("0004.png", "cat", "dog")
    assert set() < set(names(desk.get("/training-picks")["items"])) <= set(list(truth)[:20])
