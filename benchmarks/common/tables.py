"""Markdown tables of figures that come one for each seed."""

from collections.abc import Iterable, Sequence

import numpy as np


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def titled(title: str, body: str) -> str:
    return f"### {title}\n\n{body}"


def mean_of(cells: Iterable[np.ndarray]) -> np.ndarray:
    """The mean over cells, still by seed."""
    return np.mean(list(cells), axis=0)


def spread(by_seed: np.ndarray, published: float | None = None, *, best: bool = False) -> str:
    """The mean, the standard deviation over seeds, and the paper's figure in brackets."""
    text = f"**{by_seed.mean():.3f}**" if best else f"{by_seed.mean():.3f}"
    if len(by_seed) > 1:
        text += f" ±{by_seed.std(ddof=1):.3f}"
    return text if published is None else f"{text} ({published:.3f})"


def compared(
    figures: Sequence[np.ndarray], published: Sequence[float | None] | None = None
) -> list[str]:
    """With the best in bold, ties included."""
    means = [round(float(by_seed.mean()), 3) for by_seed in figures]
    return [
        spread(by_seed, paper, best=mean == max(means))
        for by_seed, paper, mean in zip(
            figures, published or [None] * len(means), means, strict=True
        )
    ]
