"""Logs each change and download that no service has put into words.

A route declares its words with `logged_as`, or opts out with `not_logged`. A change through a
route that does neither is logged under the route's pattern. Neither the address nor the body is
logged, since either may hold a secret.
"""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.db import DatabaseError
from django.db.models import Model
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse

from labelapp.base import request_state
from labelapp.base.request_state import RequestState, nothing_to_record
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue

logger = logging.getLogger(__name__)

_Handler = Callable[[HttpRequest], HttpResponse]
View = TypeVar("View", bound=Callable[..., Any])


def logged_as(action: str) -> Callable[[View], View]:
    """The log's words for a change or a download through this view. Put it nearest to `def`."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def run(*arguments: Any, **options: Any) -> Any:
            request_state.current().action = action
            return view(*arguments, **options)

        return cast(View, run)

    return decorate


def not_logged(view: View) -> View:
    """For changes that are too many to log, or private. Put it nearest to `def`."""

    @functools.wraps(view)
    def run(*arguments: Any, **options: Any) -> Any:
        nothing_to_record()
        return view(*arguments, **options)

    return cast(View, run)


def log_changes(get_response: _Handler) -> _Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        response, state = get_response(request), request_state.current()
        is_download = state.action is not None and "Content-Disposition" in response
        if state.needs_logging and (state.writes or is_download) and response.status_code < 400:
            try:
                _log(request, state)
            except DatabaseError:
                # The change is stored, and an error would make its sender repeat it.
                logger.exception("Could not write to the audit log")
        return response

    return respond


def _log(request: HttpRequest, state: RequestState) -> None:
    if request.resolver_match and isinstance(request.user, User):
        action = state.action or f"{request.method} /{request.resolver_match.route}"[:100]
        project = Project.objects.filter(pk=state.project_id or 0).first()
        record(request.user, action, _target(state), project)


@receiver(post_save, sender=ModelVersion)
@receiver(post_save, sender=Pool)
@receiver(post_save, sender=Queue)
def _note_made(instance: Model, created: bool, **_: Any) -> None:
    if created:
        request_state.current().made.append(instance)


def _target(state: RequestState) -> str:
    """What the request made, if anything: the rows that it fetched were then only its inputs."""
    rows = [row for row in state.made or state.rows[:4] if not isinstance(row, Project)]
    return ", ".join(dict.fromkeys(map(_describe, rows)))  # A repeated transaction makes it twice.


def _describe(row: Model) -> str:
    name = getattr(row, "name", None) or getattr(row, "title", None) or row.pk or ""
    return f"{row._meta.verbose_name} {name}".strip()
