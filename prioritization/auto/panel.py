"""The judges, in the order in which they speak.

Each first learns what it needs of the whole pool, a block at a time, and can then judge any rows.
So nothing wider than a few numbers is ever held for every image.
"""

from collections.abc import Callable, Collection, Iterator

import numpy as np
from scipy.special import expit, softmax

from prioritization.auto.contests import doubt, entropy, lead
from prioritization.auto.evidence import Evidence
from prioritization.auto.look_of_bugs import LookOfBugs
from prioritization.auto.probing import ProbeTrust
from prioritization.auto.rows import Rows, numbered_blocks
from prioritization.auto.second_opinion import SecondOpinion
from prioritization.labels import NO_CLASS, UNLABELLED
from prioritization.signals.store import Signals

# How much each judge's log-probabilities count beside the model's own.
_NEIGHBOURS_SAY, _PEERS_SAY, _SECOND_OPINION_SAY = 0.15, 1.0, 2.0
_LABEL_WEIGHT = 3.0  # in the second opinion's fit, where a sure prediction weighs 1
# An attack's log-odds: doubt under harsh views, plus this share of the model's sureness, less this.
_ATTACK_SURENESS, _ATTACK_OFFSET = 0.6, 3.0

_Judge = Callable[[Evidence], None]


class Panel:
    def __init__(self, rows: Rows, without: Collection[str]) -> None:
        self.rows, self._heeds_confidence = rows, "confidence" not in without
        self.trust: ProbeTrust | None = None
        self.wide_columns = 0  # of ActGraph's features, which only trees can use
        self._judges: list[_Judge] = []
        for group, needs, appoint in (
            ("probes", "probe_contests", self._probes),
            ("neighbours", "neighbours", self._neighbours),
            ("peers", "peer_predicted", self._peers),
            ("second_opinion", "embedding", self._second_opinion),
            ("probes", "probe_contests", self._attacks),
            ("appearance", "appearance", self._appearance),
            ("actgraph", "actgraph_sketch", self._actgraph),
        ):
            if needs in rows and group not in without and (judge := appoint()):
                self._judges.append(judge)

    def weigh(self, rows: np.ndarray) -> Evidence:
        signals = self.rows.take(rows)
        own = signals["contest"]
        evidence = Evidence(rows, signals, own if self._heeds_confidence else np.zeros_like(own))
        evidence.prior_parts["confidence"] = doubt(evidence.contest)
        if self._heeds_confidence:
            evidence.scalars["confidence"] = np.column_stack(
                [evidence.prior, lead(own), entropy(own), signals["logit_level"]]
            )
        for judge in self._judges:
            judge(evidence)
        return evidence

    def in_blocks(self, size: int) -> Iterator[Evidence]:
        return map(self.weigh, numbered_blocks(size))

    def _probes(self) -> _Judge:
        trust = self.trust = ProbeTrust.of(self.rows.take(self.rows.sample))

        def judge(evidence: Evidence) -> None:
            own, views = evidence.signals["contest"], evidence.signals["probe_contests"]
            joint = evidence.probed = trust.joint_contest(own, views)
            if not self._heeds_confidence:
                joint = trust.joint_contest(evidence.contest, views)
            evidence.settle("probes", joint)

        return judge

    def _neighbours(self) -> _Judge:
        winners, doubts = self._of_every_row(
            lambda evidence: (evidence.winners, expit(doubt(evidence.contest)))
        )

        def judge(evidence: Evidence) -> None:
            signals = evidence.signals
            votes = _votes(signals, winners[signals["neighbours"]])
            their_doubt = doubts[signals["neighbours"]].mean(axis=1)
            nearness = signals["nearness"].mean(axis=1, dtype=np.float32)
            evidence.scalars["neighbours"] = np.column_stack([votes[:, 0], their_doubt, nearness])
            evidence.objections["neighbours"] = votes[:, 0] < 0.5
            evidence.settle("neighbours", evidence.contest + _NEIGHBOURS_SAY * np.log(votes + 0.05))

        return judge

    def _peers(self) -> _Judge:
        sample = self.rows.take(self.rows.sample)
        # A model that mostly disagrees, such as one with the wrong preprocessing, has no say.
        useful = (sample["peer_predicted"] == sample["predicted"][:, None]).mean(axis=0) > 0.3

        def judge(evidence: Evidence) -> None:
            signals, contest = evidence.signals, evidence.contest
            if useful.any():
                peers = signals["peer_predicted"][:, useful]
                votes = _votes(signals, peers)
                evidence.scalars["peers"] = votes[:, :1]
                evidence.objections["peers"] = (peers != signals["predicted"][:, None]).sum(axis=1)
                contest = contest + _PEERS_SAY * votes
            evidence.settle("peers", contest)

        return judge

    def _second_opinion(self) -> _Judge:
        def lesson(evidence: Evidence) -> tuple[np.ndarray, ...]:
            labels = self.rows.labels[evidence.rows]
            sureness = softmax(evidence.contest, axis=1).max(axis=1) ** 4
            weights = np.where(labels >= 0, _LABEL_WEIGHT, sureness) * (labels != NO_CLASS)
            return (
                np.where(labels >= 0, labels, evidence.winners),
                weights.astype(np.float32),
                evidence.signals["contenders"].max(axis=1),
            )

        targets, weights, last_contenders = self._of_every_row(lesson)
        classes = int(max(targets.max(), last_contenders.max())) + 1
        fitted = SecondOpinion(self.rows, targets, weights, classes)

        def judge(evidence: Evidence) -> None:
            opinion = fitted.contest(evidence.rows, evidence.signals)
            evidence.scalars["second_opinion"] = np.column_stack(
                [doubt(opinion), np.exp(opinion[:, 0])]
            )
            evidence.objections["second_opinion"] = opinion.argmax(axis=1) > 0
            evidence.settle("second_opinion", evidence.contest + _SECOND_OPINION_SAY * opinion)

        return judge

    def _attacks(self) -> _Judge:
        """In a pool that looks attacked, being sure and overturned counts against a prediction."""
        trust = self.trust
        assert trust

        def judge(evidence: Evidence) -> None:
            signals = evidence.signals
            assert evidence.probed is not None
            own, harsh = doubt(signals["contest"]), trust.harsh_doubt(signals)
            views = doubt(signals["probe_contests"][:, : len(trust.weights)].astype(np.float32))
            attacked = harsh - _ATTACK_SURENESS * own - _ATTACK_OFFSET
            prior = evidence.prior
            evidence.prior_parts["probes"] += trust.suspicion * np.maximum(attacked - prior, 0)
            evidence.scalars["probes"] = np.column_stack(
                [views * (trust.weights > 0), doubt(evidence.probed), harsh - own]
            )

        return judge

    def _appearance(self) -> _Judge:
        rows = self.rows
        look = LookOfBugs.of(
            rows.column("appearance", rows.sample),
            rows.column("appearance", np.flatnonzero(rows.bugs)),
            label_count=int((rows.labels != UNLABELLED).sum()),
        )

        def judge(evidence: Evidence) -> None:
            looks = evidence.scalars["appearance"] = evidence.signals["appearance"]
            evidence.prior_parts["appearance"] = (
                look.log_odds(looks, rows.bugs[evidence.rows])
                if look
                else np.zeros(len(looks), np.float32)
            )

        return judge

    def _actgraph(self) -> _Judge | None:
        def judge(evidence: Evidence) -> None:
            evidence.scalars["actgraph"] = np.log1p(evidence.signals["actgraph_summary"])

        self.wide_columns = self.rows.of_pool("actgraph_sketch").shape[1]
        return judge if self.wide_columns else None

    def _of_every_row(
        self, summarise: Callable[[Evidence], tuple[np.ndarray, ...]]
    ) -> list[np.ndarray]:
        """By the judges appointed so far."""
        parts = map(summarise, self.in_blocks(len(self.rows)))
        return [np.concatenate(each) for each in zip(*parts, strict=True)]


def _votes(signals: Signals, classes: np.ndarray) -> np.ndarray:
    """For each column of the contest, the share of these (rows, voters) classes that it gets."""
    votes = np.zeros(signals["contest"].shape, np.float32)
    for voter in classes.T:
        votes[:, : signals["contenders"].shape[1]] += signals["contenders"] == voter[:, None]
    return votes / classes.shape[1]
