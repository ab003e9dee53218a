"""One folder for each class."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from prioritization.classnames import NONE_OF_THESE, indexed, match_class, whole_number
from prioritization.errors import InputError, encoding_hint
from prioritization.exchange.class_proposals import ClassProposer
from prioritization.exchange.label_map import LabelMap
from prioritization.exchange.label_values import near_miss
from prioritization.exchange.mapping import Proposal, single_reading
from prioritization.exchange.rows import LabelRow
from prioritization.exchange.safe_names import folder_names
from prioritization.labels import NO_CLASS, UNLABELLED

UNLABELLED_FOLDER = "_unlabeled"  # as FiftyOne spells it
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"}

_ClassOf = Callable[[str], int | None]
_Levels = dict[int, int]


@dataclass(frozen=True)
class FolderLabels:
    labels: Mapping[int, int]  # position among the file names -> class index, or NO_CLASS
    other_folders: dict[str, int]  # folders beside those that name no class -> their file count


def folder_labels(file_names: Iterable[str], classes: Sequence[str]) -> FolderLabels:
    """The labels that the files' folders would give. Only names count, never indices.

    `file_names` is read twice.
    """
    class_of = _folder_classes(classes)
    paths = list(dict.fromkeys(map(_folder_of, file_names)))
    class_folders = {
        paths[at]: paths[at].split("/")[: depth + 1]
        for at, depth in _class_levels(paths, class_of).items()
    }
    labels = LabelMap()
    others: Counter[str] = Counter()
    for position, path in enumerate(map(_folder_of, file_names) if class_folders else ()):
        if not (folders := class_folders.get(path)):
            continue
        if (label := class_of(folders[-1])) is None:
            others["/".join(folders)] += 1
        elif label != UNLABELLED:
            labels[position] = label
    return FolderLabels(labels, dict(others))


def folder_proposal(file_names: Iterable[str], classes: Sequence[str]) -> Proposal | None:
    """Like `folder_labels`, and also for folders whose names only resemble the classes'."""
    class_of, paths = _folder_classes(classes), list(dict.fromkeys(map(_folder_of, file_names)))
    levels, likely_class = _likeliest_levels(paths, classes)
    if not levels:
        levels, likely_class = _numbered_levels(paths, len(classes)), whole_number
    values: dict[str, tuple[int, str]] = {}
    code_of = {}
    for at, depth in sorted(levels.items()):
        folders = paths[at].split("/")[: depth + 1]
        if class_of(folders[-1]) != UNLABELLED:
            place = "/".join(folders) + "/"
            code_of[paths[at]] = values.setdefault(folders[-1], (len(values), place))[0]
    labels = {name: label for name in values if (label := likely_class(name)) is not None}
    if not labels:
        return None
    guessed = (name for name in labels if class_of(name) is None)
    question = next((near_miss("The upload", f"{x}/", classes[labels[x]]) for x in guessed), "")
    found = [(name, place, labels.get(name, UNLABELLED)) for name, (_, place) in values.items()]
    codes = (code_of.get(_folder_of(name), UNLABELLED) for name in file_names)
    return single_reading(question, "Folder", file_names, found, np.fromiter(codes, np.int32))


def _likeliest_levels(paths: Sequence[str], classes: Sequence[str]) -> tuple[_Levels, _ClassOf]:
    """By exact names, unless the folders that resemble a class hold more paths, or lie inside."""
    class_of, proposer = _folder_classes(classes), ClassProposer(classes)

    def likely_class(folder: str) -> int | None:
        return proposer.class_for(folder) if (found := class_of(folder)) is None else found

    def named(way: tuple[_Levels, _ClassOf]) -> int:
        return sum(way[1](paths[at].split("/")[depth]) is not None for at, depth in way[0].items())

    exact, likely = ((_class_levels(paths, each), each) for each in (class_of, likely_class))
    is_inside = any(depth > exact[0].get(at, depth) for at, depth in likely[0].items())
    return likely if is_inside else max(exact, likely, key=named)


def _numbered_levels(paths: Sequence[str], count: int) -> _Levels:
    """The innermost folders, if they are numbered as the classes are."""
    levels = {at: path.count("/") - 1 for at, path in enumerate(paths) if path}
    numbers = {at: whole_number(paths[at].split("/")[depth]) for at, depth in levels.items()}
    numbered = {at: depth for at, depth in levels.items() if numbers[at] is not None}
    return numbered if {numbers[at] for at in numbered} == set(range(count)) else {}


def _folder_of(file_name: str) -> str:
    return file_name[: file_name.rfind("/") + 1]


def folder_rows(
    paths: Sequence[str], classes: Sequence[str], root: str | None
) -> Iterator[LabelRow]:
    """`root` is the folder that holds the class folders, where that is known."""
    class_of = likely_class = _folder_classes(classes)
    if root is None:
        levels, likely_class = _likeliest_levels(paths, classes)
    else:
        depth = root.count("/")
        levels = {at: depth for at, path in enumerate(paths) if path.count("/") > depth}
    for position, depth in sorted(levels.items()):
        path = paths[position]
        *_, folder, name = path.split("/", depth + 1)
        label = class_of(folder)
        if label is None and likely_class(folder) is not None:
            yield LabelRow(path, name, folder, stored_as=path)
        elif label is None:
            problem = f"Its folder {folder!r} is not a class. Rename the folder."
            problem += encoding_hint(folder)
            yield LabelRow(path, name, problem=problem, stored_as=path)
        else:
            special = {UNLABELLED: "", NO_CLASS: NONE_OF_THESE}
            yield LabelRow(path, name, special.get(label, label), stored_as=path)


def _folder_classes(classes: Sequence[str]) -> _ClassOf:
    classes = indexed(classes)
    known = {UNLABELLED_FOLDER: UNLABELLED, NONE_OF_THESE: NO_CLASS}
    if "no_label" not in classes:
        known["no_label"] = UNLABELLED  # as CVAT and Datumaro spell it
    known |= {folder: index for index, folder in enumerate(folder_names(classes))}

    @cache
    def class_of(folder: str) -> int | None:
        try:
            return known[folder] if folder in known else match_class(folder, classes)
        except InputError:
            return None

    return class_of


def _class_levels(paths: Sequence[str], class_of: _ClassOf) -> _Levels:
    """For each file, the depth of the first folder on its path that lies among class folders."""
    folders = [path.split("/")[:-1] for path in paths]
    levels: dict[int, int] = {}
    pending = [(0, list(range(len(paths))))]
    while pending:
        depth, positions = pending.pop()
        children = defaultdict(list)
        for position in positions:
            if depth < len(folders[position]):
                children[folders[position][depth]].append(position)
        named = [name for name in children if class_of(name) is not None]
        # "train" is also a class of CIFAR-100 and of COCO.
        if named and all(name.lower() in _SPLITS for name in named):
            below = {sub for at in children[named[0]] for sub in folders[at][depth + 1 : depth + 2]}
            splits = sum(name.lower() in _SPLITS for name in children)
            are_splits = splits > 1 and bool(below or splits > len(named))
            if are_splits or any(class_of(sub) is not None for sub in below):
                named = []
        if len(named) == 1 and _holds_class_folders(
            [folders[at][depth + 1 :] for at in children[named[0]]], class_of
        ):
            named = []
        if named:
            levels |= {position: depth for inside in children.values() for position in inside}
        else:
            pending += [(depth + 1, inside) for inside in children.values()]
    return levels


def _holds_class_folders(paths_below: list[list[str]], class_of: _ClassOf) -> bool:
    """A data set's own folder is often named after what it looks for, as in defect/ok."""
    inner = {next((x for x in path if x.lower() not in _SPLITS), "") for path in paths_below} - {""}
    deeper = {class_of(x) for path in paths_below for x in path if x.lower() not in _SPLITS}
    is_beside_a_class = len(inner) > 1 and any(class_of(name) is not None for name in inner)
    return is_beside_a_class or len(deeper - {None}) > 1
