"""Half precision, batches and feeding: on the CPU, and also on a GPU where there is one."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from prioritization.archives.limits import DEFAULT_LIMITS
from prioritization.classifiers.architectures import LeNet5
from prioritization.classifiers.batches import in_batches, padded
from prioritization.classifiers.devices import choose_device
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.onnx_session import Session
from prioritization.classifiers.preprocessing import InputShape
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.errors import InputError
from prioritization.signals import stages
from prioritization.signals.close_calls import FIRST_SAMPLE, CloseCalls
from prioritization.signals.feeding import prepared_ahead
from prioritization.signals.half import forward_in_half
from prioritization.signals.stages import close_calls_of, precision_of, run_stage, run_stages
from tests import models

IMAGES = models.random_images(1500)


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return choose_device(request.param)


def wrapped(module, device):
    classifier = TorchClassifier(module, InputShape(8, 8, 1), Spec(), device)
    classifier.has_half, classifier.batch_size = True, 64
    return classifier


def undecided_model():
    """Its classes are equally common, and its logits are large beside their gaps."""
    module = models.randomised(LeNet5(1, (4, 6, 16, 12, 3), side=8))
    with torch.no_grad():
        module.f3.bias += 20 - module(torch.from_numpy(IMAGES)[:, None] / 255).mean(dim=0)
    return module


@pytest.mark.parametrize("stage", ["predicted", "forward", "sketch"])
def test_half_precision_predicts_what_full_precision_does(device, stage, monkeypatch):
    monkeypatch.setattr(stages, "_WINDOW_BATCHES", 2)
    classifier = wrapped(undecided_model(), device)
    full = run_stage(stage, classifier, IMAGES)["predicted"]
    unguarded = forward_in_half(classifier, classifier.preprocess(IMAGES)).logits.argmax(dim=1)
    assert (unguarded.cpu().numpy() != full).sum() >= 5

    half = run_stages([stage], classifier, np.array_split(IMAGES, 5), precision="half")
    np.testing.assert_array_equal(half["predicted"], full)
    assert FIRST_SAMPLE < close_calls_of(classifier).recomputed < 0.8 * len(IMAGES)


def test_images_that_overflow_half_precision_get_full_precisions_signals(device):
    module = models.randomised(nn.Sequential(nn.Flatten(), nn.Linear(64, 8), nn.Linear(8, 3)))
    with torch.no_grad():
        module[1].weight.abs_().mul_(2e4)
        module[2].weight /= 1e5
    classifier, images = wrapped(module, device), IMAGES[:400] // 8
    images[3::7] = IMAGES[3:400:7]
    half = forward_in_half(classifier, classifier.preprocess(images)).logits
    assert (~half.isfinite().all(dim=1)).nonzero()[:, 0].tolist() == list(range(3, 400, 7))

    full = run_stages(["sketch", "probes"], classifier, [images])
    found = run_stage("sketch", classifier, images, precision="half")
    found |= run_stage("probes", classifier, images, found, precision="half")
    for name, values in full.items():
        np.testing.assert_allclose(found[name][3::7], values[3::7], 2e-3, 1e-4, err_msg=name)


def test_an_overflow_that_a_later_layer_hides_reaches_no_signal(device):
    layers = nn.Linear(64, 1), nn.ReLU(), nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 3)
    module = models.randomised(nn.Sequential(nn.Flatten(), *layers))
    with torch.no_grad():
        module[1].weight.fill_(1e4)
    signals = run_stage("sketch", wrapped(module, device), IMAGES[:400], precision="half")
    assert all(np.isfinite(values).all() for values in signals.values())


def test_the_margin_follows_what_recomputing_shows():
    full = torch.tensor([[1.0, 0]]).repeat(100, 1)
    full[40:44, 1] = torch.tensor([0.9, 0.5, 0.1, -9])
    full[50] *= 0.65
    full[60] = torch.tensor([100, 90])
    half, asked = full.clone(), []
    half[40, 1] += 0.15

    def recompute(rows):
        asked.append({40, 41, 42, 43, 50, 60} & set(rows.tolist()) - {42})
        return full[rows]

    calls = CloseCalls(deviation=0.02, reach=10, measured=FIRST_SAMPLE)
    half[41, 1] += 0.25
    calls.settle(half, recompute)
    assert asked == [{40}, {41}, {50}]
    assert calls.deviation == pytest.approx(0.25)
    # Past the logits that were measured, the margin grows with them.
    calls.settle(half * torch.where(torch.arange(100) == 60, 2, 1)[:, None] + 200, recompute)
    assert 60 in asked[3]


def test_only_a_torch_model_on_a_gpu_runs_in_half_precision(tmp_path, device):
    onnx = load_classifier(models.write_onnx_classifier(tmp_path / "a"), device=device.type)
    own = load_classifier(models.write_safetensors_classifier(tmp_path / "b"), device=device.type)
    assert precision_of(onnx, "half") == precision_of(own, "full") == "full"
    assert precision_of(own, "half") == {"cpu": "full", "cuda": "half"}[device.type]
    with pytest.raises(ValueError, match="full, half"):
        run_stage("forward", own, IMAGES[:1], precision="double")


@pytest.mark.parametrize("precision", ["full", "half"])
def test_a_batch_that_runs_out_of_memory_is_halved_down_to_one_image(device, precision):
    classifier, room = wrapped(undecided_model(), device), 64

    def allocate(_, inputs):
        if len(inputs[0]) > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    def score():
        return run_stages(["sketch", "probes"], classifier, [IMAGES[:70]], precision=precision)

    classifier.module.register_forward_pre_hook(allocate)
    expected = score()
    for room, size in ((20, 16), (1, 1)):  # noqa: B007
        for name, values in score().items():
            np.testing.assert_allclose(values, expected[name], 2e-3, 2e-3, err_msg=name)
        assert classifier.batch_size == size
    room, classifier.batch_size = 0, 64
    with pytest.raises(torch.OutOfMemoryError):
        score()
    assert classifier.batch_size == 64


@pytest.mark.parametrize(
    "words",
    [
        "GET was unable to find an engine to execute this computation",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    ],
)
def test_the_gpus_libraries_have_their_own_words_for_no_memory(words):
    def run(rows):
        if rows.stop - rows.start > 2:
            raise RuntimeError(words)
        return rows.start

    assert in_batches(SimpleNamespace(batch_size=4), 4, run) == [0, 2]


def test_onnx_batches_are_halved_too_but_for_no_other_failure(tmp_path, monkeypatch):
    classifier = load_classifier(models.write_onnx_classifier(tmp_path / "m"), device="cpu")
    expected, run = run_stage("forward", classifier, IMAGES[:12]), Session.run

    def limited(session, feed):
        if len(feed["x"]) > 4:
            raise InputError("The model fails.") from RuntimeError(cause)
        return run(session, feed)

    monkeypatch.setattr(Session, "run", limited)
    cause = "Invalid rank"
    with pytest.raises(InputError):
        run_stage("forward", classifier, IMAGES[:12])
    cause = "Failed to allocate memory for requested buffer"
    found = run_stage("forward", classifier, IMAGES[:12])
    np.testing.assert_allclose(found["logits"], expected["logits"], atol=1e-5)
    assert classifier.batch_size == 3


def test_batches_prepared_ahead_hold_every_image_in_order(device, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    classifier = wrapped(undecided_model(), device)
    classifier.batch_size = 4
    images, files = list(models.random_images(23, side=64, channels=3)), []
    for image in images:
        Image.fromarray(image).save(buffer := io.BytesIO(), "PNG")
        files.append(buffer.getvalue())

    batches = list(
        prepared_ahead(classifier, [files[:9], images[9:14], files[14:]], DEFAULT_LIMITS)
    )
    assert [len(batch) for batch in batches] == [4, 4, 4, 4, 4, 3]
    assert torch.equal(torch.cat(batches), classifier.preprocess(images))
    assert all(batch.is_pinned() == (device.type == "cuda") for batch in batches)
    with pytest.raises(InputError, match="cut short"):
        list(prepared_ahead(classifier, [[*files, files[0][:200]]], DEFAULT_LIMITS))


def test_padding_leaves_few_lengths_and_never_passes_the_batch_size():
    batches = [padded(torch.arange(count), 200) for count in range(1, 201)]
    assert len({len(batch) for batch in batches}) < 30
    for count, batch in enumerate(batches, start=1):
        assert batch[:count].tolist() == list(range(count))
        assert len(batch) <= min(200, 1.25 * count)
