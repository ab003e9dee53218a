"""The web server's process: python -m labelapp.ops.serving.web HOST PORT."""

import gc
import logging
import sys
import tempfile
from importlib import import_module
from typing import Any

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from labelapp.ops.serving import full_disk


def proxy_options() -> dict[str, Any]:
    """Without them, waitress drops every X-Forwarded header."""
    if not settings.TRUSTED_PROXY:
        return {}
    headers = {"x-forwarded-for", "x-forwarded-proto"}
    return {"trusted_proxy": settings.TRUSTED_PROXY, "trusted_proxy_headers": headers}


if __name__ == "__main__":
    application = get_wsgi_application()
    logging.captureWarnings(True)
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)  # /tmp may be memory; uploads are large
    full_disk.answer_instead_of_hanging_up()
    import_module(settings.ROOT_URLCONF)
    gc.freeze()  # A full collection would walk all that code, and hold up every request meanwhile.
    waitress.serve(
        application,
        host=sys.argv[1],
        port=int(sys.argv[2]),
        threads=8,
        connection_limit=1000,
        asyncore_use_poll=True,
        max_request_body_size=settings.MAX_UPLOAD_BYTES,
        recv_bytes=2**18,
        ident=None,
        **proxy_options(),
    )
