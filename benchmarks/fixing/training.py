"""What a head gains from more images to train on, picked by us or at random."""

import copy

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.common.page import Tables
from benchmarks.common.tables import table
from benchmarks.fixing.subjects import SUBJECTS, part, training_set
from prioritization.duplicates.groups import HELD_OUT_ONE_IN, memberships
from prioritization.duplicates.search import Finder
from prioritization.exploring.training import pick_for_training
from prioritization.images.thumbnails import as_array, thumbnail
from prioritization.labels import UNLABELLED
from prioritization.loop import rank

PICKS, SEEDS = 200, 20
_RESAMPLES = 2000


def measured() -> Tables:
    gains = {subject: _resampled(_gains(subject)) for subject in SUBJECTS}
    rows = {f"`{subject}`": each for subject, each in gains.items()}
    rows["Mean"] = np.mean(list(gains.values()), axis=0)
    cells = [[name, *map(_shown, (*both, both[0] - both[1]))] for name, both in rows.items()]
    return Tables(table(["Model", "Our picks", "Random picks", "Difference"], cells))


def _gains(subject: str) -> np.ndarray:
    """(ours and random, seeds, test images): 1 where the new head fixes one, -1 if it breaks it."""
    first, second = part(subject, "validation"), part(subject, "pool")
    hidden, truth = training_set(subject)
    old = LogisticRegression(max_iter=1000, warm_start=True).fit(hidden, truth)

    def gain(picks: np.ndarray) -> np.ndarray:
        more = np.vstack([hidden, first.hidden[picks]]), np.append(truth, first.truth[picks])
        heads = (copy.deepcopy(old).fit(*more), old)
        now, before = (head.predict(second.hidden) == second.truth for head in heads)
        return now.astype(int) - before

    signals, groups = first.embedded(), _groups(first.images)
    chances = rank("auto", signals, np.full(len(groups), UNLABELLED)).scores
    runs = []
    for rng in map(np.random.default_rng, range(SEEDS)):
        candidates = np.flatnonzero(rng.integers(HELD_OUT_ONE_IN, size=len(groups))[groups])
        ours = pick_for_training(signals, chances, candidates, groups, PICKS)
        runs.append([gain(ours), gain(rng.choice(candidates, PICKS, replace=False))])
    return np.swapaxes(runs, 0, 1)


def _groups(images: np.ndarray) -> np.ndarray:
    with Finder() as finder:
        digests = [str(n) for n in range(len(images))]
        found = memberships(finder, [], as_array(map(thumbnail, images)), digests)
    return np.unique([each.group for each in found], return_inverse=True)[1]


def _resampled(gains: np.ndarray) -> np.ndarray:
    """(2, 1 + resamples) in points: the mean, and then over resampled seeds and test images.

    Models with the same test images get the same resamples.
    """

    def shares(size: int) -> np.ndarray:
        even = np.full(size, 1 / size)
        drawn = np.random.default_rng(size).multinomial(size, even, _RESAMPLES)
        return np.vstack([even, drawn / size])

    seeds, images = map(shares, gains.shape[1:])
    return 100 * ((gains @ images.T) * seeds.T).sum(axis=1)


def _shown(points: np.ndarray) -> str:
    low, high = np.quantile(points[1:], [0.025, 0.975])
    return f"{points[0]:+.2f} ({low:+.2f} to {high:+.2f})"
