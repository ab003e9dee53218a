from unittest.mock import Mock

import pytest
import torch
from django.core.management.base import CommandError

from labelapp.core.classifiers import loading
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.jobs import devices
from labelapp.core.jobs.models import Lane
from labelapp.ops.serving.processes import Processes
from prioritization.classifiers.onnx_backend import UNUSED_GPU_WARNING
from prioritization.signals.stages import close_calls_of


@pytest.fixture(autouse=True)
def _nothing_kept(settings):
    settings.DEVICE = "cpu"
    loading._load.cache_clear()
    yield
    loading._load.cache_clear()
    devices.problem.cache_clear()


def test_a_job_names_each_device_and_precision_once(site, settings):
    settings.CHUNK_IMAGES, settings.PRECISION = 4, "half"
    desk = site.add_queue(8)
    assert site.admin.job(desk.started)["devices"] == [{"device": "cpu", "precision": "full"}]
    assert ModelVersion.objects.get().job.devices == site.admin.job(desk.started)["devices"]

    classifier = loading.classifier_of(Revision.objects.get())
    classifier.has_half = True
    classifier.warnings.append(UNUSED_GPU_WARNING)
    job = site.admin.job(site.add_queue(8, model=desk.model).started)
    assert job["devices"] == [{"device": "cpu", "precision": "half"}]
    assert (job["warnings"], close_calls_of(classifier).recomputed) == ([UNUSED_GPU_WARNING], 8)
    page = site.admin.browser.get(f"/projects/{site.project}/jobs/")
    assert b"On cpu, in half precision" in page.content


def test_a_worker_that_lacks_its_gpu_fails_the_job_and_does_not_start(site, settings):
    desk = site.send_queue(4)
    settings.DEVICE = f"cuda:{torch.cuda.device_count()}"
    loading._load.cache_clear()
    job = site.admin.finish(desk.started, "failed")
    assert f'no device "{settings.DEVICE}"' in job["error"]
    assert job["devices"] == []

    processes = Mock(workers=[])
    with pytest.raises(CommandError, match=f"LABELAPP_DEVICE={settings.DEVICE} .* no device"):
        Processes.start_worker(processes, Lane.INFERENCE)
    assert Processes.start_worker(processes, Lane.RANKING) == processes.workers[0]
