import pytest

from labelapp.core.labeling.models import Item, QueueSettings
from tests.labelapp.features.quality.leading import configure, review, why_empty
from tests.labelapp.helpers import names, other_class


def always_gold(desk, **settings):
    configure(desk, gold_share=0.5, **settings)
    QueueSettings.objects.update(gold_share=1)


def gold_served():
    return sorted(Item.objects.filter(purpose="gold").values_list("entry__file_name", flat=True))


def test_a_gold_answer_changes_no_label_and_no_figure(site, desk, ann, bob):
    always_gold(desk)
    site.import_labels(desk.pool, {"0001.png": "cat", "0002.png": "dog"})
    desk.of(site.member("cy")).label(5)
    before = desk.metrics(), desk.export()
    hers, his = ann.claim(2), bob.claim(2)
    assert sorted(names(hers)) == sorted(names(his)) == ["0001.png", "0002.png"]
    for item in hers:
        assert set(ann.answer(item, "cat")) == {
            "item",
            "predicted",
            "wrong",
            "reason",
            "bug_number",
        }
    bob.answer(his[0], "bird")
    bob.undo(his[0])
    assert bob.claim(2) == his
    bob.answer(his[0], outcome="cannot_tell")
    assert (desk.metrics(), desk.export()) == before
    gold = {each["name"]: each["gold"] for each in desk.get("/people")["people"]}
    assert (gold["ann"], gold["bob"]) == ({"count": 1, "of": 2}, {"count": 0, "of": 1})
    review(desk, "0002.png", label="cat")
    assert desk.get("/people")["people"][0]["gold"] == {"count": 2, "of": 2}


def test_neither_a_correction_nor_an_undo_changes_a_gold_score(site, desk, ann):
    always_gold(desk)
    site.import_labels(desk.pool, dict.fromkeys(list(desk.truth)[:4], "cat"))
    corrected, redone, undone, skipped = ann.claim(4)
    for item in (corrected, redone, undone):
        ann.answer(item, "dog")
    ann.answer(skipped, outcome="skip")
    ann.undo(redone)
    ann.undo(undone)
    for item in (corrected, redone, skipped):
        ann.answer(item, "cat")
    assert desk.get("/people")["people"][0]["gold"] == {"count": 1, "of": 4}


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ({"gold_from_imports": False}, ["0001.png"]),
        ({"gold_from_reviews": False}, ["0002.png"]),
    ],
)
def test_gold_comes_from_the_sources_that_are_on(site, desk, ann, sources, expected):
    review(desk, "0001.png", label="cat")
    review(desk, "0003.png", outcome="cannot_tell")
    site.import_labels(desk.pool, {"0002.png": "dog"})
    always_gold(desk, **sources)
    ann.claim(12)
    assert gold_served() == expected


def test_chosen_gold_is_shown_once_and_never_to_who_labelled_it(desk, ann, bob):
    chosen = sorted(ann.label(3)[:2])
    always_gold(desk, gold_files=chosen)
    ann.label(2)
    assert gold_served() == []
    assert len(set(bob.label(20))) == 9
    assert gold_served() == chosen
    assert why_empty(desk) == "finished"
    assert configure(desk, gold_share=0, gold_files=chosen[:1])["gold_images"] == 1


def test_the_progress_at_a_desk_moves_alike_for_gold(site, desk, ann):
    always_gold(desk, budget=9)
    site.import_labels(desk.pool, {"0001.png": "cat"})
    for count in range(3):
        assert ann.get("/progress") == {"answers": count, "budget": 9}
        ann.label(1)
    assert gold_served() == ["0001.png"]


def test_about_the_chosen_share_is_gold(site):
    desk = site.add_queue(200)
    site.import_labels(desk.pool, {n: other_class(c) for n, c in list(desk.truth.items())[:80]})
    configure(desk, gold_share=0.3)
    assert len(set(names(desk.claim(100)))) == 100
    assert 15 <= len(gold_served()) <= 45
