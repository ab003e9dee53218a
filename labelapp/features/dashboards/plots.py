"""The charts of the dashboard, the report and a replay."""

from typing import Any

from labelapp.features.dashboards.replays import Comparison
from labelapp.web.plots import Axis, Plot, Series, line_plot

_BUGS = Axis("Bugs found")


def bugs_plot(charts: dict[str, Any] | None) -> Plot | None:
    if not charts:
        return None
    spent, found, ideal, random = (charts[key] for key in ("spent", "found", "ideal", "random"))
    at_random, low, high = ([n * random[key] for n in spent] for key in ("rate", "low", "high"))
    best = "Ideal" if ideal["low"][-1] == ideal["high"][-1] else "Ideal, at most"
    chance = "Random" if random["basis"] == "exact" else "Random, estimated"
    series = [
        Series("This queue", "bugs", spent, found),
        Series(best, "ideal", spent, ideal["high"]),
        Series(chance, "random", spent, at_random, band=(low, high)),
    ]
    retrains = [each["n"] for each in charts["retrains"]]
    return line_plot(series, Axis("Labels on ranked picks"), _BUGS, marks=retrains)


def rauc_plot(charts: dict[str, Any] | None) -> Plot | None:
    if not charts or not charts["rauc"]:
        return None
    n, low, high = ([point[key] for point in charts["rauc"]] for key in ("n", "low", "high"))
    series = [Series("At least", "auto", n, low, (low, high)), Series("At most", "ideal", n, high)]
    if low == high:
        series = [Series("This queue", "auto", n, low)]
    quality = Axis("RAUC", "{:.2f}".format, finest_step=0, end=1)
    return line_plot(series, Axis("Labels on ranked picks"), quality)


def replay_plot(replay: Comparison | None) -> Plot | None:
    if not replay or not replay.curves:
        return None
    series = [Series(each.title, each.method, each.spent, each.found) for each in replay.curves]
    spent = max((each.spent for each in replay.curves), key=max)
    spent = sorted({*spent, min(spent[-1], replay.bugs)})
    ideal = Series("Ideal", "ideal", spent, [min(n, replay.bugs) for n in spent])
    return line_plot([*series, ideal], Axis("Labels spent"), _BUGS)
