"""Names a theme after its confusion, and after what its images share and the pool does not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from prioritization.labels import NO_CLASS, NO_PREDICTION, UNLABELLED, is_bug
from prioritization.signals.store import blocks

_MOSTLY = 2 / 3
_ENOUGH_BUGS = 5  # With fewer, unless they are most of it, second choices stand in for labels.
_TIMES_THE_POOL, _BY_CHANCE = 2, 1e-4
_MOST_TRAITS, _LONGEST_VALUE = 2, 60
_EXTREME = 0.15  # of the pool
# By column of the `appearance` signal: the words for its lowest and its highest values.
_LOOKS = {0: {0: "dark", 2: "bright"}, 2: {0: "low in detail"}}


class Trait(NamedTuple):
    title: str  # such as "camera". It may be empty.
    codes: np.ndarray  # by image
    values: Mapping[int, str]  # A code that is not here never names a theme.


def looks(appearance: np.ndarray) -> Iterator[Trait]:
    for column, words in _LOOKS.items():
        values = np.concatenate([appearance[rows][:, column] for rows in blocks(len(appearance))])
        low, high = np.quantile(values, [_EXTREME, 1 - _EXTREME])
        yield Trait("", 1 - (values < low) + (values > high), words)


def theme_names(
    members: Sequence[np.ndarray],
    labels: np.ndarray,
    predicted: np.ndarray,
    runners_up: np.ndarray,
    class_names: Mapping[int, str],
    traits: Iterable[Trait] = (),
    words: Sequence[Sequence[str]] = (),
) -> list[str]:
    """Such as "bottom taken for dress; mostly camera 3". A theme without members gets "".

    `runners_up` are UNLABELLED for a model without second choices. `words` has, for each theme,
    what an image-text encoder sees in it.
    """
    shared: list[list[tuple[float, str]]] = [[] for _ in members]
    classes = {name.casefold() for name in class_names.values()}
    for trait in traits:
        for found, rows in zip(shared, members, strict=True):
            code, chance = _standing_out(trait.codes, rows)
            value = trait.values.get(code)
            # A folder that is named after a class would only repeat the confusion.
            if value and chance < _BY_CHANCE and value.casefold() not in classes:
                title = "" if value.casefold().startswith(trait.title.casefold()) else trait.title
                found.append((chance, f"{title} {value[:_LONGEST_VALUE]}".strip()))
    names, seen = [], Counter[str]()
    for found, rows, seen_in_it in zip(shared, members, words or [()] * len(members), strict=True):
        bugs = rows[is_bug(labels[rows], predicted[rows])]
        if len(bugs) >= min(_ENOUGH_BUGS, _MOSTLY * len(rows)):
            name = _confusion(labels[bugs], predicted[bugs], class_names)
        else:
            guesses = np.where(np.isin(rows, bugs), labels[rows], runners_up[rows])
            name = f"perhaps {_confusion(guesses, predicted[rows], class_names)}"
        if texts := [text for _, text in sorted(found)[:_MOST_TRAITS]]:
            name += f"; mostly {' and '.join(texts)}"
        if texts := [each for each in seen_in_it if each not in name]:
            name += f"; looks like {', '.join(texts)}"
        seen[name] += 1
        names.append("" if not len(rows) else name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _standing_out(codes: np.ndarray, rows: np.ndarray) -> tuple[int, float]:
    """The commonest code, and the chance of so many by luck. That is 1 unless it is notable."""
    [(code, count)] = Counter(codes[rows].tolist()).most_common(1) or [(0, 0)]
    usual = (np.count_nonzero(codes == code) - count) / max(1, len(codes) - len(rows))
    if not count or count < len(rows) * max(_MOSTLY, _TIMES_THE_POOL * usual):
        return code, 1
    return code, float(binom.sf(count - 1, len(rows), np.mean(codes == code)))


def _confusion(labels: np.ndarray, predicted: np.ndarray, names: Mapping[int, str]) -> str:
    truths, sayings = _most(labels), _most(predicted)
    if UNLABELLED in truths:
        truths = []
    if not (truths or sayings):
        return "mixed mistakes on similar images"
    true_names = {**names, NO_CLASS: "images of no class"}
    truth = " or ".join(true_names[code] for code in truths) or "various classes"
    if (predicted == NO_PREDICTION).sum() > len(predicted) / 2:
        return f"{truth} without a prediction"
    if set(truths) & set(sayings):  # Two lists would say that a class is taken for itself.
        pairs = Counter(zip(labels.tolist(), predicted.tolist(), strict=True)).most_common()
        known = [(a, b) for (a, b), _ in pairs if a not in (b, UNLABELLED)][:2]
        if known:
            return ", and ".join(f"{true_names[a]} taken for {names[b]}" for a, b in known)
    return f"{truth} taken for {' or '.join(names[code] for code in sayings) or 'several others'}"


def _most(classes: np.ndarray) -> list[int]:
    """The one or two classes that make up most of these, if any do."""
    commonest = Counter(classes.tolist()).most_common(2)
    for first in (commonest[:1], commonest):
        if sum(count for _, count in first) >= _MOSTLY * len(classes):
            return [code for code, _ in first]
    return []
