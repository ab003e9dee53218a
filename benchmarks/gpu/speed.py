"""The scoring loop's throughput, as a share of the bare forward pass's at the same precision."""

import io
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image

from prioritization.classifiers.precision import HALF, PRECISIONS
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.signals.feeding import wait_for
from prioritization.signals.stages import run_stages

TARGET = 0.85
WORKER_CHUNK = 1024  # LABELAPP_CHUNK_IMAGES by default


def speed_table(classifier: TorchClassifier, images: list[np.ndarray], runs: int) -> Iterator[str]:
    with ThreadPoolExecutor() as pool:
        jpegs = list(pool.map(_jpeg, images))
    yield f"Batches of {classifier.batch_size}. JPEGs of {np.mean([*map(len, jpegs)]):,.0f} bytes."
    yield ""
    yield "| Precision | From | Images a call | Bare, /s | Loop, /s | Share | Range | Target |"
    yield "|---|---|---|---|---|---|---|---|"
    for precision in PRECISIONS:
        bare = partial(_bare, classifier, _resident(classifier, images), precision, len(images))
        for title, sources in (("arrays", images), ("JPEGs", jpegs)):
            for chunk in (len(images), WORKER_CHUNK):
                loop = partial(_loop, classifier, sources, precision, chunk)
                # The first pair warms up.
                pairs = [(_seconds(bare), _seconds(loop)) for _ in range(runs + 1)][1:]
                rates = [len(images) / statistics.median(each) for each in zip(*pairs, strict=True)]
                shares = sorted(a / b for a, b in pairs)
                share = statistics.median(shares)
                yield (
                    f"| {precision} | {title} | {chunk:,} | {rates[0]:,.0f} | {rates[1]:,.0f} "
                    f"| {share:.0%} | {shares[0]:.0%} to {shares[-1]:.0%} "
                    f"| {TARGET:.0%}: {'met' if share >= TARGET else 'missed'} |"
                )


def _resident(classifier: TorchClassifier, images: list[np.ndarray]) -> torch.Tensor:
    return classifier.normalise(classifier.preprocess(images[: classifier.batch_size]))


def _bare(classifier: TorchClassifier, batch: torch.Tensor, precision: str, count: int) -> None:
    """The module alone, on a batch that is on the device and normalised already."""
    with torch.no_grad(), torch.autocast(batch.device.type, torch.float16, precision == HALF):
        for start in range(0, count, len(batch)):
            classifier.module(batch[: count - start])
    wait_for(batch.device)


def _loop(classifier: TorchClassifier, sources: list[Any], precision: str, chunk: int) -> None:
    for start in range(0, len(sources), chunk):
        run_stages(["sketch"], classifier, [sources[start : start + chunk]], precision=precision)


def _seconds(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _jpeg(image: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
