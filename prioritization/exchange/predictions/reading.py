"""Read a table of predictions: each class's score, or a class with an optional confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, islice
from pathlib import Path

import numpy as np

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.archives.members import clean_name
from prioritization.archives.sources import open_source
from prioritization.classnames import class_of_label, indexed, whole_number
from prioritization.errors import InputError
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.mapping import most_values, shown
from prioritization.exchange.predictions.cells import Head, table_cells
from prioritization.exchange.predictions.columns import Columns, choose_columns
from prioritization.exchange.predictions.numbers import is_missing, number_of, numbers_in
from prioritization.exchange.predictions.scores import confidences_of, scores_of
from prioritization.exchange.rows import Target
from prioritization.exchange.spreadsheet import from_text
from prioritization.exchange.table_files import Row, text_of

MAX_SCORES = 50_000_000  # rows times classes, in one file
CLASSES = "classes"  # the `kind` of a table without scores
_CELLS_AT_ONCE = 2**18
_SAME_CONFIDENCE = 0.006  # The same prediction may be saved again with fewer digits.


@dataclass(frozen=True)
class PredictionTable:
    """A row for each file name. Rows that predict nothing are left out."""

    kind: str  # CLASSES, or what its scores were
    outputs: list[str]  # the classes as it writes them
    file_names: list[str]
    predicted: np.ndarray  # indices into `outputs`
    confidence: np.ndarray  # NaN where it gives none
    logits: np.ndarray | None  # (rows, outputs)

    def only(self, mask: np.ndarray) -> "PredictionTable":
        return replace(
            self,
            file_names=list(compress(self.file_names, mask)),
            predicted=self.predicted[mask],
            confidence=self.confidence[mask],
            logits=None if self.logits is None else self.logits[mask],
        )


def read_predictions(
    path: Path,
    classes: Sequence[str] = (),
    limits: Limits = DEFAULT_LIMITS,
    *,
    may_be_logits: bool = False,
) -> PredictionTable:
    """From CSV, xlsx, Parquet or JSON Lines. `classes`, if known, help to find the columns.

    Raises InputError for what is ambiguous, such as scores that are positive and do not add up.
    """
    target = Target(FileIndex(()), indexed(classes), limits)
    with open_source(path, limits) as source:
        head, rows = table_cells(source, limits)
        columns = choose_columns(head, target)
        numbers, names, said, values = _filled_rows(head, rows, columns, target)
    if columns.scores:
        is_hinted = may_be_logits or columns.says_logits
        table = _of_scores(list(columns.scores.values()), numbers, names, said, values, is_hinted)
    else:
        confidence = np.full(len(names), np.nan, np.float32)
        if columns.confidence is not None:
            confidence = confidences_of(values[:, 0], numbers, head.header[columns.confidence])
        table = _of_classes(names, said, confidence, target)
    return _without_repeats(table, numbers)


def differ(
    classes: np.ndarray, confidence: np.ndarray, others: np.ndarray, other_confidence: np.ndarray
) -> np.ndarray:
    """A mask of the pairs of predictions that are not the same."""
    return (classes != others) | (np.abs(confidence - other_confidence) > _SAME_CONFIDENCE)


def _filled_rows(
    head: Head, rows: Iterator[Row], columns: Columns, target: Target
) -> tuple[list[int], list[str], list[str], np.ndarray]:
    """Each one's number, file name, predicted class or blank, and scores or confidence."""
    numeric = list(columns.scores) or ([] if columns.confidence is None else [columns.confidence])
    most = min(target.limits.max_files, MAX_SCORES // max(1, len(numeric)))
    numbers, names, said, parts = list[int](), list[str](), list[str](), []

    @cache
    def class_in(text: str) -> str:
        # A class may well be called "none", which is no gap.
        is_gap = is_missing(text) and text.casefold() != "none" and not target.is_name(text)
        return "" if is_gap else shown(from_text(text))

    at = columns.predicted
    while batch := list(islice(rows, _CELLS_AT_ONCE // len(head.header) + 1)):
        values = numbers_in(batch, numeric)
        texts = ["" if at is None else class_in(text_of(row[at]).strip()) for _, row in batch]
        is_filled = ~np.isnan(values).all(axis=1) if columns.scores else np.array(texts) != ""
        for (number, row), text in compress(zip(batch, texts, strict=True), is_filled):
            if not (name := clean_name(from_text(text_of(row[head.file_column])).strip())):
                raise InputError(f"Row {number} has a prediction and no file name. Correct it.")
            numbers.append(number)
            names.append(name)
            said.append(text)
        parts.append(values[is_filled])
        if len(names) > most:
            raise InputError(
                f"The table has more than the limit of {most:,} rows of this width. Upload a part, "
                "and add the other rows to it."
            )
    if not names:
        raise InputError("The table has no row with a prediction. Add one for each image.")
    return numbers, names, said, np.concatenate(parts)


def _of_scores(
    outputs: list[str],
    numbers: list[int],
    names: list[str],
    said: list[str],
    values: np.ndarray,
    may_be_logits: bool,
) -> PredictionTable:
    """A predicted class beside the scores stands, as it may come from a threshold."""
    scores = scores_of(values, numbers, may_be_logits=may_be_logits)
    highest = scores.probabilities.argmax(axis=1).astype(np.int32)
    predicted, known = highest.copy(), indexed(outputs)
    output_of = cache(lambda text: class_of_label(text, known))
    for row, text in enumerate(said):
        try:
            if text and (output := output_of(text)) >= 0:
                predicted[row] = output
        except InputError:
            raise InputError(
                f"Row {numbers[row]} predicts {text!r}, which heads no column of scores. Name both "
                "alike, or leave the predicted class out."
            ) from None
    if (predicted != highest).mean() > 0.5:
        raise InputError(
            "Most predicted classes are not those with the highest score. Check the headings of "
            "the scores, or leave them out."
        )
    confidence = scores.probabilities[np.arange(len(names)), predicted]
    if np.isin(values, (0, 1)).all():  # One-hot rows say nothing of how sure the model is.
        return PredictionTable(CLASSES, outputs, names, predicted, confidence * np.nan, None)
    return PredictionTable(scores.kind, outputs, names, predicted, confidence, scores.logits)


def _of_classes(
    names: list[str], said: list[str], confidence: np.ndarray, target: Target
) -> PredictionTable:
    spellings: dict[object, str] = {}
    output_of = {}
    for text in dict.fromkeys(said):
        if len(spellings) > most_values(target.classes):
            raise InputError("The predicted column has too many different values to hold classes.")
        number, is_name = whole_number(text), target.is_name(text)
        if number is None and not is_name and 0 < (number_of(text) or 0) < 1:
            raise InputError(
                f"The predicted column holds scores, such as {text}. Give it each image's class, "
                "or give each class a column of scores."
            )
        plain = text if is_name or number is None else str(number)
        key = target.class_of(text) if is_name else plain.casefold()
        output_of[text] = spellings.setdefault(key, plain)
    outputs = sorted(spellings.values(), key=lambda text: (whole_number(text) or 0, text))
    places = {text: place for place, text in enumerate(outputs)}
    predicted = np.array([places[output_of[text]] for text in said], np.int32)
    if len(outputs) == 2 and len(target.classes) <= 2:
        _refuse_one_class_score(outputs, predicted, confidence)
    return PredictionTable(CLASSES, outputs, names, predicted, confidence, None)


def _refuse_one_class_score(outputs: list[str], predicted: np.ndarray, values: np.ndarray) -> None:
    """A sigmoid's output is low just where the model is surest of the other class."""
    for low, high in ((0, 1), (1, 0)):
        lows, highs = (values[(predicted == x) & ~np.isnan(values)] for x in (low, high))
        if len(lows) and len(highs) and lows.max() <= highs.min() and np.median(lows) < 0.5:
            raise InputError(
                f"The confidence seems to be the probability of {outputs[high]!r} in every row. "
                "Give that of the predicted class, or give each class a column."
            )


def _without_repeats(table: PredictionTable, numbers: list[int]) -> PredictionTable:
    firsts: dict[str, int] = {}
    first = np.array([firsts.setdefault(name, row) for row, name in enumerate(table.file_names)])
    said = table.predicted, table.confidence
    if (differs := differ(*said, *(each[first] for each in said))).any():
        row = int(differs.argmax())
        raise InputError(
            f"Rows {numbers[first[row]]} and {numbers[row]} give {shown(table.file_names[row])!r} "
            "different predictions. Keep one row for each image, and name it by its whole path."
        )
    return table if len(firsts) == len(first) else table.only(first == np.arange(len(first)))
