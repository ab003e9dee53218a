import pytest
from scipy.special import softmax

from labelapp.features.exports import writing
from tests.models import random_images


def test_the_export_has_each_labelled_image_once(desk, monkeypatch):
    monkeypatch.setattr(writing, "ROWS_PER_QUERY", 3)
    served, rows = desk.label(7), desk.export()
    assert [row["file_name"] for row in rows] == sorted(served)
    for row in rows:
        name = row["file_name"]
        assert (row["label"], row["predicted"]) == (desk.truth[name], desk.predicted[name])
        assert row["wrong"] == str(desk.is_bug(name)).lower()
        assert float(row["confidence"]) == pytest.approx(softmax(desk.logits[name]).max(), abs=1e-5)


def test_awkward_names_stay_text_and_import_again(site):
    awkward = ["=1+1.png", 'a,"b".png', "猫.png"]
    desk = site.add_queue(dict(zip(awkward, random_images(3), strict=True)))
    desk.label(3)
    exported = desk.exported_labels()
    assert set(exported) == {"'=1+1.png", *awkward[1:]}
    assert site.import_labels(desk.pool, exported)["warnings"] == []


def test_a_queue_without_predictions_cannot_be_exported(site):
    assert "no predictions" in site.send_queue().get("/export.csv", expect=409)["detail"]
