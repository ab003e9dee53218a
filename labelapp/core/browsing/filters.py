"""Every filter. One that is added to FILTERS works in the address, the side panel and exports."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet

from labelapp.core.browsing import origins, searches, themes
from labelapp.core.browsing.columns import column_of, column_titles, filter_name
from labelapp.core.browsing.facets import Codes, ColumnValues, Filter, Needs, Sets
from labelapp.core.browsing.file_names import folders_of, names_holding
from labelapp.core.browsing.labels import STATES
from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import Status, Triage
from labelapp.core.cases.selectors import TOP_LEVEL
from labelapp.core.cases.triage import stored_tag
from labelapp.core.classifiers.exposure import exposure_of
from labelapp.core.labeling.models import VERDICTS, Label, Purpose
from labelapp.core.pools.copies import copies_of
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Entry, Pool
from prioritization.classnames import match_class, whole_number
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS, NO_PREDICTION, is_bug

_SHOWN = {
    "bugs": "Bugs",
    "right": "Right predictions",
    "labelled": "Labelled",
    "unlabelled": "Not labelled",
    "disputed": "Disputed",
    "cannot_tell": "Cannot tell",
}
_CHANGES = {
    "regressed": "Regressed",
    "fixed": "Fixed",
    "still_wrong": "Still wrong",
    "still_right": "Still right",
}
_EXPOSED = {"false": "Never learnt", "true": "Possibly learnt"}
_CONFIDENCES = {
    "99-100": "99% or more",
    "90-99": "90 to 99%",
    "70-90": "70 to 90%",
    "50-70": "50 to 70%",
    "0-50": "Under 50%",
}
_LONGEST_SEARCH = 1000


def _one_of(values: Collection[str], **aliases: str) -> Callable[[Table, str], str]:
    def clean(table: Table, value: str) -> str:
        value = aliases.get(value.lower(), value.lower())
        if value not in values:
            raise InputError(f"{value!r} is not one of {', '.join(values)}.")
        return value

    return clean


def _number(table: Table, value: str) -> str:
    if (number := whole_number(value)) is None or number < 0:
        raise InputError(f"{value!r} is not a whole number.")
    return str(number)


def _names_without(table: Table, code: int) -> dict[int, str]:
    return {each: name for each, name in table.names.items() if each != code}


def _class_but(code: int) -> Callable[[Table, str], str]:
    def clean(table: Table, value: str) -> str:
        names = list(_names_without(table, code).values())
        return names[match_class(value, names)]

    return clean


def _shown(table: Table, value: str) -> np.ndarray:
    match value:
        case "bugs":
            return table.is_bug
        case "right":
            return table.is_labelled & ~table.is_bug if table.ranker else table.mask_of([])
        case "labelled":
            return table.is_labelled
        case "unlabelled":
            states = table.labels.states
            return (states == 0) | (states == STATES[Label.State.WITHDRAWN])
    return table.labels.states == STATES[value]


def _changes(table: Table) -> Sets:
    was, now = is_bug(table.labels.classes, table.earlier), table.is_bug
    masks = (now & ~was, was & ~now, was & now, table.is_labelled & ~was & ~now)
    return Sets(dict(zip(_CHANGES, masks, strict=True)))


def _exposed(table: Table, value: str) -> np.ndarray:
    assert table.queue
    return exposure_of(*table.queue.versions, table.pool, table.size).either == (value == "true")


def _percents(table: Table, value: str) -> str:
    ends = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]+)?)-([0-9]{1,3}(?:\.[0-9]+)?)", value)
    if not ends or not float(ends[1]) < float(ends[2]) <= 100:
        raise InputError(f"{value!r} is not a range in percent, such as 90-100.")
    return value


def _confident(table: Table, value: str) -> np.ndarray:
    low, high = (np.float32(float(each) / 100) for each in value.split("-"))
    return (table.confidences >= low) & (table.confidences < (high if high < 1 else np.inf))


def _reached_from(table: Table, relation: str, *conditions: Q) -> QuerySet[Entry]:
    # Every id is in this range, which has SQLite start from the relation and not from the pool.
    every_id = Q((f"image__{relation}__id__range", (0, 2**62)))
    return entries_by_image(table.pool, table.size).filter(every_id, *conditions)


def _sets(pairs: Iterable[tuple[Any, ...]]) -> Sets:
    """From pairs of an entry's index and a value. The largest comes first."""
    found = defaultdict(set)
    for index, value in pairs:
        found[value].add(index)
    ordered = sorted(found, key=lambda value: (-len(found[value]), value))
    return Sets({value: np.fromiter(found[value], np.int32) for value in ordered})


def _tags(table: Table) -> Sets:
    model = table.queue.model_id if table.queue else None
    rows = _reached_from(table, "tags").values_list(
        "index", "image__tags__name", "image__tags__model"
    )
    return _sets(
        (index, name)
        for index, name, owner in rows
        if owner is None or (owner == model and table.is_bug[index])
    )


def _annotators(table: Table) -> Sets:
    stands = Q(image__answers__outcome__in=VERDICTS, image__answers__successor=None)
    by_hand = [each for each in Purpose if each not in (Purpose.IMPORT, Purpose.GOLD)]
    answered = _reached_from(table, "answers", stands, Q(image__answers__purpose__in=by_hand))
    return _sets(answered.values_list("index", "image__answers__user__username").iterator())


def _statuses(table: Table) -> Sets:
    assert table.queue
    masks = {Status.OPEN.value: table.is_bug}
    for status in (Status.ACCEPTED.value, Status.FIXED.value):
        images = Triage.objects.filter(model=table.queue.model_id, status=status).values("image")
        entries = entries_by_image(table.pool, table.size).filter(image__in=images)
        masks[status] = table.is_bug & table.mask_of(list(entries.values_list("index", flat=True)))
        masks[Status.OPEN] = masks[Status.OPEN] & ~masks[status]
    return Sets(masks)


def _has_copy(table: Table, value: str) -> np.ndarray:
    if not (against := table.pool.project.pools.filter(pk=value).first()):
        raise InputError(f"There is no pool {value} in this project.")
    return copies_of(table.pool, against).mask(table.size)


def _search_text(table: Table, value: str) -> str:
    if len(value) > _LONGEST_SEARCH:
        raise InputError(f"Search for at most {_LONGEST_SEARCH:,} characters.")
    return value.strip()


def _entry_list(table: Table, value: str) -> str:
    return ",".join(dict.fromkeys(_number(table, each) for each in value.split(",")))


def _listed(table: Table, value: str) -> np.ndarray:
    return np.array([n for n in map(int, value.split(",")) if n < table.size], np.int32)


_ALL = (
    Filter(
        name="change",
        title="Change",
        values=_changes,
        clean=_one_of(_CHANGES),
        needs=Needs.COMPARISON,
        texts=_CHANGES,
    ),
    Filter(
        name="show",
        title="Show",
        values=lambda table: Sets({each: _shown(table, each) for each in _SHOWN}),
        select=_shown,
        clean=_one_of(_SHOWN, all="labelled"),
        texts=_SHOWN,
    ),
    Filter(
        name="theme",
        title="Theme",
        values=themes.members_by_theme,
        select=themes.members,
        clean=themes.clean,
        needs=Needs.PREDICTIONS,
        describe=themes.title_of,
        orders=True,
    ),
    Filter(
        name="label",
        title="Label",
        values=lambda table: Codes(table.labels.classes, _names_without(table, NO_PREDICTION)),
        clean=_class_but(NO_PREDICTION),
    ),
    Filter(
        name="predicted",
        title="Prediction",
        values=lambda table: Codes(table.predicted, _names_without(table, NO_CLASS)),
        clean=_class_but(NO_CLASS),
        needs=Needs.PREDICTIONS,
    ),
    Filter(
        name="confidence",
        title="Confidence",
        values=lambda table: Sets({each: _confident(table, each) for each in _CONFIDENCES}),
        select=_confident,
        clean=_percents,
        needs=Needs.PREDICTIONS,
        texts=_CONFIDENCES,
    ),
    Filter(name="tag", title="Tag", values=_tags, clean=lambda table, value: stored_tag(value)),
    Filter(
        name="folder",
        title="Folder",
        values=lambda table: Codes(*folders_of(table.pool, table.size)),
        texts={TOP_LEVEL: "The top level"},
    ),
    Filter(name="annotator", title="Annotator", values=_annotators),
    Filter(
        name="status",
        title="Bug status",
        values=_statuses,
        clean=_one_of(Status.values),
        needs=Needs.PREDICTIONS,
        texts=dict(Status.choices),
    ),
    Filter(
        name="q",
        title="File name",
        select=lambda table, text: names_holding(table.pool, table.size, text),
        clean=_search_text,
    ),
    searches.LIKE,
    searches.TEXT,
    Filter(name="copy_in", title="With a copy in pool", select=_has_copy, clean=_number),
    Filter(
        name="no_copy_in",
        title="With no copy in pool",
        select=lambda table, value: ~_has_copy(table, value),
        clean=_number,
    ),
    Filter(
        name="exposed",
        title="Images",
        select=_exposed,
        clean=_one_of(_EXPOSED),
        needs=Needs.COMPARISON,
        texts=_EXPOSED,
    ),
    Filter(
        name="found",
        title="Found by",
        select=origins.found_by,
        clean=_one_of(origins.ORIGINS),
        needs=Needs.QUEUE,
        texts=origins.ORIGINS,
    ),
    Filter(
        name="picks",
        title="First picks",
        select=lambda table, count: origins.ranked_picks(table)[: int(count)],
        clean=_number,
        needs=Needs.QUEUE,
        orders=True,
    ),
    Filter(
        name="rows",
        title="Row of the table",
        select=lambda table, value: table.without_row,
        clean=_one_of(["missing"]),
        needs=Needs.PREDICTIONS,
    ),
    Filter(name="entries", title="Entries", select=_listed, clean=_entry_list, orders=True),
)
FILTERS = {each.name: each for each in _ALL}


def filters_of(pool: Pool) -> dict[str, Filter]:
    """FILTERS, and one for each of the pool's other columns."""

    def of_column(name: str, title: str) -> Filter:
        def values(table: Table) -> ColumnValues:
            return ColumnValues(column_of(pool, name, table.size))

        return Filter(name=filter_name(name), title=title, values=values)

    own = (of_column(*each) for each in column_titles(pool).items())
    return FILTERS | {each.name: each for each in own if each.name not in FILTERS}
