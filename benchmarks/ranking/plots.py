"""Plots by method. Each function saves a PNG and returns the Markdown that shows it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from prioritization.ranking.methods import METHODS

# Okabe and Ito's palette, which most colour-blind readers can tell apart.
_COLOURS = {
    "auto": "#000000",
    "actgraph": "#D55E00",
    "deepgini": "#0072B2",
    "mcp": "#56B4E9",
    "dsa": "#CC79A7",
    "act": "#E69F00",
    "prima": "#009E73",
}
_OTHER_COLOUR = "#AAAAAA"


def bars(path: Path, groups: Mapping[str, Mapping[str, np.ndarray]], title: str) -> str:
    """`groups` hold a figure for each seed, by method. Whiskers span the seeds."""
    figure = Figure((10, 3.6), layout="constrained")
    axes = figure.subplots()
    methods = list(next(iter(groups.values())))
    width = 0.8 / len(methods)
    for place, name in enumerate(methods):
        values = np.array([group[name] for group in groups.values()])
        mean = values.mean(axis=1)
        axes.bar(
            np.arange(len(groups)) + (place + 0.5) * width - 0.4,
            mean,
            width,
            yerr=np.abs([mean - values.min(axis=1), values.max(axis=1) - mean]),
            color=_COLOURS.get(name, _OTHER_COLOUR),
            ecolor="#666666",
            label=METHODS[name].title,
        )
    axes.set_xticks(range(len(groups)), list(groups))
    axes.set(ylim=(0, 1.02), ylabel=title)
    return _save(figure, path, title)


def lines(
    path: Path,
    panels: Mapping[str, Mapping[str, ArrayLike]],
    steps: Sequence[int],
    x_title: str,
    y_title: str,
) -> str:
    """`panels` hold (steps, seeds) figures, by method. Bands span the seeds."""
    figure = Figure((12, 3.4), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, panel) in zip(row, panels.items(), strict=True):
        for name, figures in panel.items():
            values, colour = np.asarray(figures), _COLOURS.get(name, _OTHER_COLOUR)
            axes.plot(steps, values.mean(axis=1), color=colour, label=METHODS[name].title)
            axes.fill_between(steps, values.min(1), values.max(1), color=colour, alpha=0.15, lw=0)
        axes.set(title=title, xlabel=x_title)
    row[0].set_ylabel(y_title)
    return _save(figure, path, f"{y_title} against {x_title.lower()}")


def _save(figure: Figure, path: Path, description: str) -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
    return f"![{description}]({path.parent.name}/{path.name})"
