"""Measures how often a theme shows a planted blind spot, and writes it into docs/benchmarks.md."""

import argparse

import numpy as np

from benchmarks.common.data import HALVES
from benchmarks.common.page import Tables, publish
from benchmarks.common.tables import table
from benchmarks.ranking.datasets import labelled
from benchmarks.ranking.scoring import with_stage
from benchmarks.themes.labelling import first_labels
from benchmarks.themes.plants import PLANTS, Plant, Planted, columns_of, planted
from prioritization.exploring.themes import find_themes
from prioritization.labels import UNLABELLED, is_bug
from prioritization.ranking.methods import METHODS
from prioritization.signals.store import Signals, concatenate

THEMES, TYPICAL, ENOUGH = 5, 20, 16
BLIND_FROM = 0.25  # A plant on which the model errs less often is no blind spot.


def best_of_five(signals: Signals, case: Planted) -> int:
    """Of the blind spot's images, the most among any large theme's most typical."""
    found = first_labels(signals, case.truth)
    labels = found["labels"]
    themes = find_themes(signals, labels, found["chances"])
    bugs = np.where(labels == UNLABELLED, found["chances"], is_bug(labels, signals["predicted"]))
    largest = sorted(range(themes.count), key=lambda n: -bugs[themes.number == n].sum())[:THEMES]
    return max((int(case.inside[themes.members(n)[:TYPICAL]].sum()) for n in largest), default=0)


def skirts(half: str) -> Planted:
    """The blind spot that `groups` came with."""
    images, truth = labelled("groups", half)
    signals: Signals = {}
    for stage in METHODS["auto"].stages:
        signals = with_stage(signals, stage, "groups", half, images)
    return Planted(signals, truth, columns_of("clothing", half)["garment"] == "skirt", images)


def whole(halves: list[Planted]) -> Planted:
    """The pool as a user would upload it."""
    signals, *arrays = zip(*halves, strict=True)
    return Planted(concatenate(list(signals)), *map(np.concatenate, arrays))


def measured(half: str) -> Tables:
    def hits(case: Planted) -> list[int]:
        return [best_of_five(each, case) for each in (case.embedded(), case.signals)]

    found: dict[Plant, list[int]] = {}
    details = []
    for plant in (each for each in PLANTS if half == "pool" or not each.held_out):
        case = planted(plant, half)
        if case.error_inside >= BLIND_FROM:
            found[plant] = hits(case)
        details.append([*plant, f"{case.error_inside:.0%}", *map(str, found.get(plant, "--"))])
    kinds = {x.kind.capitalize(): [p for p in found if p.kind == x.kind] for x in found}
    groups = kinds | {"All": list(found), "Kept out of tuning": [x for x in found if x.held_out]}
    real = {"Skirts, in `groups`": skirts(half)}
    if half == "pool":
        both = whole([skirts("validation"), *real.values()])
        real[f"Skirts, in all {len(both.truth):,} images, the tuning half included"] = both
    rows = [[x, *(f"{n} of its {TYPICAL} images" for n in hits(case))] for x, case in real.items()]
    for title, plants in groups.items():
        counts = (sum(found[each][column] >= ENOUGH for each in plants) for column in (0, 1))
        rows.append([title, *(f"{count} of {len(plants)} found" for count in counts)])
    columns = ["With the encoder", "Without"]
    header = ["Head", "Kind", "Images", "Error on them", *columns]
    return Tables(table(["Blind spot", *columns], rows), table(header, details))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.themes", description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="pool", help="tune on validation")
    half = parser.parse_args().half
    print(tables := measured(half))
    if half == "pool":
        publish("themes", tables)


if __name__ == "__main__":
    main()
