"""The shapes that several API routes take or give."""

from typing import Annotated

from ninja import Field, Schema
from pydantic import BeforeValidator


class Started(Schema):
    job: int


class Created(Started):
    id: int


MOST_AT_ONCE = 1000


class Window(Schema):
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=MOST_AT_ONCE)

    def of(self, rows: list) -> list:
        return rows[self.offset : self.offset + self.limit]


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
