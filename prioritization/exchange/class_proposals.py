"""Propose a class for a name that is not one. Nothing here is certain, so a person confirms it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from prioritization.classnames import indexed, is_class_name, match_class
from prioritization.imagenet import Synset, imagenet_synsets

_SYNSET_ID = re.compile(r"n\d{8}(?!\d)", re.IGNORECASE)
_NUMBERING = re.compile(r"^(?:n\d{8}|\d+)[\W_]+(?=[^\W\d])")  # as in 001.Albatross
_PLURALS = {"s": "", "es": "", "ies": "y", "ves": "f", "ives": "ife", "men": "man", "i": "us"}
_PLURALS |= {"mice": "mouse", "geese": "goose", "teeth": "tooth", "feet": "foot"}
_PLURALS |= {"people": "person", "children": "child", "oxen": "ox"}
_NEGATION = re.compile(r"(?:not?|non|without) ")
_NOTHING_FOUND = re.compile(
    r"ok(ay)?|good|normal|healthy|benign|clean|intact|pass(ed)?|neg(ative)?|no(ne)?|false|absent"
    r"|background|other|empty|real|safe|.* free"
)


class ClassProposer:
    """Compares names in ever looser ways. The first way that finds any class decides."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = indexed(classes)
        self._classes_by_key = cache(self._index)
        self.class_for = cache(self._class_for)

    def _class_for(self, name: str) -> int | None:
        if is_class_name(name, self._classes):
            return match_class(name, self._classes)
        for keys_of in _WAYS:
            known = self._classes_by_key(keys_of)
            if found := {at for key in keys_of(name) if key for at in known.get(key, ())}:
                return found.pop() if len(found) == 1 else None
        return None

    def _index(self, keys_of: Callable[[str], Iterable[str]]) -> dict[str, list[int]]:
        places = defaultdict(list)
        for at, name in enumerate(self._classes):
            for key in keys_of(name):
                places[key].append(at)
        return places

    def classes_for_outputs(self, names: Sequence[str]) -> list[int | None]:
        """Lists that agree wherever their names match probably agree in the other places too."""
        found = list(map(self.class_for, names))
        agreeing = sum(each == at for at, each in enumerate(found))
        if len(names) == len(self._classes) and agreeing > len(names) / 2:
            taken = {each for each in found if each is not None and found[each] != each}
            return [each if at in taken or each in taken else at for at, each in enumerate(found)]
        return found

    def no_and_yes(self, heading: str) -> tuple[int | None, int | None]:
        """The classes that no and yes would stand for in a column such as `is_defective`."""
        subject = re.sub(r"^(?:is|has) ", "", _words(heading))
        is_pair, yes = len(self._classes) == 2, self.class_for(subject)
        negatives = [at for at, name in enumerate(self._classes) if self._is_negative(name)]
        no = negatives[0] if len(negatives) == 1 else None
        if yes is not None:
            return (1 - yes if is_pair else None if no == yes else no), yes
        if no is None or not is_pair:
            return None, None
        return (1 - no, no) if self._is_negative(subject) else (no, 1 - no)

    def _is_negative(self, name: str) -> bool:
        words = _words(name)
        denied = re.fullmatch("(?:un|non|not?) ?(.+)", words)
        denies_a_class = denied is not None and self.class_for(denied[1]) is not None
        return bool(_NEGATION.match(words) or _NOTHING_FOUND.fullmatch(words) or denies_a_class)


def _words(name: str) -> str:
    """Without letter case, accents and punctuation."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced.casefold()))
    return re.sub(r"[\s!-/:-@\[-`{-~]+", " ", plain).strip()


def _key(name: str) -> str:
    return _words(name).replace(" ", "")


@cache
def _synsets() -> dict[str, list[tuple[int, Synset]]]:
    """By id, and by each synonym."""
    found = defaultdict(list)
    for index, synset in enumerate(imagenet_synsets()):
        for key in {synset.id, *map(_key, synset.name.split(","))}:
            found[key].append((index, synset))
    return dict(found)


def _spelt_out(name: str) -> list[str]:
    """The name, and what it says without a number or with its synset id looked up."""
    names = [name, _NUMBERING.sub("", name.strip())]
    if match := _SYNSET_ID.match(name.strip()):
        for index, synset in _synsets().get(match[0].lower(), ()):
            names += [synset.id, synset.name, f"{synset.name} ({index})"]
    return names


def _whole(name: str) -> list[str]:
    return [_key(each) for each in _spelt_out(name)]


def _singulars(name: str) -> list[str]:
    return [form for key in _whole(name) for form in _forms(key)]


def _forms(key: str) -> list[str]:
    endings = ((many, one) for many, one in _PLURALS.items() if key.endswith(many))
    forms = (key.removesuffix(many) + one for many, one in endings)
    return [key, *(form for form in forms if len(form) > 1)]


def _first_synonyms(name: str) -> list[str]:
    return [_key(each.partition(",")[0]) for each in _spelt_out(name)]


def _synonyms(name: str) -> list[str]:
    keys = [_key(part) for each in _spelt_out(name) for part in each.split(",")]
    return [form for key in keys for form in _forms(key)]


def _synset_ids(name: str) -> list[str]:
    return [synset.id for key in _synonyms(name) for _, synset in _synsets().get(key, ())]


_WAYS = (_whole, _singulars, _first_synonyms, _synonyms, _synset_ids)
