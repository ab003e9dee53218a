"""The image browser on a small and a large pool, in CPU time of the web processes.

The sizes take turns, and an annotator answers before every load, so no load finds its labels as
they were. The first screen is the page with its grid and its exact count. Thumbnails cost the same
in any pool, and are left out. On PostgreSQL the database's own time is not in these figures.
"""

import contextlib
import re
from collections.abc import Sequence

import numpy as np
import psutil

from benchmarks.team import installs
from benchmarks.team.claims import claim_and_answer
from benchmarks.team.installs import Install
from benchmarks.team.seeding import IMAGES_PER_LABEL
from benchmarks.team.tables import milliseconds, print_table, verdict

MOST_GROWTH = 1.5
_QUEUE = "/queues/1/images/"
_FIRST_SCREENS = {"A pool's first screen": "/pools/1/images/", "A queue's first screen": _QUEUE}
_FILTERED = {
    "Labelled, the most confident first": f"{_QUEUE}?show=labelled",
    "Bugs": f"{_QUEUE}?show=bugs",
    "One prediction, the least confident first": f"{_QUEUE}?predicted=class+3&sort=unsure",
}
_READING_THE_POOL = {
    "The counts, which follow the grid": f"{_QUEUE}?part=counts",
    "A search by file name": f"{_QUEUE}?q=77",
}
_SLOW_LOADS = 3


def run(databases: Sequence[str], sizes: Sequence[int], loads: int) -> None:
    for database in databases:
        with contextlib.ExitStack() as stack:
            sites = [
                stack.enter_context(installs.seeded(database, size, size // IMAGES_PER_LABEL))
                for size in sizes
            ]
            for site in sites:
                _seconds(site, "/projects/1/classes/")  # a process's first request loads its code
            rows, growth = [], {}
            for name, path in (_FIRST_SCREENS | _FILTERED | _READING_THE_POOL).items():
                count = 1 + (_SLOW_LOADS if name in _READING_THE_POOL else loads)
                spent = np.array([[_seconds(site, path) for site in sites] for _ in range(count)])
                usual = spent[1:].mean(axis=0)
                growth[name] = usual[-1] / usual[0]
                first = " / ".join(map(milliseconds, spent[0]))
                rows.append((name, *map(milliseconds, usual), f"{growth[name]:.2f}", first))
            for site in sites:
                _check_count(site)
        head = (installs.DATABASES[database], *(f"{size:,}, ms" for size in sizes))
        print_table((*head, "Ratio", "First load, ms"), rows)
        most = max(growth[name] for name in _FIRST_SCREENS)
        print(f"First screen: {most:.2f}x. At most {MOST_GROWTH}x: {verdict(most <= MOST_GROWTH)}.")


def _seconds(site: Install, path: str) -> float:
    claim_and_answer(site.annotator)
    processes = psutil.Process(site.process_id).children()

    def spent() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    before = spent()
    site.browser.open("GET", path).read()
    return spent() - before


def _check_count(site: Install) -> None:
    page = site.browser.open("GET", f"{_QUEUE}?show=bugs").read().decode()
    shown = int(re.findall(r'id="matching">([\d,]+) ', page)[0].replace(",", ""))
    if shown != (bugs := site.lead.get("/queues/1/metrics")["bugs"]):
        raise SystemExit(f"The browser showed {shown} bugs, and there are {bugs}.")
