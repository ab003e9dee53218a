"""Photographs at camera size: what they cost, and whether the shortcuts change a prediction."""

import argparse

from benchmarks.camera import agreement, costs

PARTS = {"costs": costs.report, "agreement": agreement.report}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--images", type=int, default=150, help="at least 48, for a gallery page")
    options = parser.parse_args()
    for part in options.parts:
        print(PARTS[part](options.images), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
