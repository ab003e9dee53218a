"""Cells as numbers, however a program or a spreadsheet wrote them."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from prioritization.errors import InputError
from prioritization.exchange.mapping import shown
from prioritization.exchange.spreadsheet import from_text

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_PLAIN = str.maketrans({",": ".", "\u2212": "-"})  # No score has thousands to separate.


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in _MISSING


def number_of(cell: Any) -> float | None:
    """NaN for a missing value, and None for what is no number."""
    if cell is None or is_missing(text := from_text(str(cell))):
        return math.nan
    text = text.translate(_PLAIN).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None


def numbers_in(rows: Sequence[tuple[int, list[Any]]], columns: Sequence[int]) -> np.ndarray:
    """float32 (rows, columns)."""
    cells = [[row[at] for at in columns] for _, row in rows]
    with np.errstate(over="ignore"):
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            return np.array(cells, np.float32).reshape(len(rows), len(columns))
        values = [[_number(n, x) for x in row] for (n, _), row in zip(rows, cells, strict=True)]
        return np.array(values, np.float32)


def _number(row: int, cell: Any) -> float:
    if (number := number_of(cell)) is None:
        raise InputError(f"Row {row} has {shown(str(cell))!r} in place of a number. Correct it.")
    return number
