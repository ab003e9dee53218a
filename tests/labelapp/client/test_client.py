import csv
import os
import runpy
import subprocess
import sys
import tomllib

import httpx2
import pytest

from labelapp.core.labeling.models import Answer
from labelapp.core.pools.models import ExportedLabel
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.core.uploads.models import Upload
from labelapp_client import Client, ClientError, JobFailed, Refused, Unreachable, _uploading
from labelapp_client.replies import Item
from tests.labelapp.features.classifiers.files import with_own_spec
from tests.labelapp.features.sources.folders import picture, write
from tests.labelapp.helpers import CLASSES, archive, label_file, other_class
from tests.labelapp.workflows.importing.uploading import named
from tests.models import random_images
from tests.needs import ROOT
from tests.prioritization.images.files import encoded


@pytest.fixture
def client(token):
    with Client() as client:
        yield client


def lose_replies(monkeypatch, methods):
    """Of every three such requests, one finds no server and one loses its reply."""
    real, sent = httpx2.HTTPTransport.handle_request, []

    def handle(transport, request):
        if request.method not in methods:
            return real(transport, request)
        sent.append(request)
        if len(sent) % 3 == 1:
            raise httpx2.ConnectError("refused")
        response = real(transport, request)
        if len(sent) % 3 == 2:
            response.read()
            raise httpx2.ReadError("reset")
        return response

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", handle)
    return sent


def test_a_pool_in_place_is_made_and_synced(client, site, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    settings.SOURCE_ROOTS = [str(folder)]
    write(folder, {"a.png": picture(0)})
    pool = client.create_pool_in_place(site.project, str(folder), sync_minutes=60)
    client.wait(pool)
    write(folder, {"a.png": picture(1), "b.png": picture(2)})
    client.wait(client.sync(pool.id))
    source = client.source(pool.id)
    assert (client.pool(pool.id).images, source.changed, source.sync_minutes) == (3, 1, 60)


def test_duplicates_wait_for_the_import(client, site):
    [image] = random_images(1)
    pool, other = (site.send_pool(archive({name: image}))["id"] for name in ("a.png", "b.png"))
    [pair] = client.duplicates(pool, against=other)
    assert (pair.file_name, pair.other, pair.exact) == ("a.png", "b.png", True)
    assert not list(client.duplicates(pool))


def test_themes_and_suspect_labels_wait_for_their_jobs(client, site):
    desk = site.add_queue(3)
    site.import_labels(desk.pool, {name: other_class(x) for name, x in desk.predicted.items()})
    [theme] = client.themes(desk.id)
    assert theme.bugs == len(client.suspect_labels(desk.id)) == 3
    assert {each.file_name for each in client.theme_images(theme.id)} == set(desk.predicted)


def test_mappings_are_changed_and_confirmed(client, site, tmp_path):
    (tmp_path / "pets.zip").write_bytes(archive(named("cats/1.png", "owls/2.png")))
    pool = client.upload_pool(site.project, "pets.zip")
    client.wait(pool)
    (offer,) = client.offers(pool.id)
    assert offer.mapping.values == {"cats": "cat", "owls": None}
    assert client.change_mapping(offer.id, {"owls": "bird"}).classes == {"cat": 1, "bird": 1}
    client.wait(client.accept_offer(offer.id))
    assert client.pool(pool.id).labelled == 2

    model = site.add_model(with_own_spec(site.model_file, classes=["owl", "dogs", "cat"]), "failed")
    assert client.proposed_classes(model["id"]) == {"owl": None, "dogs": "dog", "cat": "cat"}
    client.wait(client.confirm_classes(model["id"], {"owl": "bird"}))
    assert site.admin.get(f"/models/{model['id']}")["classes"] == ["bird", "dog", "cat"]


def test_the_whole_loop_survives_lost_replies(client, site, tmp_path, monkeypatch):
    (tmp_path / "model.onnx").write_bytes(site.model_file)
    (tmp_path / "pets/süß").mkdir(parents=True)
    pictures = {f"süß/{n}.png": encoded(each) for n, each in enumerate(random_images(6))}
    for name, content in {**pictures, "notes.txt": b"no image"}.items():
        (tmp_path / "pets" / name).write_bytes(content)
    (tmp_path / "labels.csv").write_bytes(label_file({"süß/0.png": "dog", "gone.png": "cat"}))
    monkeypatch.setattr(_uploading, "CHUNK_BYTES", 4096)
    monkeypatch.setattr("labelapp_client.client._ROWS_PER_PAGE", 2)

    project = client.create_project("Zoo", CLASSES)
    assert project in client.projects()
    methods = {"GET", "PUT"}
    sent = lose_replies(monkeypatch, methods)
    model = client.upload_model(project.id, "model.onnx", spec={"classes": CLASSES[::-1]})
    assert len(sent) >= 3 * 2
    pool = client.upload_pool(project.id, "pets")
    assert "gone.png" in " ".join(client.wait(client.upload_labels(pool.id, "labels.csv")).warnings)
    assert site.admin.get(f"/models/{model.id}")["classes"] == CLASSES[::-1]
    found = client.pool(pool.id)
    assert (found.images, found.labelled, found.rejected[0].file_name) == (6, 1, "notes.txt")
    queue = client.create_queue(model.id, pool.id, method="deepgini")
    client.wait(queue)

    methods.add("POST")
    items = client.claim(queue.id, 5).items
    assert client.image(items[0]) == pictures[items[0].file_name]
    assert all(
        client.answer(queue.id, each.id, outcome="none_of_these").wrong for each in items[1:]
    )
    client.answer(queue.id, items[0], "cat")
    assert Answer.objects.count() == 1 + 5
    client.wait(client.retrain(queue.id))
    with client.export(queue.id, "bugs.csv", scope="bugs").open(encoding="utf-8-sig") as file:
        bugs = [row["file_name"] for row in csv.DictReader(file)]
    assert (client.metrics(queue.id).labelled, client.metrics(queue.id).bugs) == (6, len(bugs))
    with pytest.raises(Unreachable, match="may have been carried out"):
        client.create_project("Once", CLASSES)
    assert Project.objects.filter(name="Once").count() == 1

    methods.clear()
    suite = client.freeze_suite(pool.id, "Bugs", bugs_of=model.id)
    run = client.run_suite(suite.id, model.id)
    with pytest.raises(TimeoutError, match="Run model"):
        client.wait(run, timeout=0)
    client.wait(run.job)
    assert client.suite_run(run.id).result.wrong == len(bugs)
    assert [each.file_name for each in client.suite_run_images(run.id, "still_wrong")] == bugs

    with pytest.raises(Refused, match="no project 999") as refusal:
        client.upload_pool(999, "pets")
    assert (refusal.value.status, Upload.objects.count()) == (404, 0)
    with pytest.raises(JobFailed, match=r"labels\.csv"):
        client.wait(client.upload_model(project.id, "labels.csv"))


def test_versions_are_compared_and_results_become_frames(client, site):
    desk = site.send_queue(6)
    classes = client.class_metrics(desk.id).to_frame()  # It waits for the scoring.
    assert classes.empty
    assert {"name", "precision_estimate", "recall_low"} < set(classes)
    bugs = sorted(filter(desk.is_bug, desk.truth))
    shifted = with_own_spec(site.model_file, classes=CLASSES[1:] + CLASSES[:1])
    comparison = client.compare(desk.model, site.add_model(shifted)["id"], desk.pool)
    assert client.comparison(comparison.id).difference.unlabelled == 6

    client.set_state(comparison.id, "open")
    for item in client.claim(comparison.id, 6).items:
        client.answer(comparison.id, item, desk.truth[item.file_name])
    assert client.comparison(comparison.id).difference.better == "old"
    assert sorted(x.file_name for x in client.comparison_images(comparison.id, "fixed")) == bugs
    assert client.comparison_slices(comparison.id) == []  # Six images single out no slice.
    labels = client.rows(desk.id).to_frame().set_index("file_name")
    assert (labels["label"].to_dict(), sorted(labels.index[labels["wrong"]])) == (desk.truth, bugs)
    rows = client.class_metrics(desk.id)
    known = [each.recall.estimate for each in rows if each.recall]
    assert rows.to_frame()["recall_estimate"].dropna().tolist() == known != []


def test_the_token_goes_to_one_server_and_into_no_message(monkeypatch):
    token, asked, replies = "s3cret", [], []

    def handle(transport, request):
        asked.append(request.url.host)
        return replies.pop(0)

    def error_of(call, *answers):
        replies[:] = answers
        with pytest.raises(ClientError) as error:
            call()
        assert token not in str(error.value)
        return str(error.value)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", handle)
    url, reply = "http://app.test", httpx2.Response
    assert "LABELAPP_TOKEN" in error_of(lambda: Client(url, token=f"{token}\nx"))
    assert "LABELAPP_URL" in error_of(lambda: Client(f"http://me:{token}@app.test", token=token))
    client = Client(url, token=f"{token}\n", patience=0)
    assert "No answer" in error_of(client.projects, reply(503))
    moved = reply(307, headers={"Location": "http://other.test/"})
    assert "other.test" in error_of(client.projects, moved)
    replies[:] = [reply(200, json=[{"id": 1, "name": "a", "classes": [], "later": {"field": 1}}])]
    assert client.projects()[0].name == "a"
    assert "Bad [token]" in error_of(client.projects, reply(401, json={"detail": f"Bad {token}"}))
    assert "not what" in error_of(client.projects, reply(200, text=f"<html>{token}"))
    assert "No answer" in error_of(client.projects, reply(502))
    item = Item(id=1, file_name="a", image_url="http://other.test/a")
    assert "Not Found" in error_of(lambda: client.image(item), reply(404, text="<html>"))
    assert set(asked) == {"app.test"}


def test_the_client_needs_only_what_its_own_package_lists():
    heavy = {"django", "pandas", "torch", "numpy", "labelapp", "prioritization"}
    code = "import sys, labelapp_client.gate.command; print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    loaded = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert not heavy & set(loaded.split())
    whole, alone = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "labelapp_client")
    )
    assert set(alone["dependencies"]) < set(whole["dependencies"])
    assert alone["version"] == whole["version"]


def test_the_manuals_ten_lines_are_the_examples():
    block = (ROOT / "docs/client.md").read_text().split("```python")[1].split("```")[0]
    lines = [line.strip() for line in block.splitlines() if line]
    example = (ROOT / "examples/module_to_queue.py").read_text()
    assert len(lines) <= 10
    assert "\n".join(lines[2:]) in "\n".join(map(str.strip, example.splitlines()))


def test_the_nightly_example_reports_a_dark_day(client, site, tmp_path, monkeypatch, settings):
    settings.CHUNK_IMAGES = 64
    images = random_images(70)
    desk = site.add_queue({f"{n}.png": each for n, each in enumerate(images[:50])})
    desk.label(6)
    for day, pixels, status in (("mon", images[50:60], 0), ("tue", images[60:] // 4, 3)):
        (tmp_path / day).mkdir()
        for n, each in enumerate(pixels):
            (tmp_path / day / f"{day}-{n}.png").write_bytes(encoded(each))
        monkeypatch.setattr(sys, "argv", ["nightly.py", str(desk.pool), str(desk.id), day])
        with pytest.raises(SystemExit) as end:
            runpy.run_path(str(ROOT / "examples/nightly.py"), run_name="__main__")
        assert end.value.code == status
    rows = list(csv.DictReader((tmp_path / "batches.csv").read_text().splitlines()))
    assert [row["flagged"] for row in rows] == ["True", "False", "False"]
    assert int(rows[2]["bugs"]) == len((tmp_path / "bugs.csv").read_text().splitlines()) - 1
    client.accept_batch(desk.pool, int(rows[0]["id"]))
    assert not any(each.flagged for each in client.batches(desk.id))

    sites = "".join(f"{n}.png,{'north' if n < 20 else 'south'}\n" for n in range(50))
    (tmp_path / "sites.csv").write_text(f"file_name,site\n{sites}")
    client.wait(client.upload_metadata(desk.pool, "sites.csv"))
    by_site = client.slices(desk.id, "site").to_frame().set_index("value")
    assert by_site["images"][["north", "south"]].tolist() == [20, 30]
    assert client.search(desk.pool, like="7.png")[0].file_name == "7.png"


def test_the_example_ends_at_a_live_queue(client, site, settings, capsys):
    settings.CHUNK_IMAGES = 1024
    runpy.run_path(str(ROOT / "examples/module_to_queue.py"), run_name="__main__")
    address = capsys.readouterr().out.split()[-1]
    assert site.admin.browser.get(address.removeprefix(client.url)).status_code == 200
    queue = Queue.objects.get().pk
    [item] = client.claim(queue).items
    assert client.answer(queue, item.id, "7").predicted in set("0123456789")


def test_the_fine_tuning_example_ends_at_a_verdict_on_held_out_images(client, settings, capsys):
    settings.CHUNK_IMAGES = 1024
    runpy.run_path(str(ROOT / "examples/fine_tune.py"), run_name="__main__")
    assert capsys.readouterr().out.startswith("Better: new.")
    assert ExportedLabel.objects.count() == 100
    assert not ExportedLabel.objects.filter(image__side__is_held_out=True).exists()
