"""What LABELAPP_PUBLIC_URL turns on: HTTPS behind a proxy. docs/running.md describes it."""

from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_env = environ.Env()

PUBLIC_URL = _env.str("LABELAPP_PUBLIC_URL", "").removesuffix("/")
ALLOWED_HOSTS = _env.list("LABELAPP_ALLOWED_HOSTS", default=["127.0.0.1", "localhost", "[::1]"])
# The web server believes X-Forwarded-For and X-Forwarded-Proto from this address alone.
TRUSTED_PROXY = _env.str("LABELAPP_TRUSTED_PROXY", "") or ("127.0.0.1" if PUBLIC_URL else "")

if PUBLIC_URL:
    _url = urlsplit(PUBLIC_URL)
    if not _url.hostname or _url.username or f"https://{_url.netloc}" != PUBLIC_URL:
        raise ImproperlyConfigured(
            "LABELAPP_PUBLIC_URL must be https:// and a host, with no path, such as "
            "https://labels.example.org. Leave it unset to serve plain HTTP."
        )
    ALLOWED_HOSTS.append(f"[{_url.hostname}]" if ":" in _url.hostname else _url.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _url.netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^readyz$", "^metrics$"]  # asked past the proxy
    # Under the year that browsers' preload lists demand, so only an operator can qualify a domain.
    SECURE_HSTS_SECONDS = _env.int("LABELAPP_HSTS_SECONDS", 30 * 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
