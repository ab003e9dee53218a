from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client.exposition import choose_encoder

from labelapp.ops.monitoring import metrics, readiness


@login_not_required
@require_safe
@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    """Open to anyone, so it names the parts that are missing and leaves the causes to the log."""
    missing = [name for name, works in readiness.parts().items() if not works]
    body = {"status": "not ready" if missing else "ok", "missing": missing}
    return JsonResponse(body, status=503 if missing else 200)


@login_not_required
@require_safe
@never_cache
def prometheus(request: HttpRequest) -> HttpResponse:
    """Its token is no account's, so a scraper that leaks it gives away no project."""
    if not settings.METRICS_TOKEN:
        return JsonResponse({"detail": "Set LABELAPP_METRICS_TOKEN to get metrics."}, status=404)
    offered = request.headers.get("Authorization", "")
    if not constant_time_compare(offered, f"Bearer {settings.METRICS_TOKEN}"):
        detail = "Send the metrics token as 'Authorization: Bearer TOKEN'."
        return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return HttpResponse(encode(metrics.registry), content_type=content_type)
