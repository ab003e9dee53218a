"""Names for exported folders and files, percent-encoded where a disk or a tool would trip."""

import hashlib
import re
from collections.abc import Sequence
from urllib.parse import unquote

from prioritization.archives.junk import is_junk
from prioritization.exchange.file_index import NO_FILE, FileIndex

_FORBIDDEN = r'[\0-\x1f\x7f/\\:*?"<>|%]|^[. ]|[. ]$'
_UNSAFE_IN_CLASS = re.compile(rf"{_FORBIDDEN}|^_|(?<=^no)_(?=label$)")  # Datumaro's unlabelled
_UNSAFE_IN_FILE = re.compile(rf"{_FORBIDDEN}|~")
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
# Once one path has such a word, `datasets` leaves out every file whose path has none.
_SPLIT_WORD = re.compile(
    r"(?<![^-._ 0-9/])(train(ing)?|val(id(ation)?)?|dev|test(ing)?|eval(uation)?)(?![^-._ 0-9/])"
)
_ADDED = re.compile(r"~\d*\.\w+\Z")
_MOST_BYTES = 240  # Disks allow 255, which leaves room for a number and an extension.


def folder_names(classes: Sequence[str]) -> list[str]:
    """A folder for each class, distinct in any letter case."""
    folders, taken = [], set()
    for name in classes:
        folder = shortened(_safe(name, _UNSAFE_IN_CLASS))
        if folder.casefold() in taken:
            folder = shortened(escaped(name))
        taken.add(folder.casefold())
        folders.append(folder)
    return folders


def flat_name(path: str, ending: str, copy: int) -> str:
    """A whole path as one file's name. Whatever has to be added to it follows a `~`."""
    name = _flat(path)
    if copy > 1:
        return f"{name}~{copy}{ending}"
    return name if name.endswith(ending) else f"{name}~{ending}"


def paths_of_flat_names(names: Sequence[str], files: FileIndex) -> dict[str, str]:
    """The paths behind those of the names that `flat_name` gave, and that differ from them."""
    changed = [name for name in names if "%" in name or "~" in name]
    if not changed:
        return {}
    wanted = {_ADDED.sub("", name) for name in changed}
    paths = {flat: path for path in files.names if (flat := _flat(path)) in wanted}
    found = {}
    for name, position in zip(changed, files.positions(changed), strict=True):
        flat = _ADDED.sub("", name)
        if flat in paths:
            found[name] = paths[flat]
        elif position == NO_FILE and "%" in name:  # Another pool may have it in a deeper folder.
            found[name] = unquote(flat)
    return found


def without_split_words(path: str) -> str:
    return _SPLIT_WORD.sub(lambda word: word[0][:-1] + escaped(word[0][-1]), path)


def escaped(text: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode())


def shortened(name: str) -> str:
    """If it is too long for a disk, a digest and its end."""
    data = name.encode()
    if len(data) <= _MOST_BYTES:
        return name
    digest = hashlib.sha256(data).hexdigest()[:16]
    return f"{digest}%{data[-_MOST_BYTES // 2 :].decode(errors='ignore')}"


def _safe(name: str, unsafe: re.Pattern[str]) -> str:
    safe = unsafe.sub(lambda match: escaped(match[0]), name)
    return escaped(name) if _RESERVED.fullmatch(safe) or is_junk(safe) else safe


def _flat(path: str) -> str:
    return shortened(without_split_words(_safe(path, _UNSAFE_IN_FILE)))
