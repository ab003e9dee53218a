from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from labelapp.base.errors import Archived
from labelapp.base.request_state import RequestState, active


class RequestStateMiddleware:
    """Gives each request its state, and explains a write that an archived project refuses."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        state = RequestState(
            writes=request.method not in ("GET", "HEAD", "OPTIONS"),
            by_token=request.path.startswith("/api/") and "HTTP_AUTHORIZATION" in request.META,
        )
        before = active.set(state)
        try:
            return self._get_response(request)
        finally:
            active.reset(before)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Archived):
            return None
        if request.headers.get("Accept") == "application/json":
            return JsonResponse({"detail": str(error)}, status=423)
        return render(request, "projects/archived.html", {"cause": error}, status=423)
