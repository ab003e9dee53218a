"""Logs each change and export that no service has put into words, by its route.

Neither the address nor the body is logged, since either may hold a secret.
"""

import logging
from collections.abc import Callable

from django.contrib import messages
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from labelapp.base import visits
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.projects.models import Project
from labelapp.web.audit_wording import action_of, target_of
from labelapp.web.request_context import is_change, is_export

logger = logging.getLogger(__name__)

_Handler = Callable[[HttpRequest], HttpResponse]


def log_changes(get_response: _Handler) -> _Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if not visits.current().is_logged and _took_effect(request, response):
            try:
                _log(request)
            except DatabaseError:
                # The change is stored, and an error would make its sender repeat it.
                logger.exception("Could not write to the audit log")
        return response

    return respond


def _took_effect(request: HttpRequest, response: HttpResponse) -> bool:
    is_download = "Content-Disposition" in response and is_export(request)
    if response.status_code >= 400 or not (is_change(request) or is_download):
        return False
    # A page that refuses may still redirect, with the cause as a message.
    said = getattr(messages.get_messages(request), "_queued_messages", [])
    return all(message.level < messages.ERROR for message in said)


def _log(request: HttpRequest) -> None:
    visit, route = visits.current(), request.resolver_match
    if route and isinstance(request.user, User) and (action := action_of(route, request.method)):
        project = Project.objects.filter(pk=visit.project_id or 0).first()
        record(request.user, action, target_of(visit), project)
