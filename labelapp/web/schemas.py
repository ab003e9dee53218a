"""The shapes that several API routes take or give."""

from typing import Annotated, TypeVar

from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination
from pydantic import BeforeValidator


class Started(Schema):
    job: int


class Created(Started):
    id: int


MOST_AT_ONCE = 1000
MAX_OFFSET = 2**31 - 1
_MOST_LOG_ROWS = 10_000

_Item = TypeVar("_Item")
# Both stop at the first bad item. Otherwise each would get an error, at a thousand times its size.
LongList = Annotated[list[_Item], Field(fail_fast=True)]
ShortList = Annotated[list[_Item], Field(fail_fast=True, max_length=MOST_AT_ONCE)]


class Window(Schema):
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    limit: int = Field(100, ge=1, le=MOST_AT_ONCE)

    def of(self, rows: list) -> list:
        return rows[self.offset : self.offset + self.limit]


class LogPagination(LimitOffsetPagination):
    """For `@paginate`, whose own takes numbers that overflow the database's."""

    class Input(Window):
        limit: int = Field(100, ge=1, le=_MOST_LOG_ROWS)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):  # pydantic would read true as 1
        raise ValueError("give a number, not true or false")
    return value


WholeNumber = Annotated[int, BeforeValidator(_not_boolean)]


Number = Annotated[float, BeforeValidator(_not_boolean)]

AuditShare = Annotated[
    Number | None,
    Field(description="A fixed share from 0 to 1. Null starts high, and falls as audits add up."),
]
