"""A prefix in an S3-compatible bucket."""

import functools
import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from labelapp.base.places.protocol import EMPTY, Found, NoFile, Unreachable
from labelapp.base.s3 import checksums

_PATIENCE = Config(connect_timeout=5, read_timeout=30, retries={"mode": "standard"})
_NOT_PLAIN = "The key has an empty part, or one of dots. Rename it."


class Prefix:
    readers = 8

    def __init__(self, address: str, endpoint: str | None, own: str | None) -> None:
        """`address` and the app's `own` are each BUCKET/ or BUCKET/PREFIX/."""
        self._bucket, _, self._prefix = address.partition("/")
        self._address, self._own = address, own
        self._client = _client(endpoint, os.getpid())

    def check(self) -> None:
        if next(self._listing(page_size=10), None) is None:
            raise Unreachable(EMPTY)

    def listing(self) -> Iterator[Found]:
        return self._listing(page_size=1000)

    def read(self, path: str, most_bytes: int) -> tuple[bytes, str]:
        if not is_plain(path) or self._is_own(path):
            raise NoFile("It lies outside the prefixes that the operator allows.")
        try:
            reply = self._client.get_object(Bucket=self._bucket, Key=self._prefix + path)
            with closing(reply["Body"]) as body:
                # Only a read to the end is checked against the length.
                data = body.read(most_bytes if reply["ContentLength"] > most_bytes else None)
        except (BotoCoreError, ClientError) as error:
            status = getattr(error, "response", {}).get("ResponseMetadata", {})
            if status.get("HTTPStatusCode") in (403, 404):
                raise NoFile(f"The file cannot be read: {_cause(error)}.") from error
            raise Unreachable(_cause(error)) from error
        return data, _stamp(reply["ETag"], reply["ContentLength"])

    def _listing(self, page_size: int) -> Iterator[Found]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=self._prefix, PaginationConfig={"PageSize": page_size}
        )
        try:
            for each in (each for page in pages for each in page.get("Contents", ())):
                path, size = each["Key"].removeprefix(self._prefix), each["Size"]
                if each["Key"].endswith("/") or self._is_own(path):
                    continue
                problem = "" if is_plain(path) else _NOT_PLAIN
                yield Found(path, size, _stamp(each["ETag"], size), problem=problem)
        except (BotoCoreError, ClientError) as error:
            raise Unreachable(_cause(error)) from error

    def _is_own(self, path: str) -> bool:
        return self._own is not None and (self._address + path).startswith(self._own)


def is_plain(path: str) -> bool:
    """Some servers resolve a key as a path, which could then leave the prefix."""
    return not {"", ".", ".."} & set(path.replace("\\", "/").split("/"))


@functools.cache
def _client(endpoint: str | None, process: int) -> Any:
    """One for each process, since a forked one must not share connections."""
    config = _PATIENCE.merge(checksums(None))
    return boto3.Session().client("s3", endpoint_url=endpoint, config=config)


def _stamp(etag: str, size: int) -> str:
    return f"{size} " + etag.strip('"')


def _cause(error: Exception) -> str:
    code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
    return code or type(error).__name__
