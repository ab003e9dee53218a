"""Find the file of a pool that a label file means."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from prioritization.archives.disk_list import DiskList
from prioritization.archives.members import clean_name
from prioritization.errors import InputError

IMAGE_ENDING = re.compile(
    r"(?<=[^/])\.(png|jpe?g|jfif|mpo|webp|gif|bmp|tiff?|p[bgpn]m|jp2|j2k|avif|hei[cf])\Z",
    re.IGNORECASE,
)
_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:/")


class FileIndex:
    """Tries the whole path, the end of a path, a path without its extension, an absolute path."""

    def __init__(self, file_names: Iterable[str]) -> None:
        self.names = DiskList(map(clean_name, file_names))
        self._by_path = _positions([name] for name in self.names)

    @cached_property
    def _by_ending(self) -> DiskList[int]:
        return _positions(map(_endings, self.names))

    @cached_property
    def _by_stem(self) -> DiskList[int]:
        return _positions([IMAGE_ENDING.sub("", name)] for name in self.names)

    @cached_property
    def _by_stem_ending(self) -> DiskList[int]:
        return _positions(_endings(IMAGE_ENDING.sub("", name)) for name in self.names)

    def candidates(self, file_name: str) -> list[int]:
        if found := self._by_path.with_key(clean_name(file_name)):
            return found
        name = clean_name(file_name.strip())
        if _ABSOLUTE.match(name):
            endings = (self._by_path.with_key(ending) for ending in _endings(name))
            return next(filter(None, endings), None) or self._by_ending.with_key(name[1:])
        return (
            self._by_path.with_key(name)
            or self._by_ending.with_key(name)
            or self._by_stem.with_key(name)
            or self._by_stem_ending.with_key(name)
            or self._by_path.with_key(IMAGE_ENDING.sub("", name))  # 0.png for an array's image 0
        )

    def position(self, file_name: str) -> int:
        found = self.candidates(file_name)
        if not found:
            raise InputError(f"The pool has no file {file_name!r}. Use its path in the upload.")
        if len(found) > 1:
            first, second = (self.names[position] for position in found[:2])
            raise InputError(f"{file_name!r} could be {first!r} or {second!r}. Use its whole path.")
        return found[0]

    def fit(self, file_names: Iterable[str]) -> tuple[int, int]:
        """How many of the names match exactly, and how many match in any way."""
        exact = anyhow = 0
        for name in file_names:
            exact += bool(self._by_path.with_key(name))
            anyhow += len(self.candidates(name)) == 1
        return exact, anyhow

    @staticmethod
    def are_one_file(file_names: Iterable[str]) -> bool:
        """False for /train/1.png and /test/1.png, though both match a pool's 1.png."""
        names = {clean_name(name.strip()) for name in file_names}
        return sum(bool(_ABSOLUTE.match(name)) for name in names) < 2


def _endings(name: str) -> Iterator[str]:
    while name := name.partition("/")[2]:
        yield name


def _positions(keys_of_files: Iterable[Iterable[str]]) -> DiskList[int]:
    pairs = ((key, position) for position, keys in enumerate(keys_of_files) for key in keys)
    return DiskList.keyed(pairs)
