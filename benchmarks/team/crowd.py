"""Simulated annotators at one answer a second, while a pool is scored and their ranker retrains.

Nothing is seeded: the whole product runs, and is given everything through its API.
"""

import http.client
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.team import installs, uploaded
from benchmarks.team.installs import Caller
from benchmarks.team.seeding import CLASSES
from benchmarks.team.tables import milliseconds, print_table, verdict
from tests import live, models

_SIDE = 28


@dataclass
class Log:
    claims: list[float] = field(default_factory=list)
    answers: list[float] = field(default_factory=list)
    # From the moment at which each pair was due, so that falling behind is not hidden.
    pairs: list[float] = field(default_factory=list)
    ends: list[float] = field(default_factory=list)
    acknowledged: list[uploaded.Answer] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def run(databases: Sequence[str], annotators: int, seconds: int, images: int) -> None:
    results = {}
    for database in databases:
        with (
            installs.empty(database) as (folder, environment),
            live.Server(folder, **environment) as server,
        ):
            name = installs.DATABASES[database]
            results[name] = _measure(server, folder, annotators, seconds, images)
    rows = next(iter(results.values()))
    title = f"{annotators} simulated annotators for {seconds} s"
    print_table((title, *results), ((row, *(of[row] for of in results.values())) for row in rows))


def _measure(
    server: live.Server, folder: Path, annotators: int, seconds: int, images: int
) -> dict[str, object]:
    admin, pixels = server.client(), models.random_images(images, side=_SIDE)
    np.savez(folder / "pool.npz", images=pixels)
    model = models.write_onnx_classifier(folder / "model.onnx", classes=len(CLASSES), side=_SIDE)
    ours, other = (uploaded.add_project(admin, folder / "pool.npz") for _ in range(2))
    queue = admin.finish(uploaded.start_queue(admin, *ours, model))["id"]
    route, truth = f"/queues/{queue}", uploaded.truth(model, pixels)
    callers = [
        Caller.of_api(server.port, server.client(f"simulated-{n}", "annotator", ours[0]).token)
        for n in range(annotators)
    ]
    scoring, version = _Scoring(admin, *other, folder), admin.get(route)["ranker_version"]
    log, start = Log(), time.perf_counter() + 1
    with ThreadPoolExecutor(annotators) as threads:
        # At random moments of the second, as people would, so that some requests collide.
        offsets = np.random.default_rng(0).random(annotators)
        working = [
            threads.submit(
                _annotate, caller, route, start + offset + np.arange(seconds), truth, log
            )
            for caller, offset in zip(callers, offsets, strict=True)
        ]
        scored = scoring.keep_up_during(working)
        rate = len(log.acknowledged) / max(max(log.ends, default=start) - start, seconds)
        retrains = admin.get(route)["ranker_version"] - version
    for each in working:
        each.result()
    is_stored_once = uploaded.is_stored_once(admin, queue, server.environment, log.acknowledged)
    for error in log.errors[:5]:
        print(error)
    times = {"Claim": log.claims, "Answer": log.answers, "Both, from when due": log.pairs}
    is_met = not log.errors and is_stored_once and scored > 0 and retrains > 0
    return {
        "Answers acknowledged": f"{len(log.acknowledged):,}",
        "Answers a second": f"{rate:.1f}",
        "Each stored exactly once": "yes" if is_stored_once else "no",
        "Errors": len(log.errors),
        "Images through a scoring stage meanwhile": f"{scored:,}",
        "Retrains published meanwhile": retrains,
        **{
            f"{name}: median, 95th percentile and worst, ms": " / ".join(
                map(milliseconds, np.percentile(values, [50, 95, 100]))
            )
            for name, values in times.items()
        },
        "No errors, under scoring and retraining": verdict(is_met),
        "The pace was kept, within 5%": verdict(rate >= 0.95 * annotators),
    }


class _Scoring:
    """Has a second project's pool scored by one new LeNet-5 after another."""

    def __init__(self, admin: live.Client, project: int, pool: int, folder: Path) -> None:
        self._admin, self._place = admin, (project, pool)
        self._model = models.write_safetensors_classifier(
            folder / "lenet.safetensors", classes=len(CLASSES)
        )
        self._jobs = [self._start()]
        live.wait_for(lambda: self._states()[0]["done"], 600, "scoring to begin")

    def keep_up_during(self, work: Sequence[Future[None]]) -> int:
        """Returns the progress of its jobs meanwhile."""
        before = sum(job["done"] for job in self._states())
        while not all(each.done() for each in work):
            # The next is started early, so that the worker never runs out of chunks.
            last = self._admin.get(f"/jobs/{self._jobs[-1]}")
            if last["done"] > last["total"] / 2:
                self._jobs.append(self._start())
            time.sleep(1)
        return sum(job["done"] for job in self._states()) - before

    def _start(self) -> int:
        return int(uploaded.start_queue(self._admin, *self._place, self._model)["job"])

    def _states(self) -> list[Any]:
        jobs = [self._admin.get(f"/jobs/{job}") for job in self._jobs]
        if errors := [job["error"] for job in jobs if job["state"] == "failed"]:
            raise SystemExit(f"Scoring failed: {errors[0]}")
        return jobs


def _annotate(caller: Caller, route: str, moments: np.ndarray, truth: list[str], log: Log) -> None:
    for due in moments:
        time.sleep(max(0, due - time.perf_counter()))
        try:
            start = time.perf_counter()
            [item] = caller.post(f"{route}/claim", count=1)["items"]
            claimed, label = time.perf_counter(), truth[int(item["file_name"])]
            caller.post(f"{route}/labels", item=item["id"], label=label, key=str(item["id"]))
        except (OSError, RuntimeError, ValueError, http.client.HTTPException) as error:
            log.errors.append(repr(error))
            caller.close()
            continue
        end = time.perf_counter()
        log.claims.append(claimed - start)
        log.answers.append(end - claimed)
        log.pairs.append(end - due)
        log.ends.append(end)
        log.acknowledged.append((item["id"], item["file_name"], label))
