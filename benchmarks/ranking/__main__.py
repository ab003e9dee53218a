"""Ranks many models' pools by every method. Results are cached, so a stopped run resumes.

Summaries go into docs/benchmarks.md. Each part is also printed in full, and saved in the cache.
"""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.common import cache
from benchmarks.common.data import DATA_VARIABLE, HALVES, data_folder
from benchmarks.common.page import PAGE, publish
from benchmarks.ranking import cold_start, costs, defaults, paper, sensitivity, timing
from benchmarks.ranking.catalogue import SUBJECTS
from benchmarks.ranking.plan import SEEDS, Plan
from benchmarks.ranking.scoring import FEW_MUTANTS, Mutants
from prioritization.errors import InputError
from prioritization.ranking.methods import METHODS

PARTS = {
    "subjects": defaults.every_subject,
    "photographs": defaults.photographs,
    "ablation": defaults.ablation,
    "costs": costs.costs,
    "cold-start": cold_start.cold_start,
    "table3": paper.table3,
    "table4": paper.table4,
    "table5": timing.table5,
    "sensitivity": sensitivity.sensitivity,
}
_ABOUT_AUTO = ("subjects", "photographs", "ablation", "costs")
_PLOTTED_ON_THE_PAGE = "cold-start"


def main(argv: list[str] | None = None) -> None:
    arguments = _arguments(argv)
    os.environ[DATA_VARIABLE] = str(arguments.data)
    # The validation halves are for tuning, which must never see a held-out subject.
    subjects = [name for name, x in SUBJECTS.items() if arguments.half == "pool" or not x.held_out]
    plan = Plan(
        arguments.half,
        tuple(name for name in subjects if name in arguments.subjects),
        tuple(name for name in METHODS if name in arguments.methods),
        arguments.seeds,
        Mutants(arguments.input_mutants, arguments.model_mutants),
        arguments.retime,
    )
    # The page's prose describes the default run, so other runs must not write into it.
    publishes = plan == Plan(methods=plan.methods, retime=plan.retime)
    cache.FOLDER.mkdir(parents=True, exist_ok=True)
    for part in arguments.only:
        if part in _ABOUT_AUTO and "auto" not in plan.methods:
            print(f"Skipped {part}, which is about auto.", file=sys.stderr)
            continue
        if part not in _ABOUT_AUTO and not plan.paper_subjects:
            print(f"Skipped {part}, which is about the paper's subjects.", file=sys.stderr)
            continue
        print(f"## {part}\n", flush=True)
        folder = PAGE.parent if publishes and part == _PLOTTED_ON_THE_PAGE else cache.FOLDER
        tables = PARTS[part](plan, folder / "images")
        print(f"{tables}\n", flush=True)
        (cache.FOLDER / f"{part}.md").write_text(f"{tables}\n", "utf-8")
        if publishes:
            publish(part, tables)
    print(f"The full tables and their plots are in {cache.FOLDER}.", file=sys.stderr)
    if publishes:
        print(f"The summaries are in {PAGE}.", file=sys.stderr)


def _arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ranking", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=data_folder())
    add("--half", choices=HALVES, default="pool", help="tune on validation only")
    for flag, name, choices in (
        ("--only", "PART", PARTS),
        ("--methods", "METHOD", METHODS),
        ("--subjects", "SUBJECT", SUBJECTS),
    ):
        add(flag, nargs="+", metavar=name, choices=choices, default=choices, help="of %(choices)s")
    add("--seeds", type=int, default=SEEDS)
    for kind, count in zip(("input", "model"), FEW_MUTANTS, strict=True):
        add(f"--{kind}-mutants", type=int, default=count, metavar="N", help="for each PRIMA rule")
    add("--retime", action="store_true", help="measure times again, rather than use cached ones")
    arguments = parser.parse_args(argv)
    if min(arguments.seeds, arguments.input_mutants, arguments.model_mutants) < 1:
        parser.error("--seeds and the counts of mutants must be at least 1")
    if not all((arguments.data / name).is_dir() for name in ("images", "models")):
        parser.error(f"{arguments.data} has no images and models folders: give --data")
    return arguments


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        raise SystemExit(f"Error: {error}") from error
    except KeyboardInterrupt:
        raise SystemExit(130) from None
