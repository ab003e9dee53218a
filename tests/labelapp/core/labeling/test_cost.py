import sys
from pathlib import Path

import pytest
from django.db import connection

from labelapp.core.labeling import head
from labelapp.core.labeling.models import Answer, Item, Purpose, QueueSettings
from labelapp.core.labeling.settling import settle
from labelapp.core.projects.models import Category
from labelapp.core.ranking.models import Queue
from tests.labelapp.features.quality.leading import configure
from tests.needs import ROOT


def steps_of_a_round(desk):
    """SQLite's own count of its work, which unlike a query count shows a scan."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    for item in desk.claim(4):
        desk.answer(item, outcome="none_of_these", key=str(item["id"]))
    connection.connection.set_progress_handler(None, 1)
    return len(steps)


def give_a_history(desk, count):
    """As if the caller had answered this many images."""
    queue, common = (
        Queue.objects.get(pk=desk.id),
        {"user": desk.caller.user, "purpose": Purpose.RANKED},
    )
    items = Item.objects.bulk_create(
        Item(queue=queue, entry=entry, position=entry.index, ranker_version=1, **common)
        for entry in queue.pool.entries.filter(image__label=None).order_by("-index")[:count]
    )
    common |= {"queue": queue, "outcome": "class", "category": Category.objects.first()}
    Answer.objects.bulk_create(
        Answer(image_id=item.entry.image_id, item=item, key=f"old {item.pk}", **common)
        for item in items
    )
    settle([item.entry.image_id for item in items])
    Queue.objects.update(head_end=0)
    queue.head.all().delete()
    head.extend_head(desk.id, 0)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="counts the steps of SQLite")
def test_a_claim_and_its_answers_do_not_grow_with_the_pool_or_its_labels(site, monkeypatch):
    monkeypatch.setattr(head, "HEAD_SIZE", 50)
    costs = []
    for size in (120, 1500):
        desk = site.add_queue(size, audit_share=1e-9)
        give_a_history(desk, size // 2)
        configure(desk, budget=10**6, second_share=1, gold_share=0.5)
        QueueSettings.objects.update(gold_share=1)
        steps_of_a_round(desk)
        costs.append(steps_of_a_round(desk))
    assert costs[1] < 1.2 * costs[0], costs


def statements_of(action):
    """Those of whole requests, with signing in. BEGIN and COMMIT are not counted."""
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        action()
    return [each for each in statements if not each.startswith("BEGIN")]


@pytest.fixture
def warm_desk(site):
    """A member's, in a queue with the default method whose first answer has been given."""
    desk = site.add_queue(60, method="auto", audit_share=1e-9).of(site.member("ann"))
    desk.label(1)
    return desk


def claim_and_answer_a_bug(desk):
    (item,) = desk.claim()
    assert desk.answer(item, outcome="none_of_these", key="a key")["bug_number"]


def test_a_claim_and_its_answer_take_15_statements_at_most(warm_desk):
    statements = statements_of(lambda: claim_and_answer_a_bug(warm_desk))
    assert len(statements) <= 15, statements


def test_a_claim_and_its_answer_pass_through_six_files_at_most(warm_desk):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        claim_and_answer_a_bug(warm_desk)
    finally:
        sys.setprofile(None)
    ours = {
        str(file.relative_to(ROOT))
        for file in files
        if any(file.is_relative_to(ROOT / package) for package in ("labelapp", "prioritization"))
    }
    ours = {name for name in ours if not name.startswith(("labelapp/base", "labelapp/web"))}
    assert "labelapp/core/labeling/settling.py" in ours
    assert len(ours) <= 6, ours


def test_a_batch_takes_no_more_statements_than_one_answer(warm_desk, settings):
    settings.RETRAIN_EVERY_LABELS = 0

    def statements_for(count):
        items, batch = [], []
        claiming = statements_of(lambda: items.extend(warm_desk.claim(count)))
        batch += ({"item": x["id"], "label": "cat", "key": str(x["id"])} for x in items)
        answering = statements_of(lambda: warm_desk.post("/labels/batch", answers=batch))
        return len(claiming), len(answering)

    assert statements_for(40) == statements_for(1)
    assert Answer.objects.count() == 42
