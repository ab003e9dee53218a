"""Compares a source's listing with what is known of it, and reads only the files that differ."""

import hashlib
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from django.conf import settings

from labelapp.base import sql
from labelapp.base.places.protocol import Found, NoFile, Place, Unreachable
from labelapp.core.jobs.running_steps import restart_clock
from labelapp.core.pools.models import Source
from prioritization.archives.disk_list import DiskList, in_batches
from prioritization.archives.junk import is_junk
from prioritization.archives.limits import check_totals
from prioritization.archives.members import clean_name, name_problem, size_problem

SETTLE_SECONDS = 2  # for which a file must have stayed the same
TRY_AGAIN = 0  # the key of a file that each sync tries to read
_READ_TOGETHER_BYTES = 32 * 2**20
# Tables and notes, and the names under which programs write a file before they rename it.
_PASSED_OVER = re.compile(
    r"\.(csv|tsv|xlsx|jsonl?|xml|ya?ml|txt|md|log|tmp|temp|part|partial|filepart|crdownload)\Z"
    r"|(\A|/)\.[^/]*\Z",
    re.IGNORECASE,
)
# As one text, since a row for each would take longer than all else that a small sync does.
_KEYS = f"""
    SELECT {"string_agg" if sql.IS_POSTGRESQL else "group_concat"}(CAST("key" AS text), ',')
    FROM pools_original WHERE source_id = :source AND state IN ('present', 'skipped')
"""


@dataclass(frozen=True)
class Changes:
    to_read: DiskList[Found]  # keyed by path
    outdated: list[int]  # the keys of the known files that have changed or gone
    newest: float  # when the last of `to_read` was written

    def wait_until_settled(self) -> None:
        """A file that is still being written then has another stamp than it was listed with."""
        time.sleep(min(SETTLE_SECONDS, max(0, self.newest + SETTLE_SECONDS - time.time())))


def key_of(file: Found) -> int:
    """It stands for the file's path and stamp, and is never `TRY_AGAIN`."""
    text = f"{file.path}\0{file.stamp}\0{file.problem}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True) or 1


def listed(place: Place) -> Iterator[tuple[int, Found]]:
    """With their keys."""
    place.check()
    count = 0
    for file in place.listing():
        if not _PASSED_OVER.search(file.path) and not is_junk(file.path):
            count += 1
            if count > settings.POOL_LIMITS.max_files:
                check_totals(count, 0, settings.POOL_LIMITS)
            yield key_of(file), file
    place.check()  # It may have been unmounted halfway.


def changes_in(source: Source, place: Place) -> Changes:
    [(text,)] = sql.run(_KEYS, source=source.pk)
    known = np.sort(np.fromstring(text or str(TRY_AGAIN), np.int64, sep=","))
    seen, to_read, newest = np.zeros(len(known), bool), DiskList[Found](), 0.0
    for batch in in_batches(listed(place)):
        keys = np.array([key for key, _ in batch])
        at = np.searchsorted(known, keys) % len(known)
        is_known = known[at] == keys
        seen[at[is_known]] = True
        for row in np.flatnonzero(~is_known):
            _, file = batch[row]
            to_read.append(file, key=file.path)
            newest = max(newest, file.written_at)
    is_first = np.append(True, known[1:] != known[:-1])  # A file's pages share its key.
    return Changes(to_read, known[is_first & ~seen].tolist(), newest)


@dataclass(frozen=True)
class Read:
    path: str
    key: int
    data: bytes = b""
    problem: str = ""


def read_all(place: Place, files: DiskList[Found]) -> Iterator[Read]:
    """In the order of their paths."""
    with ThreadPoolExecutor(place.readers) as threads:
        for group in _groups(files, 4 * place.readers):
            restart_clock()
            reads = list(
                (threads.map if place.readers > 1 else map)(lambda x: _read(place, x), group)
            )
            if any(each.key == TRY_AGAIN for each in reads):
                place.check()  # or it is not the files that are at fault
            yield from reads


def _groups(files: DiskList[Found], most: int) -> Iterator[list[Found]]:
    group: list[Found] = []
    for file in files.by_key():
        group.append(file)
        if len(group) == most or sum(each.size for each in group) >= _READ_TOGETHER_BYTES:
            yield group
            group = []
    yield group


def _read(place: Place, file: Found) -> Read:
    limits = settings.POOL_LIMITS
    unusable = name_problem(file.path) or name_problem(clean_name(file.path))
    if problem := unusable or file.problem or size_problem(file.size, limits):
        shown = "".join(x if x.isprintable() else "?" for x in file.path) if unusable else file.path
        return Read(shown, key_of(file), problem=problem)
    try:
        data, stamp = place.read(file.path, limits.max_file_bytes)
    except NoFile as error:
        return Read(file.path, TRY_AGAIN, problem=str(error))
    except Unreachable as error:
        return Read(file.path, TRY_AGAIN, problem=f"{error.strerror}.")
    if stamp != file.stamp:
        return Read(file.path, TRY_AGAIN, problem="It was still being written.")
    return Read(file.path, key_of(file), data)
