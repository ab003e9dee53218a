import numpy as np

from prioritization.search.index import Index, build, unit
from prioritization.signals.disk import spill


def clustered(size, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(40, 16))[rng.integers(40, size=size)] + rng.normal(0, 0.4, (size, 16))


def exactly(vectors, query, count):
    return np.argsort(-(unit(vectors) @ unit(query)), kind="stable")[:count]


class Counted:
    def __init__(self, rows):
        self.rows, self.read = rows, 0

    def __getitem__(self, piece):
        self.read += piece.stop - piece.start
        return self.rows[piece]


def test_a_small_pool_is_searched_whole():
    vectors = clustered(1200)
    found = Index(build(vectors)).nearest(vectors[7], 2000)
    assert sorted(found.rows) == list(range(1200))
    np.testing.assert_allclose(
        found.cosines, unit(vectors[found.rows]) @ unit(vectors[7]), atol=1e-3
    )
    assert (np.diff(found.cosines) <= 0).all()


def test_a_search_reads_a_small_part_and_finds_the_nearest():
    vectors = clustered(10_000)
    arrays = build(spill([{"vectors": vectors}])["vectors"], list_rows=100)
    arrays["vectors"] = counted = Counted(arrays["vectors"])
    index, queries = Index(arrays), vectors[:20]
    hits = [
        np.isin(exactly(vectors, x, 10), index.nearest(x, 10, scanned=500).rows) for x in queries
    ]
    assert np.mean(hits) > 0.95
    assert counted.read < len(queries) * 1000


def test_a_few_allowed_rows_are_found_however_far_they_are():
    vectors, among = clustered(5000), np.zeros(5000, bool)
    among[[5, 2000, 4999]] = True
    index = Index(build(vectors, list_rows=50))
    rows = np.flatnonzero(among)
    found = index.nearest(vectors[0], 8, among=among, scanned=50).rows
    assert list(found) == list(rows[exactly(vectors[rows], vectors[0], 3)])
    assert len(index.nearest(vectors[0], 8, among=among & False).rows) == 0


def test_a_grown_pool_keeps_its_lists_until_they_are_too_long():
    vectors = clustered(5000)
    first = Index(build(vectors[:1000], list_rows=100))
    grown, outgrown = (
        Index(build(vectors[:n], earlier=first, list_rows=100)) for n in (1500, 5000)
    )
    assert (len(grown.centres), len(outgrown.centres)) == (10, 50)
    assert (grown.lists[:1000] == first.lists).all()
    assert grown.nearest(grown.vector(1499), 1, scanned=100).rows[0] == 1499


def test_equal_and_broken_vectors_come_in_the_pools_order():
    vectors = np.ones((1100, 5))
    vectors[[1, 2]] = [[0], [np.nan]]
    found = Index(build(vectors)).nearest(vectors[0], 1100)
    assert list(found.rows) == [0, *range(3, 1100), 1, 2]
    assert np.isfinite(found.cosines).all()
