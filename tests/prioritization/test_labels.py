import numpy as np

from prioritization.labels import NO_CLASS, UNLABELLED, is_bug


def test_a_bug_is_a_label_that_differs_from_the_prediction_in_arrays_and_alone():
    labels, bugs = [3, 0, NO_CLASS, UNLABELLED], [False, True, True, False]
    assert is_bug(np.array(labels), np.full(4, 3)).tolist() == bugs
    assert [is_bug(label, 3) for label in labels] == bugs
    assert [is_bug(name, "cat") for name in ("cat", "dog")] == [False, True]
