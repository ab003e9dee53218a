import logging
import re
import time
import uuid
from collections.abc import Callable
from http import HTTPMethod

from django.http import HttpRequest, HttpResponse
from prometheus_client import CollectorRegistry, Counter, Histogram

from labelapp.base import logs
from labelapp.web.gateway import lanes

logger = logging.getLogger(__name__)

_Handler = Callable[[HttpRequest], HttpResponse]
_REQUEST_ID = re.compile(r"[A-Za-z0-9-]{8,64}")


def observe_requests(get_response: _Handler) -> _Handler:
    """Gives each request an id, which a proxy may choose, and reports how it went."""

    def respond(request: HttpRequest) -> HttpResponse:
        offered = request.META.get("HTTP_X_REQUEST_ID", "")
        request_id = offered if _REQUEST_ID.fullmatch(offered) else uuid.uuid4().hex
        request.id = request_id  # type: ignore[attr-defined]
        started = time.perf_counter()
        with logs.tagged(request_id=request_id):
            response = get_response(request)
            if not lanes.postponed_to(request.META):
                _report(request, response.status_code, time.perf_counter() - started)
        response["X-Request-ID"] = request_id
        return response

    return respond


def _report(request: HttpRequest, status: int, seconds: float) -> None:
    # The route's pattern, never the address, which may hold a one-time link or a user's text.
    route = f"/{request.resolver_match.route}" if request.resolver_match else "other"
    method = str(request.method) if request.method in HTTPMethod.__members__ else "other"
    fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    logger.info("%s %s %s", method, route, status, extra=fields)
    count_request(method, route, status, seconds)


registry = CollectorRegistry()


_requests = Counter(
    "labelapp_requests", "Requests answered.", ["method", "route", "status"], registry=registry
)


_seconds = Histogram(
    "labelapp_request_seconds", "Time until a response begins.", ["route"], registry=registry
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _requests.labels(method, route, status).inc()
    _seconds.labels(route).observe(seconds)
