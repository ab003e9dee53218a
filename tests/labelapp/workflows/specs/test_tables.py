"""A table of predictions as a model, from its upload to the figures."""

import pytest

from labelapp.core.labeling.models import Audit
from labelapp.core.ranking.models import Shard
from tests.labelapp.helpers import (
    CLASSES,
    Desk,
    Site,
    archive,
    drain,
    expire_leases,
    other_class,
    stored_files,
)
from tests.models import random_images

IMAGES = {f"{n:04}.png": each for n, each in enumerate(random_images(30))}
NAMES = list(IMAGES)
SAID = {name: CLASSES[n % 3] for n, name in enumerate(NAMES)}
TRUTH = {name: SAID[name] if n % 5 else other_class(SAID[name]) for n, name in enumerate(NAMES)}


def scores(names, said=SAID):
    """Its columns are not in the project's order."""
    order = CLASSES[::-1]
    rows = ([name, *("0.8" if x == said[name] else "0.1" for x in order)] for name in names)
    return "\n".join(map(",".join, [["file_name", *order], *rows])).encode()


def classes(said):
    return "\n".join(map(",".join, [("file_name", "predicted"), *said.items()])).encode()


def queue_on(site, model, pool, expect="done", **options):
    started = site.admin.finish(
        site.admin.post("/queues", model=model, pool=pool, **options), expect
    )
    desk = Desk(site.admin, started, model, pool, {})
    desk.truth = TRUTH
    return desk


def add_rows(site, model, content, expect="done", **fields):
    started = site.admin.upload(f"/models/{model}/rows", content, "more.csv", **fields)
    return site.admin.finish(started, expect)


def page(site, path):
    response = site.admin.browser.get(path)
    assert response.status_code == 200, path
    return response.content.decode()


@pytest.fixture
def pool(site, once):
    return once(lambda: site.add_pool(archive(IMAGES))["id"])


def test_images_without_a_row_are_listed_never_served_and_in_no_figure(site, pool):
    model, lacking = site.add_model(scores(NAMES[:20]))["id"], NAMES[20:]
    site.import_labels(pool, {name: TRUTH[name] for name in lacking[:3]})
    desk = queue_on(site, model, pool, audit_share=0.5)
    assert [each["file_name"] for each in desk.get("/missing-rows")["items"]] == lacking
    assert "no row for 10 of the images" in " ".join(desk.get()["notices"])
    # Audits that another model's queue drew and left open.
    other = site.add_queue(IMAGES, pool=pool, audit_share=1)
    other.claim(20)
    expire_leases()
    assert Audit.objects.filter(entry__index__gte=20, is_open=True).exists()

    assert sorted(desk.label(30)) == NAMES[:20]
    assert desk.post("/claim", count=1)["empty_because"] == "finished"
    figures = desk.metrics()
    counts = [figures[key] for key in ("images", "rows_missing", "labelled", "bugs", "cannot_tell")]
    assert counts == [20, 10, 20, 4, 0]
    assert list(figures["accuracy"].values())[:3] == pytest.approx([0.8] * 3)
    assert desk.get("/bugs")["count"] == desk.get("/confusion")["bugs"] == 4
    parts = desk.get("/slices?by=predicted")["items"]
    assert [sum(each[key] for each in parts) for key in ("images", "bugs")] == [20, 4]
    rows = {row["file_name"]: row for row in desk.export()}
    assert (rows[NAMES[1]]["predicted"], rows[NAMES[1]]["confidence"]) == ("dog", "0.800000")
    assert (rows[lacking[0]]["predicted"], rows[lacking[0]]["wrong"]) == ("", "")
    assert lacking[0] not in page(site, f"/queues/{desk.id}/images/")
    assert lacking[0] in page(site, f"/queues/{desk.id}/images/?rows=missing")
    assert "10 images of pool have no row" in page(site, f"/models/{model}/")


def test_audits_among_a_tables_rows_say_nothing_of_the_other_images(site, pool):
    other = site.add_queue(IMAGES, pool=pool)
    desk = queue_on(site, site.add_model(scores(NAMES[:12]))["id"], pool, audit_share=1)
    desk.truth = other.predicted
    assert len(desk.label(12)) == 12
    assert not Audit.objects.filter(entry__index__gte=12).exists()
    assert other.metrics()["accuracy"]["low"] == pytest.approx(12 / 30)


def test_rows_are_added_as_the_pool_grows_and_never_rewrite_a_prediction(site):
    pool = site.add_pool(archive(dict(list(IMAGES.items())[:10])))["id"]
    model = site.add_model(scores(NAMES[:12]))["id"]
    desk = queue_on(site, model, pool, method="deepgini")
    more = archive(dict(list(IMAGES.items())[10:]))
    site.admin.finish(site.admin.upload(f"/pools/{pool}/images", more, "more.zip"))
    assert (desk.metrics()["images"], desk.metrics()["rows_missing"]) == (12, 18)

    before = stored_files()
    for name in (NAMES[0], f"/data/{NAMES[0]}"):
        changed = scores([name, NAMES[20]], SAID | {name: "bird"})
        assert (
            "would change a stored prediction" in add_rows(site, model, changed, "failed")["error"]
        )
    assert stored_files() == before
    assert "stored already" in add_rows(site, model, scores(NAMES[:5]))["warnings"][0]

    for stop in (20, 30):
        add_rows(site, model, scores(NAMES[:stop]))
        assert desk.metrics()["images"] == stop
    assert set(Shard.objects.values_list("revision__number", flat=True)) == {2, 3}
    desk.label(30)
    assert {row["file_name"]: row["predicted"] for row in desk.export()} == SAID

    site.admin.post(f"/models/{model}/delete", confirm="model.onnx")
    drain()
    assert not [name for name in stored_files() if name.startswith("tables/")]


def test_another_pools_image_of_the_same_name_does_not_get_the_row(site, pool):
    twins = site.add_pool(archive({name: 255 - each for name, each in IMAGES.items()}))["id"]
    model = site.add_model(classes(SAID))["id"]
    first = queue_on(site, model, pool, method="random")
    assert "other images under the same names" in first.started["warnings"][0]
    second = queue_on(site, model, twins, "failed", method="random")
    assert "belong to other images that have the same names" in second.started["error"]

    add_rows(site, model, classes(dict.fromkeys(NAMES, "bird")), pool=twins)
    for desk, said in ((first, SAID), (second, dict.fromkeys(NAMES, "bird"))):
        site.import_labels(desk.pool, TRUTH)
        assert {row["file_name"]: row["predicted"] for row in desk.export()} == said


def test_classes_alone_show_no_confidence_and_what_needs_weights_says_so(site, pool):
    model = site.add_model(classes(SAID))["id"]
    desk = queue_on(site, model, pool)
    desk.label(12)
    desk.retrain()
    site.import_labels(pool, TRUTH)
    assert {row["confidence"] for row in desk.export()} == {""}
    assert {each["confidence"] for each in desk.get("/bugs")["items"]} == {None}
    shown = page(site, f"/queues/{desk.id}/images/0/")
    assert " confidence" not in shown
    assert "Next likeliest" not in shown
    assert "% sure" not in page(site, f"/queues/{desk.id}/dashboard/")
    site.admin.finish(desk.post("/bugs/groups"))
    site.admin.finish(desk.post("/replay", budget=5))
    assert [each["method"] for each in desk.get("/replay")["curves"]] == ["auto", "random"]
    for path, body in (
        ("/queues", {"model": model, "pool": pool, "method": "actgraph"}),
        (f"/models/{model}/derive", {"int8": True}),
        (f"/models/{model}/checks/{pool}", {}),
        (f"/models/{model}/robustness-checks", {"pool": pool, "epsilons": [1]}),
        ("/stress-pools", {"pool": pool, "model": model, "scenario": "rotate"}),
    ):
        assert "needs the model's weights" in site.admin.post(path, 400, **body)["detail"]


def test_a_table_is_compared_with_a_model_and_run_on_a_suite(site, pool):
    real = site.add_queue(IMAGES, pool=pool)
    said = {name: real.truth[name] for name in NAMES[:24]}  # It fixes every third, and lacks six.
    table = site.add_model(classes(said), parent=real.model)["id"]
    site.import_labels(pool, real.truth)
    suite = site.admin.post("/suites", name="All", pool=pool)["id"]
    run = site.admin.finish(site.admin.post(f"/suites/{suite}/runs", model=table))
    result = site.admin.get(f"/suite-runs/{run['id']}")["result"]
    assert [result[key] for key in ("images", "rows_missing", "fixed", "wrong")] == [24, 6, 8, 0]
    assert NAMES[24] in page(site, f"/suite-runs/{run['id']}/")

    started = site.admin.finish(
        site.admin.post("/comparisons", old=real.model, new=table, pool=pool)
    )
    found = site.admin.get(f"/comparisons/{started['id']}")
    assert (found["images"], found["fixed"], found["regressed"]) == (24, 8, 0)
    assert found["difference"]["estimate"] == pytest.approx(8 / 24)


def test_other_names_go_through_the_mapping_step_which_later_rows_keep(site, pool):
    said = {NAMES[0]: "cats", NAMES[1]: "kitten", NAMES[2]: "dog"}
    started = site.add_model(classes(said), "failed")
    path = f"/models/{started['id']}"
    assert site.admin.get(path)["proposed_classes"] == {"cats": "cat", "dog": "dog", "kitten": None}
    site.admin.finish(site.admin.post(f"{path}/mapping", values={"kitten": "cat"}))
    add_rows(site, started["id"], classes({NAMES[3]: "kitten", NAMES[4]: "bird"}))
    desk = queue_on(site, started["id"], pool, method="random")
    desk.label(5)
    assert [row["predicted"] for row in desk.export()] == ["cat", "cat", "dog", "cat", "bird"]
    from_one = classes({NAMES[0]: "1", NAMES[1]: "3"})
    assert "count from 1" in site.add_model(from_one, "failed")["error"]


def test_the_guided_start_takes_a_table_and_its_classes(site):
    fresh = Site(site.admin, site.admin.post("/projects", name="New", classes=[])["id"], b"")
    model = fresh.add_model(scores(NAMES))["id"]
    assert site.admin.get(f"/models/{model}")["classes"] == CLASSES[::-1]
    fresh.add_pool(archive(IMAGES))
    start = f"/projects/{fresh.project}/start/"
    shown = page(site, start)
    assert "<strong>probabilities</strong>" in shown
    revision = shown.partition('name="revision" value="')[2].partition('"')[0]
    site.admin.browser.post(f"{start}queue/", {"revision": revision})
    drain()
    assert "The first images are ready" in page(site, start)
