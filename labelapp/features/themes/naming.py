"""Gathers what a theme can be named after: classes, metadata, looks and words."""

from collections.abc import Iterator, Sequence

import numpy as np

from labelapp.core.browsing.columns import column_of, column_titles
from labelapp.core.browsing.table import Table
from labelapp.core.cases.selectors import TOP_LEVEL
from labelapp.core.metadata.storing import EXIF_CAMERA, EXIF_DATE
from labelapp.core.ranking import arrays
from labelapp.core.search.words import words_for
from prioritization.exchange.binning import NO_VALUE
from prioritization.exploring.theme_names import Trait, looks, theme_names
from prioritization.labels import UNLABELLED
from prioritization.signals.store import Signals

_WORDS = {EXIF_CAMERA: "camera", EXIF_DATE: "taken"}


def made_names(table: Table, signals: Signals, members: Sequence[np.ndarray]) -> list[str]:
    """`members` has each theme's entries. One without any gets no name."""
    assert table.ranker
    runners_up = arrays.likeliest_classes(table.ranker)[:][:, 1]
    if not table.ranker.revision.has_scores:  # Its second choices are only the first of a tie.
        runners_up = np.full_like(runners_up, UNLABELLED)
    classes = table.labels.classes, table.predicted, runners_up
    traits, words = _traits(table, signals), words_for(table.pool, members)
    return theme_names(members, *classes, table.names, traits, words)


def _traits(table: Table, signals: Signals) -> Iterator[Trait]:
    for name, title in column_titles(table.pool).items():
        column = column_of(table.pool, name, table.size)
        values = {n: x for n, x in enumerate(column.values) if x not in (NO_VALUE, TOP_LEVEL)}
        yield Trait(
            title if name == title else _WORDS.get(name, title.lower()), column.codes, values
        )
    if "appearance" in signals:
        yield from looks(signals["appearance"])
