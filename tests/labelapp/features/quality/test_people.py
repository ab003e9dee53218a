from datetime import timedelta

import pytest
from django.utils import timezone

from labelapp.core.labeling.models import Answer, Item
from labelapp.features.quality.speed import Timing, seconds_per_answer
from tests.labelapp.features.quality.leading import configure, review


def test_agreement_counts_people_and_not_reviews_or_imports(site, desk, ann, bob):
    configure(desk, second_share=1)
    for person, labels in ((ann, "cat cat dog dog"), (bob, "cat cat dog bird")):
        for item, label in zip(person.claim(4), labels.split(), strict=True):
            person.answer(item, label)
    review(desk, item["file_name"], label="dog")
    site.import_labels(desk.pool, {item["file_name"]: "cat"})
    team = desk.get("/people")
    # Two unlike ordered pairs observed; 38 among the eight answers, over seven.
    assert (team["alpha"], team["images_compared"]) == (pytest.approx(1 - 2 / (38 / 7)), 4)
    hers, his = team["people"]
    assert hers["agreement"] == his["agreement"] == {"count": 3, "of": 4}
    assert (hers["upheld"], his["upheld"]) == ({"count": 1, "of": 1}, {"count": 0, "of": 1})
    assert "0.63" in desk.caller.browser.get(f"/queues/{desk.id}/people/").text

    # Once the result is shown, going back to an image changes no score.
    bob.answer(item, "dog")
    after_correcting = desk.get("/people")
    bob.undo(item)
    for later in (after_correcting, desk.get("/people")):
        assert later["alpha"] == team["alpha"]
        assert [later["people"][1][key] for key in ("agreement", "upheld")] == [
            his["agreement"],
            his["upheld"],
        ]


def test_speed_leaves_out_breaks(desk, ann):
    ann.label(7)
    ann.answer(ann.claim()[0], outcome="skip")
    start = timezone.now()
    Item.objects.update(served_at=start)
    times = (3, 5, 7, 9, 900, 904, 908, 912)
    for answer, seconds in zip(Answer.objects.order_by("id"), times, strict=True):
        Answer.objects.filter(pk=answer.pk).update(created_at=start + timedelta(seconds=seconds))
    (person,) = desk.get("/people")["people"]
    assert (person["answers"], person["skips"]) == (7, 1)
    assert person["seconds_per_answer"] == pytest.approx(3)


def test_a_grids_answers_share_the_time_that_it_took():
    grid, after_lunch = [Timing(0, 150)] * 25, [Timing(150, 4000)] * 25
    assert seconds_per_answer(grid + after_lunch) == 6
    assert seconds_per_answer(after_lunch) is None
