import numpy as np
import pytest

from labelapp.base import files
from labelapp.core.labeling.models import Item
from prioritization import loop
from prioritization.labels import UNLABELLED
from prioritization.ranking.reasons import reason_text
from tests.labelapp.helpers import fail_calls


@pytest.mark.parametrize(("audit_share", "purpose"), [(0, "ranked"), (1, "audit")])
def test_an_answer_gets_the_reason_that_its_image_was_served_with(
    site, ranked_with, audit_share, purpose
):
    desk = site.add_queue(60, method="auto", audit_share=audit_share)
    reasons = loop.rank("auto", ranked_with["pool"], np.full(60, UNLABELLED)).reasons
    texts = list(map(reason_text, reasons["reason"], reasons["reason_count"]))
    expected = dict(zip(desk.truth, texts, strict=True))
    held = desk.claim(30)
    assert Item.objects.filter(purpose=purpose).count() > 15
    given = {}
    for number, item in enumerate(held):
        if number % 10 == 9:
            desk.retrain()
        given[item["file_name"]] = desk.answer(item)["reason"]
    assert given.items() <= expected.items()
    assert len(set(given.values())) > 1


def test_a_reason_is_withheld_while_the_image_may_be_answered(site):
    desk = site.add_queue(method="auto")
    first, second = desk.claim(2)
    picture = {"image_url", "preview_url", "thumbnail_url", "width", "height"}
    assert set(first) == {"id", "file_name", *picture, "choices", "predicted"}
    assert desk.answer(first, outcome="skip")["reason"] is None
    desk.answer(second)
    assert desk.undo(second)["reason"] is None


def test_a_claim_of_ranked_picks_reads_no_file(site, monkeypatch):
    desk = site.add_queue(method="auto")
    desk.claim(1)  # The predictions are read once for each process.
    reads = fail_calls(monkeypatch, files, "read", None, numbers=[])
    assert len(desk.claim(5)) == 5
    assert reads == []


def test_a_stand_in_gives_its_own_reason(site):
    desk = site.add_queue(method="actgraph")
    assert "least confident" in desk.answer(desk.claim()[0])["reason"]
