"""With thousands of classes, a claim or an answer reads only those that it names."""

import pytest
from django.db import connection

from labelapp.core.labeling.models import Answer
from labelapp.core.projects import classes
from labelapp.core.projects.models import Category
from tests.labelapp.core.labeling.test_cost import steps_of_a_round
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.helpers import CLASSES


def add_classes(site, count):
    """Their names sort before those that the model predicts."""
    first = Category.objects.count()
    Category.objects.bulk_create(
        Category(project_id=site.project, name=f"a {n}", position=n)
        for n in range(first, first + count)
    )


def test_choices_predictions_and_labels_are_named(site, desk):
    add_classes(site, 1000)
    configure(desk, show_prediction=True)
    for label in ("a 999", "A  998"):
        (item,) = desk.claim()
        predicted = desk.predicted[item["file_name"]]
        assert (item["choices"], item["predicted"]) == (CLASSES, predicted)
        assert desk.answer(item, label)["predicted"] == predicted
    stored = Answer.objects.order_by("id").values_list("category__name", flat=True)
    assert list(stored) == ["a 999", "a 998"]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="counts the steps of SQLite")
def test_a_claim_and_its_answers_do_not_grow_with_the_classes(site):
    desk, costs = site.add_queue(40, audit_share=1e-9), []
    steps_of_a_round(desk)
    for count in (200, 3000):
        add_classes(site, count)
        costs.append(steps_of_a_round(desk))
    assert costs[1] < 1.2 * costs[0], costs


def test_a_batch_of_misspelt_labels_reads_the_classes_once(site, desk, monkeypatch):
    add_classes(site, 1000)
    (item,), reads, read = desk.claim(), [], classes.class_names
    monkeypatch.setattr(classes, "class_names", lambda pk: reads.append(pk) or read(pk))
    batch = [{"item": item["id"], "label": x} for x in ["A 7", "no class", "A 8", "nor this"]]
    results = desk.post("/labels/batch", answers=batch)["results"]
    assert [each["error"] is None for each in results] == [True, False, True, False]
    assert len(reads) == 1


def test_a_project_has_a_limit_on_classes(site, monkeypatch):
    names = [str(n) for n in range(classes.MAX_CLASSES + 1)]
    refusal = site.admin.post("/projects", name="Many", classes=names, expect=400)
    assert "at most 50,000 classes" in str(refusal)
    monkeypatch.setattr(classes, "MAX_CLASSES", len(CLASSES))
    site.admin.post(f"/projects/{site.project}/classes", name="one more", expect=400)
