import pytest
from django.db import connection

from labelapp.core.labeling.models import Answer, Item, QueueSettings
from tests.labelapp.features.quality.leading import configure, review
from tests.labelapp.helpers import Site, expire_leases, other_class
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


def test_only_an_answer_that_adds_a_bug_is_numbered(ann, bob):
    (hers,) = ann.claim()
    expire_leases()
    (his,) = bob.claim()
    wrong = other_class(ann.predicted[hers["file_name"]])
    replies = [
        bob.answer(his, outcome="none_of_these"),
        bob.answer(his, wrong),  # a correction
        ann.answer(hers, wrong),  # late
        ann.answer(hers, outcome="none_of_these"),  # a dispute
    ]
    assert [(x["wrong"], x["bug_number"]) for x in replies] == [(True, 1), *[(True, None)] * 3]


@pytest.mark.parametrize("is_turned_off", [False, True])
@pytest.mark.parametrize(
    ("purpose", "setting"), [("second", "second_share"), ("gold", "gold_share")]
)
def test_no_reply_tells_a_check_from_a_pick(site, desk, ann, bob, purpose, setting, is_turned_off):
    configure(desk, **{setting: 0.5})
    QueueSettings.objects.update(**{setting: 1})
    (first,) = ann.claim()
    replies = [ann.answer(first, outcome="none_of_these")]
    if purpose == "gold":
        review(desk, first["file_name"], outcome="none_of_these")
    items = bob.claim(3)
    served = Item.objects.filter(user=bob.caller.user).values_list("purpose", flat=True)
    assert set(served) == {purpose, "ranked"}
    if is_turned_off:
        configure(desk, **{setting: 0})
    replies += [bob.answer(item, outcome="none_of_these") for item in reversed(items)]
    told = {(x["wrong"], x["reason"], x["bug_number"]) for x in replies}
    assert told == {(True, "this queue favours the least confident predictions", None)}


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
    ann.label(1)  # A queue's first answer counts what is there, in a commit of its own.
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
    assert Answer.objects.count() == 3


def test_a_batch_gives_what_its_answers_would_one_by_one(site):
    def outcome(send):
        images = {f"{n}.png": each for n, each in enumerate(random_images(6, seed=next(seeds)))}
        desk = site.add_queue(images)
        items = desk.claim(6)
        # Three bugs, a correction of one, a resend, a skip and its answer, and one more bug.
        steps = [(0, 0, "a"), (1, 0, "b"), (2, 0, "c"), (1, 1, "d"), (3, 1, "a"), (4, None, "e")]
        answers = []
        for place, is_right, key in [*steps, (4, 0, "f"), (5, 0, "")]:
            said = {"outcome": "skip" if is_right is None else "none_of_these"}
            said = {"label": desk.predicted[items[place]["file_name"]]} if is_right else said
            answers.append({"item": items[place]["id"], "key": key, **said})
        results = [(each["wrong"], each["bug_number"]) for each in send(desk, answers)]
        return results, desk.metrics()["bugs"], desk.get("/settings")["spent"]

    seeds = iter((1, 2))
    together = outcome(lambda desk, x: desk.post("/labels/batch", answers=x)["results"])
    assert together == outcome(lambda desk, x: [desk.post("/labels", **each) for each in x])
    assert [number for _, number in together[0]] == [1, 2, 3, None, 1, None, 3, 4]
    assert together[1:] == (4, 5)
