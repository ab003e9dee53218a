"""Processor time of a sync of new files into a large pool and into an empty one, on SQLite.

The large pool's rows and thumbnails are generated, and its earlier files are empty, since a sync
does not read them. The listing is made beforehand, and timed by itself.
"""

import argparse
import gc
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import django
import numpy as np
from PIL import Image as Picture

from benchmarks.common.tables import table
from prioritization.images.thumbnails import SIDE, THUMBNAIL

_chance = np.random.default_rng(0)


def _scenes(count: int, side: int) -> np.ndarray:
    """Smooth random pictures in grey."""
    widen = np.stack([np.interp(np.linspace(0, 5, side), range(6), row) for row in np.eye(6)], 1)
    return (widen @ _chance.uniform(0, 255, (count, 6, 6)) @ widen.T).astype(np.uint8)


def _write(folder: Path, count: int) -> None:
    """One in ten is a near-duplicate of another."""
    folder.mkdir(parents=True)
    scenes = _scenes(count, 32)
    scenes[9::10] = scenes[: count // 10] ^ 1
    for number, scene in enumerate(scenes):
        Picture.fromarray(scene).save(path := folder / f"{number}.png")
        os.utime(path, (1e9, 1e9))


def _new_pool(admin: Any, folder: Path) -> int:
    """In a project of its own. Its first sync has yet to run."""
    project = admin.post("/projects", name=folder.name, classes=["cat", "dog"])["id"]
    return admin.post(f"/projects/{project}/sources", location=str(folder))["id"]


def _fill(pool_id: int, folder: Path, size: int) -> None:
    from django.db import transaction

    from labelapp.base.places.roots import place_at
    from labelapp.core.pools.models import Entry, Image, Original, Pool, Side
    from labelapp.core.pools.packing import insert_rows
    from labelapp.workflows.importing.source_changes import listed

    for number in range(size):
        if number % 1000 == 0:
            (day := folder / f"earlier-{number // 1000}").mkdir()
        os.close(os.open(f"{day}/{number}.png", os.O_CREAT))
    files = [each for each in listed(place_at(str(folder))) if not each[1].size]
    small = np.zeros(size, THUMBNAIL)
    small["grey"], small["colour"] = _scenes(size, SIDE), 128
    pool, first = Pool.objects.get(pk=pool_id), Image.objects.latest("id").pk + 1
    rows: dict[Any, Any] = {Image: [], Side: [], Entry: [], Original: []}
    for n, (key, file) in enumerate(files):
        rows[Image].append((first + n, pool.project_id, _chance.bytes(32).hex(), 0, 0, 32, 32))
        rows[Side].append((pool.project_id, first + n, n, False, small[n].tobytes()))
        rows[Entry].append((pool_id, pool.size + n, file.path, first + n))
        rows[Original].append(
            (pool.source.pk, file.path, key, 0, "present", first + n, file.path, "")
        )
    columns = {
        Image: "id project_id digest offset length width height",
        Side: "project_id image_id group is_held_out thumbnail",
        Entry: "pool_id index file_name image_id",
        Original: "source_id path key page state image_id name reason",
    }
    with transaction.atomic():
        for kind, names in columns.items():
            insert_rows(kind, names.split(), rows[kind])
        pool.segments.update(size=pool.size + size)
        Pool.objects.filter(pk=pool_id).update(size=pool.size + size)


def _timed_sync(admin: Any, pool: int, folder: Path, added: int) -> list[float]:
    """The seconds of the listing, of the rest of the sync, and of the jobs that it starts."""
    from labelapp.base.places.roots import place_at
    from labelapp.workflows.importing import source_changes
    from tests.steps import run_next

    before, start = admin.get(f"/pools/{pool}")["images"], time.process_time()
    listing = list(source_changes.listed(place_at(str(folder))))
    seconds = [time.process_time() - start]
    gc.collect()  # A real listing is streamed, and leaves the collector nothing to go through.
    with mock.patch.object(source_changes, "listed", return_value=listing):
        start = time.process_time()
        started = admin.post(f"/pools/{pool}/sync")
        while admin.job(started)["state"] in ("queued", "running"):
            run_next("inference")
        seconds.append(time.process_time() - start)
    start = time.process_time()
    admin.finish(started)
    seconds.append(time.process_time() - start)
    assert admin.get(f"/pools/{pool}")["images"] == before + added
    return seconds


def _measure(root: Path, size: int, new: int, repeats: int) -> None:
    from django.conf import settings
    from django.core.management import call_command

    from tests.labelapp.helpers import Caller

    settings.ALLOWED_HOSTS = ["testserver"]
    call_command("migrate", verbosity=0)
    admin, folder = Caller("admin", is_site_admin=True), root / "large"
    _write(folder / "first", 10)
    large = _new_pool(admin, folder)
    _timed_sync(admin, large, folder, 10)
    _fill(large, folder, size)
    _write(folder / "second", 10)
    first = sum(_timed_sync(admin, large, folder, 10)[1:])
    into_empty, into_large = [], []
    for number in range(repeats):
        _write(empty := root / f"empty-{number}", new)
        into_empty.append(_timed_sync(admin, _new_pool(admin, empty), empty, new))
        _write(folder / f"day-{number}", new)
        into_large.append(_timed_sync(admin, large, folder, new))
    rows = [
        [name, *(f"{statistics.median(column):.2f} s" for column in zip(*times, strict=True))]
        for name, times in (("An empty pool", into_empty), (f"A pool of {size:,}", into_large))
    ]
    print(table([f"{new:,} new files into", "Listing", "The rest of the sync", "Later jobs"], rows))
    for name, parts in (("the rest", slice(1, 2)), ("the rest and later jobs", slice(1, 3))):
        ratios = np.array(into_large)[:, parts].sum(1) / np.array(into_empty)[:, parts].sum(1)
        print(f"Ratios of {name}: {np.sort(ratios).round(2)}")
    print(f"The large pool's first sync, which makes its index of near-duplicates: {first:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--new", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as root:
        for name in [x for x in os.environ if x.startswith(("LABELAPP", "DATABASE_URL"))]:
            del os.environ[name]
        os.environ.update(
            DJANGO_SETTINGS_MODULE="labelapp.settings",
            LABELAPP_DATA_DIR=data,
            LABELAPP_SOURCE_ROOTS=root,
        )
        django.setup()
        _measure(Path(root), given.size, given.new, given.repeats)


if __name__ == "__main__":
    main()
