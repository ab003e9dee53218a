"""Tells from a request's headers alone whether a large body is worth waiting for."""

import io
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.core.handlers.wsgi import WSGIRequest
from django.db import Error, close_old_connections

from labelapp.base import outages
from labelapp.web.gateway.bodies import Refused


def refuse_strangers(environ: dict[str, Any]) -> None:
    """Runs on one of Django's threads. The route authenticates the caller again."""
    # This module loads before Django's apps do.
    from labelapp.web.authentication import NOT_SIGNED_IN, BearerToken

    request = WSGIRequest(environ | {"wsgi.input": io.BytesIO()})
    session_key = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    close_old_connections()
    try:
        is_known = BearerToken()(request) or auth.get_user(request).is_authenticated
    except Error as error:
        if outages.is_disk_full(error):
            raise Refused(507, outages.DISK_FULL) from error
        if outages.is_database_away(error):
            raise Refused(503, outages.DATABASE_AWAY) from error
        raise
    if not is_known:
        raise Refused(401, NOT_SIGNED_IN)
