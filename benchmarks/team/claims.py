"""A claim plus its answer, over HTTP, at several sizes of pool."""

import contextlib
import time
import uuid
from collections.abc import Sequence

import numpy as np

from benchmarks.team import installs
from benchmarks.team.installs import Caller, Install
from benchmarks.team.seeding import CLASSES, IMAGES_PER_LABEL
from benchmarks.team.tables import milliseconds, print_table, verdict

MOST_GROWTH = 1.3
ROUND = 50  # answers: as many as make a retrain due


def claim_and_answer(annotator: Caller) -> tuple[float, float]:
    """The seconds that each took."""
    start = time.perf_counter()
    [item] = annotator.post("/queues/1/claim", count=1)["items"]
    claimed = time.perf_counter()
    label = CLASSES[item["id"] % len(CLASSES)]
    annotator.post("/queues/1/labels", item=item["id"], label=label, key=uuid.uuid4().hex)
    return claimed - start, time.perf_counter() - claimed


def timed_round(install: Install) -> list[tuple[float, float]]:
    install.annotator.close()  # the server drops a connection that has long been idle
    times = [claim_and_answer(install.annotator) for _ in range(ROUND)]
    # No worker takes the retrain. Once it is cancelled, the next round pays for starting another.
    install.lead.close()
    job = install.lead.post("/queues/1/retrain")["job"]
    install.lead.post(f"/jobs/{job}/cancel")
    return times


def run(databases: Sequence[str], sizes: Sequence[int], rounds: int) -> None:
    rows, verdicts = [], []
    for database in databases:
        name, times = installs.DATABASES[database], _times(database, sizes, rounds)
        medians, means = np.median(times, axis=1), times.mean(axis=1)
        for size, median, mean, own in zip(sizes, medians, means, times, strict=True):
            spent = map(milliseconds, (median, mean, np.percentile(own, 99)))
            growth = f"{median / medians[0]:.2f}", f"{mean / means[0]:.2f}"
            rows.append((name, f"{size:,}", *spent, *growth))
        most = max(medians.max() / medians[0], means.max() / means[0])
        verdicts.append(
            f"{name}: grows {most:.2f}x. At most {MOST_GROWTH}x: {verdict(most <= MOST_GROWTH)}."
        )
    head = ("Median, ms", "Mean, ms", "99th percentile, ms", "Median's growth", "Mean's growth")
    print_table(("Database", "Images", *head), rows)
    print(*verdicts, sep="\n")


def _times(database: str, sizes: Sequence[int], rounds: int) -> np.ndarray:
    """A row for each size. They take turns, so that the machine's drift touches all alike."""
    with contextlib.ExitStack() as stack:
        running = [
            stack.enter_context(installs.seeded(database, size, size // IMAGES_PER_LABEL))
            for size in sizes
        ]
        _, *times = ([timed_round(each) for each in running] for _ in range(rounds + 1))
    return np.sum(times, axis=-1).swapaxes(0, 1).reshape(len(sizes), -1)
