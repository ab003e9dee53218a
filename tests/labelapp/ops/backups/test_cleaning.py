import os
import time
import uuid
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from labelapp.base import files
from labelapp.core.jobs.models import Job, Step
from labelapp.core.pools.content import image_bytes
from labelapp.core.pools.models import Image, Pack
from labelapp.tasks import periodic
from tests.labelapp.helpers import npz, stored_files
from tests.models import random_images


@pytest.fixture
def age(settings):
    """Makes files some days old, in a database that is a month old."""
    MigrationRecorder(connection).migration_qs.update(applied=timezone.now() - timedelta(days=30))

    def make(days, *names):
        for name in names:
            os.utime(settings.MEDIA_ROOT / name, (time.time() - days * 86400,) * 2)

    return make


def test_check_names_each_fault_and_clean_up_takes_only_leftovers(
    site, desk, age, settings, capsys
):
    site.send_pool(npz(random_images(2)))
    for_a_step, for_a_retry, leftover = (files.save("signals/9", b"x") for _ in range(3))
    Step.objects.update(arguments={"parts": [{"read": for_a_step}]})
    Job.objects.filter(pk=desk.started["job"]).update(
        unfinished_steps=[{"arguments": {"read": for_a_retry}}]
    )
    (settings.MEDIA_ROOT / "notes.txt").write_text("An operator's")
    dead, live = (settings.FILE_UPLOAD_TEMP_DIR / f"step-{each}.json" for each in "ab")
    dead.touch()
    live.touch()
    age(9, *stored_files(), dead)
    uncommitted, just_written = files.save("queues/9", b"x"), files.save("queues/9", b"x")
    age(2, uncommitted)
    Step.objects.update(owner=uuid.uuid4())
    Job.objects.update(created_at=timezone.now() - timedelta(days=3))

    with pytest.raises(CommandError, match="agree: 1 unreferenced"):
        call_command("check_files")
    assert capsys.readouterr().out == f"unreferenced {leftover}\n"
    before = set(stored_files())
    periodic.clean_up_files()
    assert before - set(stored_files()) == {leftover}
    assert (dead.exists(), live.exists()) == (False, True)
    call_command("check_files")
    assert "2 more are too new" in capsys.readouterr().out

    Step.objects.update(owner=None)
    call_command("clean_up")
    assert before - set(stored_files()) == {leftover, uncommitted}
    assert just_written in stored_files()

    pack = Pack.objects.get().file
    os.truncate(settings.MEDIA_ROOT / pack, 5)
    (settings.MEDIA_ROOT / for_a_step).unlink()
    with pytest.raises(CommandError, match="1 missing, 1 truncated"):
        call_command("check_files")
    assert capsys.readouterr().out.endswith(f"missing {for_a_step}\ntruncated {pack}\n")


def test_the_wrong_database_removes_nothing(site, age, settings):
    def refused(doubt):
        before = stored_files()
        with pytest.raises(CommandError, match=doubt):
            call_command("clean_up")
        periodic.clean_up_files()
        assert stored_files() == before

    anothers = files.save("packs/7", b"images")
    age(40, anothers)
    refused("fewer than half")
    own = Pack.objects.create(project_id=site.project, file=files.save("packs/1", b"demo"))
    refused("older than it is")
    (settings.MEDIA_ROOT / own.file).unlink()
    refused("are missing")
    call_command("clean_up", "--force")
    assert stored_files() == []


def test_a_deleted_pools_bytes_leave_the_pack_that_labelled_images_keep(site):
    pool = site.add_pool(npz(random_images(6)))["id"]
    site.import_labels(pool, {"1": "cat", "4": "dog"})
    site.admin.post(f"/pools/{pool}/delete", confirm="pool.zip")
    kept = Image.objects.select_related("pack").order_by("id")
    looked_up, contents = list(kept.all()), list(map(image_bytes, kept.all()))

    call_command("clean_up")
    assert list(map(image_bytes, looked_up)) == list(map(image_bytes, kept.all())) == contents
    call_command("clean_up")
    assert list(map(files.read, stored_files())) == [b"".join(contents)]
