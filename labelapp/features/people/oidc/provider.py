"""The code flow, with PKCE and a nonce. Authlib is an extra, so it is imported on first use."""

import contextlib
import functools
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from prioritization.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Claims:
    subject: str
    name: str  # The person may have chosen it, so it proves nothing.


def redirect_to(request: HttpRequest) -> HttpResponse:
    with _client() as client:
        back = request.build_absolute_uri(reverse("oidc-callback"))
        return client.authorize_redirect(request, back)


def claims_of(request: HttpRequest) -> Claims:
    """Redeems the code that the request brings back, and checks the ID token."""
    expected = {
        "iss": {"essential": True, "values": [settings.OIDC_ISSUER]},
        "aud": {"essential": True, "values": [settings.OIDC_CLIENT_ID]},
        "sub": {"essential": True},
    }
    with _client() as client:
        claims = client.authorize_access_token(request, claims_options=expected)["userinfo"]
    name = claims.get("preferred_username") or claims.get("email") or ""
    return Claims(str(claims["sub"]), str(name).partition("@")[0])


@contextlib.contextmanager
def _client() -> Iterator[Any]:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError
    from requests import RequestException

    try:
        yield _registered(
            settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET
        )
    except (AuthlibBaseError, JoseError, RequestException, KeyError, ValueError) as error:
        # Only the error's code: its text may quote a token.
        code = getattr(error, "error", None) or ""
        logger.warning("OpenID Connect failed: %s %.50r", type(error).__name__, code)
        raise InputError(
            f"Signing in with {settings.OIDC_NAME} did not succeed. Try again, and if it "
            "persists, tell whoever runs this site: its log names the cause."
        ) from error


@functools.cache  # it keeps the provider's addresses and keys
def _registered(issuer: str, client_id: str, client_secret: str) -> Any:
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.removesuffix('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": 10,
        },
    )
