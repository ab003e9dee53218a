"""Turns a column's cells into the few values by which images are grouped."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal

import numpy as np

from prioritization.exchange.cell_values import (
    Ambiguous,
    counted_dates,
    dates_of,
    numbers_of,
    without_time,
)

NO_VALUE = "(no value)"
RANGES = 6
FEW_VALUES = 12  # So many numbers stay as they are, and twice as many if they are whole.

Kind = Literal["text", "number", "date"]

_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none"}
_WORD, _MOST_WORDS = re.compile(r"[^\W\d]{2}"), 0.1  # such as "unknown" or "#DIV/0!"
# Numbers under a heading that ends so are names, and no amounts.
_NAMING = re.compile(
    r"(?<![a-z])(id|code|no|nr|num|number|serial|sku|zip|version|batch|lot|wafer|camera|sensor"
    r"|device|machine|line|station|site|store|plant|operator|patient|user)[\W_]*$|#"
)
# Under such a heading, numbers may count days or seconds.
_DATING = re.compile(
    r"(?<![a-z])(date|datetime|timestamp|datum|fecha)(?![a-z])"
    r"|(?<![a-z])(day|taken|captured|created|[a-z]+ed[\W_]+(at|on))[\W_]*$"
)
_PERIODS: tuple[tuple[int, Callable[[date], str]], ...] = (  # each with the most that read well
    (14, date.isoformat),
    (14, lambda day: f"Week of {day - timedelta(day.weekday())}"),
    (24, lambda day: day.isoformat()[:7]),
)


@dataclass(frozen=True)
class Column:
    codes: np.ndarray  # by image, an index into `values`
    values: Sequence[str]  # in their natural order
    kind: Kind = "text"
    doubt: str = ""  # why what looks like numbers or dates was left as text


def binned(heading: str, texts: Sequence[str], codes: np.ndarray) -> Column:
    """`codes` has each image's index into `texts`. An empty text is no value."""
    used, codes = np.unique(codes, return_inverse=True)
    texts = [texts[at] for at in used.tolist()]
    others = _others_among_amounts(texts)
    is_given = np.array([text not in others for text in texts], bool)
    given, doubt = [text for text in texts if text not in others], ""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).casefold()
    is_amounts, is_dating = given and not _NAMING.search(words), _DATING.search(words)

    def column(kind: Kind, names: Sequence[str], keys: Sequence[float]) -> Column:
        ordered = [names[at] for at in np.argsort(keys, kind="stable").tolist()]
        name_of = dict(zip(given, names, strict=True)) | others
        every = [name_of[text] for text in texts]
        return _coded(every, [*ordered, *sorted(others.values())], codes, kind, "")

    try:
        if is_amounts and (days := dates_of(given) or (is_dating and counted_dates(given))):
            return column("date", _periods(days), [day.toordinal() for day in days])
    except Ambiguous as error:
        texts, doubt = list(map(without_time, texts)), str(error)
    try:
        if is_amounts and (numbers := numbers_of(given)):
            counts = np.bincount(codes)[is_given]
            return column("number", _ranges(np.array(numbers), counts) or given, numbers)
    except Ambiguous as error:
        doubt = str(error)
    names = [text or NO_VALUE for text in texts]
    return _coded(names, sorted(names, key=_natural), codes, "text", doubt)


def _others_among_amounts(texts: Sequence[str]) -> dict[str, str]:
    """The value of each cell that would not keep a column from being one of numbers or dates."""
    missing = {text: NO_VALUE for text in texts if text.casefold() in _MISSING}
    words = {text: text for text in texts if text not in missing and _WORD.search(text)}
    return missing | (words if len(words) <= _MOST_WORDS * len(texts) else {})


def _coded(
    names: Sequence[str], ordered: Sequence[str], codes: np.ndarray, kind: Kind, doubt: str
) -> Column:
    values = [name for name in dict.fromkeys(ordered) if name != NO_VALUE]
    values += [NO_VALUE] * (NO_VALUE in names)
    places = {name: at for at, name in enumerate(values)}
    return Column(np.array([places[name] for name in names], np.int32)[codes], values, kind, doubt)


def _natural(text: str) -> list[tuple[int, str]]:
    """Cam 9 comes before cam 10."""
    parts = re.split("([0-9]+)", text.casefold())
    return [(len(x.lstrip("0")), x.lstrip("0")) if at % 2 else (0, x) for at, x in enumerate(parts)]


def _periods(days: list[date]) -> list[str]:
    for most, name_of in _PERIODS:
        if len(set(map(name_of, set(days)))) <= most:
            return list(map(name_of, days))
    return [str(day.year) for day in days]


def _ranges(numbers: np.ndarray, counts: np.ndarray) -> list[str]:
    """Each number's range, with about as many images in each. Empty if they are few enough."""
    is_whole = bool((numbers % 1 == 0).all())
    if len(np.unique(numbers)) <= FEW_VALUES * (1 + is_whole):
        return []
    edges = _edges(np.repeat(numbers, counts), is_whole)
    if len(edges) < RANGES // 2:  # One number has most of the images.
        edges = _edges(np.unique(numbers), is_whole)
    ends = [np.format_float_positional(each, trim="-") for each in edges]
    between = (f"{low} to under {high}" for low, high in pairwise(ends))
    names = [f"Under {ends[0]}", *between, f"{ends[-1]} or more"]
    return [names[at] for at in np.searchsorted(edges, numbers, side="right").tolist()]


def _edges(numbers: np.ndarray, is_whole: bool) -> list[float]:
    """Quantiles, each rounded to the coarsest place that keeps it apart from its neighbours."""
    marks = np.unique(np.quantile(numbers, np.linspace(0, 1, RANGES + 1), method="lower")).tolist()
    edges = []
    for before, mark, after in zip(marks, marks[1:], marks[2:], strict=False):
        places = -math.floor(math.log10(min(mark - before, after - mark)))
        edges.append(round(mark, min(places, 0) if is_whole else places) + 0.0)
    return sorted(set(edges))
