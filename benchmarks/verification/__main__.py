"""`python -m benchmarks.verification`. Results are cached, so a run resumes where one stopped."""

import argparse
import os
import sys
from pathlib import Path

import torch

from benchmarks.common.data import DATA_VARIABLE
from benchmarks.verification import competition, incremental, runs
from benchmarks.verification.instances import GROUPS, instances

PARTS = ("competition", "marabou", "incremental")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verification", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    titles = [group.title for group in GROUPS]
    parser.add_argument("--networks", nargs="+", choices=titles, default=titles)
    parser.add_argument("--data", type=Path, help="the folder with models/ and verification/")
    arguments = parser.parse_args()
    if arguments.data:
        os.environ[DATA_VARIABLE] = str(arguments.data)
    # One thread for each verifier, which leaves the second core to another part.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

    answers = []
    for instance in instances():
        if instance.group.title in arguments.networks:
            answers.append((instance, run := runs.original(instance)))
            print(
                f"{instance}: {run.answer}, {run.seconds:.1f} s, {run.nodes} nodes", file=sys.stderr
            )
    faults = competition.contradictions(answers)
    if "competition" in arguments.parts:
        print(competition.decided(answers), end="\n\n", flush=True)
    if "marabou" in arguments.parts:
        print(competition.compared_with_marabou(answers), end="\n\n", flush=True)
    if "incremental" in arguments.parts:
        trials = [trial for instance, _ in answers for trial in incremental.trials(instance)]
        print(incremental.speed_ups(trials), end="\n\n")
        faults += [
            f"{x.instance} at {x.alteration}: both sat and unsat"
            for x in trials
            if x.is_contradiction
        ]
    print(*faults or ["No verdict contradicts another."], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
