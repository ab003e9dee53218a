import numpy as np
import pytest

from prioritization.exploring.theme_changes import change_among
from prioritization.exploring.theme_names import Trait, looks, theme_names
from prioritization.exploring.themes import LIKELY, NO_THEME, find_themes, successors
from prioritization.labels import NO_CLASS, NO_PREDICTION, NO_ROW, UNLABELLED

SIZE = 900
FIRST, SECOND = np.arange(30), np.arange(30, 50)
NAMES = {0: "cat", 1: "dog", 2: "bird", NO_PREDICTION: "(no prediction)"}


def pool(*views, confusions=((0, 1), (0, 1))):
    """Two kinds of bug among right images. Every other bug is labelled, and the rest are likely."""
    rng = np.random.default_rng(0)
    contenders = rng.permuted(np.tile(np.arange(8), (SIZE, 1)), axis=1)
    signals = {view: rng.normal(size=(SIZE, 24)) for view in views}
    labels, chances = np.full(SIZE, UNLABELLED), np.full(SIZE, 0.01)
    for axis, (rows, (truth, said)) in enumerate(zip((FIRST, SECOND), confusions, strict=True)):
        for values in signals.values():
            values[rows, axis] += 12
        contenders[rows, :2], labels[rows[::2]], chances[rows] = (said, truth), truth, 0.8
    return signals | {"predicted": contenders[:, 0], "contenders": contenders}, labels, chances


def sets_of(themes):
    return [set(themes.members(number, LIKELY).tolist()) for number in range(themes.count)]


@pytest.mark.parametrize("views", [("embedding", "hidden_sketch"), ("hidden_sketch",), ("hidden",)])
def test_two_causes_of_one_confusion_are_two_themes(views):
    themes = find_themes(*pool(*views))
    assert sets_of(themes) == [set(FIRST), set(SECOND)]
    assert (themes.number == NO_THEME).mean() > 0.8


def test_images_that_are_not_embedded_join_their_kind():
    signals, labels, chances = pool("embedding", "hidden_sketch")
    signals["embedding"][::3] = 0
    assert sets_of(find_themes(signals, labels, chances)) == [set(FIRST), set(SECOND)]


def test_predictions_alone_give_a_theme_for_each_confusion():
    themes = find_themes(*pool(confusions=((0, 1), (2, 3))))
    assert sets_of(themes) == [set(FIRST), set(SECOND)]


def test_an_image_that_a_table_lacks_is_in_no_theme():
    signals, labels, chances = pool("embedding")
    signals["predicted"] = np.where(np.arange(SIZE) < 4, NO_ROW, signals["predicted"])
    assert (find_themes(signals, labels, chances).number[:5] == [NO_THEME] * 4 + [0]).all()


def test_a_right_image_is_no_member_and_a_doubtful_one_comes_last():
    signals, labels, chances = pool("embedding")
    labels[1], chances[3] = signals["predicted"][1], 0.11
    members = find_themes(signals, labels, chances).members(0, 0.1)
    assert 1 not in members
    assert members[-1] == 3


def test_a_look_alike_of_the_true_class_is_more_typical_than_one_of_the_predicted_class():
    signals, labels, chances = pool("embedding")
    signals["embedding"][[60, 61]], chances[[60, 61]] = signals["embedding"][FIRST].mean(0), 0.1
    signals["contenders"][[60, 61], :2] = (1, 0), (0, 1)
    assert find_themes(signals, labels, chances).members(0, 0.05)[-2:].tolist() == [61, 60]


def test_a_kept_theme_comes_first_and_is_not_found_twice():
    themes = find_themes(*pool("embedding"), kept=[SECOND[:8]])
    assert sets_of(themes) == [set(SECOND), set(FIRST)]


@pytest.mark.parametrize(("bugs", "count"), [(0, 0), (2, 0), (3, 1), (40, 1)])
def test_equal_images_make_one_theme_at_most(bugs, count):
    size = max(bugs, 1)
    signals = {"predicted": np.zeros(size, int), "logits": np.tile([1.0, 0], (size, 1))}
    labels = np.full(size, NO_CLASS if bugs else 0)
    themes = find_themes(signals | {"hidden": np.ones((size, 4))}, labels, np.zeros(size))
    assert sets_of(themes) == [set(range(bugs))] * count


def test_a_theme_continues_the_one_with_which_it_shares_most():
    earlier = np.repeat([7, 9, 0], 10)
    members = [np.arange(8, 20), np.arange(18, 30), np.arange(6)]
    assert successors(earlier, [7, 9], members) == [9, 0, 7]
    assert successors(earlier, [], members) == [0, 0, 0]


def name(labels, predicted, *traits, words=()):
    """Of a theme of the first images of 200."""
    rows = np.arange(len(labels))
    labels, predicted = (np.resize(each, 200) for each in (labels, predicted))
    return theme_names([rows], labels, predicted, np.full(200, 2), NAMES, traits, [words])[0]


@pytest.mark.parametrize(
    ("labels", "predicted", "wanted"),
    [
        ([0, 0, 0, 2], [1], "cat taken for dog"),
        ([0, 0, 2, 2], [1], "cat or bird taken for dog"),
        ([0, 0, 0, 1, 1], [1, 1, 1, 0, 0], "cat taken for dog, and dog taken for cat"),
        ([0, 2, NO_CLASS] * 2 + [1], [1] * 6 + [0], "various classes taken for dog"),
        ([NO_CLASS] * 3, [1], "images of no class taken for dog"),
        ([0] * 3, [NO_PREDICTION], "cat without a prediction"),
        ([UNLABELLED] * 3, [1], "perhaps bird taken for dog"),
    ],
)
def test_a_name_gives_the_confusion(labels, predicted, wanted):
    assert name(labels, predicted) == wanted


def test_a_name_adds_only_what_sets_the_theme_apart():
    place = np.arange(200)
    rare = Trait("camera", place < 15, {0: "1", 1: "3"})
    common = Trait("site", place < 150, {0: "north", 1: "south"})
    by_class = Trait("folder", place < 15, {0: "dog", 1: "Cat"})
    assert name([0] * 12, [1], common, rare, by_class) == "cat taken for dog; mostly camera 3"
    assert name([0] * 3, [1], rare) == "cat taken for dog"
    assert name([0] * 3, [1], words=["dog", "snow"]) == "cat taken for dog; looks like snow"
    appearance = np.ones((200, 7))
    appearance[:12, 0] = 0
    assert name([0] * 12, [1], *looks(appearance)) == "cat taken for dog; mostly dark"


def test_bugs_that_a_version_may_have_learnt_never_count_as_fixed():
    was_bug, place = np.arange(30) < 20, np.arange(30)
    memorised = change_among(was_bug, was_bug & (place >= 14), place < 14)
    assert (*memorised, memorised.verdict) == (0, 6, 0, 14, "Not fixed")
    assert change_among(was_bug, place < 0, place < 17).verdict == "Too few to tell"
    assert change_among(was_bug, place < 0, place < 14).verdict == "Fixed"
    assert change_among(was_bug, ~was_bug, place < 0).verdict == "Partly fixed"


def test_a_name_guesses_no_class_for_a_model_without_second_choices():
    unknown, said = np.full(9, UNLABELLED), np.ones(9, int)
    named = theme_names([np.arange(4)], unknown, said, unknown, NAMES)
    assert named == ["perhaps various classes taken for dog"]
