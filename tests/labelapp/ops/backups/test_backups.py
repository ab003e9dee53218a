import errno
import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.models import Max
from django.utils import timezone

from labelapp.base import files
from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job, Step, Worker
from labelapp.core.labeling.models import Answer, Item, Label
from labelapp.core.pools.models import Pack
from labelapp.core.projects.models import Project
from labelapp.core.uploads.models import Upload
from labelapp.ops.backups import restoring, rows, taking
from tests.labelapp.helpers import Caller, Crash, drain, fail_calls, npz, stored_files
from tests.labelapp.web.routes import HOOK
from tests.labelapp.web.world import World
from tests.models import random_images

# Never make it anew: it stands for the backups that people already have.
FIRST_FORMAT = Path(__file__).with_name("format-1")


def every_row():
    return {
        model._meta.label: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
        if model.__module__.startswith("labelapp.") and model not in (Upload, Worker)
    }


def every_file():
    return {name: files.read(name) for name in stored_files()}


def empty_the_install(settings):
    call_command("flush", interactive=False, inhibit_post_migrate=True)
    shutil.rmtree(settings.MEDIA_ROOT)


def beside(action):
    """On another connection, as another process would."""
    thread = threading.Thread(target=lambda: (action(), connection.close()))
    thread.start()
    thread.join()


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.setattr(taking, "PAUSE_SECONDS", 0)
    return tmp_path / "backups" / "monday"


def test_one_of_everything_comes_back_the_same_and_its_jobs_go_on(
    model_file, target, settings, camera_folder, capsys
):
    settings.SOURCE_ROOTS = [camera_folder]
    settings.WEBHOOK_HOSTS = [HOOK.split("/")[2]]
    world = World(Caller("root", is_site_admin=True), model_file, "mark")
    waiting = world.site.send_pool(npz(random_images(3)))
    Job.objects.filter(pk=waiting["job"]).update(title='a "\\N"\t\r\n\u2028 🐈')
    deleted = User.objects.create_user("deleted")
    User.objects.filter(pk=deleted.pk).delete()
    before = every_row(), every_file()
    call_command("backup", target)
    assert not any(path.stat().st_mode & 0o077 for path in (target, *target.rglob("*.json*")))

    empty_the_install(settings)
    call_command("restore", target)
    assert (every_row(), every_file()) == before
    not_held = f"Not in the backup: the 1 image(s) that are read from {camera_folder}."
    assert capsys.readouterr().out.count(not_held) == 2
    assert User.objects.create_user("new").pk > deleted.pk
    last_item = Item.objects.aggregate(last=Max("pk"))["last"]
    assert world.desk.claim()[0]["id"] > last_item + 10_000
    assert world.site.admin.finish(waiting)["done"] == 3


def test_people_and_retrains_go_on_during_a_backup(desk, target, settings, monkeypatch):
    """Two retrains delete a file that each of the first two readings names."""
    real_names, real_dump, readings = taking.named_files, rows.dump, []

    def retrain_twice():
        for _ in range(2):
            desk.label(1)
            desk.post("/retrain")
            drain()

    def named_files(tables):
        readings.append(real_names(tables))
        if len(readings) <= 2:
            beside(retrain_twice)
            assert readings[-1] - set(stored_files())
        return readings[-1]

    def dump(model):
        if model._meta.db_table == "labeling_item":  # after the answers, before the labels
            beside(lambda: desk.label(1))
        return real_dump(model)

    monkeypatch.setattr(taking, "named_files", named_files)
    monkeypatch.setattr(rows, "dump", dump)
    monkeypatch.setattr(
        "labelapp.workflows.scoring.retraining._fingerprint", lambda *_: os.urandom(8).hex()
    )
    call_command("backup", target)
    assert Label.objects.count() == 5
    empty_the_install(settings)
    call_command("restore", target)
    assert (Answer.objects.count(), Label.objects.count()) == (4, 4)
    assert set(stored_files()) == readings[-1]


def test_a_backup_and_a_restore_work_behind_pgbouncer(desk, pooled, target, settings, monkeypatch):
    desk.label(2)
    before, real_dump = every_row(), rows.dump

    def dump(model):
        if model._meta.db_table == "labeling_item":
            beside(lambda: desk.label(1))
        return real_dump(model)

    monkeypatch.setattr(rows, "dump", dump)
    call_command("backup", target)
    assert Label.objects.count() == 3
    empty_the_install(settings)
    call_command("restore", target)
    assert every_row() == before


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer")
def test_no_account_is_made_only_for_a_restore_to_delete_it(site, target, monkeypatch):
    call_command("backup", target)
    call_command("flush", interactive=False, inhibit_post_migrate=True)
    real_check, refusals = restoring._refuse_a_used_database, []

    def join():
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = 1")
        try:
            User.objects.create_user("newcomer")
        except OperationalError as error:
            refusals.append(error)

    def check():
        real_check()
        if connection.in_atomic_block:
            beside(join)

    monkeypatch.setattr(restoring, "_refuse_a_used_database", check)
    call_command("restore", target)
    assert refusals


def test_a_backup_that_cannot_be_whole_leaves_nothing(site, target, monkeypatch, capsys):
    site.add_pool(npz(random_images(3)))
    fail_calls(monkeypatch, rows, "dump", OSError(errno.ENOSPC, "No space left"), numbers={2})
    with pytest.raises(CommandError, match="No space left"):
        call_command("backup", target)
    pack = Pack.objects.get().file
    with files.local_path(pack) as path:
        os.truncate(path, 10)
    with pytest.raises(CommandError, match=f"cut short, such as {pack}"):
        call_command("backup", target)
    assert list(target.parent.iterdir()) == []

    call_command("backup", target, "--allow-lost-files")
    assert pack in capsys.readouterr().err
    with pytest.raises(CommandError, match="exists already"):
        call_command("backup", target)


def edit(member, change):
    return lambda root: (root / member).write_bytes(change((root / member).read_bytes()))


DAMAGE = [
    (lambda root: (root / "SHA256SUMS").unlink(), "cut short"),
    (edit("SHA256SUMS", lambda text: b"".join(text.splitlines(True)[:-1])), "cut short"),
    (edit("SHA256SUMS", lambda text: b"".join(text.splitlines(True)[1:])), "does not list"),
    (edit("SHA256SUMS", lambda text: text.replace(b"files/", b"files/../../")), "line 1 "),
    (edit("manifest.json", lambda text: text[:100]), "cannot be read"),
    (edit("manifest.json", lambda text: text.replace(b'n": 1', b'n": 2', 1)), "has format 2"),
    (edit("manifest.json", lambda text: text.replace(b"0001", b"0002")), "match its checksum"),
    (edit("tables/labeling_answer.jsonl", lambda text: text[:-1]), "answer.jsonl does not match"),
    (lambda root: shutil.rmtree(root / "files" / "packs"), "is missing"),
]


def test_a_damaged_or_later_backup_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    for number, (damage, cause) in enumerate(DAMAGE):
        damage(copy := shutil.copytree(FIRST_FORMAT, tmp_path / str(number)))
        with pytest.raises(CommandError, match=cause):
            call_command("restore", copy)
    assert (stored_files(), User.objects.count()) == ([], 0)

    backup = restoring.Backup(FIRST_FORMAT)
    backup.manifest.migrations.append("labeling.0999_later")
    monkeypatch.setattr(restoring, "Backup", lambda source: backup)
    with pytest.raises(CommandError, match=r"later release.*0999_later"):
        call_command("restore", FIRST_FORMAT)


def test_an_install_in_use_is_refused():
    for make, cause in [
        (lambda: files.save("packs/1", b"another install's"), "storage holds packs/1/"),
        (lambda: Worker.objects.create(name="w", seen_at=timezone.now()), "Stop the install"),
        (lambda: Project.objects.create(name="Pets"), "has accounts or projects"),
    ]:
        make()
        with pytest.raises(CommandError, match=cause):
            call_command("restore", FIRST_FORMAT)
    assert (len(stored_files()), Project.objects.get().name) == (1, "Pets")


def test_an_earlier_releases_backup_is_migrated_even_after_two_failed_restores(monkeypatch):
    assert "labeling.0004" not in (FIRST_FORMAT / "manifest.json").read_text()
    fail_calls(monkeypatch, rows, "set_last_id", Crash(), numbers={1, 2})
    with pytest.raises(Crash):
        call_command("restore", FIRST_FORMAT)
    assert (stored_files(), Project.objects.exists()) == ([], False)
    with monkeypatch.context() as killed:
        killed.setattr(restoring, "_remove_files", lambda backup: None)
        with pytest.raises(Crash):
            call_command("restore", FIRST_FORMAT)

    def migrate(*arguments, **options):
        call_command(*arguments, **options)
        rows.set_last_id(Item, 1)  # as a migration does that makes the table anew on SQLite

    monkeypatch.setattr(restoring, "call_command", migrate)
    call_command("restore", FIRST_FORMAT)
    assert rows.last_id(Item) > 10_000
    assert len(stored_files()) == json.loads((FIRST_FORMAT / "manifest.json").read_text())["files"]
    label = Label.objects.get()
    assert (label.category.name, label.purpose) == ("cat", "ranked")  # filled in by a migration
    assert Answer.objects.get().created_at.isoformat() == "2026-03-02T09:30:00.123456+00:00"
    assert Step.objects.get().owner is None
    admin = Caller("new admin", is_site_admin=True)
    assert admin.http.get(label.image.url).status_code == 200
    assert admin.get("/pools/1")["labelled"] == 1
