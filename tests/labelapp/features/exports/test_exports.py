import pytest

from labelapp.base import files
from labelapp.core.jobs.models import Lane
from labelapp.core.labeling.selectors import answered_entries, labelled_entries
from labelapp.core.pools.models import Image
from labelapp.core.projects.models import Role
from labelapp.core.ranking.arrays import predicted_classes
from labelapp.core.ranking.models import Queue
from labelapp.features.exports import writing
from prioritization.exchange.exports import FORMATS
from tests.labelapp.features.classifiers.calls import correct
from tests.labelapp.helpers import CLASSES, Caller, Site, archive, drain, fail_calls, names, npz
from tests.labelapp.workflows.importing.uploading import (
    IMAGES,
    accept,
    download,
    labels_of,
    named,
    rows_of,
    send_images,
)
from tests.steps import run_next

LABELS = {"a/1.png": "cat", "b/1.png": "dog", "=猫.png": "(none of these)", "7": "bird"}


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(writing, "ROWS_PER_QUERY", 3)


def another_project(site):
    project = site.admin.post("/projects", name="Other", classes=CLASSES[::-1])["id"]
    return Site(site.admin, project, site.model_file)


def test_each_format_goes_round_through_another_project(site):
    images = named(*LABELS, "unlabelled.png")
    desk = site.add_queue(images)
    site.import_labels(desk.pool, LABELS)
    expected = labels_of(site, desk.pool)
    assert list(expected.values()) == [LABELS[name] for name in sorted(LABELS)]
    for name, form in FORMATS.items():
        # The ranking has an image without a label, whose prediction must not become one.
        content = download(site.admin, f"/queues/{desk.id}/export", format=name, scope="ranking")
        other = another_project(site)
        pool = other.add_pool(archive(images))["id"]
        job = site.admin.finish(site.admin.upload(f"/pools/{pool}/labels", content))
        assert (labels_of(other, pool), job["warnings"]) == (expected, []), name
        if form.has_images:
            other = another_project(site)
            (offer,) = site.admin.get(f"/pools/{other.add_pool(content)['id']}/offers")
            accept(other, offer)
            assert labels_by_content(other) == labels_by_content(site), name


def labels_by_content(site):
    images = Image.objects.filter(project=site.project)
    return set(images.values_list("digest", "label__state", "label__category__name"))


def test_the_scopes_agree_with_their_counts_and_with_the_selectors(site):
    desk = site.add_queue({f"{n}.png": IMAGES[n % 10] for n in range(12)})
    served = names(items := desk.claim(10))
    outcomes = {0: "cannot_tell", 1: "none_of_these"}
    for at, item in enumerate(items[:8]):
        desk.answer(item, **({"outcome": outcomes[at]} if at in outcomes else {}))
    site.import_labels(desk.pool, {served[2]: "(none of these)"})  # a dispute
    queue = Queue.objects.get()
    bugs = answered_entries(queue.pool, 12).is_bug(predicted_classes(queue.ranker)).sum()
    counts = desk.get("/export/counts")
    labelled = labelled_entries(queue.pool)
    training = labelled.filter(image__side__is_held_out=False).count()
    assert counts == {"training": training, "labels": labelled.count(), "bugs": bugs, "ranking": 12}
    assert 0 < counts["bugs"] < counts["labels"]
    rows = {each: rows_of(site.admin, f"/queues/{desk.id}/export", scope=each) for each in counts}
    assert {scope: len(each) for scope, each in rows.items()} == counts
    assert rows["bugs"] == [row for row in rows["labels"] if row["wrong"] == "true"]
    assert [int(row["rank"]) for row in rows["ranking"]] == list(range(1, 13))
    assert [name for name in names(rows["ranking"]) if name in served] == served
    page = site.admin.browser.get(f"/queues/{desk.id}/export/").text
    assert f"Bugs only <b>{bugs} image" in page


def test_images_that_are_not_scored_yet_keep_their_labels(site):
    desk = site.add_queue(named("a.png", "b.png"))
    send_images(site, desk.pool, npz(IMAGES[2:4], labels=[1, -1]))
    run_next(Lane.INFERENCE)
    assert desk.get("/export/counts").items() >= {"labels": 1, "bugs": 0, "ranking": 4}.items()
    last = rows_of(site.admin, f"/queues/{desk.id}/export", scope="ranking")[2:]
    assert [(row["label"], row["wrong"], row["rank"]) for row in last] == [
        ("dog", "", ""),
        ("", "", ""),
    ]
    assert [list(row.values()) for row in desk.export()] == [["0", "dog", "", "", ""]]
    assert "2 images have not been" in site.admin.browser.get(f"/queues/{desk.id}/export/").text


def test_images_are_read_only_as_the_download_goes_on(site, monkeypatch):
    monkeypatch.setattr("prioritization.exchange.exports._CHUNK_BYTES", 1)
    pool = site.add_pool(npz(IMAGES, labels=[0] * 12))["id"]
    reads = fail_calls(monkeypatch, files, "read", None, numbers=[])
    response = site.admin.http.get(f"/api/v1/pools/{pool}/export", {"format": "cvat"})
    assert response["Content-Disposition"] == 'attachment; filename="pool-zip-labels-cvat.zip"'
    next(iter(response))
    assert len(reads) == 1
    response.getvalue()
    assert len(reads) == int(response["X-Image-Count"]) == 12


def test_an_export_that_loses_its_pool_says_so_and_breaks_off(site, monkeypatch):
    monkeypatch.setattr("prioritization.exchange.exports._CHUNK_BYTES", 1)
    pool = site.add_pool(npz(IMAGES, labels=[0] * 12))["id"]
    pieces = iter(site.admin.http.get(f"/api/v1/pools/{pool}/export", {"format": "jsonl"}))
    received = [next(pieces)]
    site.admin.post(f"/pools/{pool}/delete", confirm="pool.zip")
    with pytest.raises(KeyError):
        received.extend(pieces)
    assert b"is incomplete" in received[-1]


def test_what_cannot_be_exported_is_refused_before_the_download(site):
    desk = site.send_queue()
    counts = desk.get("/export/counts")
    assert counts == {"training": 0, "labels": 0, "bugs": None, "ranking": None}
    for query in (
        "export?class=cat",
        "export.csv?scope=training",
        "export?scope=bugs&scope=labels",
    ):
        desk.get(f"/{query}", expect=400)
    site.admin.get(f"/pools/{desk.pool}/export?scope=bugs", expect=422)
    assert "no predictions" in desk.get("/export?scope=bugs", expect=409)["detail"]
    assert "class-folders" in desk.get("/export?format=pdf", expect=400)["detail"]
    assert "no labels to export" in site.admin.browser.get(f"/queues/{desk.id}/export/").text


def test_the_old_specs_bugs_are_not_exported_while_the_new_one_is_scored(site, desk):
    served = desk.label(3)
    correct(site.admin, desk.model, classes=CLASSES[::-1])
    run_next(Lane.INFERENCE)
    counts = desk.get("/export/counts")
    assert (counts["labels"], counts["bugs"], counts["ranking"]) == (3, None, None)
    assert "spec was corrected" in desk.get("/export?scope=bugs", expect=409)["detail"]
    selection = f"/queues/{desk.id}/images/export/?show=bugs&format=csv"
    assert "spec was corrected" in site.admin.browser.get(selection).text
    rows = [(row["file_name"], row["wrong"]) for row in desk.export()]
    assert rows == [(name, "") for name in sorted(served)]
    assert "Bugs only" not in site.admin.browser.get(f"/queues/{desk.id}/export/").text
    drain()
    assert desk.get("/export/counts")["ranking"] == 12


def test_exports_are_for_leads(site, desk):
    queue, pool = f"/queues/{desk.id}/export", f"/pools/{desk.pool}/export"
    callers = {site.member("lea", Role.LEAD): 200, site.member("ann"): 403, Caller("outsider"): 404}
    for caller, status in callers.items():
        for path in (queue, f"{queue}.csv", f"{queue}/counts", pool):
            assert caller.http.get(f"/api/v1{path}").status_code == status
        for path in (queue, pool):
            assert caller.browser.get(f"{path}/").status_code == status
