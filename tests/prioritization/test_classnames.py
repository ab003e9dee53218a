import pytest

from prioritization import classnames
from prioritization.classnames import NONE_OF_THESE, class_of_label, match_class
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS

CLASSES = ["cat", "Apple", "apple"]


def test_a_name_matches_in_any_case_unless_that_is_ambiguous():
    assert [match_class(name, CLASSES) for name in ("CAT", "Apple", "apple")] == [0, 1, 2]
    with pytest.raises(InputError, match="could be any of 'Apple', 'apple'"):
        match_class("APPLE", CLASSES)


def test_an_index_is_not_a_name():
    with pytest.raises(InputError, match="not a class"):
        match_class("0", CLASSES)


def test_a_label_is_a_name_an_index_or_none_of_these():
    labels = ["Cat", 1, "2", NONE_OF_THESE]
    assert [class_of_label(label, CLASSES) for label in labels] == [0, 1, 2, NO_CLASS]


@pytest.mark.parametrize("label", [3, -1, "3", "-1", "1.5", "dog", ""])
def test_any_other_label_is_refused(label):
    with pytest.raises(InputError):
        class_of_label(label, CLASSES)


def test_digits_are_names_where_classes_are_named_like_indices():
    assert class_of_label("1", ["1", "2"]) == 0
    assert class_of_label(1, ["1", "2"]) == 1
    with pytest.raises(InputError, match="not a class"):
        class_of_label("0", ["1", "2"])


def test_indexed_classes_are_read_once_however_many_labels_are_matched(monkeypatch):
    folded, fold = [], classnames._folded
    monkeypatch.setattr(classnames, "_folded", lambda name: folded.append(name) or fold(name))
    classes = classnames.indexed([f"class {n}" for n in range(500)])
    assert [class_of_label(f"CLASS {n}", classes) for n in range(500)] == list(range(500))
    assert len(folded) <= 3 * 500
