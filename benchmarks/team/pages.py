"""The pages and exports that read a whole pool's labels: their time, and the memory they add."""

import threading
import time
from collections.abc import Sequence

import psutil

from benchmarks.team import installs
from benchmarks.team.installs import Install
from benchmarks.team.seeding import IMAGES_PER_LABEL
from benchmarks.team.tables import print_table

_EXPORT = "/api/v1/queues/1/export?scope="
_PATHS = {
    "Pool": "/pools/1/",
    "Desk, the first time": "/queues/1/label/",
    "Errors": "/queues/1/errors/",
    "Gallery": "/queues/1/errors/gallery/",
    "Review": "/queues/1/review/",
    "People": "/queues/1/people/",
    "Report": "/api/v1/queues/1/report.html",
    "Export page": "/queues/1/export/",
    "Export: the labels as CSV": f"{_EXPORT}labels",
    "Export: the labels as a zip with images": f"{_EXPORT}labels&format=imagefolder",
    "Export: the whole ranking as CSV": f"{_EXPORT}ranking",
}


def run(databases: Sequence[str], images: int) -> None:
    columns = []
    for database in databases:
        with installs.seeded(database, images, images // IMAGES_PER_LABEL) as install:
            _cost(install, "/projects/1/")  # a process's first request loads its code
            columns.append([_cost(install, path) for path in _PATHS.values()])
    head = [f"{installs.DATABASES[each]}: s / MB" for each in databases]
    print_table((f"{images:,} images", *head), zip(_PATHS, *columns, strict=True))


def _cost(install: Install, path: str) -> str:
    """Seconds, and the most that the web processes grew, without the files that they map."""
    processes, done = psutil.Process(install.process_id).children(), threading.Event()

    def held() -> int:
        memories = (each.memory_info() for each in processes)
        return sum(each.rss - getattr(each, "shared", 0) for each in memories)

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(held())

    sizes, start = [held()], time.perf_counter()
    threading.Thread(target=watch, daemon=True).start()
    response = install.browser.open("GET", path)
    while response.read(2**20):
        pass
    done.set()
    return f"{time.perf_counter() - start:.2f} / {(max(sizes) - sizes[0]) / 1e6:.0f}"
