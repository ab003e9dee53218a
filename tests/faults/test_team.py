"""Faults of an install on PostgreSQL, Redis and S3, whose processes each run on their own."""

import contextlib
import json
from collections import Counter
from urllib.request import urlopen

import pytest
from redis import Redis

from tests.faults.common import RANKER, SIGNALS, CommonFaults, second_attempts
from tests.faults.installs import TeamInstall
from tests.faults.runs import LABELS, Run
from tests.live import free_port, wait_for

SECOND = "inference-2"


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    with TeamInstall(
        tmp_path_factory.mktemp("team"),
        # Long enough that a loaded machine costs no worker its step: some tests count the runs.
        LABELAPP_JOB_LEASE_SECONDS="8",
        LABELAPP_RETRAIN_EVERY_SECONDS="1",  # in the one test that starts beat
    ) as install:
        yield install


@pytest.fixture(autouse=True)
def _no_process_crashes(install):
    yield
    assert not install.ended_on_their_own(), install.log[-5000:]


def chunks_by_process(run):
    begun = run.install.steps_begun(run.job)
    return Counter(record["process"] for record in begun if "score_chunk" in record["message"])


def runs_by_step(run):
    return Counter(record["step_id"] for record in run.install.steps_begun(run.job))


def share(install, gate):
    """Starts a run, and returns it once one worker is held and the other has taken a chunk."""
    install.start(SECOND)
    run = Run(install).start_scoring()
    wait_for(lambda: gate.held() and len(chunks_by_process(run)) == 2, 300)
    return run


def pushed_so_far(redis, monitor):
    """The queue and the exact text of each message that the app has sent."""
    redis.echo("enough")
    for command in iter(lambda: monitor.next_command()["command"], "ECHO enough"):
        if command.startswith("LPUSH"):
            yield command.split(" ", 2)[1:]


class TestTeam(CommonFaults):
    def test_two_workers_share_a_pool_and_score_as_one(self, install, undisturbed):
        with install.gate(SIGNALS, committed=True, passing=1) as gate:
            run = share(install, gate)
        assert run.finish().scores() == undisturbed.scored
        assert set(runs_by_step(run).values()) == {1}

    def test_every_message_is_delivered_twice(self, install, undisturbed, labelling):
        with (
            labelling(),
            Redis.from_url(install.redis.url) as redis,
            redis.monitor() as monitor,
            install.gate(SIGNALS, committed=True, passing=1) as gate,
        ):
            run, ids = share(install, gate), []
            for queue, message in list(pushed_so_far(redis, monitor)):
                redis.lpush(queue, message)
                ids += [json.loads(message)["headers"]["id"]] if "inference" in queue else []
            # The free worker has acted on a copy while the other holds its chunk.
            wait_for(lambda: any(install.log.count(f"[{each}] succeeded") > 1 for each in ids))
        assert run.finish().scores() == undisturbed.scored
        assert set(runs_by_step(run).values()) == {1}

    def test_redis_restarts_empty(self, install, undisturbed, labelling):
        run, logged = Run(install), len(install.log)
        with labelling() as annotator:
            with install.gate(SIGNALS, committed=True, passing=1) as gate:
                run.start_scoring()
                wait_for(gate.held)
                # Its messages are lost, unless a second worker is free to take them.
                Run(install)
                with install.redis.down():
                    wait_for(lambda: "Connection to broker lost" in install.log[logged:])
                    gate.open()
                    annotator.wait_for_answers(2)
                    late = Run(install).start_scoring()
                    install.admin.post(f"{undisturbed.path}/retrain")  # in a lane that is idle
                    wait_for(lambda: "Could not send a step" in install.log[logged:])
            for each in (run, late):
                assert each.finish().scores() == undisturbed.scored
        assert not annotator.setbacks

    def test_postgresql_restarts(self, install, undisturbed, labelling):
        scoring, retraining = Run(install), Run(install).start_scoring().finish().label()
        with (
            labelling() as annotator,
            install.gate(SIGNALS, committed=True, passing=1) as after_a_chunk,
        ):
            scoring.start_scoring()
            wait_for(after_a_chunk.held)
            with install.gate(RANKER, committed=False) as while_publishing:
                retraining.start_retraining()
                wait_for(while_publishing.held)
                with install.postgresql.down():
                    after_a_chunk.open()
                    while_publishing.open()
                    wait_for(lambda: annotator.setbacks)
                    wait_for(lambda: install.log.count("waits for the database") >= 2)
        assert set(annotator.setbacks) == {503}
        assert scoring.finish().scores() == undisturbed.scored
        assert retraining.finish().scores() == undisturbed.retrained
        assert max(runs_by_step(scoring).values()) > 1
        assert max(runs_by_step(retraining).values()) > 1

    def test_a_worker_is_killed_while_scoring_and_the_other_takes_over(
        self, install, undisturbed, labelling
    ):
        install.start(SECOND)
        run = Run(install)
        with labelling():
            with install.gate(SIGNALS, committed=False, passing=1) as gate:
                run.start_scoring()
                install.stop(install.name_of(wait_for(gate.held)))
            assert run.finish().scores() == undisturbed.scored
        assert second_attempts(run) == {"score_chunk"}

    def test_a_worker_is_killed_while_retraining(self, install, undisturbed, labelling):
        run = Run(install).start_scoring().finish().label()
        with labelling():
            with install.gate(RANKER, committed=False) as gate:
                run.start_retraining()
                install.stop(install.name_of(wait_for(gate.held)))
            assert install.admin.get(f"/jobs/{run.job}")["state"] == "running"
            install.start("ranking")
            assert run.finish().scores() == undisturbed.retrained
        assert second_attempts(run) == {"rerank"}

    def test_flower_lists_a_jobs_tasks_and_workers_answer_a_ping(self, install):
        install.start("inference")  # which an earlier test may have killed
        port = free_port()

        def ask_flower(path):
            with (
                contextlib.suppress(OSError),
                urlopen(f"http://127.0.0.1:{port}/api/{path}") as got,
            ):
                return json.load(got)

        def states_of(run):
            tasks = ask_flower("tasks").values()
            own = [task for task in tasks if f"'job_id': {run.job}," in (task["kwargs"] or "")]
            return {(task["name"], task["state"]) for task in own}

        with install.flower(port):
            # A worker's heartbeat is an event too, so Flower is listening.
            wait_for(lambda: any((ask_flower("workers?status=1") or {}).values()), 300)
            run = Run(install).start_scoring().finish()
            names = ("scoring.plan_scoring", "scoring.score_chunk", "scoring.rerank")
            wait_for(lambda: states_of(run) == {(name, "SUCCESS") for name in names})
        ping = ("inspect", "ping", "--timeout=10", "--destination=inference@tests,ranking@tests")
        wait_for(lambda: install.celery(*ping).count("pong") == 2, what="both workers")

    def test_the_timer_retrains(self, install):
        run = Run(install).start_scoring().finish().label()
        install.start("beat")
        try:
            rankers = f"{run.path}/rankers"
            wait_for(lambda: install.admin.get(rankers)[-1]["report"]["labels"] == LABELS, 300)
        finally:
            install.stop("beat")

    def test_the_data_folder_holds_nothing_that_a_server_can(self, install, undisturbed):
        assert not list(install.data_dir.glob("*.sqlite3"))
        assert not (install.data_dir / "files").exists()
