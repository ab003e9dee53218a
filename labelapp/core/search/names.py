"""Finds an entry by its file name in an index's file. The database would read the whole pool."""

import hashlib
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping

import numpy as np

from labelapp.base.columns import Column


def name_columns(names: Iterable[str]) -> dict[str, np.ndarray]:
    """From the names by entry index."""
    keys = np.fromiter(map(_key, names), np.int64)
    order = keys.argsort(kind="stable")
    return {"name_keys": keys[order], "name_entries": order.astype(np.int32)}


def entry_named(stored: Mapping[str, Column], name: str) -> int | None:
    keys = stored["name_keys"]
    for key in map(_key, spellings(name)):
        place = bisect_left(range(len(keys)), key, key=lambda row: int(keys[row]))
        if place < len(keys) and keys[place] == key:
            return int(stored["name_entries"][place])
    return None


def spellings(name: str) -> list[str]:
    """An accent matches however the file's system wrote it."""
    return [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]


def _key(name: str) -> int:
    digest = hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
