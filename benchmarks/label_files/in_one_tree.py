"""Imports label files by API, and runs their jobs. It uses only what the release has too.

Arguments: the number of rows, and the cases. Pools are generated in the database.
"""

import hashlib
import json
import os
import sys
import time
from typing import Any

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction

_SMALL_POOL, _CLASSES = 1000, ["cat", "dog", "bird"]


def _name(number: int) -> str:
    return f"photos/{number % 100}/{number:07}.jpg"


def _add_pool(site: Any, size: int) -> int:
    """One real image, and then rows that share its bytes."""
    from tests.labelapp.helpers import archive
    from tests.models import random_images

    pool = site.add_pool(archive({_name(0): random_images(1)[0]}))["id"]
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT id, pack_id FROM pools_image ORDER BY id DESC LIMIT 1")
        last, pack = cursor.fetchone()
        cursor.executemany(
            'INSERT INTO pools_image (id, project_id, digest, pack_id, "offset", length, width, '
            "height) VALUES (%s, %s, %s, %s, 0, 1, 8, 8)",
            [(last + n, site.project, f"{last + n:064}", pack) for n in range(1, size)],
        )
        cursor.executemany(
            'INSERT INTO pools_entry (pool_id, "index", file_name, image_id) '
            "VALUES (%s, %s, %s, %s)",
            [(pool, n, _name(n), last + n) for n in range(1, size)],
        )
        cursor.execute("UPDATE pools_pool SET size = %s WHERE id = %s", (size, pool))
        cursor.execute("UPDATE pools_segment SET size = %s WHERE pool_id = %s", (size, pool))
    return pool


def _file(case: str, rows: int) -> bytes:
    shift = case == "corrections"
    numbers = (n % _SMALL_POOL if case == "repeated" else n for n in range(rows))
    lines = (
        f"{'other/' if case == 'unmatched' and n else ''}{_name(n)},{_CLASSES[(n + shift) % 3]}\n"
        for n in numbers
    )
    return ("file_name,label\n" + "".join(lines)).encode()


def _timed_import(site: Any, pool: int, content: bytes) -> dict[str, Any]:
    start = time.process_time()
    job = site.admin.finish(site.admin.upload(f"/pools/{pool}/labels", content, "labels.csv"))
    seconds = time.process_time() - start
    with connection.cursor() as cursor:
        cursor.execute("SELECT image_id, state, category_id FROM labeling_label ORDER BY id")
        result = repr((cursor.fetchall(), job["warnings"]))
    return {"seconds": seconds, "result": hashlib.sha256(result.encode()).hexdigest()}


def main(rows: int, cases: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "labelapp.settings"
    django.setup()
    from tests.labelapp.helpers import Caller, Site

    settings.ALLOWED_HOSTS = ["testserver"]
    call_command("migrate", verbosity=0)
    admin = Caller("admin", is_site_admin=True)
    site = Site(admin, admin.post("/projects", name="Pets", classes=_CLASSES)["id"], b"")
    _timed_import(site, _add_pool(site, 1), _file("new", 1))  # loads the code
    found = {}
    for case in cases:
        if case != "corrections" or "new" not in found:
            pool = _add_pool(site, rows if case in ("new", "corrections") else _SMALL_POOL)
        if case == "corrections" and "new" not in found:
            _timed_import(site, pool, _file("new", rows))
        found[case] = _timed_import(site, pool, _file(case, rows))
    print(json.dumps(found))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
