"""Two one-thread inference workers against one."""

import contextlib
import time
from statistics import median

from benchmarks.common.tables import table
from benchmarks.pipeline.inputs import Inputs
from benchmarks.pipeline.installs import Site, new_site, verdict

TARGET = 1.7
_WARMING_IMAGES = 2048  # a chunk for each worker


def report(inputs: Inputs, *, images: int, repeats: int) -> str:
    seconds = []
    with new_site(inputs, "--no-workers") as site, contextlib.ExitStack() as workers:
        workers.enter_context(site.server.worker("ranking", "--threads", "1"))
        for count in (1, 2):
            workers.enter_context(site.server.worker("inference", "--threads", "1"))
            _score(site, min(images, _WARMING_IMAGES), count)
            seconds.append(median(_score(site, images, count) for _ in range(repeats)))
    one, two = seconds
    target = f"at least {TARGET}x: {verdict(one >= TARGET * two)}"
    return table(
        ["Work", "One worker", "Two workers", "Ratio", "Target"],
        [
            [
                f"{images:,} PNGs, {inputs.name}",
                f"{one:.1f} s",
                f"{two:.1f} s",
                f"{one / two:.2f}x",
                target,
            ]
        ],
    )


def _score(site: Site, images: int, inference_workers: int) -> float:
    """The queue's whole job, with its rankings, which more inference workers cannot shorten."""
    project = site.new_project()
    model, pool = site.send_model(project), site.send_pool(project, images)
    for started in (model, pool):
        site.client.wait(started)
    site.wait_for_idle_workers(inference_workers + 1)
    began = time.time()
    return site.ended_at(site.client.create_queue(model.id, pool.id)) - began
