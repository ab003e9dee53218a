import numpy as np

from prioritization.auto.look_of_bugs import LookOfBugs

IMAGES = 1000
BLURRED = np.arange(IMAGES) < 200
CONFIRMED = np.arange(IMAGES) < 50


def looks(blur):
    appearance = np.random.default_rng(0).normal(size=(IMAGES, 7)).astype(np.float32)
    appearance[BLURRED, 3] -= blur
    return appearance


def look_of_bugs(appearance, label_count):
    return LookOfBugs.of(appearance, appearance[CONFIRMED], label_count)


def test_bugs_alone_point_to_unlabelled_images_with_their_look():
    log_odds = look_of_bugs(looks(blur=4), label_count=50).log_odds(looks(blur=4), CONFIRMED)
    top = np.argsort(-np.where(CONFIRMED, -np.inf, log_odds))[:150]
    assert BLURRED[top].mean() > 0.9


def test_bugs_that_look_like_the_pool_say_nothing():
    assert not look_of_bugs(looks(blur=0), label_count=50).log_odds(looks(blur=0), CONFIRMED).any()


def test_it_stands_back_once_many_right_predictions_are_labelled():
    assert look_of_bugs(looks(blur=4), label_count=100) is None
