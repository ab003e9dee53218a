"""What the pages for running a project share."""

import contextlib
from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from labelapp.base.request_state import refused
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Project, Role
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError


def project_context(request: SignedInRequest, project: Project) -> dict[str, Any]:
    """What projects/base.html needs."""
    role = role_of(request.user, project.pk) or 0
    return {"project": project, "is_lead": role >= Role.LEAD, "is_admin": role >= Role.ADMIN}


def page_of(request: HttpRequest, rows: QuerySet[Any], size: int = 50) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page"))


@contextlib.contextmanager
def refusal_shown(request: HttpRequest) -> Iterator[None]:
    """Around what a button does: a refusal becomes a message on the next page.

    The redirect that follows looks like a success, so this also keeps it out of the audit log.
    """
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))  # noqa: TID251
        refused()
