"""Measures the suspect labels and the training picks, and writes them into docs/benchmarks.md."""

import argparse

from benchmarks.common.data import HALVES
from benchmarks.common.page import publish
from benchmarks.fixing import suspects, training


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fixing", description=__doc__)
    parser.add_argument("part", choices=("suspects", "training"))
    parser.add_argument("--half", choices=HALVES, default="pool", help="of the suspects")
    options = parser.parse_args()
    tables = suspects.measured(options.half) if options.part == "suspects" else training.measured()
    print(tables)
    if options.half == "pool":
        publish(options.part, tables)


if __name__ == "__main__":
    main()
