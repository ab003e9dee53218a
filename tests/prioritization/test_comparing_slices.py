import numpy as np

from prioritization.comparing import Exposure
from prioritization.comparing_slices import worse_slices
from prioritization.exchange.binning import Column
from prioritization.labels import UNLABELLED

SIZE = 4000
NOWHERE = np.zeros(SIZE, bool)
SITE = np.arange(SIZE) % 8


def worse(seed, loss_at_site_0, *, labelled=1.0, exposure=None):
    """Class 0 is right. Each version is wrong on a tenth of the images, by itself."""
    random = np.random.default_rng(seed)
    old = (random.random(SIZE) < 0.1).astype(int)
    new = (random.random(SIZE) < 0.1 + loss_at_site_0 * (SITE == 0)).astype(int)
    order, labels = random.permutation(np.flatnonzero(old != new)), np.full(SIZE, UNLABELLED)
    labels[order[: round(labelled * len(order))]] = 0
    if exposure:
        labels[exposure.either] = 0
    columns = {"site": Column(SITE, list("abcdefgh")), "lot": Column(SITE // 2, list("wxyz"))}
    exposure = exposure or Exposure(NOWHERE, NOWHERE)
    found = worse_slices(columns, old, new, labels, order, NOWHERE, exposure, cannot_tell=NOWHERE)
    return {each.value: each for each in found}, (old - new)[SITE == 0]


def test_a_slice_that_got_worse_is_named_with_its_exact_change():
    found, gains = worse(0, 0.3)
    assert list(found) == ["a", "w"]
    assert (found["a"].fixed, found["a"].regressed) == ((gains > 0).sum(), (gains < 0).sum())
    assert found["a"].difference.estimate == gains.mean()


def test_it_is_named_long_before_every_disagreement_has_a_label():
    found, gains = worse(0, 0.4, labelled=0.3)
    assert found["a"].difference.low <= gains.mean() <= found["a"].difference.high < 0


def test_equal_versions_hardly_ever_have_one():
    assert sum(bool(worse(seed, 0)[0]) for seed in range(20)) <= 1


def test_labels_that_the_old_version_may_have_learnt_show_none():
    held_out = np.arange(SIZE) % 5 == 0
    assert not worse(0, 0.4, exposure=Exposure(SITE == 0, NOWHERE, held_out))[0]
    found, _ = worse(0, 0.4, exposure=Exposure(~held_out, NOWHERE, held_out))
    assert found["a"].regressed < (held_out & (SITE == 0)).sum()
    assert found["a"].difference.held_out
