"""From the belief to the order of a queue: a safety net, exploring, and near-duplicates apart."""

import numpy as np
from scipy.special import expit, logit

_FIRST_SHARE = 0.125  # of picks that come from plain confidence, before any label
_PER_STANDARD_ERROR = 1.5  # how far the labels' verdict moves that share's log-odds
_LEAST_VARIANCE = 0.05  # of one label's vote, so that a few that agree prove nothing
_MOST_EXPLORING, _NEXT_PICKS = 0.1, 25
_PLACES_BETWEEN_COPIES = 20


def safety_share(learnt: np.ndarray, plain: np.ndarray, bugs: np.ndarray) -> float:
    """The share of picks for plain confidence, from both orders' scores for the labelled images.

    It falls as the learnt order proves better at putting bugs above right predictions, by DeLong's
    test, and rises if it proves worse.
    """
    if bugs.all() or not bugs.any():
        return _FIRST_SHARE
    of_bugs = _share_below(learnt, bugs) - _share_below(plain, bugs)
    of_others = _share_below(learnt, ~bugs) - _share_below(plain, ~bugs)
    variance = sum((x.var() + _LEAST_VARIANCE / len(x)) / len(x) for x in (of_bugs, of_others))
    lead = of_bugs.mean() / variance**0.5
    return float(expit(logit(_FIRST_SHARE) - _PER_STANDARD_ERROR * np.clip(lead, -5, 10)))


def _share_below(scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """For each chosen image, the share of the others that score lower. A tie is a half."""
    others = np.sort(scores[~chosen])
    own = scores[chosen]
    return (others.searchsorted(own, "left") + others.searchsorted(own, "right")) / 2 / len(others)


def exploring_share(chances: np.ndarray) -> float:
    """The share of picks for contested images. It grows as the learnt picks run out of bugs.

    Labels from the top alone could never show that the sure predictions are the wrong ones.
    """
    return _MOST_EXPLORING * float(1 - chances[:_NEXT_PICKS].mean()) ** 3 if len(chances) else 0


def mixed(waiting: np.ndarray, others: list[tuple[np.ndarray, float]], labelled: int) -> np.ndarray:
    """The rows of the learnt order, with a share of the picks by each of these other scores.

    Turns count on from the images `labelled`, or frequent retrains would starve a small share.
    """
    places = np.arange(1, len(waiting) + 1, dtype=np.float64)
    turns = places - 0.5
    for scores, share in others:
        if share > 0:
            own = np.argsort(-scores[waiting], kind="stable")
            owed = (0.5 + labelled * share) % 1
            turns[own] = np.minimum(turns[own], (places - owed) * (1 - share) / share)
    return waiting[np.argsort(turns, kind="stable")]


def spread_copies(
    waiting: np.ndarray, groups: np.ndarray, is_labelled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The order with near-duplicates kept apart, and by row, the copies that hold each back.

    One answer then settles a group's other images, and no group can flood a queue.
    """
    own = groups[waiting]
    by_group = np.argsort(own, kind="stable")
    ahead = np.empty(len(waiting), np.int32)
    ahead[by_group] = np.arange(len(own)) - np.searchsorted(own[by_group], own[by_group])
    before = ahead + np.bincount(groups[is_labelled], minlength=groups.max() + 1)[own]
    places = np.cumsum(ahead == 0) - 1
    turns = np.maximum(
        places + _PLACES_BETWEEN_COPIES * ahead, _PLACES_BETWEEN_COPIES * before - is_labelled.sum()
    )
    held_by = np.zeros(len(groups), np.int32)
    held_by[waiting] = before * (turns > places)
    return waiting[np.argsort(turns, kind="stable")], held_by
