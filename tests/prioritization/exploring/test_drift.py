import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from prioritization.exploring.drift import (
    SAMPLE,
    Change,
    Images,
    drift,
    earlier_sample,
    features_from,
)
from prioritization.images.thumbnails import SIDE, THUMBNAIL
from prioritization.signals.appearance import appearance_of
from tests.models import random_images


def batch(number, size, *, light=1.0, spread=20, features=None):
    rng, thumbnails = np.random.default_rng(number), np.zeros(size, THUMBNAIL)
    grey = rng.normal(140, spread, (size, 1, 1)) + rng.normal(0, spread, (size, SIDE, SIDE))
    thumbnails["grey"] = (grey * np.reshape(light, (-1, 1, 1))).clip(0, 255)
    thumbnails["colour"] = thumbnails["grey"].mean(axis=(1, 2))[:, None]
    if features is not None:
        features = rng.normal(0, 0.1, (size, 5)) + np.eye(5)[1:][features]
    return Images(thumbnails, rng.integers(2**62, size=size), np.full(size, number), features)


def joined(*batches):
    parts = zip(*batches, strict=True)
    return Images(*(None if each[0] is None else np.concatenate(each) for each in parts))


@pytest.mark.parametrize("size", [1, 10, 100, 1000])
def test_ordinary_batches_pass_even_under_slightly_other_light(size):
    found = [drift(batch(0, 300), batch(n, size, light=0.97 + n / 100)) for n in range(1, 6)]
    assert [each.changes for each in found] == [[]] * 5


def test_a_partly_dark_batch_is_flagged_with_its_dark_images_first():
    is_dark = np.arange(60) % 3 == 0
    found = drift(batch(0, 300), batch(1, 60, light=np.where(is_dark, 0.4, 1)))
    assert found.changes[0] == Change.DARKER
    assert is_dark[found.unfamiliar[:15]].all()


def test_a_burst_of_one_dark_scene_counts_once():
    burst = batch(1, 20, light=0.4)._replace(groups=np.zeros(20, np.int64))
    assert drift(batch(0, 300), joined(batch(1, 20), burst)).changes == []


def test_a_fixed_camera_is_flagged_for_a_change_that_can_be_seen():
    def frames(number, light):
        return batch(number, 60, light=light, spread=0.3)._replace(groups=np.zeros(60, np.int64))

    assert drift(frames(0, 1), frames(1, 0.99)).changes == []
    assert drift(frames(0, 1), frames(1, 0.8)).changes[0] == Change.DARKER


def test_each_kind_of_earlier_batch_is_normal():
    earlier = joined(batch(0, 200), batch(1, 200, light=0.4))
    assert drift(earlier, batch(2, 200)).changes == []
    assert drift(earlier, batch(3, 200, light=0.4)).changes == []


def test_a_model_sees_new_content_and_forgives_another_class_mix():
    earlier = batch(0, 300, features=np.arange(300) % 3)
    assert drift(earlier, batch(1, 100, features=np.arange(100) % 2)).changes == []
    assert drift(earlier, batch(1, 20, features=[3] * 20)).changes == [Change.NEW_TO_THE_MODEL]


def test_blur_shows_in_the_sharpness_that_scoring_measures():
    def scored(number, blur):
        pixels = gaussian_filter(random_images(40, side=32, seed=number), (0, blur, blur))
        sketch = {k: v.numpy() for k, v in appearance_of(torch.tensor(pixels[..., None])).items()}
        sketch |= {"hidden_sketch": np.ones((40, 1)), "predicted": np.zeros(40)}
        return batch(number, 40)._replace(features=features_from(sketch))

    assert drift(scored(0, 0.7), scored(1, 1.5)).changes == [Change.BLURRED]
    assert drift(scored(0, 0.7), scored(1, 0)).changes == [Change.GRAINY]


def test_images_without_features_are_judged_by_their_looks():
    earlier, unscored = batch(0, 300, features=[0] * 300), batch(1, 30, features=[0] * 30)
    unscored.features[:] = np.nan
    assert drift(earlier, unscored).changes == []


def test_a_few_earlier_images_give_no_verdict():
    assert drift(batch(0, 19), batch(1, 100, light=0.1)) is None


def test_the_sample_is_bounded_and_a_small_batch_is_not_lost_beside_a_huge_one():
    entries, starts = earlier_sample([range(10**9), range(10**9, 10**9 + 150)])
    assert (len(set(entries)), (entries >= 10**9).sum()) == (SAMPLE, 150)
    assert ((starts == 10**9) == (entries >= 10**9)).all()
    entries, _ = earlier_sample([range(n, n + 500) for n in range(0, 500_000, 500)])
    assert (len(entries), entries.min() >= 490_000) == (SAMPLE, True)
