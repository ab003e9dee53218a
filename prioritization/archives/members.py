"""The files in an archive or a folder, listed by clean name and read on demand."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from prioritization.archives.disk_list import DiskList
from prioritization.archives.junk import is_junk
from prioritization.archives.limits import Limits, check_totals
from prioritization.errors import InputError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]  # raises InputError

LINK_PROBLEM = "The file is a link. Put the image itself in the archive."
ORIGINAL_NAMES = "original_names.json"
MISSING_IMAGES = "missing_images.json"
SYNSETS = "synsets.txt"  # the classes of an ImageNet layout

_SAME_NAME = "An earlier file has the same name. Rename one of them."
_LABEL_FILE = re.compile(
    r"(labels|metadata)\.(csv|tsv|xlsx|jsonl)|labels\.json|annotations\.xml|_classes\.csv"
    r"|metadata\.parquet"
)
_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".jsonl")
_CVAT_START = re.compile(rb"<annotations[\s>]")  # Pascal VOC's root is <annotation>.
_IMAGE_LIST_START = re.compile(rb"\s*\S[^\r\n]*(\.[A-Za-z]\w{2,3}|[ \t]\d+)[ \t]*([\r\n]|\Z)")
_DESCRIPTIONS = {
    ORIGINAL_NAMES,
    MISSING_IMAGES,
    SYNSETS,
    "readme.md",
    ".gitattributes",
    "dataset_infos.json",
}
_DATA_SET = re.compile(r"(\.npy|\.parquet|idx\d-ubyte(\.gz)?)$", re.IGNORECASE)
_MAX_NAME_LENGTH = 1000


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    size: int
    open: Opener
    problem: str | None = None  # why it must not be read
    beside_synsets: bool = False  # its folder has a synsets.txt

    def read(self) -> bytes:
        if self.problem:
            raise InputError(self.problem)
        with self.open() as file:
            return file.read(self.size + 1)

    @property
    def folder(self) -> str:
        """With its closing slash, or empty."""
        return self.name[: self.name.rfind("/") + 1]

    @property
    def base_name(self) -> str:
        """In lower case."""
        return self.name.rpartition("/")[2].lower()

    @property
    def holds_labels(self) -> bool:
        return bool(_LABEL_FILE.fullmatch(self.base_name)) or self.is_subset

    @property
    def is_subset(self) -> bool:
        """CVAT and Datumaro name a file of labels after its subset, so only its start tells."""
        if self.base_name.endswith(".xml"):
            return bool(_CVAT_START.search(self._start()))
        if self.beside_synsets and self.base_name.endswith(".txt") and self.base_name != SYNSETS:
            return bool(_IMAGE_LIST_START.match(self._start()))
        return False

    def _start(self) -> bytes:
        if not self.problem:
            with suppress(InputError), self.open() as file:
                return file.read(1024)
        return b""

    @property
    def is_table(self) -> bool:
        """Such as Kaggle's train.csv. Only reading it tells whether it holds labels."""
        is_readable = not self.problem and self.base_name.endswith(_TABLE_ENDINGS)
        return is_readable and not self.holds_labels

    @property
    def is_metadata(self) -> bool:
        return self.holds_labels or self.is_table or self.base_name in _DESCRIPTIONS

    @property
    def is_data_set(self) -> bool:
        """It holds many images and is read in pieces, so the limit on one file does not apply."""
        return bool(_DATA_SET.search(self.name)) and not self.holds_labels


class Listed(NamedTuple):
    """A file as its archive or folder gives it."""

    name: str
    size: int
    place: Any  # what it is opened by
    problem: str | None = None


class Listing:
    """Members by name, without junk, and with a problem on each that must not be read."""

    def __init__(
        self,
        files: Iterable[Listed],
        open_place: Callable[[Any], AbstractContextManager[IO[bytes]]],
        limits: Limits,
    ) -> None:
        self._open_place = open_place
        self._files: DiskList[tuple[str, int, Any, str | None]] = DiskList()
        self.total_bytes = 0  # of those without a problem of their own
        self.guessed_encoding: str | None = None  # of the names, where they were not UTF-8
        self._beside_synsets: set[str] = set()
        for name, size, place, problem in files:
            name = clean_name(name)
            if is_junk(name):
                continue
            problem = problem or name_problem(name)
            if not problem and size > limits.max_file_bytes and not _DATA_SET.search(name):
                problem = size_problem(size, limits)
            if problem:
                name = "".join("?" if _is_unstorable(c) else c for c in name[:_MAX_NAME_LENGTH])
            else:
                self.total_bytes += size
                if name.rpartition("/")[2].lower() == SYNSETS:
                    self._beside_synsets.add(name.rpartition("/")[0])
            self._files.append((name, size, place, problem), key=name)
            check_totals(len(self._files), self.total_bytes, limits)

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[Member]:
        taken = None
        for name, size, place, problem in self._files.by_key():
            if not problem:
                problem, taken = _SAME_NAME if name == taken else None, name
            beside_synsets = name.rpartition("/")[0] in self._beside_synsets
            yield Member(name, size, partial(self._open_place, place), problem, beside_synsets)


def clean_name(name: str) -> str:
    """A path as it is stored and compared: NFC, forward slashes, no leading `./`."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/")
    while name.startswith("./"):
        name = name[2:]
    return name


def folder_members(folder: Path, limits: Limits) -> Listing:
    return Listing(_walk(str(folder), ""), _open_file, limits)


def _walk(folder: str, prefix: str) -> Iterator[Listed]:
    try:
        entries = os.scandir(folder)
    except OSError as error:
        problem = f"The folder cannot be read: {error.strerror}. Check its permissions."
        yield Listed(prefix or "/", 0, folder, problem)
        return
    with entries:
        for entry in entries:
            name = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, name + "/")
            elif Path(entry).is_file():
                yield Listed(name, entry.stat().st_size, entry.path)
            else:
                problem = "This is not a regular file or a link to one. Copy it in."
                yield Listed(name, 0, entry.path, problem)


@contextmanager
def _open_file(place: str) -> Iterator[IO[bytes]]:
    path = Path(place)
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(
            f"The file cannot be read: {error.strerror}. Check its permissions."
        ) from error
    with file:
        yield file


def _is_unstorable(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs")


def name_problem(name: str) -> str | None:
    if name.startswith("/") or ".." in name.split("/") or name[1:3] == ":/":
        return "The path leads outside the archive. Create the archive with relative paths."
    if not name or (not name.isprintable() and any(map(_is_unstorable, name))):
        return "The name is empty or has unprintable characters. Rename the file."
    if len(name) > _MAX_NAME_LENGTH:
        return f"The path is longer than {_MAX_NAME_LENGTH} characters. Shorten it."
    return None


def size_problem(size: int, limits: Limits) -> str | None:
    if size > limits.max_file_bytes:
        return (
            f"The file has {size:,} bytes, over the limit of {limits.max_file_bytes:,}. "
            "Scale it down."
        )
    return None
