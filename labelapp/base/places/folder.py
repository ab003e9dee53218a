"""A folder of the server. Each path is opened a part at a time, so no link leads out of a root."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from labelapp.base.places.protocol import EMPTY, Found, NoFile, Unreachable
from prioritization.archives.junk import is_junk

_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # Opening a pipe would wait for a writer.
_LASTING = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENXIO}
_NOT_ALLOWED = "It lies outside the folders that the operator allows."
_NOT_A_FILE = "It is not a regular file, or a link to one."


class Folder:
    readers = 1

    def __init__(self, path: str, roots: Sequence[str], own_folders: Sequence[Path]) -> None:
        self._path = path
        # By identity, since a folder that is mounted twice has two names.
        self._own = {_identity(each.stat()) for each in own_folders if each.exists()}
        real = (Path(os.path.realpath(root)) for root in roots)
        self._roots = [root for root in real if not self._is_in_own(root)]

    def is_allowed(self) -> bool:
        real = Path(os.path.realpath(self._path))
        return any(map(real.is_relative_to, self._roots)) and not self._is_in_own(real)

    def check(self) -> None:
        try:
            with self._opened("") as folder, os.scandir(folder) as entries:
                is_empty = all(is_junk(entry.name) for entry in entries)
        except (NoFile, OSError) as error:
            raise Unreachable(_cause(error)) from error
        if is_empty:
            raise Unreachable(EMPTY)

    def listing(self) -> Iterator[Found]:
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            try:
                with self._opened(prefix) as folder, os.scandir(folder) as entries:
                    for entry in entries:
                        if not entry.is_dir(follow_symlinks=False):
                            yield self._found(prefix + entry.name, entry)
                        elif not is_junk(entry.name):
                            waiting.append(f"{prefix}{entry.name}/")
            except (NoFile, OSError) as error:
                if not prefix:
                    raise Unreachable(_cause(error)) from error
                yield Found(prefix, problem=f"The folder cannot be read: {_cause(error)}.")

    def read(self, path: str, most_bytes: int) -> tuple[bytes, str]:
        try:
            with self._opened(path) as descriptor:
                status = os.fstat(descriptor)
                if not stat.S_ISREG(status.st_mode):
                    raise NoFile(_NOT_A_FILE)
                with open(descriptor, "rb", closefd=False) as file:
                    return file.read(min(status.st_size, most_bytes)), _stamp(os.fstat(descriptor))
        except OSError as error:
            if error.errno in _LASTING:
                raise NoFile(f"The file cannot be read: {error.strerror}.") from error
            raise Unreachable(error.strerror) from error

    def _found(self, path: str, entry: os.DirEntry[str]) -> Found:
        try:
            if entry.is_symlink():
                with self._opened(path) as descriptor:
                    status = os.fstat(descriptor)
            else:
                status = entry.stat(follow_symlinks=False)
        except NoFile as error:
            return Found(path, problem=str(error))
        except OSError as error:
            return Found(path, problem=f"The file cannot be read: {error.strerror}.")
        if not stat.S_ISREG(status.st_mode):
            return Found(path, problem=_NOT_A_FILE)
        return Found(path, status.st_size, _stamp(status), status.st_mtime)

    @contextmanager
    def _opened(self, path: str) -> Iterator[int]:
        """Links are resolved first. If a part becomes one after that, opening it fails."""
        real = Path(os.path.realpath(f"{self._path}/{path}"))
        root = next(filter(real.is_relative_to, self._roots), None)
        if root is None:
            raise NoFile(_NOT_ALLOWED)
        descriptor = os.open(root, _FLAGS)
        try:
            for part in real.parts[len(root.parts) :]:
                parent, descriptor = descriptor, os.open(part, _FLAGS, dir_fd=descriptor)
                os.close(parent)
                if _identity(os.fstat(descriptor)) in self._own:
                    raise NoFile(_NOT_ALLOWED)
            yield descriptor
        finally:
            os.close(descriptor)

    def _is_in_own(self, real: Path) -> bool:
        folders = filter(os.path.exists, (real, *real.parents))
        return any(_identity(each.stat()) in self._own for each in folders)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _stamp(status: os.stat_result) -> str:
    """With ctime, which a copy that keeps the old file's time cannot keep."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error)
    return text[0].lower() + text[1:].rstrip(".")
