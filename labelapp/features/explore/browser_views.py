from django.http import HttpResponse

from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.browser.page import browser_page
from labelapp.web.requests import SignedInRequest


@logged_as("Marked images")
def pool_images(request: SignedInRequest, pk: int) -> HttpResponse:
    return browser_page(request, fetch(request.user, Pool, pk, Role.LEAD))


@logged_as("Marked images")
def queue_images(request: SignedInRequest, pk: int) -> HttpResponse:
    return browser_page(request, fetch(request.user, Queue, pk, Role.LEAD))


@logged_as("Marked images")
def bug_images(request: SignedInRequest, pk: int) -> HttpResponse:
    return browser_page(request, fetch(request.user, Queue, pk, Role.LEAD), {"show": ["bugs"]})
