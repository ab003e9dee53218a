"""The members of a zip archive."""

import re
import stat
import zipfile
import zlib
from collections import UserDict, UserList
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any

from prioritization.archives.disk_list import DiskList
from prioritization.archives.limits import Limits, check_expansion
from prioritization.archives.members import LINK_PROBLEM, Listed, Listing
from prioritization.errors import InputError

_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, OSError)
# Many archivers write UTF-8 without setting its flag.
_NAME_ENCODINGS = ["utf-8", "cp437", "gb18030", "cp949"]
_BETWEEN_WORDS = re.compile(rb"[\0-?]+")  # Slashes, dots and digits.
_MOST_WORDS = 10_000
_NEEDED_TO_OPEN = (
    "orig_filename",
    "header_offset",
    "flag_bits",
    "compress_type",
    "compress_size",
    "file_size",
    "CRC",
)


class _Records(UserList[zipfile.ZipInfo]):
    """Takes what zipfile would keep in memory, which is half a gigabyte for a million files."""

    def __init__(self) -> None:
        super().__init__()
        self._records: DiskList[tuple[bytes | None, tuple[Any, ...]]] = DiskList()
        self._words: dict[bytes, None] = {}  # each once: a folder's name is repeated for every file

    def append(self, info: zipfile.ZipInfo) -> None:
        if (raw := _legacy_name(info)) and len(self._words) < _MOST_WORDS:
            self._words |= {word: None for word in _BETWEEN_WORDS.split(raw) if not word.isascii()}
        problem = LINK_PROBLEM if stat.S_ISLNK(info.external_attr >> 16) else None
        place = [getattr(info, field) for field in _NEEDED_TO_OPEN]
        self._records.append((raw, (info.filename, info.file_size, place, problem)))

    def encoding(self) -> str:
        """A zip does not record the code page of its names, so all of them decide it together."""
        import chardet

        found = chardet.detect(
            b"".join(word + b"\n" for word in self._words),
            include_encodings=_NAME_ENCODINGS,
            no_match_encoding="cp437",
            compat_names=False,
        )
        return found["encoding"] or "cp437"

    def listed(self, encoding: str) -> Iterator[Listed]:
        for raw, (name, *rest) in self._records:
            name = raw.decode(encoding, "replace") if raw else name
            if not name.endswith(("/", "\\")):
                yield Listed(name, *rest)


class _Forgetful(UserDict[str, zipfile.ZipInfo]):
    def __setitem__(self, name: str, info: zipfile.ZipInfo) -> None:
        pass


class _Archive(zipfile.ZipFile):
    def _RealGetContents(self) -> None:
        self.records = _Records()
        vars(self).update(filelist=self.records, NameToInfo=_Forgetful())
        super()._RealGetContents()  # type: ignore[misc]


def zip_members(file: IO[bytes], limits: Limits) -> Listing:
    packed_bytes = file.seek(0, 2)
    try:
        archive = _Archive(file)
    except (*_ZIP_ERRORS, ValueError) as error:
        raise InputError(
            "The archive is damaged or cut short: its list of files cannot be read. "
            "Create or copy it again."
        ) from error
    encoding = archive.records.encoding()
    members = Listing(archive.records.listed(encoding), partial(_open_member, archive), limits)
    members.guessed_encoding = None if encoding == "utf-8" else encoding
    check_expansion(packed_bytes, members.total_bytes, limits)
    return members


def _legacy_name(info: zipfile.ZipInfo) -> bytes | None:
    if not (info.flag_bits & _UTF8_FLAG or info.filename.isascii()):
        with suppress(UnicodeError):  # Python has already applied a Unicode path field.
            return info.filename.encode("cp437")
    return None


@contextmanager
def _open_member(archive: zipfile.ZipFile, place: list[Any]) -> Iterator[IO[bytes]]:
    info = zipfile.ZipInfo(place[0])
    for field, value in zip(_NEEDED_TO_OPEN, place, strict=True):
        setattr(info, field, value)
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise InputError("The file is encrypted. Create the archive again without a password.")
    # zipfile unpacks the other methods without a bound on their output.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(
            "The file uses an unusual compression method. Create the archive again with Deflate."
        )
    try:
        if info.header_offset < 0:
            raise zipfile.BadZipFile("it starts before the archive does")
        with archive.open(info) as file:
            yield file
    except _ZIP_ERRORS as error:
        raise InputError(
            f"The file is damaged inside the archive ({error}). Create the archive again."
        ) from error
