"""Stops a post to ask its sender something. The answer is the same post, with more fields."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from labelapp.base import request_state
from labelapp.core.projects.models import Project

FORM_ID = "form_id"  # Every form of a page sends one. A script need not.


@dataclass
class Question(Exception):
    template: str
    context: dict[str, Any]
    field: str  # how the names of its answer's fields begin
    status: int = 200


def is_from_a_page(request: HttpRequest) -> bool:
    return FORM_ID in request.POST


def confirm(request: HttpRequest, question: str, effect: str, *, button: str, back: str) -> None:
    """Call it before what cannot be undone. It returns once the sender has agreed."""
    if is_from_a_page(request) and "confirmed" not in request.POST:
        context = {"title": question, "effect": effect, "button": button, "back": back}
        raise Question("questions/confirm.html", context, "confirmed")


class QuestionMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self._get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Question):
            return None
        request_state.refused()
        renewed = ("csrfmiddlewaretoken", FORM_ID, error.field)
        sent = [
            (name, value)
            for name, values in request.POST.lists()
            if not name.startswith(renewed)
            for value in values
        ]
        project = Project.objects.filter(pk=request_state.current().project_id or 0).first()
        context = error.context | {"sent": sent, "project": project}
        return render(request, error.template, context, status=error.status)
