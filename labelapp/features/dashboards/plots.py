"""Lays out line charts for templates/dashboards/plot.html, which draws them without a script."""

from typing import Any

from labelapp.features.dashboards.replays import Comparison
from labelapp.web.plots import Plot, Series, _plot


def bugs_plot(charts: dict[str, Any] | None) -> Plot | None:
    if not charts:
        return None
    spent, ideal, random = charts["spent"], charts["ideal"], charts["random"]
    is_known = ideal["low"][-1] == ideal["high"][-1]
    basis = "computed" if random["basis"] == "exact" else "estimated"
    series = [
        Series("This queue", "auto", spent, charts["found"]),
        Series("Ideal" if is_known else "Ideal, at most", "ideal", spent, ideal["high"]),
        Series(f"Random ({basis})", "random", spent, [n * random["rate"] for n in spent]),
    ]
    return _plot(series, "Ranked picks", "Bugs found")


def rauc_plot(charts: dict[str, Any] | None) -> Plot | None:
    if not charts or not charts["rauc"]:
        return None
    n, low, high = ([point[key] for point in charts["rauc"]] for key in ("n", "low", "high"))
    series = [Series("At least", "auto", n, low), Series("At most", "ideal", n, high)]
    return _plot(series, "n", "RAUC-n", y_step=0.2)


def replay_plot(replay: Comparison | None) -> Plot | None:
    if not replay or not replay.curves:
        return None
    end = max(curve.picks for curve in replay.curves)
    corner = min(end, replay.bugs)
    series = [Series(each.title, each.method, each.spent, each.found) for each in replay.curves]
    ideal = Series("Ideal", "ideal", [0, corner, end], [0, corner, corner])
    return _plot([*series, ideal], "Labels spent", "Bugs found")
