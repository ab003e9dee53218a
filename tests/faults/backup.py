"""A backup of SQLite and a folder, taken in use, goes on in PostgreSQL, Redis and S3."""

from tests.faults.annotator import Annotator
from tests.faults.common import SIGNALS
from tests.faults.installs import TeamInstall
from tests.faults.runs import Run, scores
from tests.live import Client, wait_for


class Restored(TeamInstall):
    def __init__(self, folder, backup):
        super().__init__(folder)
        self._backup = backup

    def _make_tables(self):
        self.manage("restore", self._backup)


class Backup:
    def test_a_backup_while_people_label_and_a_job_runs_restores_into_an_empty_install(
        self, install, undisturbed, other_queue, labelling, tmp_path
    ):
        metrics = f"/queues/{other_queue}/metrics"
        earlier = install.admin.get(metrics)["labelled"]
        with labelling() as annotator, install.gate(SIGNALS, committed=True, passing=1) as gate:
            unfinished = Run(install).start_scoring()
            wait_for(gate.held)
            annotator.wait_for_answers(2)
            before = len(annotator.acknowledged)
            install.manage("backup", tmp_path / "backup")
            assert install.admin.get(f"/jobs/{unfinished.job}")["state"] == "running"
            annotator.wait_for_answers(1)
        assert not annotator.setbacks

        with Restored(tmp_path, tmp_path / "backup") as new:
            stored, acknowledged = annotator.stored(new), list(annotator.acknowledged.items())
            assert before <= len(stored) < len(acknowledged)
            assert stored == acknowledged[: len(stored)]
            admin = Client(new.url, install.admin.token)
            assert admin.get(metrics)["labelled"] == earlier + len(stored)
            admin.finish({"job": unfinished.job})
            assert scores(admin, unfinished.queue) == undisturbed.scored
            with Annotator(admin, other_queue, limit=2, pause=0) as later:
                later.wait_for_answers()
            later.check(new)
