from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from labelapp.base import visits
from labelapp.base.errors import Archived


def is_change(request: HttpRequest) -> bool:
    return request.method not in ("GET", "HEAD", "OPTIONS")


def is_export(request: HttpRequest) -> bool:
    route = request.resolver_match.route if request.resolver_match else ""
    return any(word in route for word in ("export", "report", "download"))


class VisitMiddleware:
    """Opens a visit for each request, and explains a write that an archived project refuses."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        by_token = request.path.startswith("/api/") and "Authorization" in request.headers
        opened = visits.ongoing.set(visits.Visit(by_token=by_token))
        try:
            return self._get_response(request)
        finally:
            visits.ongoing.reset(opened)

    def process_view(self, request: HttpRequest, *view: object) -> None:
        visits.current().writes = is_change(request) and not is_export(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Archived):
            return None
        if request.headers.get("Accept") == "application/json":
            return JsonResponse({"detail": str(error)}, status=423)
        return render(request, "projects/archived.html", {"cause": error}, status=423)
