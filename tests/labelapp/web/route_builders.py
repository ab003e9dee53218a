"""What routes.py is written in."""

import enum
from dataclasses import dataclass, field


class Who(enum.IntEnum):
    ANYONE = -1
    SIGNED_IN = 0
    ANNOTATOR = 1
    LEAD = 2
    ADMIN = 3
    SITE_ADMIN = 4
    OWNER = 5  # of an upload, whatever the roles of others
    ANY_ADMIN = 6  # of whichever project


ANYONE, SIGNED_IN, ANNOTATOR, LEAD, ADMIN, SITE_ADMIN, OWNER, ANY_ADMIN = Who
API = "/api/v1"


@dataclass(frozen=True)
class File:
    kind: str


@dataclass(frozen=True)
class Route:
    who: Who
    method: str
    path: str
    body: dict | bytes = field(default_factory=dict)

    def __str__(self):
        return f"{self.method} {self.path}"


def api(who, call, **body):
    method, path = call.split()
    return Route(who, method, API + path, body)


def page(who, path):
    return Route(who, "GET", path)


def button(who, path, **body):
    return Route(who, "POST", path, body)


def form(who, path, **body):
    return page(who, path), button(who, path, **body)


def call_and_form(call, path, **body):
    return api(LEAD, f"POST {call}", **body), button(LEAD, path, **body)
