"""Whole calls of the search route, on generated pools. Import it only once Django is set up."""

import json
import time
import tracemalloc
from collections.abc import Iterator, Sequence

import numpy as np
from django.conf import settings
from django.db import connection
from django.test import Client

from benchmarks.common.tables import table
from benchmarks.search import recall
from labelapp.base import columns
from labelapp.core.accounts.models import User
from labelapp.core.pools.models import Image, Pack, Pool
from labelapp.core.search.models import SearchIndex
from labelapp.core.search.names import name_columns
from labelapp.features.people.tokens import create_token
from labelapp.features.projects.services import create_project
from labelapp.ops.serving.database import migrate
from prioritization.search.index import build
from prioritization.signals.disk import spill
from prioritization.signals.store import Signals, blocks

WIDTH = 384  # the default encoder's
QUERIES = 50
_CLASSES, _CLUSTERS = 50, 5000


def measured(sizes: Sequence[int]) -> str:
    migrate()
    lead = User.objects.create_user("simulated lead", is_superuser=True)
    pack = Pack.objects.create(project=create_project(lead, "Generated", ["a", "b"]))
    Image.objects.create(project_id=1, pack=pack, offset=0, length=0, width=8, height=8)
    token = create_token(lead, "benchmark")
    client = Client(headers={"Authorization": f"Bearer {token}", "Host": "localhost"})

    def ask(pool: Pool, entry: int) -> np.ndarray:
        query = {"like": f"{entry}.png", "limit": str(1 + max(recall.DEPTHS))}
        reply = json.loads(client.get(f"/api/v1/pools/{pool.pk}/search", query).content)
        return np.array([each["entry"] for each in reply["items"][1:]])

    pools, building, queries, truths = zip(*map(_add_pool, sizes), strict=True)
    ask(pools[0], 0)  # A process's first request loads its code.
    seconds = np.zeros((len(pools), QUERIES))
    found: list[list[np.ndarray]] = [[] for _ in pools]
    for turn in range(QUERIES):
        for number, pool in enumerate(pools):
            began = time.process_time()
            found[number].append(ask(pool, queries[number][turn]))
            seconds[number, turn] = time.process_time() - began
    rows = []
    for number, pool in enumerate(pools):
        tracemalloc.start()
        for entry in range(10):
            ask(pool, entry)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        mean = seconds[number].mean()
        costs = [f"{1000 * mean:.0f} ms", f"{mean / seconds[0].mean():.2f}", f"{peak / 1e6:.0f} MB"]
        hits = recall.recalls(found[number], truths[number])
        rows.append([f"{pool.size:,}", *costs, *hits, f"{building[number]:.0f} s"])
    return table(["Images", "A search", "Ratio", "Its memory", *recall.HEADS, "Indexing"], rows)


def _add_pool(size: int) -> tuple[Pool, float, np.ndarray, np.ndarray]:
    """With the seconds that its index took, some entries, and their true nearest."""
    pool = Pool.objects.create(project_id=1, name="generated", size=size, created_by_id=1)
    with connection.cursor() as cursor:
        cursor.execute(
            "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %s) "
            'INSERT INTO pools_entry (pool_id, "index", file_name, image_id) '
            "SELECT %s, i, i || '.png', 1 FROM n",
            [size, pool.pk],
        )
    vectors = spill(_clustered(size))["vectors"]
    began = time.process_time()
    arrays = build(vectors) | name_columns(f"{entry}.png" for entry in range(size))
    SearchIndex.objects.create(
        pool=pool,
        kind=SearchIndex.Kind.LIKENESS,
        file=columns.save("embeddings/1", arrays),
        size=size,
        source=SearchIndex.Source.ENCODER,
        encoder=settings.ENCODER,
    )
    seconds = time.process_time() - began
    queries = np.random.default_rng(1).choice(size, QUERIES, replace=False)
    return pool, seconds, queries, recall.exact(vectors, queries)


def _clustered(size: int) -> Iterator[Signals]:
    """Clusters of unequal sizes within classes. Half of a vector's variance is its own noise."""
    rng = np.random.default_rng(0)
    classes = rng.standard_normal((_CLASSES, WIDTH), np.float32)
    centres = classes[rng.integers(_CLASSES, size=_CLUSTERS)]
    centres += rng.standard_normal(centres.shape, np.float32)
    shares = rng.dirichlet(np.ones(_CLUSTERS))
    for rows in blocks(size):
        own = centres[rng.choice(_CLUSTERS, rows.stop - rows.start, p=shares)]
        noise = 2**0.5 * rng.standard_normal(own.shape, np.float32)
        yield {"vectors": (own + noise).astype(np.float16)}
