"""Find the columns of a table that could hold the label."""

import re
from os.path import commonprefix
from typing import NamedTuple

from prioritization.archives.tables import heading_columns
from prioritization.classnames import whole_number
from prioritization.exchange.label_values import flag_of
from prioritization.exchange.rows import Target
from prioritization.exchange.spreadsheet import from_text
from prioritization.exchange.table_layout import Layout

LABEL_HEADINGS = (
    {"label", "labels", "truelabel", "trueclass", "groundtruth", "gt", "ytrue", "actual"}
    | {"actuallabel", "actualclass", "correctlabel", "correctedlabel", "newlabel"},
    {"class", "classname", "labelname", "category", "target"},
    {"classid", "classindex", "labelid", "labelindex", "categoryid", "choice"},
)
_ONE_FOR_EACH_CLASS = "One column for each class"
_PREDICTION = re.compile(r"(?<![a-z])(pred(ict|s?(?![a-z]))|y_?(hat|pred)|guess|top_?1)", re.I)
_NO_LABELS = ({"fold", "kfold", "split", "width", "height", "unnamed0"},)


class LabelColumn(NamedTuple):
    name: str
    at: int = 0
    # With one column for each class: the label is the heading of the one that holds 1.
    headings: dict[int, str] | None = None


def label_columns(layout: Layout, target: Target) -> tuple[list[LabelColumn], str]:
    """The likeliest first, and why it is not certain, if it is not."""
    header, names = layout.header or [], layout.headings
    headed = heading_columns(header, LABEL_HEADINGS)
    passed_over = {*layout.file_columns, *heading_columns(header, _NO_LABELS)}
    values = {
        at: [from_text(cell).strip() for cell in cells if cell.strip()]
        for at, cells in enumerate(layout.columns)
        if at not in passed_over
    }

    def fit(at: int) -> int:
        """2 if most of its cells name classes, 1 if they could stand for classes, else 0."""
        cells = values[at]
        if sum(map(target.resembles_name, cells)) > len(cells) / 2:
            return 2
        return int(any(target.is_class(x) or flag_of(x) is not None for x in set(cells)))

    fits = {at: fit(at) for at in values}
    predictions = {at for at in values if _PREDICTION.search(names[at])}
    # Beside another label column, `label` is the likelier to be the old one.
    order = sorted(values, key=lambda at: (at in predictions, -fits[at], names[at] == "label"))
    single = {at: LabelColumn(names[at], at) for at in order}
    named = [single[at] for at in order if fits[at] == 2]
    grouped = _columns_for_classes(layout, values, target)
    if headed := [at for at in order if at in headed]:
        likely = [single[at] for at in headed]
        if values[headed[0]] and not fits[headed[0]]:
            likely = [x for x in named if x.at not in predictions] + likely
        else:
            known = {*predictions, *heading_columns(header, [set().union(*LABEL_HEADINGS)])}
            numbers = layout.columns[headed[0]]
            others = ((x, layout.columns[x.at]) for x in named if x.at not in known)
            likely = [x for x, cells in others if _renumbers(numbers, cells, target)] + likely
    else:
        likely = [x for x in grouped if any(map(target.resembles_name, _headings(x)))] + named
    rest = [x for x in (*grouped, *single.values()) if x not in likely]
    found = likely + rest
    if len(likely) > 1:
        listed = " and ".join(repr(each.name) for each in likely[:3])
        return found, f"The columns {listed} could each hold the label."
    if found and not found[0].headings and found[0].at in predictions:
        return found, f"The column {found[0].name!r} may hold a model's predictions, not labels."
    if len(found) > 1 and not (likely and header):
        return found, f"No column holds the label for certain. It may be {found[0].name!r}."
    return found, ""


def _renumbers(numbers: list[str], names: list[str], target: Target) -> bool:
    """Whether each number has its name beside it, and not by the project's order of classes."""
    rows = set(zip(numbers, names, strict=True))
    pairs = {(whole_number(number), target.proposer.class_for(name)) for number, name in rows}
    pairs = {pair for pair in pairs if None not in pair}
    is_one_each = len(pairs) == len({number for number, _ in pairs}) == len({x for _, x in pairs})
    return is_one_each and any(number != at for number, at in pairs)


def _columns_for_classes(
    layout: Layout, values: dict[int, list[str]], target: Target
) -> list[LabelColumn]:
    """Columns of 0 and 1 as one. A lone class among them is a column of no and yes instead."""
    headings = layout.headings
    flags = {
        at: headings[at]
        for at, cells in values.items()
        if layout.header and all(flag_of(cell) is not None for cell in set(cells))
    }
    if not any(map(target.resembles_name, flags.values())):  # pandas writes label_cat.
        prefix = commonprefix(list(flags.values())).rfind("_") + 1  # noqa: RUF071
        bare = {at: name[prefix:] for at, name in flags.items()}
        flags = bare if all(map(target.resembles_name, bare.values())) else flags
    classes = sum(map(target.resembles_name, flags.values()))
    if classes < 2 and (classes or len(flags) < 2):
        return []
    return [LabelColumn(_ONE_FOR_EACH_CLASS, headings=flags)]


def _headings(column: LabelColumn) -> list[str]:
    return list((column.headings or {}).values())
