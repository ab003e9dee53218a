"""The HTTP API. Each feature holds its own routes; every refusal is `{"detail": "..."}`."""

import logging

from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, ValidationError

from labelapp.base import outages
from labelapp.base.errors import Archived, Conflict
from labelapp.web.authentication import BearerToken, BrowserSession
from prioritization.errors import InputError

logger = logging.getLogger(__name__)

api = NinjaAPI(
    title="ActGraph Labeler",
    version="1",
    urls_namespace="api",
    auth=[BearerToken(), BrowserSession()],
    docs=Swagger(settings={"validatorUrl": None}),
)
for _module in (
    "features.desk.labelling_api",  # first, as routes are tried in turn and these are the busiest
    "features.people.api",
    "features.people.member_api",
    "features.projects.api",
    "features.projects.class_api",
    "features.jobs.api",
    "features.pools.api",
    "features.classifiers.api",
    "features.queues.api",
    "features.dashboards.api",
    "features.stress.api",
    "features.uploads.api",
    "features.exports.api",
    "features.desk.api",
    "features.quality.api",
    "features.explore.api",
    "features.activity.api",
    "features.webhooks.api",
    "features.versions.api",
    "features.compression.api",
    "features.suites.api",
    "features.robustness.api",
    "ops.deleting.api",
):
    api.add_router("", f"labelapp.{_module}.router")


def _refuse(kind: type[Exception], status: int, detail: str = "") -> None:
    def respond(request: HttpRequest, error: object) -> HttpResponse:
        return api.create_response(request, {"detail": detail or str(error)}, status=status)

    api.add_exception_handler(kind, respond)


_refuse(InputError, 400)
_refuse(SuspiciousOperation, 400)
_refuse(MultiPartParserError, 400)
_refuse(
    AuthenticationError, 401, "Sign in, or send a valid token as 'Authorization: Bearer TOKEN'."
)
_refuse(PermissionDenied, 403)
_refuse(Http404, 404)
_refuse(Conflict, 409)
_refuse(Archived, 423)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    causes = [
        f"{'.'.join(map(str, each['loc'][2:] or each['loc'][-1:]))}: {each['msg']}."
        for each in error.errors
    ]
    return api.create_response(request, {"detail": " ".join(causes)}, status=422)


@api.exception_handler(OSError)
def _storage_failed(request: HttpRequest, error: OSError) -> HttpResponse:
    if not outages.is_disk_full(error):
        raise error
    logger.error("The disk is full")
    outages.drop_partial_upload(request)
    return api.create_response(request, {"detail": outages.DISK_FULL}, status=507)
