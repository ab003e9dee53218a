"""A data folder that can run out of room."""

import contextlib
import itertools
import resource
import shutil
import subprocess

import pytest


@contextlib.contextmanager
def small_disk(folder):
    """A file system of its own at the folder, if this user may mount one."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    is_mounted = shutil.which("mount") and not subprocess.run(mount, capture_output=True).returncode
    try:
        yield MountedDisk(folder) if is_mounted else LimitedFiles()
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


class MountedDisk:
    is_mounted = True

    def __init__(self, folder):
        self._ballast = folder / "ballast"

    @contextlib.contextmanager
    def full(self, install, room=0):
        # Or SQLite would go on for a while in the room that its log already has.
        install.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        try:
            with self._ballast.open("wb", buffering=0) as file:
                with pytest.raises(OSError, match="No space left"):
                    file.writelines(itertools.repeat(bytes(2**20)))
                file.truncate(file.tell() - room)
            yield
        finally:
            self._ballast.unlink()


class LimitedFiles:
    """Needs no root: the kernel refuses the web server's writes past that size of a file."""

    is_mounted = False

    @contextlib.contextmanager
    def full(self, install, room=0):
        web = install.processes("serving.web")
        before = web[0].rlimit(resource.RLIMIT_FSIZE)
        for process in web:
            process.rlimit(resource.RLIMIT_FSIZE, (room, before[1]))
        try:
            yield
        finally:
            for process in web:
                process.rlimit(resource.RLIMIT_FSIZE, before)
