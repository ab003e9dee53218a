"""Find the class that a name or an index means, or refuse where it could mean several."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Final

from prioritization.errors import InputError, encoding_hint
from prioritization.labels import NO_CLASS

NONE_OF_THESE: Final = "(none of these)"

# Data frames write a column of indices with gaps in it as 3.0.
_WHOLE_NUMBER = re.compile(r"\s*([0-9]{1,9})(?:\.0+)?\s*")
_CLASSES_SHOWN = 10


class IndexedClasses(tuple[str, ...]):
    """Class names, among which the functions here find one as fast however many there are.

    Make one before a loop over labels. Any other sequence is read in full on each call.
    """

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        return _places(self)

    @cached_property
    def by_folded_name(self) -> dict[str, list[int]]:
        return _places([_folded(name) for name in self])

    @cached_property
    def are_ascii(self) -> bool:
        return all(map(str.isascii, self))

    @cached_property
    def shadow_indices(self) -> bool:
        return any(
            number is not None and number != index and number < len(self)
            for index, number in enumerate(map(whole_number, self))
        )


def indexed(classes: Sequence[str]) -> IndexedClasses:
    return classes if isinstance(classes, IndexedClasses) else IndexedClasses(classes)


def match_class(name: str, classes: Sequence[str]) -> int:
    """The index of the class with this name: exactly, or else in any letter case."""
    matches = _matches(name, classes)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"{name!r} could be any of {_listed([classes[index] for index in matches])}. "
            "Write it exactly as the class is written."
        )
    hint = "" if indexed(classes).are_ascii else encoding_hint(name)
    raise InputError(f"{name!r} is not a class. Use one of {_listed(classes)}.{hint}")


def class_of_label(label: int | str, classes: Sequence[str]) -> int:
    """The class index, or NO_CLASS, that a label from a file stands for.

    An int is an index. Text is a class name, NONE_OF_THESE, or else an index in digits.
    """
    if not isinstance(label, str):
        if not 0 <= label < len(classes):
            raise InputError(
                f"There is no class with index {label}. Use 0 to {len(classes) - 1}, or names."
            )
        return int(label)
    classes = indexed(classes)
    if not _matches(label, classes):
        if _folded(label) == NONE_OF_THESE:
            return NO_CLASS
        if (index := whole_number(label)) is not None and not names_shadow_indices(classes):
            return class_of_label(index, classes)
    return match_class(label, classes)


def is_class_name(name: str, classes: Sequence[str]) -> bool:
    return len(_matches(name, classes)) == 1


def distinct_names(names: Sequence[str]) -> list[str]:
    """ImageNet has two classes named crane, so repeats get their index."""
    counts = Counter(names)
    return [f"{name} ({index})" if counts[name] > 1 else name for index, name in enumerate(names)]


def whole_number(text: str) -> int | None:
    match = _WHOLE_NUMBER.fullmatch(text)
    return int(match[1]) if match else None


def names_shadow_indices(classes: Sequence[str]) -> bool:
    """True if some class is named like the index of another, as in `1, 2, 3`."""
    return indexed(classes).shadow_indices


def _matches(name: str, classes: Sequence[str]) -> list[int]:
    known = indexed(classes)
    return known.by_name.get(name) or known.by_folded_name.get(_folded(name), [])


def _places(names: Sequence[str]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for index, name in enumerate(names):
        places[name].append(index)
    return dict(places)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _CLASSES_SHOWN} more" if len(names) > _CLASSES_SHOWN else ""
    return ", ".join(map(repr, names[:_CLASSES_SHOWN])) + more
