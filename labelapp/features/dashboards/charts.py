"""The dashboard's series. `plots` lays them out."""

from typing import Any

import numpy as np

from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import Figures

POINTS = 300


def bug_curve(pick_is_bug: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels spent, and bugs found by then, at no more points than a chart can show."""
    spent = np.unique(np.linspace(0, len(pick_is_bug), POINTS + 1).round().astype(int))
    return spent, np.append(0, np.cumsum(pick_is_bug))[spent]


def chart_data(queue: Queue, figures: Figures) -> dict[str, Any] | None:
    is_bug, undecided = figures.pick_is_bug, figures.undecided
    if not len(is_bug) or not figures.accuracy:
        return None
    spent, found = bug_curve(is_bug)
    fewest, most = figures.bugs_to_find, figures.bugs_to_find + undecided
    rauc = [(n, figures.rauc_at(n)) for n in spent[1:].tolist()]
    return {
        "spent": spent.tolist(),
        "found": found.tolist(),
        "ideal": {
            "low": np.minimum(spent, fewest).tolist(),
            "high": np.minimum(spent, most).tolist(),
        },
        "random": _random_rate(figures),
        "rauc": [{"n": n, "low": each.low, "high": each.high} for n, each in rauc if each],
        "retrains": _retrains(queue, figures),
    }


def _random_rate(figures: Figures) -> dict[str, Any]:
    """Bugs per label in a random order of the images that this queue could have picked."""
    population = figures.pickable
    found, total = figures.bugs_to_find, figures.bug_total
    assert total
    found_elsewhere = (figures.bugs or 0) - found
    rate, low, high = (
        (bugs - found_elsewhere) / population for bugs in (total.estimate, total.low, total.high)
    )
    basis = "estimate" if figures.undecided else "exact"
    return {"basis": basis, "rate": rate, "low": low, "high": high}


def _retrains(queue: Queue, figures: Figures) -> list[dict[str, int]]:
    """How many picks had been served when each ranker after the first took over."""
    rankers = queue.rankers.filter(served_before__gt=0).order_by("version")
    positions = figures.pick_positions
    return [
        {"version": version, "n": int(np.searchsorted(positions, served))}
        for version, served in rankers.values_list("version", "served_before")
    ]
