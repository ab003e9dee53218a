"""A million images are about a thousand steps a stage, and several queues may be waiting."""

from django.db import connection

from labelapp.core.jobs import dispatch, worker
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import start_job
from tests.steps import run_next


def instructions_of(action):
    """That SQLite's virtual machine runs."""
    counted = []
    connection.connection.set_progress_handler(lambda: counted.append(1), 1)
    action()
    connection.connection.set_progress_handler(None, 1)
    return len(counted)


def rows_read_by(action):
    """Of the steps' table, by PostgreSQL's own count, where indexes are used if they can be."""
    with connection.cursor() as cursor:

        def read():
            cursor.execute("SELECT pg_stat_force_next_flush()")
            cursor.execute(
                "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables "
                "WHERE relname = 'jobs_step'"
            )
            return cursor.fetchone()[0]

        # Or the plan would depend on when autovacuum last looked, and so small a table be scanned.
        cursor.execute("ANALYZE jobs_step; SET enable_seqscan = off")
        try:
            before = read()
            action()
            return read() - before
        finally:
            cursor.execute("RESET enable_seqscan")


def work_once(lane):
    run_next(lane)
    dispatch.send_next_steps(lane)


def test_a_step_costs_no_more_while_thousands_wait(site, monkeypatch):
    monkeypatch.setitem(worker.HANDLERS, Task.SCORE_CHUNK, lambda work: None)

    def cost_with(chunks):
        # The later phase has the lower turns, as another job's may.
        steps = [
            Step(task=task, phase=phase, turn=(1 - phase) * chunks + turn)
            for task, phase in [(Task.SCORE_CHUNK, 0), (Task.SCORE_CHUNK, 1), (Task.RERANK, 1)]
            for turn in range(chunks)
        ]
        Step.objects.all().delete()
        start_job(site.project, "A job", steps)
        measure = instructions_of if connection.vendor == "sqlite" else rows_read_by
        assert run_next("inference")
        return measure(lambda: [work_once(lane) for lane in ("inference", "ranking")])

    assert cost_with(10) * 1.2 >= cost_with(1000) > 0
