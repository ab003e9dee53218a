"""The rows of a seeded install. Import it only once Django is set up."""

import io
import tempfile
from pathlib import Path

import numpy as np
from django.conf import settings
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.test import Client
from PIL import Image as Picture

from benchmarks.team import history
from benchmarks.team.seeding import CLASSES
from labelapp.base import files
from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Lane
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Pack, Pool
from labelapp.core.projects.models import Project, Role
from labelapp.features.classifiers.services import upload_model
from labelapp.features.people.roles import set_role
from labelapp.features.people.tokens import create_token
from labelapp.features.projects.services import create_project
from labelapp.ops.serving.database import migrate
from prioritization.classifiers.spec import Spec
from prioritization.images.thumbnails import THUMBNAIL
from tests.models import write_onnx_classifier
from tests.steps import run_next

_SIDE, _DISTINCT_PICTURES = 8, 1000
_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %s)"

_random = np.random.default_rng(0)


def fill(images: int, labels: int) -> dict[str, str]:

    migrate()
    lead = User.objects.create_user("simulated lead", is_superuser=True)
    annotator = User.objects.create_user("simulated annotator")
    project = create_project(lead, "Generated", CLASSES)
    set_role(project, annotator, Role.ANNOTATOR)
    _add_model()
    with transaction.atomic():
        _add_pool(images)
        history.add_queue(annotator, labels, _random)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # as autovacuum would have by now
            cursor.execute("CHECKPOINT")
    browser = Client()
    browser.force_login(lead, "django.contrib.auth.backends.ModelBackend")
    return {
        "lead": create_token(lead, "benchmark"),
        "annotator": create_token(annotator, "benchmark"),
        "cookie": "; ".join(f"{name}={each.value}" for name, each in browser.cookies.items()),
    }


def _add_model() -> None:

    with tempfile.TemporaryDirectory() as folder:
        path = write_onnx_classifier(Path(folder, "model.onnx"), classes=len(CLASSES), side=_SIDE)
        upload = ContentFile(path.read_bytes(), path.name)
    upload_model(User.objects.get(pk=1), Project.objects.get(), upload, Spec())
    run_next(Lane.INFERENCE)


def _add_pool(size: int) -> None:

    pool = Pool.objects.create(project_id=1, name="generated", size=size, created_by_id=1)
    job = start_job(1, "Import generated", [])
    pool.segments.create(job=job, size=size, chunk_size=settings.CHUNK_IMAGES, is_complete=True)
    pictures = [_picture() for _ in range(_DISTINCT_PICTURES)]
    Pack.objects.create(project_id=1, file=files.save("packs/1", b"".join(pictures)))
    length = len(pictures[0])
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL session_replication_role = replica")  # no check of each key
        cursor.execute(
            f"{_NUMBERS} INSERT INTO pools_image "
            '(project_id, digest, pack_id, "offset", length, width, height) '
            "SELECT 1, CAST(1000000000000000 + i AS TEXT) || %s, 1, (i %% %s) * %s, %s, %s, %s "
            "FROM n",
            [size, "0" * 48, _DISTINCT_PICTURES, length, length, _SIDE, _SIDE],
        )
        cursor.execute(
            f"{_NUMBERS} INSERT INTO pools_side "
            '(project_id, image_id, "group", is_held_out, thumbnail) '
            "SELECT 1, i + 1, i, i %% 5 = 0, %s FROM n",
            [size, bytes(THUMBNAIL.itemsize)],
        )
        cursor.execute(
            f'{_NUMBERS} INSERT INTO pools_entry (pool_id, "index", file_name, image_id) '
            "SELECT 1, i, 'folder ' || (i / 1000) || '/' || i || '.png', i + 1 FROM n",
            [size],
        )


def _picture() -> bytes:
    """Uncompressed, so that all have one length."""
    file = io.BytesIO()
    pixels = _random.integers(0, 256, (_SIDE, _SIDE), np.uint8)
    Picture.fromarray(pixels).save(file, "png", compress_level=0)
    return file.getvalue()
