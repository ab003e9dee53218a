"""Gives a pool the predictions of a table, for the command line."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from prioritization.classnames import whole_number
from prioritization.cli.pool_reading import chunks, naming, note
from prioritization.errors import InputError
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.predictions.matching import no_match, rows_of_files
from prioritization.exchange.predictions.reading import read_predictions
from prioritization.images.pools import PoolImage, Rejected
from prioritization.labels import NO_ROW
from prioritization.ranking.methods import Method, refuse_for_table
from prioritization.signals.disk import spill
from prioritization.signals.store import Signals, blocks, select


class TableModel:
    """Each row serves one image, so a reference set with the pool's names gets none of its rows."""

    def __init__(self, path: Path, classes: Sequence[str] | None, method: Method) -> None:
        with naming("Table", path):
            self._table = table = read_predictions(path, classes or ())
        has_confidence = bool(np.isfinite(table.confidence).any())
        refuse_for_table(method, has_scores=table.logits is not None, has_confidence=has_confidence)
        self._stage, self.classes = method.stages[0], _named(table.outputs, classes)
        if table.logits is None:  # It need not predict every class that a reference set has.
            self.classes = list(dict.fromkeys([*self.classes, *(classes or ())]))

    def signals(
        self, entries: Iterable[PoolImage | Rejected]
    ) -> tuple[list[str], list[int | str | None], Signals]:
        """With the images' names and labels."""
        from prioritization.signals.tables import Given, looks_of_files, table_signals

        names, labels = list[str](), list[int | str | None]()

        def looks_in(chunk: list[PoolImage]) -> Signals:
            names.extend(image.file_name for image in chunk)
            labels.extend(image.label for image in chunk)
            files = [image.data for image in chunk]
            return looks_of_files([files]) if self._stage == "sketch" else {}

        looks, table = spill(map(looks_in, chunks(entries))), self._table
        row_of = rows_of_files(table.file_names, FileIndex(names))
        if (row_of == NO_ROW).all():
            advice = no_match(table.file_names[0], names[0]) if table.file_names else ""
            raise InputError(f"The table has no row for any of its images. {advice}".strip())

        def of_block(block: slice) -> Signals:
            rows = row_of[block].clip(min=0)
            predicted = np.where(row_of[block] == NO_ROW, NO_ROW, table.predicted[rows])
            logits = None if table.logits is None else table.logits[rows]
            given = Given(predicted, table.confidence[rows], logits)
            return table_signals(given, max(2, len(self.classes)), select(looks, block) or None)

        signals = spill(map(of_block, blocks(len(names))))
        for row in np.flatnonzero(row_of == NO_ROW).tolist():
            note(f"Left out {names[row]}: The table has no row for it, or several.")
        self._table = table.only(~np.isin(np.arange(len(table.file_names)), row_of))
        return names, labels, signals


def _named(outputs: list[str], classes: Sequence[str] | None) -> list[str]:
    """A spec's classes name numbered outputs."""
    if not classes:
        return outputs
    numbers = [whole_number(each) for each in outputs]
    if not set(outputs) <= set(classes) and None not in numbers:
        if max(filter(None, numbers), default=0) >= len(classes):
            raise InputError(f"The table has class {outputs[-1]}, and the spec counts from 0.")
        return [classes[each or 0] for each in numbers]
    return outputs
