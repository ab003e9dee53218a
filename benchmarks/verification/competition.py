"""How many properties are decided within the limit."""

import statistics

from benchmarks.common.tables import table
from benchmarks.verification import runs
from benchmarks.verification.instances import GROUPS, L2, Instance


def contradictions(answers: list[tuple[Instance, runs.Run]]) -> list[str]:
    return [
        f"{instance}: {run.answer}, but published as {instance.published}"
        for instance, run in answers
        if run.is_decided and instance.published not in (run.answer, "unknown")
    ]


def decided(answers: list[tuple[Instance, runs.Run]]) -> str:
    rows = []
    for group in GROUPS:
        own = [(instance, run) for instance, run in answers if instance.group == group]
        if done := [(instance, run) for instance, run in own if run.is_decided]:
            seconds = [run.seconds for _, run in done]
            rows.append(
                [
                    group.title,
                    f"{group.limit:g} s",
                    f"{len(done)} of {len(own)}",
                    str(group.target),
                    str(sum(instance.published != "unknown" for instance, _ in own)),
                    str(sum(instance.published == "unknown" for instance, _ in done)),
                    f"{statistics.median(seconds):.1f} s, {max(seconds):.0f} s",
                ]
            )
    header = ["Networks", "Limit", "Decided", "Target", "Any tool in 2021", "Ours alone"]
    return table([*header, "Median, longest"], rows)


def compared_with_marabou(answers: list[tuple[Instance, runs.Run]]) -> str:
    pairs = [(run, runs.marabou(instance)) for instance, run in answers if instance.group == L2]
    both = [pair for pair in pairs if all(run.is_decided for run in pair)]
    rows = [
        [
            name,
            f"{sum(pair[side].is_decided for pair in pairs)} of {len(pairs)}",
            f"{sum(pair[side].seconds for pair in pairs):.0f} s",
            f"{sum(pair[side].seconds for pair in both):.1f} s",
        ]
        for side, name in enumerate(("Ours", "Marabou"))
    ]
    return table(
        ["MNIST_L2", "Decided", "Time in all", f"On the {len(both)} that both decide"], rows
    )
