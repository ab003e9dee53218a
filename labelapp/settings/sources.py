"""Where pools may read images in place."""

import environ
from django.core.exceptions import ImproperlyConfigured

from labelapp.settings.extras import require_extra

_env = environ.Env()

SOURCE_ROOTS = [x.strip() for x in _env.list("LABELAPP_SOURCE_ROOTS", default=[]) if x.strip()]
for _root in SOURCE_ROOTS:
    if _root.startswith("s3://") and _root[5:].strip("/"):
        require_extra("LABELAPP_SOURCE_ROOTS", "s3", "storages", "boto3")
    elif not _root.startswith("/"):
        raise ImproperlyConfigured(
            f"LABELAPP_SOURCE_ROOTS takes absolute paths and s3://BUCKET/PREFIX, not {_root!r}."
        )
SOURCE_S3_ENDPOINT_URL = (
    _env.str("LABELAPP_SOURCE_S3_ENDPOINT_URL", "") or _env.str("LABELAPP_S3_ENDPOINT_URL", "")
) or None
