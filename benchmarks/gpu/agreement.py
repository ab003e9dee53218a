"""Whether the GPU predicts what the CPU does."""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import torch

from benchmarks.gpu.subject import classifier_for
from prioritization.classifiers.precision import HALF, PRECISIONS
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.signals.close_calls import deviations
from prioritization.signals.half import logits_in_half
from prioritization.signals.stages import close_calls_of, run_stage


def agreement_table(classifier: TorchClassifier, images: list[np.ndarray]) -> Iterator[str]:
    module, side = deepcopy(classifier.module), classifier.input_shape.height
    cpu = run_stage("forward", classifier_for(module, side, torch.device("cpu")), images)
    second, first = np.sort(cpu["logits"])[:, -2:].T
    lead = first - second
    yield (
        f"{len(images):,} images, in {len(set(cpu['predicted']))} predicted classes. The top logit "
        f"leads by under 0.01 in {(lead < 0.01).sum()}, and by {lead.min():.1e} at the least."
    )
    yield ""
    yield "| On the GPU | Predictions unlike the CPU's | Target |"
    yield "|---|---|---|"
    for precision in PRECISIONS:
        found = run_stage("sketch", classifier, images, precision=precision)["predicted"]
        yield f"| The loop, {precision} precision | {(found != cpu['predicted']).sum()} | 0 |"

    pixels = classifier.preprocess(images)
    controls = {"Half precision alone": logits_in_half(classifier, pixels)}
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=True):
        controls["TF32, torch's default"] = classifier.logits(pixels)
    for title, logits in controls.items():
        yield f"| {title} | {(logits.argmax(dim=1).cpu().numpy() != cpu['predicted']).sum()} | |"


def margin_report(classifier: TorchClassifier, images: list[np.ndarray]) -> str:
    """How the margin, which rests on a sample, holds up on every image."""
    calls = close_calls_of(classifier)
    before = calls.recomputed
    found = run_stage("predicted", classifier, images, precision=HALF)["predicted"]
    pixels = classifier.preprocess(images)
    full = classifier.logits(pixels)
    worst = deviations(logits_in_half(classifier, pixels), full).max()
    return (
        f"On all {len(images):,} images half precision moves a leading gap by at most {worst:.3f}, "
        f"against a margin of {calls.margin:.3f}. {(calls.recomputed - before) / len(images):.1%} "
        f"are recomputed, and {(found != full.argmax(dim=1).cpu().numpy()).sum()} predictions "
        "differ from full precision's."
    )
