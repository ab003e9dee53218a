import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from prioritization.exploring.distances import mean_distances
from prioritization.exploring.maps import balanced_sample, map_points


def blobs(*sizes):
    """Tight clouds in as many directions."""
    centres = np.repeat(np.eye(len(sizes), 8), sizes, axis=0)
    return centres + np.random.default_rng(0).normal(0, 0.02, centres.shape)


def test_a_sample_is_bounded_for_each_kind_and_stays_when_the_pool_grows():
    kinds = np.repeat([0, 1, 2], [500, 4, 60])
    sample = balanced_sample(kinds, per_kind=20)
    assert np.bincount(kinds[sample]).tolist() == [20, 4, 20]
    assert sample[19] > 100
    assert set(sample) < set(balanced_sample(np.append(kinds, [3] * 9), per_kind=20))


def test_the_map_keeps_unlike_features_apart():
    distances = mean_distances(np.split(map_points(blobs(20, 20)), 2))
    assert distances[0, 1] > 2 * distances.diagonal().max()


@pytest.mark.parametrize("distinct", [1, 2, 3, 4])
def test_few_or_equal_rows_still_get_points(distinct):
    points = map_points(np.tile(np.arange(distinct)[:, None], (2, 3)))
    assert np.isfinite(points).all()
    assert (points[:distinct] == points[distinct:]).all()
    assert len(np.unique(points, axis=0)) == distinct


def test_mean_distances_pair_no_point_with_itself():
    one, other, alone = np.split(np.random.default_rng(0).normal(size=(12, 2)), [7, 11])
    means = mean_distances([one, other, alone])
    assert means[0, 0] == pytest.approx(pdist(one).mean())
    assert means[0, 1] == means[1, 0] == pytest.approx(cdist(one, other).mean())
    assert np.isnan(means).sum() == 1
    assert np.isnan(means[2, 2])
