"""Is the spec's preprocessing wrong, which preset is right, and which labels would tell?

The clues give the prior of `gains.chance_of_gain`, and labels update it. Free of torch and onnx.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from itertools import chain, zip_longest

import numpy as np
import scipy  # loads its slow parts on first use

from prioritization.classifiers import gains
from prioritization.classifiers.clues import class_shares
from prioritization.classifiers.evidence import Evidence
from prioritization.classifiers.presets import LEAST_ACCURACY_ON_RANKED
from prioritization.classifiers.symptoms import Collapse, collapsed_class
from prioritization.labels import UNLABELLED

_LABELS_TO_ASK = 20
_MISLEADING_CLUES = 0.02  # The chance of that, which lets a few labels overrule them.
_LEAST_VARIETY = 0.4  # the chance that two of a preset's predictions differ, for its full credit

# Chances that a preset beats another.
_WARN_ON_CLUES = 0.75
_WARN_ON_LABELS = 0.95  # They are looked at again and again, so they need more.
_RECOMMEND = 0.995  # beyond what the clues alone can give
_NO_RIVAL_TO_THE_SPEC = 0.15

_TOSSES_TO_RECOMMEND = 8  # or a lucky label or two would confirm clues that mislead
_RANKED_LABELS_COUNT_AS = 3
_IMAGES_TO_CALL_A_TIE = 200
_LEAST_LABELS = 10  # to stand in for the clues, or to judge a collapse


class State(StrEnum):
    NOT_CHECKED = "not_checked"
    WRONG = "wrong"
    UNDECIDED = "undecided"  # Nothing shows the spec to be wrong, but it has rivals.
    PASSED = "passed"


@dataclass(frozen=True)
class Verdict:
    state: State
    leader: str  # The likeliest preset if the state is WRONG, and otherwise CURRENT.
    rivals: list[str]  # They cannot be told from the leader. The likeliest comes first.
    recommended: str | None  # the leader, once it has beaten the spec and has no rival
    deciding: list[int]  # the sample's rows whose labels would tell most
    labels: int  # the fair ones
    counts_ranked: bool  # whether the other labels helped to test the leader
    collapse: Collapse | None  # on the sample
    pool_may_be_one_class: bool  # Then a collapse is no sign of a fault.


def judge(evidence: Evidence) -> Verdict:
    """If every deciding image has a label already, those are fair whatever had picked them."""
    verdict = _judge(evidence)
    while verdict.deciding and (evidence.labels[verdict.deciding] != UNLABELLED).all():
        is_fair = evidence.is_fair.copy()
        is_fair[verdict.deciding] = True
        verdict = _judge(evidence := replace(evidence, is_fair=is_fair))
    return verdict


def _judge(evidence: Evidence) -> Verdict:
    sample = evidence.predictions[:, : evidence.sampled]
    is_used = evidence.is_fair & (evidence.labels != UNLABELLED)
    hits = gains.hits_of(evidence.predictions, evidence.labels)
    wins = gains.wins_of(hits[:, is_used])
    chance = partial(gains.chance_of_gain, _prior(evidence), gains.disagreement_of(sample))

    leader = _leader(evidence, chance, wins)
    is_open = ~is_used[: evidence.sampled]
    disputed = [np.flatnonzero(is_open & (each != sample[leader])) for each in sample]
    is_tie = (wins + wins.T)[leader] >= gains.ENOUGH_TOSSES
    if evidence.sampled >= _IMAGES_TO_CALL_A_TIE:
        is_tie |= [not len(rows) for rows in disputed]
    ranked = _ranked_wins(evidence, hits, leader)
    tosses = (wins + wins.T + ranked + ranked.T)[leader, 0]
    wins += (
        ranked * _RANKED_LABELS_COUNT_AS / np.maximum(ranked + ranked.T, _RANKED_LABELS_COUNT_AS)
    )
    threat = chance(wins, gains.TOLERANCE)[:, leader]
    is_rival = ~is_tie & (threat > (gains.NO_RIVAL if leader else _NO_RIVAL_TO_THE_SPEC))
    if leader:
        is_rival[0] = tosses < _TOSSES_TO_RECOMMEND or chance(wins, 0)[leader, 0] <= _RECOMMEND
    rivals = [int(each) for each in np.argsort(-threat, kind="stable") if is_rival[each]]

    labels = int((evidence.labels[is_used] >= 0).sum())
    is_checked = bool(evidence.clues_used) or labels >= _LEAST_LABELS
    collapse = collapsed_class(sample[0], evidence.class_count)
    is_borne_out = _is_borne_out(collapse, evidence, is_used) if collapse else True
    wanted = [disputed[each] for each in rivals]
    if not leader and (is_borne_out is None or not is_checked):
        wanted.append(np.flatnonzero(is_open))

    state = State.PASSED
    if leader:
        state = State.WRONG
    elif not is_checked:
        state = State.NOT_CHECKED
    elif rivals or not is_borne_out:
        state = State.UNDECIDED
    is_excused = bool(evidence.clues_used) if is_borne_out is None else is_borne_out
    return Verdict(
        state=state,
        leader=evidence.names[leader],
        rivals=[evidence.names[each] for each in rivals],
        recommended=evidence.names[leader] if leader and not rivals else None,
        deciding=_in_turns(wanted)[:_LABELS_TO_ASK],
        labels=labels,
        counts_ranked=bool(ranked.any()),
        collapse=collapse,
        pool_may_be_one_class=is_checked and is_excused and not leader,
    )


def _leader(evidence: Evidence, chance: Callable[..., np.ndarray], wins: np.ndarray) -> int:
    """Of the presets that are better than the spec, the least likely to be beaten. 0 if none is."""
    is_suspected = chance(0 * wins, gains.TOLERANCE)[:, 0] > _WARN_ON_CLUES
    needed = np.where(is_suspected, _WARN_ON_CLUES, _WARN_ON_LABELS)
    is_better = chance(wins, gains.TOLERANCE)[:, 0] > needed
    if not is_better.any():
        return 0
    best = np.where(is_better, chance(wins, 0).max(axis=0), np.inf).argmin()
    # Of presets that behave alike, such as RGB and BGR on grey images, the first is the plainest.
    is_alike = (evidence.predictions == evidence.predictions[best]).all(axis=1)
    return int((is_better & is_alike & (evidence.scores > evidence.scores[best] - 1)).argmax())


def _prior(evidence: Evidence) -> np.ndarray:
    """[a, b]: the chance, from the clues, that a is more accurate than b.

    A preset that calls every image the same is steady and decisive for nothing. So a lead counts
    only as far as the leading preset's predictions vary.
    """
    shares = map(class_shares, evidence.predictions[:, : evidence.sampled])
    credit = np.minimum([(1 - each @ each) / _LEAST_VARIETY for each in shares], 1)
    lead = np.maximum(evidence.scores[:, None] - evidence.scores, 0) * credit[:, None]
    return _MISLEADING_CLUES + (1 - 2 * _MISLEADING_CLUES) * scipy.special.expit(lead - lead.T)


def _ranked_wins(evidence: Evidence, hits: np.ndarray, leader: int) -> np.ndarray:
    """Labels on likely mistakes can confirm a warning's leader, but never raise or choose one.

    Any change mends some of them, and with two classes it mends every one that it touches.
    """
    hits = hits[:, ~evidence.is_fair & (evidence.labels >= 0)]
    is_accurate = hits[leader].sum() >= LEAST_ACCURACY_ON_RANKED * hits.shape[1]
    return gains.wins_of(hits) * bool(leader and is_accurate and evidence.class_count > 2)


def _is_borne_out(collapse: Collapse, evidence: Evidence, is_used: np.ndarray) -> bool | None:
    """Whether most images that are called that class are of it. None with too few labels."""
    labels = evidence.labels[is_used & (evidence.predictions[0] == collapse.class_index)]
    if len(labels) < _LEAST_LABELS:
        return None
    return bool((labels == collapse.class_index).mean() > 0.5)


def _in_turns(lists: list[np.ndarray]) -> list[int]:
    """The first of each list, then the second of each, and so on, without repeats."""
    rows = chain.from_iterable(zip_longest(*(each[:_LABELS_TO_ASK].tolist() for each in lists)))
    return list(dict.fromkeys(row for row in rows if row is not None))
