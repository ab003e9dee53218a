"""Tell a label file's format by its content, and list what it says."""

import io
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from prioritization.archives.disk_list import DiskList, PagedList
from prioritization.archives.members import ORIGINAL_NAMES, Member, clean_name
from prioritization.archives.sources import Source, file_source
from prioritization.archives.tables import cell_text, is_workbook, sheet_records
from prioritization.archives.text import decode_text, is_json, json_values
from prioritization.errors import InputError
from prioritization.exchange import (
    cvat,
    fiftyone,
    imagenet_lists,
    label_studio,
    label_studio_tables,
    row_limit,
)
from prioritization.exchange.class_folders import folder_rows
from prioritization.exchange.file_index import IMAGE_ENDING
from prioritization.exchange.label_tables import (
    NoLabelColumns,
    column_objects,
    keyed_rows,
    keys_to_choose_from,
    object_row,
    sheet_rows,
    text_rows,
    value_row,
)
from prioritization.exchange.rows import LabelRow, Target
from prioritization.exchange.safe_names import paths_of_flat_names
from prioritization.images.arrays import read_array_labels
from prioritization.images.entries import PoolImage
from prioritization.images.idx import read_idx_header
from prioritization.images.npz import is_npz, npz_arrays, npz_labels, read_npy_header
from prioritization.images.parquet import is_plain_table, plain_rows
from prioritization.images.pools import Pool

_IMAGE_FOLDERS = ("images/", "data/")
_ABOVE_JSON = re.compile(r"(?:\s*+(?:```|#|//).*+)++")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def label_rows(source: Source, target: Target) -> Iterator[LabelRow]:
    members = source.members
    first = next(iter(members), None)
    if first is None:
        return _class_folder_rows(members, target)
    if target.label_files:
        return _archive_rows(members, [x for x in members if x.name in target.label_files], target)
    if source.kind == "parquet" and is_plain_table(first):
        rows = plain_rows(first, target.limits)
        top = next(rows, {})
        return keyed_rows(list(top), chain([top], rows), target)
    if source.kind == "other":
        if first.size > target.limits.max_file_bytes:
            raise InputError(
                f"The label file is larger than the limit of {target.limits.max_file_bytes:,} "
                "bytes. Split it, or save only its file names and labels as CSV."
            )
        return _document_rows(first.read(), target)
    if source.kind in ("npy", "idx"):
        read_header = read_npy_header if source.kind == "npy" else read_idx_header
        return _array_rows(read_array_labels(read_header, first.open, target.limits), target)
    arrays = npz_arrays(list(members)) if is_npz(members) else {}
    if "labels" in arrays and "images" not in arrays:
        return _array_rows(npz_labels(arrays, target.limits), target)
    if is_workbook(members):
        row_limit.check_workbook(members, target.limits)
        sheets = sheet_records(members)
        return label_studio_tables.sheet_rows(sheets, target) or sheet_rows(sheets, target)
    if label_files := [member for member in members if member.holds_labels]:
        return _archive_rows(members, label_files, target)
    data_sets = (x for x in members if x.is_data_set and not _is_table(x))
    if source.kind == "parquet" or any(data_sets):
        images = (each for each in Pool(source, target.limits) if isinstance(each, PoolImage))
        return _stored_rows(((each.file_name, each.label, each.digest) for each in images), target)
    if len(members) == 1 and re.search(r"\.(csv|tsv|jsonl?|xml|xlsx)$", first.base_name):
        return _member_rows(first, target)
    return _class_folder_rows(members, target)


def is_sample_submission(name: str) -> bool:
    """Kaggle's has the form of a label file, and made-up labels."""
    return "submission" in name.rpartition("/")[2].lower()


def refuse_old_workbook(data: bytes) -> None:
    if data.startswith(_OLD_EXCEL):
        raise InputError("The workbook is an old .xls, or has a password. Save it as xlsx or CSV.")


def _document_rows(data: bytes, target: Target) -> Iterator[LabelRow]:
    refuse_old_workbook(data)
    text = decode_text(data)
    if not text.strip():
        raise InputError("The label file is empty. Export or copy it again.")
    if (above := _ABOVE_JSON.match(text)) and is_json(text[above.end() :]):
        raise InputError(
            "The JSON is not valid, since a comment or ``` comes first. Keep only the JSON."
        )
    if cvat.is_xml(text):
        row_limit.check_xml(text, target.limits)
        return cvat.cvat_rows(text)
    if is_json(text):
        row_limit.check_json(text, target.limits)
        return _json_rows(json_values(text), target)
    if answers := label_studio_tables.text_rows(text, target):
        return answers
    rows = text_rows(text, target)
    if not label_studio.may_hold_addresses(text):  # A table made from its CSV keeps them.
        return rows
    return (row._replace(file_name=label_studio.image_name(row.file_name)) for row in rows)


def _json_rows(values: list[tuple[int, Any]], target: Target) -> Iterator[LabelRow]:
    items = [(f"Row {line}", value) for line, value in values]
    document = values[0][1] if len(values) == 1 else None
    document = column_objects(document) or document
    if fiftyone.is_fiftyone(document):
        yield from fiftyone.fiftyone_rows(values[0][1])
        return
    if isinstance(document, dict) and target.files.has_any(document):
        for number, (name, label) in enumerate(document.items(), start=1):
            yield value_row(f"Entry {number}", name, label)
        return
    if isinstance(document, list):
        items = [(f"Entry {number}", item) for number, item in enumerate(document, start=1)]
    if answers := label_studio_tables.json_rows(items, target):
        yield from answers
        return
    objects = [item for _, item in items]
    if not any(map(label_studio.is_task, objects)) and (keys := keys_to_choose_from(objects)):
        yield from keyed_rows(keys, objects, target)
        return
    for place, item in items:
        if label_studio.is_task(item):
            yield label_studio.task_row(place, item, target)
        else:
            row = object_row(place, item)
            yield row._replace(file_name=label_studio.image_name(row.file_name))


def _array_rows(labels: Sequence[int | str | None], target: Target) -> Iterator[LabelRow]:
    return _stored_rows(((str(index), label, None) for index, label in enumerate(labels)), target)


def _stored_rows(
    given: Iterable[tuple[str, int | str | None, str | None]], target: Target
) -> Iterator[LabelRow]:
    """The labels of another split would match by index, each with the wrong image."""
    labels = PagedList(given)
    numbered = sum(name.isdecimal() for name in target.files.names)
    if all(name.isdecimal() for name, *_ in labels) and len(labels) != numbered:
        raise InputError(
            f"The file has labels for {len(labels):,} images by index, and the pool has "
            f"{numbered:,} images named by index. Use the labels that came with these images."
        )
    for name, label, digest in labels:
        yield LabelRow(f"Image {name}", name, "" if label is None else label, digest=digest)


def _member_rows(member: Member, target: Target) -> Iterator[LabelRow]:
    try:
        with file_source(io.BytesIO(member.read()), member.name, target.limits) as source:
            if source.kind not in ("other", "parquet") and not is_workbook(source.members):
                raise InputError("It is an archive inside an archive. Upload it on its own.")
            for row in label_rows(source, replace(target, label_files=())):
                yield row._replace(place=f"{row.place} of {member.name}")
    except InputError as error:
        raise InputError(f"{member.name}: {error}") from error


def _archive_rows(
    members: Iterable[Member], label_files: list[Member], target: Target
) -> Iterator[LabelRow]:
    """Each label file names the images below its own folder."""
    by_folder: dict[str, Member] = {}
    for file in label_files:
        first = by_folder.setdefault(file.folder, file)
        if first is not file and not (first.is_subset and file.is_subset):
            raise InputError(f"{first.name} and {file.name} both hold labels. Keep one.")
    shared = posixpath.commonprefix(list(by_folder)).rfind("/") + 1
    path_of = _path_finder(members)
    _, original_names = _original_names(members)
    for file in label_files:
        folder, inside = file.folder, _image_folders(file)
        is_list = imagenet_lists.is_list(file)
        rows = imagenet_lists.rows(file, members, target) if is_list else _member_rows(file, target)
        for row in rows:
            given = [clean_name(name) for name in (row.stored_as, row.file_name) if name]
            tried = (path_of(folder + sub + name) for sub in inside for name in given)
            path = next(filter(None, tried), None)
            name = _name_before_export(path, folder) if path else row.file_name
            name = original_names.get(path or "", folder[shared:] + name)
            yield row._replace(file_name=name, stored_as=path or name)


def _image_folders(file: Member) -> tuple[str, ...]:
    """Where its names may start, below its own folder."""
    if file.is_subset:
        subset = posixpath.splitext(file.name.removeprefix(file.folder))[0]
        return f"images/{subset}/", "images/", "", f"{subset}/"
    if not file.holds_labels:  # Kaggle's train.csv names the images in train/ or train_images/.
        stem = posixpath.splitext(file.name.removeprefix(file.folder))[0].removesuffix("_labels")
        return "", f"{stem}/", f"{stem}_images/", *_IMAGE_FOLDERS
    return ("data/", "") if file.base_name == "labels.json" else ("", *_IMAGE_FOLDERS)


def _name_before_export(path: str, folder: str) -> str:
    name = path.removeprefix(folder)
    return name.partition("/")[2] if name.startswith(_IMAGE_FOLDERS) else name


def _path_finder(members: Iterable[Member]) -> Callable[[str], str | None]:
    """Finds a path by itself, or without its extension where no other is the same without."""
    paths = DiskList.keyed(
        (key, member.name)
        for member in members
        for key in {member.name, IMAGE_ENDING.sub("", member.name)}
    )

    def path_of(name: str) -> str | None:
        found = paths.with_key(name)
        return name if name in found else found[0] if len(found) == 1 else None

    return path_of


def _class_folder_rows(members: Iterable[Member], target: Target) -> Iterator[LabelRow]:
    root, original_names = _original_names(members)
    paths = [member.name for member in members if not (member.problem or member.is_metadata)]
    rows = list(folder_rows(paths, target.classes, root))
    if not rows and (tables := _label_tables(members, target)):
        return _archive_rows(members, tables, target)
    if not rows:
        raise InputError(
            "The archive has no folders named after the classes, and no labels.csv, metadata.csv, "
            "metadata.jsonl, labels.json or annotations.xml. Add one of them."
        )
    flat = paths_of_flat_names([row.file_name for row in rows], target.files)
    names = (original_names.get(row.place, flat.get(row.file_name, row.file_name)) for row in rows)
    return (row._replace(file_name=name) for row, name in zip(rows, names, strict=True))


def _is_table(member: Member) -> bool:
    return member.is_table or (member.base_name.endswith(".parquet") and is_plain_table(member))


def _label_tables(members: Iterable[Member], target: Target) -> list[Member]:
    """Kaggle's test.csv lies beside train.csv, and lists files with no labels."""

    def has_only_files(table: Member) -> bool:
        try:
            next(_member_rows(table, replace(target, tables=[])), None)
        except InputError as error:
            return isinstance(error.__cause__, NoLabelColumns)
        return False

    tables = [x for x in members if _is_table(x) and not is_sample_submission(x.name)]
    return [x for x in tables if not has_only_files(x)] or tables[:1]


def _original_names(members: Iterable[Member]) -> tuple[str | None, dict[str, str]]:
    """The folder of an export, and the names of the images that it had to rename, by path."""
    found = [member for member in members if member.base_name == ORIGINAL_NAMES]
    if len(found) != 1:
        return None, {}
    values = json_values(decode_text(found[0].read()))
    names = values[0][1] if values and isinstance(values[0][1], dict) else {}
    root = found[0].folder
    return root, {root + path: cell_text(name) for path, name in names.items()}
