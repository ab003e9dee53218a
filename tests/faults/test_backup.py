"""A backup of SQLite and a folder, taken in use, goes on in PostgreSQL, Redis and S3."""

from tests.faults.annotator import Annotator
from tests.faults.installs import Install, TeamInstall
from tests.faults.runs import Run, scores
from tests.live import Client, wait_for


class Restored(TeamInstall):
    def __init__(self, folder, backup):
        super().__init__(folder)
        self._backup = backup

    def _make_tables(self):
        self.manage("restore", self._backup)


def test_a_backup_while_people_label_and_a_job_runs_restores_into_an_empty_install(
    tmp_path_factory,
):
    backup = tmp_path_factory.mktemp("backups") / "backup"
    with Install(tmp_path_factory.mktemp("old")) as old:
        undisturbed = Run(old).start_scoring().finish().scores()
        queue = Run(old, 500).start_scoring(method="random").finish().queue
        with (
            Annotator(old.admin, queue, pause=0.2) as annotator,
            old.gate("ranking_shard", committed=True, passing=2) as after_a_chunk,
        ):
            unfinished = Run(old).start_scoring()
            wait_for(after_a_chunk.held)
            annotator.wait_for_answers(3)
            before = len(annotator.acknowledged)
            old.manage("backup", backup)
            assert old.admin.get(f"/jobs/{unfinished.job}")["state"] == "running"
            annotator.wait_for_answers(3)
        assert not annotator.setbacks

    with Restored(tmp_path_factory.mktemp("new"), backup) as new:
        stored, acknowledged = annotator.stored(new), list(annotator.acknowledged.items())
        assert before <= len(stored) < len(acknowledged)
        assert stored == acknowledged[: len(stored)]
        admin = Client(new.url, old.admin.token)
        assert admin.get(f"/queues/{queue}/metrics")["labelled"] == len(stored)
        admin.finish({"job": unfinished.job})
        assert scores(admin, unfinished.queue) == undisturbed
        with Annotator(admin, queue, limit=2, pause=0) as later:
            later.wait_for_answers()
        later.check(new)
