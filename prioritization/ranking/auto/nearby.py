"""What the labels of similar images say. A few confirmed bugs of one kind bring up the rest."""

from functools import partial

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array
from scipy.special import expit

from prioritization.labels import NO_CLASS, row_hashes
from prioritization.ranking.auto.belief import Belief, Case, Judge, JudgeSet
from prioritization.ranking.auto.contests import against_prediction, doubt, in_columns, log_chances
from prioritization.ranking.auto.neighbours import Space
from prioritization.ranking.reasons import Reason

ANCHORS = 600  # The labels that span the regression. All labels are fitted.
_NARROWNESS, _NOISE, _JITTER = 2.0, 0.5, 0.01
_SMALL_CHANCE = 0.05  # A correction below this says little, however sure the belief was.
_FEW_CLASSES = 500  # Up to here, working out every class is faster than picking the contenders.


def _judge(name: str, weight: float, spread: float) -> Judge:
    return Judge(name, "known_bugs", weight, spread, Reason.LABELS_NEARBY)


# For each signal: one judge corrects the belief class by class, one says only that a prediction is
# wrong, and one votes by the labels alone. In the model's own layer, that would repeat the model.
_JUDGES = {
    "embedding": [
        _judge("errors nearby", 0.75, 0.5),
        _judge("bugs nearby", 0, 1.5),
        _judge("labels nearby", 3, 1.5),
    ],
    "hidden_sketch": [
        _judge("errors nearby in the model", 0.25, 0.4),
        _judge("bugs nearby in the model", 0, 1.5),
    ],
}
_COPIES = Judge("labelled copies", "known_bugs", 4, 2, Reason.COPY_OF_BUG)


def nearby_judges(belief: Belief, signal: str, space: Space, has_signal: np.ndarray) -> JudgeSet:
    """Kernel ridge regression, which gives each label's held-out value in closed form."""
    rows, known, judges = belief.rows, belief.known, _JUDGES[signal]

    def directions(case: Case) -> np.ndarray:
        return space.directions(case.signals[signal])

    places = np.flatnonzero(has_signal[known.rows])
    anchors = directions(known)[places[np.argsort(row_hashes(known.rows[places]))[:ANCHORS]]]
    if not len(anchors):
        return JudgeSet([], lambda case: [])

    def likeness(case: Case) -> np.ndarray:
        return _kernel(directions(case), anchors) * has_signal[case.rows, None]

    identity = np.eye(len(anchors), dtype=np.float32)
    root = cholesky(_kernel(anchors, anchors) + _JITTER * identity, lower=True)
    features = solve_triangular(root, likeness(known).T, lower=True)
    ridge = cholesky(features @ features.T + _NOISE * identity, lower=True)
    features = solve_triangular(ridge, features, lower=True)
    leverage = (features**2).sum(axis=0)[:, None]

    answers = _answers(belief)
    surprise = csr_array((rows.bugs[known.rows] - expit(doubt(known.contest)))[:, None])
    targets = [answers - _by_class(known, rows.class_count), surprise, answers][: len(judges)]
    fits = [features @ each for each in targets]

    def in_contest(near: np.ndarray, fits: list[np.ndarray], case: Case) -> list[np.ndarray]:
        """What each fit says of the case's contenders. The surprise has no classes."""
        errors, surprise, *votes = fits
        fitted = partial(_product_in_columns, near, contenders=case.signals["contenders"])
        return [fitted(errors), near @ surprise, *map(fitted, votes)]

    own = partial(_sparse_in_columns, contenders=known.signals["contenders"])
    given = [own(targets[0]), surprise.toarray(), *map(own, targets[2:])]
    held_out = [
        (fitted - leverage * each) / (1 - leverage)
        for fitted, each in zip(in_contest(features.T, fits, known), given, strict=True)
    ]
    for triangle in (ridge, root):
        fits = [solve_triangular(triangle, fit, lower=True, trans="T") for fit in fits]

    def as_opinions(case: Case, found: list[np.ndarray]) -> list[np.ndarray]:
        errors, surprise, *votes = found
        chances, contenders = np.exp(log_chances(case.contest)), case.signals["contenders"]
        corrected = (chances + errors).clip(0, 1)
        return [
            np.log((corrected + _SMALL_CHANCE) / (chances + _SMALL_CHANCE)),
            against_prediction(surprise[:, 0], contenders),
            *votes,
        ]

    def opinions(case: Case) -> list[np.ndarray]:
        return as_opinions(case, in_contest(likeness(case), fits, case))

    return JudgeSet(judges, opinions, as_opinions(known, held_out))


def copy_judges(belief: Belief) -> JudgeSet:
    """The labels of an image's near-duplicates."""
    rows, known, answers = belief.rows, belief.known, _answers(belief)
    groups, places = np.unique(rows.look_alike[known.rows], return_inverse=True)
    members = csr_array((np.ones(len(places), np.float32), (places, np.arange(len(places)))))
    counts = members @ answers

    def shares(votes: csr_array, case: Case) -> np.ndarray:
        votes_for = _sparse_in_columns(votes, case.signals["contenders"])
        return votes_for / votes_for.sum(axis=1, keepdims=True).clip(1)

    def opinions(case: Case) -> list[np.ndarray]:
        own = rows.look_alike[case.rows]
        nearest = np.searchsorted(groups, own).clip(max=len(groups) - 1)
        return [shares(counts[nearest], case) * (groups[nearest] == own)[:, None]]

    return JudgeSet([_COPIES], opinions, [shares(counts[places] - answers, known)])


def _product_in_columns(near: np.ndarray, fit: np.ndarray, contenders: np.ndarray) -> np.ndarray:
    """`in_columns(near @ fit)`, without a value for each image and each of many classes."""
    if fit.shape[1] <= _FEW_CLASSES:
        return in_columns(near @ fit, contenders)
    by_class = np.ascontiguousarray(fit.T)
    listed = np.column_stack([np.einsum("ia,ia->i", near, by_class[x]) for x in contenders.T])
    return np.column_stack([listed, near @ by_class.sum(axis=0) - listed.sum(axis=1)])


def _sparse_in_columns(by_class: csr_array, contenders: np.ndarray) -> np.ndarray:
    if by_class.shape[1] <= _FEW_CLASSES:
        return in_columns(by_class.toarray(), contenders)
    listed = by_class[np.arange(len(contenders))[:, None], contenders].toarray()
    return np.column_stack([listed, by_class.sum(axis=1) - listed.sum(axis=1)])


def _kernel(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    return np.exp(_NARROWNESS * (points @ anchors.T - 1))


def _answers(belief: Belief) -> csr_array:
    """A row for each label, with a column for each class and a last for "none of these"."""
    labels, classes = belief.rows.labels[belief.known.rows], belief.rows.class_count
    places = np.arange(len(labels)), np.where(labels == NO_CLASS, classes, labels)
    return csr_array((np.ones(len(labels), np.float32), places), (len(labels), classes + 1))


def _by_class(case: Case, classes: int) -> csr_array:
    """The belief, in the shape of `_answers`."""
    columns = np.column_stack([case.signals["contenders"], np.full(len(case.rows), classes)])
    places = np.indices(columns.shape)[0].ravel(), columns.ravel()
    chances = np.exp(log_chances(case.contest)).ravel()
    return csr_array((chances, places), (len(columns), classes + 1))
