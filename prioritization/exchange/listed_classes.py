"""A list of classes in the archive that holds the labels, which their numbers may count through."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from prioritization.archives.members import Member
from prioritization.classnames import whole_number
from prioritization.errors import InputError
from prioritization.exchange.class_lists import read_classes
from prioritization.exchange.label_values import Label
from prioritization.exchange.rows import Target
from prioritization.labels import UNLABELLED

_LIST = re.compile(r".*(class|label|categor|synset).*\.(txt|json)|.*\.(names|ya?ml)")
_MOST_BYTES = 2**20
_MOST_LISTS = 10


def by_listed_classes(
    values: Collection[Label], members: Iterable[Member], target: Target
) -> tuple[dict[Label, int], str] | None:
    """A class for each number, and the question to ask, if a list gives them another meaning."""
    numbers = {x: whole_number(x) for x in values if isinstance(x, str) and not target.is_name(x)}
    indices = {value: number for value, number in numbers.items() if number is not None}
    if not indices:
        return None
    lists = [x for x in members if x.size <= _MOST_BYTES and _LIST.fullmatch(x.base_name)]
    for file in lists[:_MOST_LISTS]:
        with suppress(InputError):
            listed = list(map(target.proposer.class_for, read_classes(file.read())))
            known = {at: label for at, label in enumerate(listed) if label is not None}
            found = {value: known.get(at, UNLABELLED) for value, at in indices.items()}
            if len(known) > 1 and any(known.get(at, at) != at for at in indices.values()):
                return dict(found.items()), (
                    f"The labels are numbers, which may count through {file.name}. Its classes "
                    "are in another order than the project's."
                )
    return None
