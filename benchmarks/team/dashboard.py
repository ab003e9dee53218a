"""The dashboard as a lead sees it: loaded as often as it reloads itself, while answers arrive."""

import contextlib
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from benchmarks.team import installs
from benchmarks.team.claims import claim_and_answer
from benchmarks.team.installs import Install
from benchmarks.team.seeding import IMAGES_PER_LABEL
from benchmarks.team.tables import milliseconds, print_table, verdict

MOST_GROWTH = 2
_RELOAD_SECONDS = 3
_WARM_UP_LOADS = 4  # by then the web process has connected to the broker


class _Watcher:
    def __init__(self, install: Install, labels: int) -> None:
        self._install, self._labels = install, labels
        self._answers: list[tuple[datetime, datetime]] = []  # when sent, and when acknowledged
        self.seconds: list[float] = []
        self.ages: list[float] = []

    def answer_and_load(self) -> None:
        sent = datetime.now(UTC)
        claim_and_answer(self._install.annotator)
        self._answers.append((sent, asked := datetime.now(UTC)))
        start = time.perf_counter()
        page = self._install.browser.open("GET", "/queues/1/dashboard/").read().decode()
        self.seconds.append(time.perf_counter() - start)
        dated = re.search(r'<time id="as-of" datetime="([^"]+)"', page)
        moment = min(datetime.fromisoformat(dated[1]), asked) if dated else asked
        self.ages.append((asked - moment).total_seconds())
        shown = int(re.findall(r'id="labelled">([\d,]+)<', page)[0].replace(",", ""))
        due = self._labels + sum(stored <= moment for _, stored in self._answers)
        if not due <= shown <= self._labels + len(self._answers):
            raise SystemExit(f"The dashboard showed {shown} labels for a moment that had {due}.")

    def metrics_seconds(self) -> float:
        start = time.perf_counter()
        labelled = self._install.lead.get("/queues/1/metrics")["labelled"]
        if labelled != self._labels + len(self._answers):
            raise SystemExit(f"The metrics are not current: {labelled} labels.")
        return time.perf_counter() - start


def run(databases: Sequence[str], sizes: Sequence[int], loads: int) -> None:
    rows, verdicts = [], []
    for database in databases:
        name, watched = installs.DATABASES[database], _watch(database, sizes, loads)
        warm = [watcher.seconds[_WARM_UP_LOADS:] for watcher, _ in watched]
        usual = np.column_stack([np.median(warm, axis=1), np.mean(warm, axis=1)])
        for size, (watcher, metrics), own in zip(sizes, watched, usual, strict=True):
            spent = map(milliseconds, (*own, watcher.seconds[0], metrics))
            counts = f"{size:,}", f"{size // IMAGES_PER_LABEL:,}"
            rows.append((name, *counts, *spent, f"{max(watcher.ages):.0f}"))
        most = (usual[-1] / usual[0]).max()
        verdicts.append(
            f"{name}: {most:.2f}x. At most {MOST_GROWTH}x: {verdict(most <= MOST_GROWTH)}."
        )
    times = ("Median, ms", "Mean, ms", "First load ever, ms", "`/metrics`, ms")
    print_table(("Database", "Images", "Labels", *times, "Oldest figures shown, s"), rows)
    print(*verdicts, sep="\n")


def _watch(database: str, sizes: Sequence[int], loads: int) -> list[tuple[_Watcher, float]]:
    with contextlib.ExitStack() as stack:
        watchers = []
        for size in sizes:
            labels = size // IMAGES_PER_LABEL
            install = stack.enter_context(installs.seeded(database, size, labels, workers=True))
            watchers.append(_Watcher(install, labels))
        for _ in range(_WARM_UP_LOADS + loads):
            for watcher in watchers:
                watcher.answer_and_load()
                time.sleep(_RELOAD_SECONDS / len(watchers))
        return [(w, float(np.median([w.metrics_seconds() for _ in range(3)]))) for w in watchers]
