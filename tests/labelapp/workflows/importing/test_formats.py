import gzip
import io

import numpy as np
import PIL.Image
import pillow_heif
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labelapp.core.pools.models import Entry, Pool
from labelapp.ops.management.commands import import_images
from labelapp.workflows.importing import images
from tests.labelapp.helpers import Crash, archive, drain, expire_job_leases, fail_calls, npz
from tests.labelapp.workflows.importing.uploading import IMAGES, labels_of, named
from tests.prioritization.images.files import encoded, idx, noise, tarred, workbook

PNGS = [encoded(each) for each in IMAGES]


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet():
    cells = [{"bytes": PNGS[0], "path": "a.png"}, {"bytes": PNGS[1], "path": "b.png"}]
    return saved(lambda file: pq.write_table(pa.table({"image": cells, "label": [1, 0]}), file))


def test_every_format_is_read_with_its_names_and_labels(site, tmp_path):
    tar = tarred(tmp_path / "x", {"a/1.png": PNGS[2], "b/1.png": PNGS[3], ".DS_Store": b"x"})
    mnist = {"t10k-images-idx3-ubyte": idx(IMAGES[4:6]), "t10k-labels-idx1-ubyte": idx([2, 0])}
    formats = {
        "data.parquet": (parquet(), {"a.png": "dog", "b.png": "cat"}),
        "pets.tar.gz": (tar.read_bytes(), {"a/1.png": None, "b/1.png": None}),
        "mnist.zip": (archive(mnist), {"0": "bird", "1": "cat"}),
        "images.gz": (gzip.compress(idx(IMAGES[6:7])), {"0": None}),
        "images.npy": (saved(lambda file: np.save(file, IMAGES[7:8])), {"0": None}),
        "my cat (1).PNG": (PNGS[8], {"my cat (1).PNG": None}),
    }
    for name, (content, expected) in formats.items():
        started = site.admin.upload(f"/projects/{site.project}/pools", content, name)
        pool = site.admin.finish(started)["id"]
        found = dict.fromkeys(Entry.objects.filter(pool=pool).values_list("file_name", flat=True))
        assert found | labels_of(site, pool) == expected
        assert site.admin.get(f"/pools/{pool}")["rejected"] == []


@pytest.mark.parametrize("kind", ["TIFF", "HEIF"])
def test_what_a_browser_cannot_show_is_sent_as_png(site, kind):
    pillow_heif.register_heif_opener()
    site.add_pool(archive({"photo": encoded(noise(16, 24, 3), kind)}))
    response = site.admin.http.get(Entry.objects.get().image.url)
    picture = PIL.Image.open(io.BytesIO(response.content))
    assert (response["Content-Type"], picture.format, picture.size) == (
        "image/png",
        "PNG",
        (24, 16),
    )


def test_a_workbook_is_imported_by_page_and_its_bad_rows_are_listed(site):
    pool = site.add_pool(archive(named("a.png", "b.png")))["id"]
    rows = [["File", "Class"], ["a.png", "DOG"], ["b.png", "fish"], ["c.png", "cat"]]
    file = io.BytesIO(workbook(Labels=rows))
    file.name = "labels.xlsx"
    site.admin.browser.post(f"/pools/{pool}/labels/new/", {"file": file})
    drain()
    page = site.admin.browser.get(f"/pools/{pool}/").text
    assert (labels_of(site, pool), "Row 3" in page, "Row 4" in page) == (
        {"a.png": "dog"},
        True,
        True,
    )


def test_rejected_files_are_paged_and_queries_do_not_grow(site):
    def page_of(pool, **query):
        with CaptureQueriesContext(connection) as queries:
            return site.admin.browser.get(f"/pools/{pool}/", query).text, len(queries)

    site.admin.browser.get("/")
    small = site.add_pool(archive(named("a.png") | {"bad": b"x"}))["id"]
    broken = {f"bad-{number:02}": b"x" for number in range(60)}
    large = site.add_pool(archive(named(*"abcdefghijkl") | broken))["id"]
    (first, queries), (second, _) = page_of(large), page_of(large, page=2)
    assert ("bad-49" in first, "bad-50" in first, "bad-50" in second) == (True, False, True)
    assert queries == page_of(small)[1]


@pytest.fixture
def folder(tmp_path):
    for number in range(5):
        (path := tmp_path / "photos" / "cat" / f"{number}.png").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(PNGS[number])
    return tmp_path / "photos"


def test_a_server_folder_is_imported_or_added_and_left_as_it_was(site, folder, monkeypatch, capsys):
    monkeypatch.setattr(import_images.time, "sleep", lambda seconds: drain())
    call_command("import_images", folder, user="admin", project=site.project, wait=True)
    pool = Pool.objects.get()
    assert (pool.name, pool.size, len(list(folder.rglob("*.png")))) == ("photos", 5, 5)
    assert site.admin.get(f"/pools/{pool.pk}/offers")[0]["classes"] == {"cat": 5}
    (folder / "new.npz").write_bytes(npz(IMAGES[5:7]))
    call_command("import_images", folder / "new.npz", user="admin", pool=pool.pk, wait=True)
    assert "Images added: 2." in capsys.readouterr().out
    for path, user, cause in ((folder / "no", "admin", "no file"), (folder, "ann", "no active")):
        with pytest.raises(CommandError, match=cause):
            call_command("import_images", path, user=user, pool=pool.pk)


def test_a_folder_that_changes_before_its_import_resumes_is_refused(site, folder, monkeypatch):
    monkeypatch.setattr(images, "PACK_FILES", 2)
    fail_calls(monkeypatch, images, "_store", Crash, numbers=[2])
    call_command("import_images", folder, user="admin", project=site.project)
    with pytest.raises(Crash):
        drain()
    (folder / "cat" / "0.png").unlink()
    expire_job_leases()
    drain()
    assert "changed" in Pool.objects.get().segments.get().job.error
    assert (Entry.objects.count(), len(list(folder.rglob("*.png")))) == (0, 4)
