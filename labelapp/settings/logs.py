"""Where logs go, in which format, and how much of them."""

import environ
from django.core.exceptions import ImproperlyConfigured

_env = environ.Env()


def _one_of(name: str, default: str, *choices: str) -> str:
    value = _env.str(name, "").lower() or default
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


_format = _one_of("LABELAPP_LOG_FORMAT", "plain", "plain", "json")
_level = _one_of(
    "LABELAPP_LOG_LEVEL", "info" if _format == "json" else "warning", "info", "warning", "error"
)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "labelapp.base.logs.PlainFormatter"},
        "json": {"()": "labelapp.base.logs.JsonFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _format}},
    # Libraries stay at WARNING: below it they log addresses and requests' contents.
    "root": {"handlers": ["console"], "level": "ERROR" if _level == "error" else "WARNING"},
    "loggers": {
        "labelapp": {"level": _level.upper()},
        "django": {"level": "ERROR"},
        "uvicorn": {"level": "ERROR"},  # It warns of each malformed request.
    },
}
