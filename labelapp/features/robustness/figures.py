"""A check's figures. Images still to do count as undecided, so none favours the quick ones."""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from labelapp.core.labeling.models import Purpose
from labelapp.features.robustness.changes import Changes, changes_in
from labelapp.features.robustness.findings import Finding, ImageRobustness, Status, findings_of
from labelapp.features.robustness.models import RobustnessCheck
from prioritization.robustness.verdicts import Verdict

_TREE_STARTS = (1, 2, 10, 100, 1000, 10_000)


@dataclass(frozen=True)
class Level:
    """Images by their status at one ε."""

    epsilon: float
    proved: int
    undecided: int
    broken: int

    @property
    def low(self) -> float:
        return self.proved / self._images

    @property
    def high(self) -> float:
        return (self.proved + self.undecided) / self._images

    @property
    def _images(self) -> int:
        return self.proved + self.undecided + self.broken


@dataclass(frozen=True)
class TreeSizes:
    """Runs of the verifier whose tree has from `least` to `most` nodes."""

    least: int
    most: int | None
    verified: int
    falsified: int
    undecided: int

    @property
    def runs(self) -> int:
        return self.verified + self.falsified + self.undecided


@dataclass(frozen=True)
class Figures:
    findings: list[Finding]
    images: int
    left_out: int  # their labels are disputed or withdrawn
    misclassified: int
    pending: int
    found_by_rank: int
    levels: list[Level]  # at 0, and wherever a count changes
    tree_images: int
    trees: list[TreeSizes]
    changes: Changes | None
    parent_levels: list[Level]  # on the same images; empty without `changes`


def figures_of(check: RobustnessCheck) -> Figures | None:
    """None once the model's spec has changed under the check."""
    if check.is_outdated:
        return None
    findings = findings_of(check)
    results = [each.now for each in findings]
    # With several workers quick images overtake slow ones, so stop at the first that is not done.
    in_order = [each for each in takewhile(lambda s: not s.is_pending, results) if each.is_right]
    has_parent = check.parent_name and not (check.parent and check.parent.is_outdated)
    parents = [each.before for each in findings if each.before] if has_parent else []
    return Figures(
        findings=findings,
        images=len(findings),
        left_out=check.size - len(findings),
        misclassified=sum(each.is_misclassified for each in results),
        pending=sum(each.is_pending for each in results),
        found_by_rank=sum(each.label.purpose == Purpose.RANKED for each in findings),
        levels=levels_of(results, check.epsilons),
        tree_images=len(in_order),
        trees=_tree_sizes(in_order),
        changes=changes_in(findings) if has_parent else None,
        parent_levels=levels_of(parents, check.epsilons),
    )


def levels_of(results: Sequence[ImageRobustness], epsilons: Sequence[float]) -> list[Level]:
    if not results:
        return []
    # A right answer that only ties with another class is broken at 0.
    proofs = sorted(each.proved_to or 0.0 for each in results if each.at(0) == Status.PROVED)
    breaks = sorted(each.broken_from for each in results if each.broken_from is not None)
    levels = []
    for epsilon in sorted({0.0, *epsilons, *proofs, *breaks}):
        proved = len(proofs) - bisect.bisect_left(proofs, epsilon)
        broken = bisect.bisect_right(breaks, epsilon)
        levels.append(Level(epsilon, proved, len(results) - proved - broken, broken))
    return levels


def _tree_sizes(results: Sequence[ImageRobustness]) -> list[TreeSizes]:
    bins: list[Counter[str]] = [Counter() for _ in _TREE_STARTS]
    for robustness in results:
        for attempt in robustness.attempts:
            bins[bisect.bisect_right(_TREE_STARTS[1:], attempt.nodes)][attempt.verdict] += 1
    while bins and not bins[-1]:
        bins.pop()
    ends = (*(start - 1 for start in _TREE_STARTS[1:]), None)
    return [
        TreeSizes(
            least,
            most,
            verified=runs[Verdict.VERIFIED],
            falsified=runs[Verdict.FALSIFIED],
            undecided=runs[Verdict.TIMEOUT] + runs[Verdict.UNKNOWN],
        )
        for least, most, runs in zip(_TREE_STARTS, ends, bins, strict=False)
    ]
