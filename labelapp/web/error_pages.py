import sys

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt

from labelapp.base import outages


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@csrf_exempt
@login_not_required
def unknown_route(request: HttpRequest) -> JsonResponse:
    detail = f"There is no route {request.path}. The routes are listed at /api/v1/docs."
    return JsonResponse({"detail": detail}, status=404)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django's own page would not say which limit a form has passed."""
    if not isinstance(exception, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        return defaults.bad_request(request, exception)
    detail = (
        f"A request can have at most {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields and "
        f"{settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files, and "
        f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes without its files. Nothing was saved."
    )
    if _wants_json(request):
        return JsonResponse({"detail": detail}, status=400)
    return HttpResponse(detail, "text/plain; charset=utf-8", status=400)


def server_error(request: HttpRequest) -> HttpResponse:
    """An outage gets its cause, and a status that tells programs to try again."""
    if outages.is_disk_full(error := sys.exception()):
        outages.drop_partial_upload(request)
        status, detail = 507, outages.DISK_FULL
    elif outages.is_database_away(error):
        status, detail = 503, outages.DATABASE_AWAY
    else:
        return defaults.server_error(request)
    if _wants_json(request):
        return JsonResponse({"detail": detail}, status=status)
    # Without the request, whose user would be looked up in the database.
    return HttpResponse(render_to_string("500.html", {"cause": detail}), status=status)


def _wants_json(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") or request.headers.get("Accept") == "application/json"
