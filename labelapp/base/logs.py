"""Log formats, and the ids that tie lines together. Loaded before the apps, so it has no models."""

import contextlib
import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from pythonjsonlogger import json
from pythonjsonlogger.core import RESERVED_ATTRS

# Libraries quote a request's path, and an exception may quote anything.
_SECRET = re.compile(r"((?:/|%2F)(?:join|reset)(?:/|%2F)|agl_)[\w-]+")
_fields: ContextVar[dict[str, object]] = ContextVar("log_fields")


@contextlib.contextmanager
def tagged(**fields: object) -> Iterator[None]:
    """Adds the fields to every line that this thread logs meanwhile."""
    before = _fields.set(_fields.get({}) | fields)
    try:
        yield
    finally:
        _fields.reset(before)


def _tags_of(record: logging.LogRecord) -> dict[str, object]:
    # Django logs some failed requests after the middleware has returned.
    request_id = getattr(getattr(record, "request", None), "id", None)
    return _fields.get({}) | ({"request_id": request_id} if isinstance(request_id, str) else {})


def _without_secrets(line: str) -> str:
    return _SECRET.sub(r"\1[hidden]", line)


class PlainFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def formatMessage(self, record: logging.LogRecord) -> str:
        tags = "".join(f" {name}={value}" for name, value in _tags_of(record).items())
        return super().formatMessage(record) + tags

    def format(self, record: logging.LogRecord) -> str:
        return _without_secrets(super().format(record))


class JsonFormatter(json.JsonFormatter):
    def __init__(self) -> None:
        super().__init__(
            ["levelname", "name", "message", "process"],
            rename_fields={"levelname": "level", "name": "logger", "exc_info": "traceback"},
            # Django's `request` would show its query, and Celery's `data` repeats the traceback.
            reserved_attrs=[*RESERVED_ATTRS, "request", "data"],
            timestamp="time",
        )

    def add_fields(
        self, log_data: dict[str, Any], record: logging.LogRecord, message_dict: dict[str, Any]
    ) -> None:
        super().add_fields(log_data, record, message_dict)
        log_data.update(_tags_of(record))

    def format(self, record: logging.LogRecord) -> str:
        return _without_secrets(super().format(record))
