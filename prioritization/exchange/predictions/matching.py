"""Give each file of a pool its row of a table, by the names that a label file may use."""

from collections.abc import Sequence

import numpy as np

from prioritization.archives.disk_list import in_batches
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.label_files import check_file_numbering
from prioritization.exchange.mapping import shown
from prioritization.labels import NO_ROW


def rows_of_files(
    row_names: Sequence[str], files: FileIndex, precedence: np.ndarray | None = None
) -> np.ndarray:
    """For each file its row, or NO_ROW if none names it, or several that could each be meant.

    A row of higher `precedence` wins, and then one that has the file's very name.
    """
    check_file_numbering(row_names, files.names, "The table")
    found = [files.positions(names) for names in in_batches(row_names)]
    positions = np.concatenate([np.zeros(0, np.int32), *found])
    rows = np.flatnonzero(positions >= 0)
    positions, size = positions[rows], len(files.names)
    claims = np.zeros(len(rows), int) if precedence is None else 2 * precedence[rows].astype(int)
    for at in np.flatnonzero(np.bincount(positions, minlength=size)[positions] > 1).tolist():
        claims[at] += row_names[rows[at]] == files.names[int(positions[at])]
    best = np.zeros(size, int)
    np.maximum.at(best, positions, claims)
    wins = claims == best[positions]
    wins &= np.bincount(positions[wins], minlength=size)[positions] == 1
    row_of = np.full(size, NO_ROW)
    row_of[positions[wins]] = rows[wins]
    return row_of


def no_match(row_name: str, file_name: str) -> str:
    """Advice for a table none of whose rows was found, with one name from each side."""
    return (
        f"The table has names such as {shown(row_name)!r}, and the images such as {file_name!r}. "
        "Name each image by its path in the upload."
    )
