"""The guarantees that a version lost or gained against its parent."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from labelapp.features.robustness.findings import Finding, Status


@dataclass(frozen=True)
class Change:
    finding: Finding
    epsilon: float  # the larger of the two guarantees


@dataclass
class Changes:
    compared: int = 0  # images that both checks have finished with
    now_broken: list[Change] = field(default_factory=list)
    now_undecided: list[Change] = field(default_factory=list)
    gained: list[Change] = field(default_factory=list)
    # Of the runs that both models had, on the same image at the same ε.
    shared_runs: int = 0
    from_templates: int = 0
    seconds: float = 0
    parent_seconds: float = 0

    @property
    def repaired(self) -> int:
        """The gains where the parent was broken. It may only have lacked time for the others."""
        return sum(
            each.finding.before.is_broken_at(each.epsilon)
            for each in self.gained
            if each.finding.before
        )


def changes_in(findings: Sequence[Finding]) -> Changes:
    changes = Changes()
    for finding in findings:
        now, before = finding.now, finding.before
        if before is None or before.is_pending or now.is_pending:
            continue
        changes.compared += 1
        had, has = before.proved_to or 0, now.proved_to or 0
        if has > had:
            changes.gained.append(Change(finding, has))
        elif has < had:
            lost = changes.now_broken if now.at(had) == Status.BROKEN else changes.now_undecided
            lost.append(Change(finding, had))
        took = {each.epsilon: each.seconds for each in before.attempts}
        for attempt in now.attempts:
            if attempt.epsilon in took:
                changes.shared_runs += 1
                changes.from_templates += attempt.from_template
                changes.seconds += attempt.seconds
                changes.parent_seconds += took[attempt.epsilon]
    return changes
