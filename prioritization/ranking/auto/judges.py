"""The judges that are read straight from the signals: the model, its probes and its peers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from prioritization.ranking.auto.belief import Case, Judge, JudgeSet
from prioritization.ranking.auto.contests import (
    against_prediction,
    bounded,
    fitting_scale,
    is_answer,
)
from prioritization.ranking.auto.rows import Rows
from prioritization.ranking.reasons import Reason
from prioritization.signals.store import Signals
from prioritization.signals.views import VIEWS

_USUAL_LEADS = (2.0, 10.0)  # a model's median logit gap between its first two classes
_MODEL_WEIGHT, _MODEL_SPREAD, _PROBE_SPREAD = 0.3, 0.12, 0.08
_ALONE = 2.7  # how much more the model counts where no second opinion speaks
_PEERS_WEIGHT = 0.6
_FLIPS = {"shifted": Reason.SHIFTED, "mirrored": Reason.MIRRORED, "smoothed": Reason.SMOOTHED}


def model_judges(rows: Rows, is_embedded: np.ndarray, *, probes: bool) -> JudgeSet:
    """The model's own output and its output under each kind of probe, which share one say."""
    sample = rows.take(rows.sample)
    # A model far surer or far less sure than any usual one has an odd scale, not odd knowledge.
    lead = max(float(np.median(-sample["contest"][:, 1])), 1e-6)
    scale = float(np.clip(lead, *_USUAL_LEADS)) / lead

    def rescaled(contest: np.ndarray, contenders: np.ndarray) -> np.ndarray:
        logits, listed = scale * contest, contenders.shape[1]
        # A last column sums the unlisted classes. Their logits scale, but their number does not.
        logits[:, listed:] -= max(0, scale - 1) * np.log(max(1, rows.class_count - listed))
        return bounded(logits, contenders)

    def own(signals: Signals) -> np.ndarray:
        return rescaled(signals["contest"], signals["contenders"])

    def probed(family: str, classes: np.ndarray, signals: Signals) -> np.ndarray:
        """The mean over the views run on these predicted classes. Else the model's word stands."""
        total, count = own(signals), np.zeros((len(signals["contest"]), 1), np.float32)
        for place in (place for place, view in enumerate(VIEWS) if view.family == family):
            view = signals["probe_contests"][:, place].astype(np.float32)
            ran = ~np.isnan(view[:, 0]) & classes[signals["predicted"]]
            count[ran] += 1
            opinion = rescaled(view[ran], signals["contenders"][ran])
            total[ran] += (opinion - total[ran]) / count[ran]
        return total

    voices: list[Callable[[Signals], np.ndarray]] = [own]
    judges = [Judge("confidence", "confidence", 1, _MODEL_SPREAD)]
    if probes:
        were_run = ~np.isnan(sample["probe_contests"][:, :, 0]).all(axis=0)
        for family in dict.fromkeys(VIEWS[place].family for place in np.flatnonzero(were_run)):
            said = probed(family, np.ones(rows.class_count, bool), sample)
            changed = _mostly_overturned(said, sample["predicted"], rows.class_count)
            trust = fitting_scale(said, np.zeros(len(said), int), most=1)
            judge = Judge(family, "probes", trust, _PROBE_SPREAD, _FLIPS[family])
            voices.append(partial(probed, family, ~changed))
            judges.append(judge)
            if changed.any():  # The probe may change these classes, so it must earn its say.
                voices.append(partial(probed, family, changed))
                judges.append(judge._replace(name=f"{family}, where it mostly flips", weight=0))
    share = _MODEL_WEIGHT / sum(judge.weight for judge in judges)

    def opinions(case: Case) -> list[np.ndarray]:
        gain = np.where(is_embedded[case.rows, None], 1, _ALONE).astype(np.float32)
        return [gain * voice(case.signals) for voice in voices]

    return JudgeSet([judge._replace(weight=share * judge.weight) for judge in judges], opinions)


def _mostly_overturned(opinion: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """A mask of the classes of which clearly more than half of the predictions are overturned."""
    counts = np.bincount(predicted, minlength=classes)
    flips = np.bincount(predicted[opinion.argmax(axis=1) > 0], minlength=classes)
    return flips > counts / 2 + np.sqrt(counts)  # two standard errors


def base_rates(rows: Rows, is_embedded: np.ndarray) -> JudgeSet:
    """How often any prediction is wrong, and how often the answer is none of the contenders."""
    spreads = {"wrong": 0.3, "wrong without a second opinion": 0.3, "no contender": 1.5}
    if len(rows) > rows.pool_size:  # It may have been gathered for its bugs.
        spreads["wrong in the reference set"] = 4.0

    def opinions(case: Case) -> list[np.ndarray]:
        wrong = against_prediction(np.ones(len(case.rows), np.float32), case.signals["contenders"])
        unlisted = np.zeros_like(wrong)
        unlisted[:, -1] = 1
        is_reference = case.rows[:, None] >= rows.pool_size
        said = [wrong, wrong * ~is_embedded[case.rows, None], unlisted, wrong * is_reference]
        return said[: len(spreads)]

    judges = [Judge(name, "", 0, spread, least=-np.inf) for name, spread in spreads.items()]
    return JudgeSet(judges, opinions)


def peer_judges(rows: Rows) -> JudgeSet:
    """The votes of the project's other models."""

    def votes(signals: Signals) -> list[np.ndarray]:
        each = (is_answer(peer, signals["contenders"]) for peer in signals["peer_predicted"].T)
        return [vote.astype(np.float32) for vote in each]

    sample = votes(rows.take(rows.sample))
    scales = [fitting_scale(vote, np.zeros(len(vote), int), most=10) for vote in sample]
    weight = _PEERS_WEIGHT / len(scales) ** 0.5  # Their mistakes are partly the same.
    judges = [
        Judge(f"other model {number}", "peers", weight * scale, weight, Reason.PEERS)
        for number, scale in enumerate(scales, start=1)
    ]
    return JudgeSet(judges, lambda case: votes(case.signals))
