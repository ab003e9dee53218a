import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.db.models import Value
from django.db.models.functions import Concat

from labelapp.base.transactions import do_outside, repeatable
from labelapp.core.projects.models import Project


def test_slow_work_is_done_once_with_no_transaction_open_and_nothing_is_written_twice(empty_site):
    was_open = []

    def slow():
        was_open.append(connection.in_atomic_block)
        return "Read"

    @repeatable
    def inner():
        return Project.objects.create(name=do_outside("name", slow))

    @repeatable
    def outer():
        Project.objects.create(name="Before")
        inner()
        inner()

    outer()
    assert was_open == [False]
    assert sorted(Project.objects.values_list("name", flat=True)) == ["Before", "Read", "Read"]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer")
def test_the_loser_of_a_deadlock_starts_again(empty_site):
    projects = [Project.objects.create(name="").pk for _ in range(2)]
    both_hold_one, attempts = threading.Barrier(2), []

    @repeatable
    def rename(order):
        attempts.append(order)
        for pk in order:
            Project.objects.filter(pk=pk).update(name=Concat("name", Value("x")))
            if pk == order[0] and attempts.count(order) == 1:
                both_hold_one.wait(60)

    def run(order):
        with contextlib.closing(connection):
            rename(order)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(run, [projects, projects[::-1]]))
    assert len(attempts) == 3
    assert list(Project.objects.values_list("name", flat=True)) == ["xx", "xx"]
