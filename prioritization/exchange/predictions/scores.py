"""Tell probabilities from percentages and logits, and refuse numbers that could be several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prioritization.errors import InputError

PROBABILITIES, PERCENTAGES, LOGITS = "probabilities", "percentages", "logits"
_SUM_ERROR = 0.01  # of half precision
_MOST_ROUNDING_ERROR = 0.25
_ROWS_FOR_ROUNDING = 1000
_LEAST_CHANCE = 1e-3  # at most, for a probability that was rounded to 0
_LEAST_LOGIT = -1e4
_LEAST_USUAL_PERCENTAGE = 25


class Scores(NamedTuple):
    kind: str
    logits: np.ndarray  # with a mean of 0 in each row, if they were not given as such
    probabilities: np.ndarray


def scores_of(values: np.ndarray, rows: Sequence[int], *, may_be_logits: bool) -> Scores:
    """`values` is (rows, classes), with NaN for a blank cell. `rows` are numbers for messages.

    `may_be_logits` is for a table that says so, or that continues one of logits.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        fits = {
            kind: _add_up(values / whole)
            for kind, whole in ((PROBABILITIES, 1), (PERCENTAGES, 100))
        }
        kind = max(fits, key=lambda each: fits[each].sum())
        if fits[kind].all():
            return _of_probabilities(kind, values / 100 if kind == PERCENTAGES else values, rows)
        if not may_be_logits:
            _refuse_doubt(values, rows, kind, fits[kind])
    is_sound = ~np.isnan(values).any(axis=1) & np.isfinite(values.max(axis=1))
    if not is_sound.all():
        raise InputError(
            f"Row {rows[is_sound.argmin()]} lacks a logit, or has an infinite one. Correct it, or "
            "leave the row out."
        )
    logits = values.clip(min=_LEAST_LOGIT)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return Scores(LOGITS, logits, odds / odds.sum(axis=1, keepdims=True))


def _add_up(shares: np.ndarray) -> np.ndarray:
    """A mask of the rows that sum to 1 as well as their digits allow, or to less beside blanks."""
    top = np.nan_to_num(shares[:_ROWS_FOR_ROUNDING])
    step = next((10.0**-n for n in (2, 3, 4) if np.allclose(top, top.round(n), 0, 1e-6)), 0)
    error = _SUM_ERROR + min(shares.shape[1] * step / 2, _MOST_ROUNDING_ERROR)
    excess = np.nansum(shares, axis=1) - 1
    is_short = (excess < -error) & ~np.isnan(shares).any(axis=1)
    return ~((shares < 0).any(axis=1) | is_short | (excess > error))


def _of_probabilities(kind: str, shares: np.ndarray, rows: Sequence[int]) -> Scores:
    """Blank cells share what is left, as in a table of each image's five likeliest classes."""
    is_blank = np.isnan(shares)
    rest = (1 - np.nansum(shares, axis=1)).clip(0) / is_blank.sum(axis=1).clip(1)
    if (lacks_best := is_blank.any(axis=1) & (rest > np.nanmax(shares, axis=1))).any():
        raise InputError(
            f"Row {rows[lacks_best.argmax()]} is blank for its likeliest class. Fill it in."
        )
    shares = np.where(is_blank, rest[:, None], shares).astype(np.float32).clip(max=1)
    least = min(float(shares[shares > 0].min(initial=1)) / 2, _LEAST_CHANCE)
    logits = np.log(shares.clip(max(least, 1e-37)))
    return Scores(kind, logits - logits.mean(axis=1, keepdims=True), shares)


def _refuse_doubt(values: np.ndarray, rows: Sequence[int], kind: str, fits: np.ndarray) -> None:
    """Logits have both signs and some size, or else they are the logarithms of probabilities."""
    odd = int(fits.argmin())
    total, whole = np.nansum(values[odd]), 100 if kind == PERCENTAGES else 1
    if fits.mean() > 0.5:
        raise InputError(
            f"Most rows hold {kind}, but those of row {rows[odd]} add up to {total:.4g}, or one is "
            f"negative. Make each row add up to {whole}: a model must give an image one class."
        )
    is_wide = np.nanmin(values) < 0 and np.nanmax(np.abs(values)) > 1
    if not is_wide and not _add_up(np.exp(values)).all():
        raise InputError(
            "The scores could be logits, similarities or a multi-label model's probabilities: "
            f"those of row {rows[odd]} add up to {total:.4g}. Make each row add up to 1 or, if "
            "they are logits, head the columns like logit_cat."
        )


def confidences_of(values: np.ndarray, rows: Sequence[int], heading: str) -> np.ndarray:
    """From 0 to 1, and NaN where none is given."""
    given = values[~np.isnan(values)]
    if len(given) and given.max() > 1 + _SUM_ERROR:
        says_so = any(word in heading.lower() for word in ("%", "pct", "percent"))
        if says_so or (given.min() > 1 and np.median(given) > _LEAST_USUAL_PERCENTAGE):
            values = values / 100
    if (is_odd := (values < 0) | (values > 1 + _SUM_ERROR)).any():
        raise InputError(
            f"The column {heading!r} is no probability in row {rows[int(is_odd.argmax())]}. Give "
            "values from 0 to 1, put % in its heading if they are percentages, or leave it out."
        )
    return values.clip(max=1)
