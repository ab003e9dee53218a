"""Brings images to a model as batches of uint8 pixels, and its results back."""

import functools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, cast

import numpy as np
import torch

from prioritization.archives.limits import Limits
from prioritization.classifiers.preprocessing import Images, fit_images
from prioritization.classifiers.protocol import Classifier
from prioritization.images.decoding import decode_image, decode_images

# Pixels or image files: as many as may be decoded at once.
Group = Images | Sequence[bytes]

# Signals are computed on many batches at once: per batch, the calls would cost more than the sums.
_CHUNK_PIXEL_VALUES = 2**21
_BATCHES_AHEAD = 3
_MAX_THREADS = 8
_THREADED_BYTES = 10_000  # Smaller images are mostly Python, and threads only fight over the GIL.


def decoded(group: Group, limits: Limits) -> Images:
    if len(group) and isinstance(group[0], bytes):
        return decode_images(cast(Sequence[bytes], group), limits)
    return cast(Images, group)


def feed(classifier: Classifier, groups: Iterable[Group], limits: Limits) -> Iterator[torch.Tensor]:
    prepare = prepared_ahead if classifier.device.type == "cuda" else _prepared_in_turn
    return prepare(classifier, groups, limits)


def _prepared_in_turn(
    classifier: Classifier, groups: Iterable[Group], limits: Limits
) -> Iterator[torch.Tensor]:
    """For a CPU, whose cores the model needs."""
    for group in groups:
        images = decoded(group, limits)
        batches = _CHUNK_PIXEL_VALUES // (classifier.input_shape.size * classifier.batch_size)
        size = classifier.batch_size * max(1, batches)
        for start in range(0, len(images), size):
            yield classifier.preprocess(images[start : start + size])


def prepared_ahead(
    classifier: Classifier, groups: Iterable[Group], limits: Limits
) -> Iterator[torch.Tensor]:
    """Threads decode and resize the next batches into pinned memory while the GPU works."""
    shape, threads = classifier.input_shape, min(_MAX_THREADS, torch.get_num_threads())
    images: Iterator[Any] = chain.from_iterable(groups)
    pending: deque[tuple[torch.Tensor, list[Future[None]]]] = deque()

    def fill(out: np.ndarray, sources: list[Any]) -> None:
        for row, source in enumerate(sources):  # One at a time, as photographs are large.
            image = decode_image(source, limits) if isinstance(source, bytes) else source
            fit_images([image], shape, classifier.spec, out=out[row : row + 1])

    def begin(sources: list[Any]) -> None:
        pixels = host_pixels(classifier, len(sources))
        is_large = max(shape.size, memoryview(sources[0]).nbytes) >= _THREADED_BYTES
        share = -(-len(sources) // threads) if is_large else len(sources)
        shares = (slice(start, start + share) for start in range(0, len(sources), share))
        tasks = [pool.submit(fill, pixels.numpy()[rows], sources[rows]) for rows in shares]
        pending.append((pixels, tasks))

    def finish() -> torch.Tensor:
        pixels, tasks = pending.popleft()
        for task in tasks:
            task.result()
        return pixels

    with ThreadPoolExecutor(threads) as pool:
        while sources := list(islice(images, classifier.batch_size)):
            begin(sources)
            if len(pending) > _BATCHES_AHEAD:
                yield finish()
        while pending:
            yield finish()


def host_pixels(classifier: Classifier, count: int) -> torch.Tensor:
    shape, is_gpu = classifier.input_shape, classifier.device.type == "cuda"
    size = (count, shape.height, shape.width, shape.channels)
    return torch.empty(size, dtype=torch.uint8, pin_memory=is_gpu)


def upload(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """On a stream of its own, so that it runs beside the batch before."""
    if device.type != "cuda":
        return values
    copying, computing = _copying_stream(device), torch.cuda.current_stream(device)
    with torch.cuda.stream(copying):
        values = values.to(device, non_blocking=True)
    computing.wait_stream(copying)
    values.record_stream(computing)
    return values


def download(values: torch.Tensor) -> torch.Tensor:
    """Not to be read before `wait_for`."""
    return values.to("cpu", non_blocking=True)


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()


@functools.cache
def _copying_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
