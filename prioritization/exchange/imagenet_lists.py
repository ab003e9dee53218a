"""The ImageNet layout of CVAT and Datumaro: a list of images and indices for each subset."""

import re
from collections.abc import Iterable, Iterator

from prioritization.archives.members import SYNSETS, Member
from prioritization.archives.text import decode_text
from prioritization.exchange import row_limit
from prioritization.exchange.rows import LabelRow, Target, row_of_choices

_INDEX = re.compile(r"[0-9]{1,9}")


def is_list(file: Member) -> bool:
    return file.base_name.endswith(".txt") and file.is_subset


def rows(file: Member, members: Iterable[Member], target: Target) -> Iterator[LabelRow]:
    """Labels are the names in the synsets.txt beside it, whose order may not be the project's."""
    synsets = next(
        each for each in members if (each.folder, each.base_name) == (file.folder, SYNSETS)
    )
    classes = [line.strip() for line in decode_text(synsets.read()).splitlines() if line.strip()]
    text = decode_text(file.read())
    row_limit.check_table(text, " ", 1, target.limits)
    for number, line in enumerate(text.splitlines(), start=1):
        words, indices = line.split(), []
        while len(words) > 1 and _INDEX.fullmatch(words[-1]):
            indices.append(int(words.pop()))
        if not words:
            continue
        # A name with a space is written as "my cat".jpg.
        name = line.strip().rsplit(None, len(indices))[0].replace('"', "")
        place = f"Row {number} of {file.name}"
        if (index := max(indices, default=-1)) >= len(classes):
            problem = f"{synsets.name} has no class with index {index}. Correct it."
            yield LabelRow(place, name, problem=problem)
        else:
            yield row_of_choices(place, name, [classes[index] for index in reversed(indices)])
