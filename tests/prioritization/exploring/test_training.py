import numpy as np

from prioritization.exploring import training
from prioritization.exploring.training import pick_for_training

KINDS = np.repeat(np.arange(4), [100, 20, 20, 160])
ROWS = np.arange(len(KINDS))
SIGNALS = {"hidden": 8 * np.eye(8)[KINDS] + np.random.default_rng(0).normal(size=(len(KINDS), 8))}
CHANCES = np.array([0.9, 0.7, 0.7, 0.001])[KINDS]


def test_picks_cover_each_kind_of_likely_mistake_and_not_only_the_likeliest(monkeypatch):
    monkeypatch.setattr(training, "_SHORTLIST", 100)
    picks = pick_for_training(SIGNALS, CHANCES, ROWS, ROWS, 6)
    assert len(set(picks)) == 6
    assert set(KINDS[picks]) == {0, 1, 2}


def test_only_candidates_are_picked_and_one_of_each_group():
    picks = pick_for_training(SIGNALS, CHANCES, ROWS[::2], ROWS // 10, 100)
    assert sorted(picks // 10) == list(range(30))
    assert not (picks % 2).any()
    assert not len(pick_for_training(SIGNALS, CHANCES, ROWS[:0], ROWS, 5))


def test_a_model_that_says_the_same_of_all_still_gives_as_many_as_asked():
    unknown = np.full(len(ROWS), np.nan)
    picks = pick_for_training({"logits": np.zeros((len(ROWS), 3))}, unknown, ROWS, ROWS, 7)
    assert len(set(picks)) == 7
