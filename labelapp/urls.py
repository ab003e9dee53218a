from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, include, path, re_path, register_converter
from django.urls.converters import IntConverter

from labelapp import views
from labelapp.api import api
from labelapp.discovery import modules_named


class _RowId(IntConverter):
    regex = "[0-9]{1,18}"  # a longer number overflows the database's integers


register_converter(_RowId, "id")

api_patterns, api_app, api_namespace = api.urls
for pattern in api_patterns:
    if isinstance(pattern, URLPattern):
        login_not_required(pattern.callback)  # the API answers 401 itself, and does not redirect

handler500 = views.server_error
urlpatterns = [
    path("healthz", views.healthz),
    path("api/v1/", (api_patterns, api_app, api_namespace)),
    re_path(r"^api/", views.unknown_route),
    *(path("", include(module)) for module in modules_named("urls")),
]
