"""What the data is kept in: the data folder, unless the environment names a server."""

import sqlite3
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from labelapp.settings.extras import require_extra

_env = environ.Env()

_WRITERS_WAIT_SECONDS = 60
# Each end gives up on a machine that has been silent for 25 seconds. By default that takes two
# hours, and a client that vanished with a project's lock would stop its other writers for as long.
_KEEPALIVES = {
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_SESSION = {
    "lock_timeout": f"{_WRITERS_WAIT_SECONDS}s",
    "plan_cache_mode": "force_generic_plan",  # see `prepared_cursor`
} | {f"tcp_{name.removeprefix('tcp_')}": str(value) for name, value in _KEEPALIVES.items()}


def database(data_dir: Path) -> dict[str, Any]:
    url = _env.str("DATABASE_URL", "")
    if not url:
        if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
            raise ImproperlyConfigured(
                f"This Python has SQLite {sqlite3.sqlite_version}, and the app needs 3.35 or "
                "later. Use a newer Python build, or PostgreSQL through DATABASE_URL."
            )
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": data_dir / "labelapp.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # Deferred transactions fail when two claims both try to start writing.
                "transaction_mode": "IMMEDIATE",
                "timeout": _WRITERS_WAIT_SECONDS,
                # FULL: an acknowledged label is on disk.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    if not url.startswith(("postgresql://", "postgres://")):
        raise ImproperlyConfigured(
            "DATABASE_URL must begin with postgresql://. Leave it unset to use SQLite."
        )
    require_extra("DATABASE_URL", "postgres", "psycopg")
    given = _env.db_url_config(url)
    return given | {
        "ENGINE": "labelapp.base.postgresql",
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 10, **_KEEPALIVES, **given.get("OPTIONS", {})},
        "SESSION_SETTINGS": _SESSION,
    }


def storage() -> dict[str, Any]:
    bucket = _env.str("LABELAPP_S3_BUCKET", "")
    if not bucket:
        return {"BACKEND": "labelapp.base.files.DurableStorage"}
    require_extra("LABELAPP_S3_BUCKET", "s3", "storages", "boto3")
    return {
        "BACKEND": "labelapp.base.s3.BucketStorage",
        "OPTIONS": {
            "bucket_name": bucket,
            "endpoint_url": _env.str("LABELAPP_S3_ENDPOINT_URL", "") or None,
            "location": _env.str("LABELAPP_S3_PREFIX", "").strip("/"),
            "max_memory_size": 2**24,  # of an open file, which goes to disk beyond it
        },
    }
