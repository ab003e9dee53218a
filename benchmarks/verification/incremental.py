"""An altered network from its parent's template, against the same network from scratch."""

from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks.common.tables import table
from benchmarks.verification import runs
from benchmarks.verification.instances import GROUPS, INT8, Instance
from prioritization.robustness.verdicts import Order


@dataclass(frozen=True)
class Trial:
    instance: Instance
    alteration: str
    scratch: runs.Run
    incremental: dict[Order, runs.Run]

    @property
    def is_contradiction(self) -> bool:
        answers = {run.answer for run in (self.scratch, *self.incremental.values())}
        return answers >= {"sat", "unsat"}


def trials(instance: Instance) -> list[Trial]:
    parent = runs.original(instance)
    if not parent.is_decided or parent.nodes == 1:
        return []
    return [_trial(instance, alteration) for alteration in instance.group.alterations]


def _trial(instance: Instance, alteration: str) -> Trial:
    scratch = runs.altered(instance, alteration, Order.GREEDY, incremental=False)
    # A proof must close every leaf, so only a counterexample can come sooner in another order.
    if scratch.answer == "sat":
        other = runs.altered(instance, alteration, Order.BALANCED, incremental=False)
        scratch = min(scratch, other, key=lambda run: run.seconds)
    planned = {each: runs.altered(instance, alteration, each, incremental=True) for each in Order}
    return Trial(instance, alteration, scratch, planned)


def speed_ups(every: list[Trial]) -> str:
    parts = {
        f"{group.title}, {name if name == INT8 else f'{name}% pruned'}": [
            trial for trial in every if (trial.instance.group, trial.alteration) == (group, name)
        ]
        for group in GROUPS
        for name in group.alterations
    }
    rows = [_row(title, some) for title, some in {**parts, "All": every}.items() if some]
    header = ["Alteration", "Runs", "Same verdict", "Only from the template", "Only from scratch"]
    return table([*header, "Greedy", "Balanced", "Least"], rows)


def _row(title: str, some: list[Trial]) -> list[str]:
    pairs = [(trial.scratch, run) for trial in some for run in trial.incremental.values()]
    greedy = [(trial.scratch, trial.incremental[Order.GREEDY]) for trial in some]
    means = (
        geometric_mean(trial.scratch.seconds / trial.incremental[order].seconds for trial in some)
        for order in Order
    )
    return [
        title,
        str(len(some)),
        str(sum(scratch.answer == run.answer for scratch, run in greedy)),
        str(sum(run.is_decided and not scratch.is_decided for scratch, run in greedy)),
        str(sum(scratch.is_decided and not run.is_decided for scratch, run in greedy)),
        *(f"{mean:.1f}x" for mean in means),
        f"{min(scratch.seconds / run.seconds for scratch, run in pairs):.1f}x",
    ]
