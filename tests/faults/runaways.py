"""Models that hang or grow."""

import contextlib
import json

import psutil
import pytest

from tests.labelapp.core.jobs.runaway import write_runaway_model
from tests.labelapp.helpers import CLASSES
from tests.live import is_gone, wait_for
from tests.models import write_onnx_classifier

STEP_SECONDS = 600
MEMORY_MIB = 700
LIMITS = {
    "LABELAPP_STEP_SECONDS": str(STEP_SECONDS),
    "LABELAPP_WORKER_MEMORY_BYTES": str(MEMORY_MIB * 2**20),
}


def stuck_step(install):
    """The record and the process of the only step that runs, once it has spun for a while."""

    def spinning():
        for path in (install.data_dir / "tmp").glob("step-*.json"):
            # A worker that is killed whole leaves its record behind.
            with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
                running = json.loads(path.read_text())
                process = psutil.Process(running["pid"])
                began = first_seen.setdefault(running["owner"], process.cpu_times().user)
                if running["lane"] == "inference" and process.cpu_times().user > began + 0.5:
                    return path, running, process

    first_seen = {}
    return wait_for(spinning)


class Runaways:
    @pytest.fixture
    def send_model(self, install, tmp_path):
        install.wait_until_idle()
        project = install.admin.post("/projects", name="Pets", classes=CLASSES)["id"]
        return lambda write, **options: install.admin.upload(
            f"/projects/{project}/models", write(tmp_path / "m", **options)
        )

    def test_a_model_that_hangs_fails_its_own_job_and_is_cleaned_up(self, install, send_model):
        uploads = set((install.data_dir / "files").rglob("*"))
        hung = send_model(write_runaway_model)
        [upload] = [
            p for p in set((install.data_dir / "files").rglob("*")) - uploads if p.is_file()
        ]
        path, running, process = stuck_step(install)
        waiting = send_model(write_onnx_classifier)
        # A limit short enough to wait for would stop honest steps on a loaded machine.
        aged = path.with_suffix(".aged")
        aged.write_text(json.dumps(running | {"since": running["since"] - STEP_SECONDS}))
        aged.replace(path)
        install.admin.finish(hung, "failed")
        assert "LABELAPP_STEP_SECONDS" in install.admin.get(f"/jobs/{hung['job']}")["error"]
        assert is_gone(process)
        assert not upload.exists()
        install.admin.finish(waiting)

    def test_cancelling_a_model_that_hangs_frees_the_worker(self, install, send_model):
        hung = send_model(write_runaway_model)
        *_, process = stuck_step(install)
        install.admin.post(f"/jobs/{hung['job']}/cancel")
        install.admin.finish(hung, "cancelled")
        assert is_gone(process)
        assert "no progress" not in install.log.rpartition("Ended the process")[2]

    def test_a_model_that_grows_fails_only_once_it_had_a_process_to_itself(
        self, install, send_model
    ):
        install.admin.finish(send_model(write_onnx_classifier))
        logged = len(install.log)
        greedy = send_model(write_runaway_model, mebibytes=MEMORY_MIB)
        install.admin.finish(greedy, "failed")
        assert (
            "LABELAPP_WORKER_MEMORY_BYTES" in install.admin.get(f"/jobs/{greedy['job']}")["error"]
        )
        assert install.log[logged:].count("Ended the process") == 2
        install.admin.finish(send_model(write_onnx_classifier))
