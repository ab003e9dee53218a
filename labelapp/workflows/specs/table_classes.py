"""Which of the project's classes each column or value of a table of predictions stands for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from django.conf import settings

from labelapp.core.classifiers.outputs import UnmatchedClasses
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import FormerName
from prioritization.errors import InputError
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.label_values import propose_values
from prioritization.exchange.predictions.reading import PredictionTable
from prioritization.exchange.rows import Target

_NUMBERED = re.compile(r"(?:LABEL_)?(\d{1,9})")


def classes_of_table(
    project_id: int, table: PredictionTable, known: Mapping[str, int], order: Sequence[str] = ()
) -> list[int]:
    """By the rules of a label file's values. Raises UnmatchedClasses if a lead must confirm them.

    `known` is a mapping that one has confirmed. Numbers count through `order`, if there is one.
    """
    classes = class_names(project_id)
    ids, places = list(classes), {pk: place for place, pk in enumerate(classes)}
    former = FormerName.objects.filter(category__project=project_id).values_list("name", "category")
    former_names = {name: places[pk] for name, pk in former}
    target = Target(FileIndex(()), list(classes.values()), settings.POOL_LIMITS, former_names)

    def value_of(output: str) -> str:
        if not (number := _NUMBERED.fullmatch(output)) or target.is_name(output):
            return output
        return order[int(number[1])] if is_in_order else number[1]

    numbers = (_NUMBERED.fullmatch(each) for each in table.outputs)
    is_in_order = all(each and int(each[1]) < len(order) for each in numbers)
    values = {x: value_of(x) for x in table.outputs if known.get(x) not in classes}
    found, question = propose_values(values.values(), target, "predicted")
    meant = {x: ids[found[value]] if found[value] >= 0 else None for x, value in values.items()}
    proposed = [meant.get(each, known.get(each)) for each in table.outputs]
    if unmatched := [output for output, class_id in meant.items() if class_id is None]:
        question = f"The table has {unmatched[0]!r}, which is not one of the project's classes."
    counted = [x for x in values.values() if not target.is_name(x)]
    if not question and counted and table.logits is not None and len(proposed) != len(ids):
        question = f"The table has {len(proposed)} columns of scores, for {len(ids)} classes."
    if question:
        cause = question.replace("The column 'predicted'", "The table")
        raise UnmatchedClasses(cause, table.outputs, proposed)
    return [each for each in proposed if each is not None]


def in_order_of(
    table: PredictionTable, own_ids: Sequence[int], class_ids: Sequence[int]
) -> PredictionTable:
    """With a column of logits for each of `class_ids`. Columns of one class are added up."""
    if table.logits is None:
        return table
    if len(class_ids) < 2:
        raise InputError("The table's columns must stand for at least two classes.")
    if set(own_ids) != set(class_ids):
        raise InputError("These rows have scores for other classes than the table's first rows.")
    column_of = {class_id: column for column, class_id in enumerate(class_ids)}
    logits = np.full((len(table.logits), len(class_ids)), -np.inf, np.float32)
    for own, column in enumerate(map(column_of.__getitem__, own_ids)):
        logits[:, column] = np.logaddexp(logits[:, column], table.logits[:, own])
    confidence = table.confidence
    if len(own_ids) > len(class_ids):
        rows, said = np.arange(len(logits)), np.array([column_of[each] for each in own_ids])
        total = np.logaddexp.reduce(logits, axis=1)
        confidence = np.exp(logits[rows, said[table.predicted]] - total)
    return replace(table, logits=logits, confidence=confidence)
