from collections.abc import Callable
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse

_Handler = Callable[[HttpRequest], HttpResponse]


def json_refusals(get_response: _Handler) -> _Handler:
    """Under /api/, what is refused before it reaches a route gets a `detail` like the rest."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        status, is_json = response.status_code, "json" in response.get("Content-Type", "")
        if not request.path.startswith("/api/") or not 400 <= status < 500 or is_json:
            return response
        if allowed := response.get("Allow"):
            detail = f"{request.path} does not take {request.method}. Use {allowed}."
            return JsonResponse({"detail": detail}, status=status, headers={"Allow": allowed})
        detail = f"{HTTPStatus(status).phrase}. The routes are listed at /api/v1/docs."
        return JsonResponse({"detail": detail}, status=status)

    return respond
