"""Lines of text that name classes: what their commas and their numbers mean."""

import re
from collections.abc import Sequence

from prioritization.classnames import whole_number
from prioritization.errors import InputError
from prioritization.imagenet import imagenet_synsets

_INDEX_FIRST = re.compile(r"(?P<index>\d{1,9})(?:\s*[,;:=]\s*|[.)]?\s+)(?P<name>.+)")
_INDEX_LAST = re.compile(r"(?P<name>.*[^\s,;:=])(?P<gap>[\s,;:=]+)(?P<index>\d{1,9})")
_SYNSET_LINE = re.compile(r"n\d{8}\b")
_LONGEST_LINE = 1000  # that is searched for an index, since no name is longer


def commas_join_synonyms(lines: Sequence[str]) -> bool:
    """As in ImageNet's `tench, Tinca tinca`."""
    known = {synset.name.casefold() for synset in imagenet_synsets()}
    with_commas = (line.strip(" ,") for line in lines if "," in line.strip(" ,"))
    return any(line.casefold() in known or _SYNSET_LINE.match(line) for line in with_commas)


def runs_on(lines: Sequence[str]) -> bool:
    """A line that ends in a comma shows that commas separate the classes."""
    return any(line.endswith(",") for line in lines) and not commas_join_synonyms(lines)


def by_index(lines: Sequence[str]) -> list[str] | None:
    """The names in lines like `0 cat` or `cat 0`, or None if the numbers are parts of names."""
    if len(lines) < 2 or max(map(len, lines)) > _LONGEST_LINE:
        return None
    for pattern in (_INDEX_FIRST, _INDEX_LAST):
        matches = list(filter(None, map(pattern.fullmatch, lines)))
        if len(matches) == len(lines) and _are_indices(matches):
            return in_order([(match["index"], match["name"]) for match in matches])
    return None


def _are_indices(matches: list[re.Match[str]]) -> bool:
    if all(re.search(r"[:=]\s", match.groupdict().get("gap", "")) for match in matches):
        return True
    # Only its number tells `grade 0` from `grade 1`. ImageNet repeats two names in a thousand.
    if len({match["name"] for match in matches}) < 0.9 * len(matches):
        return False
    # `iphone 12` and `pixel 7` count nothing. A count with one slip is refused later.
    numbers, count = {int(match["index"]) for match in matches}, len(matches)
    return max(numbers) <= count and (0 in numbers or len(numbers) == count)


def in_order(pairs: Sequence[tuple[str, str]]) -> list[str]:
    names = {whole_number(index): name for index, name in pairs}
    if missing := [index for index in range(len(pairs)) if index not in names]:
        raise InputError(
            f"There are {len(pairs)} classes and none has index {missing[0]}. "
            "Number them from 0, without gaps or repeats, as the model does."
        )
    return [names[index] for index in range(len(pairs))]
