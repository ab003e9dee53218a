import numpy as np
import pytest

from prioritization.exploring import suspects
from prioritization.exploring.suspects import suspect_labels
from prioritization.labels import NO_CLASS, UNLABELLED

SIZE, CLASSES, CHANGED = 240, 4, np.arange(0, 240, 11)


@pytest.fixture
def pool():
    """The model takes every image of class 3 for class 0. The embedding parts them."""
    rng, truth = np.random.default_rng(0), np.arange(SIZE) % CLASSES
    logits = 5 * np.eye(CLASSES)[truth % 3] + rng.normal(size=(SIZE, CLASSES))
    embedding = 6 * np.eye(8)[truth] + rng.normal(size=(SIZE, 8))
    labels = truth.copy()
    labels[CHANGED] = (truth[CHANGED] + 1) % CLASSES
    return {"logits": logits.astype(np.float32), "embedding": embedding}, labels, truth


def test_changed_labels_come_before_the_models_own_mistakes(pool):
    signals, labels, truth = pool
    found = suspect_labels(signals, labels, CLASSES)
    top = found.rows[: len(CHANGED)]
    assert set(top) == set(CHANGED)
    assert (found.suggested[: len(CHANGED)] == truth[top]).all()
    assert (found.suggested != labels[found.rows]).all()
    assert abs(found.scores.sum() - len(CHANGED)) < 4


def test_an_images_own_label_has_no_say_in_its_votes(pool):
    signals, labels, _ = pool
    rows = np.arange(SIZE)
    view = suspects.views_of(signals, rows)["embedding"]
    other = np.where(rows == 5, 3, labels)
    first, second = (suspects._Regression(view, rows, x, 4).votes(rows) for x in (labels, other))
    np.testing.assert_allclose(first[5], second[5], atol=1e-4)
    assert np.abs(first - second).max() > 0.01


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_predictions_of_any_scale_are_enough_and_so_are_a_few_teachers(pool, monkeypatch, scale):
    monkeypatch.setattr(suspects, "_TEACHERS", 100)
    signals, labels, truth = pool
    labels[truth == 3] = UNLABELLED
    changed = CHANGED[truth[CHANGED] != 3]
    found = suspect_labels({"logits": scale * signals["logits"]}, labels, CLASSES)
    assert sorted(found.rows) == np.flatnonzero(truth != 3).tolist()
    assert set(found.rows[: len(changed)]) == set(changed)


def test_an_answer_that_the_model_cannot_give_is_not_suspect_for_that(pool):
    signals, labels, _ = pool
    labels[labels == 3] = NO_CLASS
    signals["logits"] = signals["logits"][:, :3]
    found = suspect_labels(signals, labels, 3)
    assert set(found.rows[: len(CHANGED)]) == set(CHANGED)
    assert NO_CLASS in found.suggested


@pytest.mark.parametrize("count", [0, 1, 2, 40])
def test_few_labels_failed_predictions_and_missing_embeddings_give_chances(pool, count):
    signals, labels, _ = pool
    labels[count:], signals["logits"][0], signals["embedding"][::2] = UNLABELLED, np.nan, 0
    found = suspect_labels(signals, labels, CLASSES)
    assert len(found.rows) == count
    assert ((found.scores >= 0) & (found.scores <= 1)).all()
