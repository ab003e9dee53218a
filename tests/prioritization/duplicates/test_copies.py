import numpy as np

from prioritization.duplicates.copies import MOST_OTHERS, as_set, copies


def pairs(groups, against=None):
    found = copies(as_set(groups), None if against is None else as_set(against))
    return list(zip(found.rows.tolist(), found.others.tolist(), strict=True))


def test_within_a_set_each_pair_is_listed_once_and_the_first_image_is_no_repeat():
    groups = [(7, None), (3, None), (7, None), (9, None), (7, 3), (7, 3)]
    assert pairs(groups) == [(2, 0), (4, 0), (4, 1), (4, 2), (5, 0), (5, 1), (5, 2), (5, 4)]
    assert copies(as_set(groups)).mask(4).tolist() == [False, False, True, False]


def test_against_another_set_a_second_group_counts_too():
    assert pairs([(1, None), (2, None), (5, None)], [(4, None), (2, 1)]) == [(0, 1), (1, 1)]
    assert pairs([], [(4, None)]) == pairs([(4, None)], []) == pairs([]) == []


def test_one_large_group_gives_a_few_pairs_an_image():
    found = copies(np.zeros((5000, 2), np.int64))
    assert np.bincount(found.rows).max() == MOST_OTHERS
    assert found.mask(5000).sum() == 4999
