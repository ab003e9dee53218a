"""Which of a table's columns hold the classes' scores, the predicted class and its confidence."""

import re
from collections import Counter, defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

from prioritization.archives.tables import heading_columns
from prioritization.errors import InputError
from prioritization.exchange.label_columns import LABEL_HEADINGS
from prioritization.exchange.mapping import shown
from prioritization.exchange.predictions.cells import EXAMPLES, Head
from prioritization.exchange.predictions.numbers import is_missing, number_of
from prioritization.exchange.rows import Target
from prioritization.exchange.spreadsheet import from_text
from prioritization.exchange.table_layout import FILE_HEADINGS

_SAID = ("predicted", "prediction", "pred", "top1")
# Headings without case, spaces or punctuation. A later group counts only if no earlier one is used.
_PREDICTED = (
    {said + what for said in _SAID for what in ("", "label", "class", "name", "classname")}
    | {"predictions", "preds", "ypred", "yhat", "modelprediction"},
    {said + what for said in _SAID for what in ("id", "idx", "index", "classid")},
)
_SURE = ("confidence", "conf", "probability", "prob", "proba")
_CONFIDENCE = tuple(
    set(map("".join, product(("", "max", "top", *_SAID), words, ("", "pct", "percent"))))
    for words in ((*_SURE, "confidencescore"), ("score",))
)
_MAYBE_PREDICTED = ({"label", "class", "classname", "labelname", "category"},)
_NO_CLASSES = {"fold", "kfold", "split", "width", "height", "unnamed0", "indexlevel0", "rank"}
_NO_CLASSES |= {"wrong", "correct", "iscorrect", "loss", "entropy", "margin", "timestamp"}
_NO_CLASSES = _NO_CLASSES.union(*FILE_HEADINGS, *LABEL_HEADINGS, *_PREDICTED, *_CONFIDENCE)

_WORD = r"(?P<word>logits?|(?:log_?)?prob(?:a|s|ability|abilities)?|p|scores?|conf(?:idence)?|%)"
_WRAPPINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        _WORD + r"\s*[(\[](?P<name>.+)[)\]]",
        _WORD + r"[\s_.:-]+(?P<name>.+)",
        r"(?P<name>.+?)[\s_.:(-]+" + _WORD + r"\)?",
        r"(?P<word>class|output|pred|logit|prob|p)[\s_]?(?P<name>\d+)",
    )
]


class Columns(NamedTuple):
    scores: dict[int, str]  # each column's class; empty in a table of predicted classes
    says_logits: bool
    predicted: int | None
    confidence: int | None


def choose_columns(head: Head, target: Target) -> Columns:
    """A heading that names one of the target's classes is that class, whatever else it could be."""
    headings = {at: shown(from_text(text)) for at, text in enumerate(head.header) if text.strip()}
    headings.pop(head.file_column, None)
    values = {at: x for at in headings if (x := _numbers(head.sample[at])) is not None}
    own = {at for at in values if target.is_name(headings[at])}
    others = ["" if at in own else headings.get(at, "") for at in range(len(head.header))]
    # Of `predicted_class` and `predicted_label`, one may hold indices: names are surer.
    predicted = min(heading_columns(others, _PREDICTED), key=values.__contains__, default=None)
    confidence = next(iter(heading_columns(others, _CONFIDENCE)), None)

    reserved = set(heading_columns(others, [_NO_CLASSES]))
    numeric = {at: headings[at] for at in values if at not in reserved}
    word, scores = _wrapped(numeric) if len(own) < 2 else ("", {})
    if not scores:
        scores = _bare(numeric, values, target)
        if predicted is not None and not _name_classes(scores, head.sample[predicted], target):
            scores = {}
    if len(scores) > 1:
        [(name, count)] = Counter(scores.values()).most_common(1)
        if count > 1:
            raise InputError(f"{count} columns are headed {name!r}. Keep one for each class.")
        return Columns(scores, word.startswith("logit"), predicted, None)
    if predicted is None and confidence is not None:
        predicted = next(iter(heading_columns(others, _MAYBE_PREDICTED)), None)
    if predicted is None:
        raise InputError(_why_none(others, scores, confidence))
    return Columns({}, False, predicted, confidence)


def _numbers(cells: list[str]) -> np.ndarray | None:
    """None unless most of those that are filled are numbers."""
    found = [number_of(cell) for cell in cells if not is_missing(cell)]
    numbers = [each for each in found if each is not None]
    return np.array(numbers) if 2 * len(numbers) >= len(found) else None


def _wrapped(headings: dict[int, str]) -> tuple[str, dict[int, str]]:
    """The largest group such as prob_cat and prob_dog, with its word."""
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for at, heading in headings.items():
        if found := next(filter(None, (each.fullmatch(heading) for each in _WRAPPINGS)), None):
            groups[found["word"].lower()][at] = found["name"].strip()
    is_ranked = re.compile(r"top[\s_]?\d+", re.IGNORECASE).fullmatch  # These name no class.
    words = [x for x, each in groups.items() if each and not any(map(is_ranked, each.values()))]
    word = max(words, key=lambda x: (len(groups[x]), not x.startswith("logit")), default="")
    return (word, groups[word]) if len(groups[word]) > 1 else ("", {})


def _bare(
    headings: dict[int, str], values: dict[int, np.ndarray], target: Target
) -> dict[int, str]:
    """The columns that are named like classes if no class is missing, or else all with scores."""
    alike = {at: name for at, name in headings.items() if target.resembles_name(name)}
    total = sum(values[at].mean() for at in alike if len(values[at]))
    is_whole = len(alike) >= len(target.classes) or np.isclose(total, [1, 100], 1e-4).any()
    if len(alike) > 1 and is_whole:
        return alike
    filled = [at for at in headings if len(values[at])]
    whole = [at for at in filled if (values[at] == values[at].round()).all()]
    counts = [at for at in whole if values[at].max() > 1] if whole != filled else []
    return {
        at: x for at, x in headings.items() if at in alike or (at in filled and at not in counts)
    }


def _name_classes(scores: dict[int, str], predicted: list[str], target: Target) -> bool:
    said = {cell.strip().casefold() for cell in predicted}
    return any(name.casefold() in said or target.resembles_name(name) for name in scores.values())


def _why_none(headings: list[str], scores: dict[int, str], confidence: int | None) -> str:
    if labels := heading_columns(headings, LABEL_HEADINGS):
        return (
            f"The column {headings[labels[0]]!r} could hold true labels or predictions. Head it "
            "'predicted' if a model gave them. True labels are imported on the pool's page."
        )
    if scores or confidence is not None:
        return (
            "The table has one column of scores, which does not say which class is predicted. Give "
            "each class a column, or add one headed 'predicted'."
        )
    return f"The table has no columns of predictions. Begin it with a row such as {EXAMPLES}."
