"""The GPU gives the CPU's results. Generated data only, so that it runs on any GPU machine."""

import numpy as np
import pytest
import torch

from prioritization.classifiers.architectures import CifarResNet, LeNet5
from prioritization.classifiers.devices import choose_device
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.onnx_session import cuda_provider_installed
from prioritization.classifiers.spec import AGGREGATIONS, Spec
from prioritization.cli.pool_scoring import Model, score_pool
from prioritization.errors import InputError
from prioritization.robustness.verifier import verify
from prioritization.signals.stages import run_stage
from prioritization.signals.views import FOR_EVERY_IMAGE
from tests import models
from tests.prioritization.robustness.networks import close_call

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
@pytest.mark.parametrize("backend", ["torch", "onnx"])
@pytest.mark.parametrize(("build", "channels", "side"), [(LeNet5, 1, 28), (CifarResNet, 3, 32)])
def test_the_gpu_gives_the_cpus_signals(tmp_path, build, channels, side, backend, aggregation):
    if backend == "onnx" and not cuda_provider_installed():
        pytest.skip("needs onnxruntime-gpu")
    module, path = models.randomised(build()), tmp_path / "model"
    if backend == "onnx":
        models.export_onnx(path, module, (channels, side, side))
    else:
        models.write_safetensors(path, module)
    spec, images = (
        Spec(aggregation=aggregation),
        models.random_images(64, side=side, channels=channels),
    )
    cpu, gpu = load_classifier(path, spec, device="cpu"), load_classifier(path, spec)

    assert gpu.device.type == gpu.logits(gpu.preprocess(images)).device.type == "cuda"
    expected = run_stage("forward", cpu, images) | run_stage("sketch", cpu, images)
    found = run_stage("forward", gpu, images) | run_stage("sketch", gpu, images)
    for signals, classifier in ((found, gpu), (expected, cpu)):
        # Only the views that every image gets: a near tie may decide the others either way.
        contests = run_stage("probes", classifier, images, expected)["probe_contests"]
        signals["probe_contests"] = contests[:, FOR_EVERY_IMAGE]
    np.testing.assert_array_equal(found["predicted"], expected["predicted"])
    for name in expected.keys() - {"predicted", "contenders"}:
        # TF32 would exceed 1e-4. The last digit of a float16 or a thumbnail may round either way.
        share = {"float32": 1e-4, "float16": 2e-3, "uint8": 1e-2}[expected[name].dtype.name]
        tolerance = share * float(np.abs(expected[name]).max())
        np.testing.assert_allclose(found[name], expected[name], atol=tolerance, err_msg=name)


def test_a_gpu_that_is_really_short_of_memory_gives_the_same_signals(tmp_path):
    path = models.write_safetensors(tmp_path / "model", models.randomised(CifarResNet()))
    gpu, images = load_classifier(path), models.random_images(5000, side=32, channels=3)
    expected, size = run_stage("sketch", gpu, images), gpu.batch_size
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 2**27
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        found = run_stage("sketch", gpu, images)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert 1 < gpu.batch_size < size
    for name in ("predicted", "confidence", "appearance"):
        np.testing.assert_allclose(found[name], expected[name], atol=1e-4, err_msg=name)


def test_mutants_and_the_command_line_run_on_the_gpu(tmp_path, capsys):
    path, images = models.write_safetensors_classifier(tmp_path / "m"), models.random_images(40)
    np.savez(tmp_path / "pool.npz", images=images)
    spec, stages = Spec(input_mutants=1, model_mutants=1), ("forward", "mutants")
    cpu, gpu = (
        score_pool(Model(path, spec, False, device, "half"), stages, tmp_path / "pool.npz", None)
        for device in ("cpu", "cuda:0")
    )
    assert f"({torch.cuda.get_device_name()}), in half precision" in capsys.readouterr().err
    np.testing.assert_allclose(gpu.signals["mutants"][:], cpu.signals["mutants"][:], atol=1e-3)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_a_named_gpu_becomes_the_one_that_streams_and_pinned_memory_use():
    with torch.cuda.device(0):
        choose_device("cuda:1")
        assert torch.cuda.current_device() == 1


def test_a_gpu_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="Use one of: cpu, cuda, cuda:0"):
        choose_device(f"cuda:{torch.cuda.device_count()}")


@pytest.mark.parametrize("seed", range(5))
def test_the_gpu_gives_the_cpus_verdicts(seed):
    subject, holds, fails = close_call(seed)
    for prop, verdict in ((holds, "verified"), (fails, "falsified")):
        cpu = verify(subject, prop, timeout=300, device="cpu")
        assert cpu.verdict == verdict
        for options in ({}, {"attack": False}, {"template": cpu.template}):
            assert verify(subject, prop, timeout=300, device="cuda", **options).verdict == verdict
