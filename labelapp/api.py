"""The HTTP API. Each feature holds its own routes; every refusal is `{"detail": "..."}`."""

import logging

from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError

from labelapp.base import outages
from labelapp.base.errors import Archived, Conflict
from labelapp.web.authentication import NOT_SIGNED_IN, BearerToken, BrowserSession
from labelapp.web.input_limits import LimitedParser, TooLarge
from prioritization.errors import InputError

logger = logging.getLogger(__name__)

MAX_CAUSES = 10
MAX_DETAIL = 2000  # characters. A refusal may quote what was sent.

api = NinjaAPI(
    title="ActGraph Labeler",
    version="1",
    urls_namespace="api",
    auth=[BearerToken(), BrowserSession()],
    parser=LimitedParser(),
    docs=Swagger(settings={"validatorUrl": None}),
)
for _module in (
    "features.desk.labelling_api",  # first, as routes are tried in turn and these are the busiest
    "features.pools.image_api",
    "features.people.api",
    "features.people.member_api",
    "features.projects.api",
    "features.projects.class_api",
    "features.names.api",
    "features.jobs.api",
    "features.pools.api",
    "features.search.api",
    "features.sources.api",
    "features.classifiers.api",
    "features.classifiers.table_api",
    "features.queues.api",
    "features.dashboards.api",
    "features.slices.api",
    "features.dashboards.batches.api",
    "features.stress.api",
    "features.duplicates.api",
    "features.uploads.api",
    "features.exports.api",
    "features.desk.api",
    "features.quality.api",
    "features.explore.api",
    "features.themes.api",
    "features.activity.api",
    "features.webhooks.api",
    "features.versions.api",
    "features.compression.api",
    "features.suites.api",
    "features.suspects.api",
    "features.training.api",
    "features.robustness.api",
    "ops.deleting.api",
):
    api.add_router("", f"labelapp.{_module}.router")


def _refusal(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    shown = detail if len(detail) <= MAX_DETAIL else detail[: MAX_DETAIL - 3] + "..."
    return api.create_response(request, {"detail": shown}, status=status)


def _refuse(kind: type[Exception], status: int, detail: str = "") -> None:
    def respond(request: HttpRequest, error: object) -> HttpResponse:
        return _refusal(request, status, detail or str(error))

    api.add_exception_handler(kind, respond)


_refuse(InputError, 400)
_refuse(SuspiciousOperation, 400)
_refuse(MultiPartParserError, 400)
_refuse(AuthenticationError, 401, NOT_SIGNED_IN)
_refuse(PermissionDenied, 403)
_refuse(Http404, 404)
_refuse(Conflict, 409)
_refuse(TooLarge, 413)
_refuse(RequestDataTooBig, 413, str(TooLarge(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)))
_refuse(Archived, 423)


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    """ninja wraps whatever the parser raises, and would hide which limit was passed."""
    if isinstance(error.__cause__, InputError):
        return api.on_exception(request, error.__cause__)
    return _refusal(request, error.status_code, str(error))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    causes = [
        f"{'.'.join(map(str, each['loc'][2:] or each['loc'][-1:]))}: {each['msg']}."
        for each in error.errors[:MAX_CAUSES]
    ]
    if more := len(error.errors) - len(causes):
        causes.append(f"There are {more:,} more.")
    return _refusal(request, 422, " ".join(causes))


@api.exception_handler(OSError)
def _storage_failed(request: HttpRequest, error: OSError) -> HttpResponse:
    if not outages.is_disk_full(error):
        raise error
    logger.error("The disk is full")
    outages.drop_partial_upload(request)
    return _refusal(request, 507, outages.DISK_FULL)
