import contextlib
import json
import sqlite3
import subprocess
import sys

from labelapp.celery import app
from labelapp.core.jobs import worker
from labelapp.core.jobs.models import Lane, Task
from tests.live import Server

# What earlier versions stored, without the leading "labelapp.".
PATHS = """
    classifiers.checking.check_model classifiers.checking.check_revision
    classifiers.checking.discard_model classifiers.sampling.run_check compression.deriving.derive
    compression.measuring.measure_agreement dashboards.panels.refresh
    dashboards.replaying.plan_replay dashboards.replaying.replay_method
    explore.graphing.compute_graph explore.surveying.survey_queue
    labeling.importing.discard_label_file labeling.importing.import_label_file
    pools.importing.discard_entries pools.importing.discard_segment pools.importing.import_segment
    pools.offers.import_offer ranking.embedding.embed_chunk ranking.embedding_plan.plan_embedding
    ranking.planning.plan_new_peers ranking.planning.plan_scoring ranking.retraining.rerank
    ranking.scoring.score_chunk robustness.verifying.predict_images
    robustness.verifying.verify_image stress.making.make_chunk stress.planning.plan_pool
    stress.storing.finish_pool suites.predicting.predict_chunk suites.running.count_changes
    suites.running.plan_run
"""


def test_each_task_is_defined_in_its_lanes_module_and_routed_to_its_lane():
    app.loader.import_default_modules()
    assert set(app.amqp.queues) == set(Lane.values)
    for task in Task:
        assert app.amqp.router.route({}, app.tasks[task].name)["queue"].name == task.lane
        assert worker.HANDLERS[task].__module__ == f"labelapp.tasks.{task.lane}"


def insert(database, table, **given):
    """The columns not given are null if they may be, and otherwise 0, which is also JSON."""
    columns = database.execute(f"PRAGMA table_info({table})").fetchall()
    row = {name: 0 for _, name, _, required, _, is_key in columns if required and not is_key}
    if table != "jobs_step":
        row["created_at"] = "2026-01-01 00:00:00"
    for name, value in given.items():
        row[name] = json.dumps(value) if isinstance(value, dict | list) else value
    names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
    database.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", list(row.values()))


def test_stored_module_paths_become_task_names(tmp_path):
    server = Server(tmp_path)

    def migrate(*target):
        command = [sys.executable, "-m", "labelapp", "migrate", "--skip-checks", "jobs", *target]
        subprocess.check_output(command, env=server.environment)

    migrate("0006")
    with contextlib.closing(sqlite3.connect(server.data_dir / "labelapp.sqlite3")) as database:
        rerank = {"handler": "labelapp.ranking.retraining.rerank", "arguments": {"queue_id": 7}}
        insert(database, "projects_project", id=1)
        for pk, cleanup, first_step, unfinished_steps in (
            (1, "", rerank, [rerank | {"lane": "ranking"}]),
            (2, "labelapp.pools.importing.discard_segment", {}, []),
        ):
            stored = {"first_step": first_step, "unfinished_steps": unfinished_steps}
            insert(database, "jobs_job", id=pk, project_id=1, cleanup=cleanup, **stored)
        insert(database, "jobs_step", job_id=2, handler="labelapp.jobs.control.clean_up")
        for path in PATHS.split():
            insert(database, "jobs_step", job_id=1, handler=f"labelapp.{path}")
        database.commit()
        migrate()
        tasks = [task for [task] in database.execute("SELECT task FROM jobs_step ORDER BY id")]
        retrain, cancelled = database.execute(
            "SELECT cleanup, first_task, first_arguments, unfinished_steps "
            "FROM jobs_job ORDER BY id"
        )
    assert tasks[0] == Task.DISCARD_SEGMENT
    assert len({Task(task) for task in tasks[1:]}) == len(PATHS.split())
    assert cancelled == (Task.DISCARD_SEGMENT, "", "{}", "[]")
    assert [*retrain[:2], *map(json.loads, retrain[2:])] == [
        "",
        Task.RERANK,
        {"queue_id": 7},
        [{"task": Task.RERANK, "arguments": {"queue_id": 7}}],
    ]
