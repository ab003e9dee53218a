from django.db import connection

from labelapp.core.labeling.models import Answer
from tests.labelapp.features.quality.leading import configure, review
from tests.labelapp.helpers import Site, other_class
from tests.models import random_images, write_onnx_classifier


def test_a_bugs_number_is_the_dashboards_count_whatever_else_happened(site):
    images = random_images(12)
    desk = site.add_queue({f"{n}.png": images[n % 12] for n in range(16)})
    other = site.add_queue(model=desk.model, pool=desk.pool)
    items = desk.claim(6)
    last = items[-1]["file_name"]
    events = [
        lambda: None,
        lambda: site.import_labels(desk.pool, {last: other_class(desk.predicted[last])}),
        lambda: other.answer(other.claim()[0], outcome="none_of_these"),
        lambda: desk.undo(items[0]),
        lambda: review(desk, last, label=desk.predicted[last]),
    ]
    replies = []
    for item, event in zip(items, events, strict=False):
        event()
        replies.append(desk.answer(item, outcome="none_of_these", key=item["file_name"]))
        assert replies[-1]["bug_number"] == desk.metrics()["bugs"] > 0
    assert desk.answer(items[1], "cat", key=items[1]["file_name"]) == replies[1]
    assert desk.answer(items[1], desk.predicted[items[1]["file_name"]])["bug_number"] is None


def test_choices_are_the_likeliest_in_the_projects_order(site, tmp_path):
    classes = [f"class {n}" for n in range(15, 0, -1)]
    project = site.admin.post("/projects", name="Many", classes=classes)["id"]
    model = write_onnx_classifier(tmp_path / "model.onnx", classes=15).read_bytes()
    desk = Site(site.admin, project, model).add_queue()
    assert {item["predicted"] for item in desk.claim(12)} == {None}
    configure(desk, show_prediction=True)
    for item in desk.claim(12):
        likeliest = (-desk.logits[item["file_name"]]).argsort()[:9]
        assert item["choices"] == [classes[n] for n in sorted(likeliest)]
        assert item["predicted"] == classes[likeliest[0]]


def test_a_batch_stores_what_it_can_in_one_commit(ann, monkeypatch):
    first, second, third = (item["id"] for item in ann.claim(3))
    answers = [
        {"item": first, "label": "cat", "key": "a"},
        {"item": second, "label": "fish"},
        {"item": 10**30, "label": "cat"},
        {"item": second},
        {"item": third, "outcome": "none_of_these", "key": "b"},
    ]
    commits, commit = [], connection.commit
    monkeypatch.setattr(connection, "commit", lambda: commits.append(commit()))
    results = ann.post("/labels/batch", answers=answers)["results"]
    assert len(commits) == 1
    assert [each["error"] is None for each in results] == [True, False, False, False, True]
    assert [each["item"] for each in results] == [each["item"] for each in answers]
    assert results[-1]["wrong"] is True
    assert ann.post("/labels/batch", answers=answers)["results"] == results
    assert Answer.objects.count() == 2
