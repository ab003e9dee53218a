from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, include, path, re_path, register_converter
from django.urls.converters import IntConverter

from labelapp.api import api
from labelapp.web import error_pages


class _RowId(IntConverter):
    regex = "[0-9]{1,18}"  # a longer number overflows the database's integers


register_converter(_RowId, "id")

api_patterns, api_app, api_namespace = api.urls
for pattern in api_patterns:
    if isinstance(pattern, URLPattern):
        login_not_required(pattern.callback)  # the API answers 401 itself, and does not redirect

_FEATURES = (
    "activity",
    "classifiers",
    "compression",
    "dashboards",
    "desk",
    "duplicates",
    "explore",
    "themes",
    "exports",
    "jobs",
    "names",
    "people",
    "pools",
    "projects",
    "quality",
    "queues",
    "research",
    "robustness",
    "slices",
    "sources",
    "stress",
    "suites",
    "suspects",
    "training",
    "versions",
    "webhooks",
)

handler400 = error_pages.bad_request
handler500 = error_pages.server_error
urlpatterns = [
    path("healthz", error_pages.healthz),
    path("api/v1/", (api_patterns, api_app, api_namespace)),
    re_path(r"^api/", error_pages.unknown_route),
    *(path("", include(f"labelapp.features.{name}.urls")) for name in _FEATURES),
    path("", include("labelapp.ops.deleting.urls")),
    path("", include("labelapp.ops.monitoring.urls")),
]
