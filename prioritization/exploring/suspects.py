"""Which labels are wrong. Each image's class is foretold without its label, and then compared.

The belief is a softmax of weighted opinions: the model's, and regressions on the other images'
labels. A label is that class or a slip. The weights, and which slips are common, are fitted to
the labels, so a model that is often wrong counts for little.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax

from prioritization.exploring.views import View, views_of
from prioritization.labels import UNLABELLED, row_hashes
from prioritization.signals.store import Signals

_TEACHERS, _ANCHORS = 20_000, 600  # at most, so that the fit's cost is bounded
_NARROWNESS, _NOISE, _JITTER = 2.0, 1.0, 0.01
_RIVALS = 9  # classes that each label is weighed against
_BLOCK_VALUES = 2**21
_LEAST_LOG_CHANCE = -15.0
_USUAL_LEADS = (2.0, 10.0)  # a median logit gap between the first two classes
# Each opinion's weight before any label, and how far labels are expected to move it.
_PRIORS = {"model": (0.4, 0.25), "embedding": (4.0, 2.0), "hidden": (1.0, 1.5)}
_SLIP_SHARE, _SLIP_LABELS = 0.05, 40  # before any label, and how many labels that guess is worth
_PAIR_LABELS = 200  # what the guess is worth that a class slips to all others alike
_ROUNDS = 8


class Suspects(NamedTuple):
    """Every labelled image, the likeliest to have a wrong label first."""

    rows: np.ndarray
    scores: np.ndarray  # the chance that the label is wrong
    suggested: np.ndarray  # the likeliest class other than the label


def suspect_labels(signals: Signals, labels: np.ndarray, outputs: int) -> Suspects:
    """`labels` (N,) are the model's outputs, UNLABELLED, or any number for an answer that it lacks.

    `signals` are those of the "sketch" or the "forward" stage, with or without "embedding".
    The model's `logits` (N, outputs) alone are enough.
    """
    rows = np.flatnonzero(labels != UNLABELLED)
    if not len(rows):
        return Suspects(rows, np.empty(0, np.float32), rows)
    is_other = ~np.isin(labels[rows], np.arange(outputs))
    others, places = np.unique(labels[rows[is_other]], return_inverse=True)
    answers, numbered = np.append(np.arange(outputs), others), labels.copy()
    numbered[rows[is_other]] = outputs + places
    teachers = _some(rows, _TEACHERS)
    panel = _Panel(signals, numbered, teachers, outputs, np.bincount(places) / (len(rows) + 1))
    weights, slips = _fitted(panel, panel.contests(teachers), len(answers))
    scores, suggested = [], []
    for block in np.array_split(rows, -(-len(rows) // _TEACHERS)):
        contests = panel.contests(block)
        belief = contests.belief(weights)
        truth = _normalised(belief * slips.chances(contests.classes))
        scores.append(truth[:, 1:].sum(axis=1))
        suggested.append(contests.classes[np.arange(len(block)), 1 + truth[:, 1:].argmax(axis=1)])
    every = np.concatenate(scores)
    order = np.argsort(-every, kind="stable")
    likeliest = answers[np.concatenate(suggested)]
    return Suspects(rows[order], every[order].astype(np.float32), likeliest[order])


class _Contests(NamedTuple):
    classes: np.ndarray  # (images, columns): the label, and then its rivals
    opinions: np.ndarray  # (judges, images, columns)

    def belief(self, weights: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(weights, self.opinions, axes=1), axis=1)


class _Regression:
    """Kernel ridge regression on the labels. Leaving one out has a closed form."""

    def __init__(self, view: View, teachers: np.ndarray, labels: np.ndarray, classes: int) -> None:
        self._view, self._teachers, self._labels = view, teachers, labels
        self._anchors = view.of(_some(teachers[view.of(teachers).any(axis=1)], _ANCHORS))
        identity = np.eye(len(self._anchors), dtype=np.float32)
        root = cholesky(self._likeness(self._anchors) + _JITTER * identity, lower=True)
        features = solve_triangular(root, self._likeness(view.of(teachers)).T, lower=True)
        ridge = cholesky(features @ features.T + _NOISE * identity, lower=True)
        self._root = root @ ridge
        ones, places = np.ones(len(teachers), np.float32), np.arange(len(teachers))
        answers = csr_array((ones, (places, labels[teachers])), (len(teachers), classes))
        self._fit = solve_triangular(ridge, features, lower=True) @ answers

    def votes(self, rows: np.ndarray) -> np.ndarray:
        """(rows, classes), each as if its own label had not been given."""
        features = solve_triangular(self._root, self._likeness(self._view.of(rows)).T, lower=True)
        leverage = (features**2).sum(axis=0) * np.isin(rows, self._teachers)
        votes = features.T @ self._fit
        votes[np.arange(len(rows)), self._labels[rows]] -= leverage
        return votes / (1 - leverage[:, None])

    def _likeness(self, points: np.ndarray) -> np.ndarray:
        kernel = np.exp(_NARROWNESS * (points @ self._anchors.T - 1))
        return kernel * points.any(axis=1, keepdims=True)


class _Panel:
    def __init__(
        self,
        signals: Signals,
        labels: np.ndarray,
        teachers: np.ndarray,
        outputs: int,
        other_shares: np.ndarray,
    ) -> None:
        """`other_shares` are those of the labels that the model lacks, which follow its outputs."""
        self._classes = classes = outputs + len(other_shares)
        self._signals, self._labels, self._outputs = signals, labels, outputs
        self._other_shares = other_shares
        # A model far surer or far less sure than any usual one has an odd scale, not odd knowledge.
        leads = np.diff(np.sort(self._listed(_some(teachers, _ANCHORS))[1])[:, -2:])
        lead = max(float(np.median(leads)), 1e-6)
        self._scale = float(np.clip(lead, *_USUAL_LEADS)) / lead
        views = views_of(signals, teachers)
        self._regressions = [_Regression(x, teachers, labels, classes) for x in views.values()]
        self.prior, self.spread = np.array([_PRIORS[name] for name in ("model", *views)]).T

    def contests(self, rows: np.ndarray) -> _Contests:
        blocks = -(-len(rows) * max(self._classes, _ANCHORS) // _BLOCK_VALUES)
        classes, opinions = zip(*map(self._contests, np.array_split(rows, blocks)), strict=True)
        return _Contests(np.vstack(classes), np.concatenate(opinions, axis=1))

    def _contests(self, rows: np.ndarray) -> _Contests:
        said = np.stack([self._model(rows), *(each.votes(rows) for each in self._regressions)])
        standing = np.tensordot(self.prior, said, axes=1)
        standing[np.arange(len(rows)), self._labels[rows]] = -np.inf
        count = min(_RIVALS, self._classes - 1)
        rivals = np.argpartition(-standing, count - 1, axis=1)[:, :count]
        classes = np.column_stack([self._labels[rows], rivals])
        return _Contests(classes, np.take_along_axis(said, classes[None], axis=2))

    def _model(self, rows: np.ndarray) -> np.ndarray:
        """Log-chances. A class that it does not list is as likely as the last one that it does."""
        listed, logits = self._listed(rows)
        chances = log_softmax(self._scale * logits, axis=1).clip(_LEAST_LOG_CHANCE)
        said = np.repeat(chances.min(axis=1, keepdims=True), self._classes, axis=1)
        np.put_along_axis(said, listed, chances, axis=1)
        said[:, self._outputs :] = np.log(self._other_shares)  # It has no opinion of these.
        return said.astype(np.float32)

    def _listed(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Classes, and their logits."""
        if "logits" in self._signals:
            logits = self._signals["logits"][rows]
            listed = np.broadcast_to(np.arange(logits.shape[1]), logits.shape)
        else:
            listed = self._signals["contenders"][rows]
            logits = self._signals["contest"][rows][:, : listed.shape[1]]
        return listed, np.nan_to_num(logits.astype(np.float64), posinf=1e9, neginf=-1e9)


class _Slips:
    """How often an image of one class is given another's label."""

    def __init__(self, classes: np.ndarray, truth: np.ndarray, class_count: int) -> None:
        """`truth` has the chance of each of `classes`, whose first column is the label."""
        places = classes.ravel(), np.repeat(classes[:, 0], classes.shape[1])
        self._pairs = csr_array((truth.ravel(), places), (class_count, class_count))
        self._images = self._pairs.sum(axis=1)
        slips = truth[:, 1:].sum() + _SLIP_SHARE * _SLIP_LABELS
        self._share = slips / (truth.sum() + _SLIP_LABELS)

    def chances(self, classes: np.ndarray) -> np.ndarray:
        """Of each row's label, were the true class that of each column."""
        usual = np.full(classes.shape[1], self._share / (len(self._images) - 1))
        usual[0] = 1 - self._share
        counted = self._pairs[classes, classes[:, :1]].toarray()
        return (counted + _PAIR_LABELS * usual) / (self._images[classes] + _PAIR_LABELS)


def _fitted(panel: _Panel, contests: _Contests, class_count: int) -> tuple[np.ndarray, _Slips]:
    """The likeliest weights and the slips, in turns."""

    def loss(steps: np.ndarray, chances: np.ndarray) -> tuple[float, np.ndarray]:
        belief = contests.belief(panel.prior + panel.spread * steps)
        joint = belief * chances
        slope = np.tensordot(contests.opinions, belief - _normalised(joint), axes=2)
        return steps @ steps / 2 - np.log(joint.sum(axis=1)).sum(), steps + panel.spread * slope

    steps, bounds = np.zeros(len(panel.prior)), [(x, None) for x in -panel.prior / panel.spread]
    slips = _Slips(contests.classes, np.zeros(contests.classes.shape), class_count)
    for _ in range(_ROUNDS):
        chances = slips.chances(contests.classes)
        steps = minimize(loss, steps, (chances,), "L-BFGS-B", jac=True, bounds=bounds).x
        weights = panel.prior + panel.spread * steps
        truth = _normalised(contests.belief(weights) * chances)
        slips = _Slips(contests.classes, truth, class_count)
    return weights, slips


def _normalised(joint: np.ndarray) -> np.ndarray:
    return joint / joint.sum(axis=1, keepdims=True)


def _some(rows: np.ndarray, count: int) -> np.ndarray:
    return np.sort(rows[np.argsort(row_hashes(rows))[:count]])
