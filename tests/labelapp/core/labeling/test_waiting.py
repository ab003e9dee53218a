"""Who waits for whom on PostgreSQL. A wait that must not happen ends in the timeout on locks."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.labeling.models import Answer, Label
from labelapp.core.labeling.selectors import answers_complete_up_to
from tests.labelapp.helpers import CLASSES, Site, expire_leases, names

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer")


@contextlib.contextmanager
def left_open(action):
    """Runs `action` on another connection, in a transaction that commits when the block ends."""
    has_acted, may_commit, results = threading.Event(), threading.Event(), []

    @repeatable
    def act_and_wait():
        results.append(action())
        has_acted.set()
        may_commit.wait()

    def hold():
        try:
            act_and_wait()
        finally:
            has_acted.set()
            connection.close()

    with ThreadPoolExecutor(1) as thread, connection.cursor() as cursor:
        held = thread.submit(hold)
        has_acted.wait()
        cursor.execute("SET lock_timeout = 200")
        try:
            yield results[0] if results else held.result()
        finally:
            may_commit.set()
            cursor.execute("RESET lock_timeout")
    held.result()


def test_a_transaction_held_open_in_one_project_does_not_delay_another(site, desk):
    project = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    other = Site(site.admin, project, site.model_file)
    desk.label(1)

    with left_open(lambda: (lock_project(site.project), desk.label(1), desk.post("/retrain"))):
        own = other.add_queue(method="auto")
        assert len(own.label(8)) == 8
        own.retrain()
        with pytest.raises(OperationalError, match="lock timeout"):
            desk.claim()


def test_an_answer_being_stored_delays_no_claim_and_its_image_is_passed_over(site, ann, bob):
    ann.label(1)
    (late,) = ann.claim()
    expire_leases()
    with left_open(lambda: ann.answer(late)):
        assert late["file_name"] not in names(served := bob.claim(12))
    assert len(served) == 10


def test_two_answers_to_one_image_are_settled_one_after_the_other(ann, bob):
    ann.label(1)
    (first,) = ann.claim()
    expire_leases()
    (second,) = bob.claim()
    with left_open(lambda: ann.answer(first, "cat")), pytest.raises(OperationalError, match="lock"):
        bob.answer(second, "dog")
    bob.answer(second, "dog")
    assert Label.objects.filter(state="disputed").count() == 1


def test_a_retrain_cannot_count_past_an_answer_that_is_still_being_stored(site, ann):
    ann.label(1)
    (item,) = ann.claim()
    with left_open(lambda: ann.answer(item)), pytest.raises(OperationalError, match="lock"):
        answers_complete_up_to(site.project)
    assert answers_complete_up_to(site.project) == Answer.objects.latest("id").pk
