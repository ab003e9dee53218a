"""Which class each value of a label column stands for, and whether that is certain."""

from collections.abc import Collection, Sequence

from prioritization.classnames import names_shadow_indices, whole_number
from prioritization.errors import InputError
from prioritization.exchange.rows import Target
from prioritization.labels import UNLABELLED

_FLAGS = dict.fromkeys(("0", "0.0", "false", "no", "n", "f"), False)
_FLAGS |= dict.fromkeys(("1", "1.0", "true", "yes", "y", "t", "x"), True)

Label = int | str  # An int is certainly an index.


def flag_of(cell: str) -> bool | None:
    """None unless it says no or yes."""
    return _FLAGS.get(cell.strip().casefold())


def propose_values(
    values: Collection[Label], target: Target, column: str = "", *, holds_indices: bool = True
) -> tuple[dict[Label, int], str]:
    """A class or UNLABELLED for each value, and the question to ask, if there is one.

    `holds_indices` says that numbers in this column are documented to be indices.
    """
    found = {value: _class_or_none(value, target) for value in values}
    subject = f"The column {column!r}" if column else "The label file"
    unnamed = [value for value in values if isinstance(value, str) and not target.is_name(value)]
    flags = {value: flag for value in unnamed if (flag := flag_of(value)) is not None}
    numbers = {value: whole_number(value) for value in unnamed if whole_number(value) is not None}

    if flags and _are_strays(set(values) - flags.keys(), set(flags.values()), target):
        no, yes = target.proposer.no_and_yes(column)
        meant = {value: yes if flag else no for value, flag in flags.items()}
        as_flags = dict(found)
        as_flags.update((value, UNLABELLED if at is None else at) for value, at in meant.items())
        if not numbers:
            return as_flags, f"{subject} says yes or no, and names no class."
        if target.is_name(column) and as_flags == found:  # Both readings agree.
            return found, ""
        if not holds_indices or (yes is not None and as_flags != found):
            question = f"{subject} holds 0 and 1, which may be class indices, or mean no and yes."
            return (found if yes is None else as_flags), question
    if doubt := _doubt_of_numbers(values, target.classes):
        question, first = doubt
        for value in values:
            number = value if isinstance(value, int) else whole_number(value)
            if number is not None:
                is_class = first is not None and 0 <= number - first < len(target.classes)
                found[value] = number - (first or 0) if is_class else UNLABELLED
        return found, f"{subject} {question}"

    unknown = [value for value in unnamed if found[value] == UNLABELLED and value not in numbers]
    near = {x: at for x in unknown if (at := target.proposer.class_for(x)) is not None}
    found.update(near.items())
    if near:
        value, at = next(iter(near.items()))
        return found, near_miss(subject, value, target.classes[at])
    if numbers and not holds_indices:
        return found, (
            f"{subject} holds numbers, and may count through another list of classes than this "
            f"one, in which 0 is {target.classes[0]!r}."
        )
    return found, ""


def _are_strays(others: set[Label], flags: set[bool], target: Target) -> bool:
    """A few cells such as `n/a` leave a column of no and yes what it is."""
    return all(
        len(flags) == 2
        and isinstance(value, str)
        and whole_number(value) is None
        and not target.resembles_name(value)
        for value in others
    )


def near_miss(subject: str, value: str, likely: str) -> str:
    return f"{subject} has {value!r}, which is not a class but may be {likely!r}."


def _class_or_none(value: Label, target: Target) -> int:
    try:
        return target.class_of(value)
    except InputError:
        return UNLABELLED


def _doubt_of_numbers(
    labels: Collection[Label], classes: Sequence[str]
) -> tuple[str, int | None] | None:
    """Why numbers may match the wrong classes, and which would likely mean the first class."""
    numbers = {whole_number(label) for label in labels if isinstance(label, str)}
    not_names = {
        number for number in numbers - set(map(whole_number, classes)) if number is not None
    }
    indices = [number for number in not_names if number < len(classes)]
    if indices and names_shadow_indices(classes):
        cause = "The classes have numbers for names, and that is not one of them"
        return f"has the label {min(indices)}. {cause}, so it may hold indices.", 0
    stored = {label for label in labels if isinstance(label, int)}  # by an array
    used, count = not_names | stored, len(classes)
    if count not in used or min(used) >= count:  # Then no number would match the wrong class.
        return None
    if 0 not in numbers | stored:
        return f"has class {count} and no class 0, so it seems to count from 1.", 1
    if count + 1 in used:
        cause = f"has classes {count} and {count + 1}, and there are only {count}"
        return f"{cause}, so it seems to count through another list of classes.", None
    return None
