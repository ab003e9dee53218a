from django.conf import settings
from django.http import HttpRequest


def provider_name(request: HttpRequest) -> dict[str, str]:
    return {"oidc_name": settings.OIDC_NAME if settings.OIDC_ISSUER else ""}
