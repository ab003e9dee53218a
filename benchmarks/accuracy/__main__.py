"""Measures the dashboard's estimates, and writes summaries into docs/benchmarks.md."""

import argparse

from benchmarks.accuracy import audits, samples, stopping
from benchmarks.accuracy.queues import generated_pool
from benchmarks.accuracy.resnet import resnet_pool
from benchmarks.common.data import HALVES
from benchmarks.common.page import Tables, publish
from benchmarks.common.tables import table, titled

RUNS = 500
ERRORS = (0.01, 0.08, 0.3)


def audit_table(half: str) -> Tables:
    pools = {f"{error:.0%}": generated_pool(100_000, error) for error in ERRORS}
    unclear = generated_pool(100_000, 0.08, cannot_tell=0.2)
    pools["8%, and a fifth cannot be told (100 runs)"] = unclear
    rows = []
    for name, pool in pools.items():
        held, *shares = audits.measure(pool, audits=300, runs=100 if pool is unclear else RUNS)
        rows.append([name, f"{held:.1%}", *map(_points, shares)])
    return Tables(table(["True error", "Held at every look", "Mean width", "Widest", "Bias"], rows))


def width_table(half: str) -> Tables:
    rows, other_rows = [], []
    others = samples.OTHER_ALLOCATIONS
    for labelled in (0, 500):
        for labels in (200, 500, 1000):
            ours, uniform, *rest = (
                samples.measure(
                    resnet_pool(half, labelled),
                    each,
                    labels=labels,
                    labelled=labelled,
                    runs=_runs(each),
                )
                for each in (samples.design, samples.uniform, *others.values())
            )
            ratios = [f"{each.width / uniform.width:.2f}" for each in (ours, *rest)]
            sizes = [f"{labelled:,}", f"{labels:,}"]
            widths = map(_points, (ours.planned, ours.width, uniform.width))
            rows.append([*sizes, f"{ours.coverage:.1%}", *widths, f"**{ratios[0]}**"])
            other_rows.append([*sizes, *ratios[1:]])
    header = ["Labels before", "Sample", "Held", "Planned width", "Width", "Uniform", "Ratio"]
    other_ratios = table([*header[:2], *others], other_rows)
    return Tables(table(header, rows), titled("The ratio under other allocations", other_ratios))


def hard_case_table(half: str) -> Tables:
    cases = {
        "0.2% error: most strata show no bug": (generated_pool(5000, 0.002), 0.0),
        "30% error": (generated_pool(5000, 0.3), 0.0),
        "8%, and a useless ranking": (generated_pool(5000, 0.08, separation=0), 0.0),
        "8%, and the bugs ranked last": (generated_pool(5000, 0.08, separation=-2), 0.0),
        "8%, and a fifth cannot be told": (generated_pool(5000, 0.08, cannot_tell=0.2), 0.0),
        "8%, and a third of the bugs are skipped": (generated_pool(5000, 0.08), 1 / 3),
    }
    rows = []
    for name, (pool, skipped) in cases.items():
        ours, uniform = (
            samples.measure(pool, each, labels=500, runs=_runs(each), skipped_bugs=skipped)
            for each in (samples.design, samples.uniform)
        )
        rows.append([name, f"{ours.coverage:.1%}", _points(ours.width), _points(uniform.width)])
    return Tables(table(["Pool", "Held", "Width", "Uniform"], rows))


def forecast_table(half: str) -> Tables:
    pools = {"ResNet-20": resnet_pool(half, 1100)}
    pools |= {f"Generated, {error:.0%} error": generated_pool(20_000, error) for error in ERRORS}
    rows = [[name, *stopping.forecasts(pool, range(50, 1001, 50))] for name, pool in pools.items()]
    header = ["Pool", "Truth", "Range", "Held", "Error (bias)", "Repeating the last 100"]
    return Tables(table(header, rows))


def left_table(half: str) -> Tables:
    cases = [("ResNet-20", resnet_pool(half, 1100), labels) for labels in (300, 1000)]
    cases += [
        (f"Generated, {each:.0%} error", generated_pool(100_000, each), 5000) for each in ERRORS
    ]
    left, saved = [], []
    for name, pool, labels in cases:
        cells = stopping.left_and_saved(pool, labels, RUNS)
        left.append(["Bugs left", name, f"{labels:,}", *cells[0]])
        saved.append(["Labels saved", name, f"{labels:,}", *cells[1]])
    header = ["Figure", "Pool", "Labels", "Truth", "Range", "Held", "Error (bias)", "Given"]
    legend = f"Given is the share of {RUNS} runs that show one number. The error is over those."
    return Tables(details=f"{table(header, left + saved)}\n\n{legend}")


def _runs(allocation: samples.Allocation) -> int:
    """Coverage needs more runs than a mean width, and only the product's is reported."""
    return 2000 if allocation is samples.design else 300


def _points(share: float) -> str:
    return f"{100 * share:.2f}"


PARTS = {
    "audits": audit_table,
    "sign-off": width_table,
    "hard-cases": hard_case_table,
    "next": forecast_table,
    "left": left_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--half", choices=HALVES, default="pool", help="tune on validation")
    options = parser.parse_args()
    for part in options.parts:
        tables = PARTS[part](options.half)
        print(tables, end="\n\n", flush=True)
        if options.half == "pool":
            publish(part, tables)


if __name__ == "__main__":
    main()
