import numpy as np
import pytest

from labelapp.base.errors import Conflict
from labelapp.core.cases.models import Grouping, Theme
from labelapp.core.cases.themes import request_themes
from labelapp.core.ranking.models import Queue
from labelapp.features.themes import finding
from tests.labelapp.features.explore.pages import submit, visit
from tests.labelapp.features.versions.retraining import Retraining
from tests.labelapp.helpers import (
    active_jobs,
    drain,
    fail_calls,
    names,
    npz,
    other_class,
    stored_files,
)
from tests.labelapp.workflows.specs.test_tables import classes, queue_on
from tests.models import random_images
from tests.steps import run_next


@pytest.fixture
def desk(site, once):
    """Two tight clusters of bugs, in "night" and "rain", among right images. Most are labelled."""

    def make():
        noise, (night, rain) = random_images(90), random_images(2, seed=1)
        images = {f"day/{n}.png": each for n, each in enumerate(noise[:68])}
        images |= {f"night/{n}.png": night // 4 + x // 64 for n, x in enumerate(noise[68:80])}
        images |= {f"rain/{n}.png": rain | 128 ^ x // 64 for n, x in enumerate(noise[80:])}
        made = site.add_queue(images)
        made.truth = {
            name: said if "day" in name else other_class(said)
            for name, said in made.predicted.items()
        }
        site.import_labels(made.pool, dict(list(made.truth.items())[30:-2]))
        return made

    return once(make)


def themes(desk):
    drain()
    desk.caller.http.get(f"/api/v1/queues/{desk.id}/themes")
    drain()
    return desk.get("/themes")


def find_again(desk):
    request_themes(Queue.objects.get(pk=desk.id))
    drain()


def images_of(desk, theme):
    return desk.caller.get(f"/themes/{theme['id']}/images")["items"]


def rename(desk, theme, name):
    path = f"/api/v1/themes/{theme['id']}/name"
    return desk.caller.http.put(path, {"name": name}, "application/json")


def test_a_get_finds_the_themes_and_their_figures_add_up_to_the_dashboards(desk):
    desk.get("/themes", expect=409)
    desk.get("/themes", expect=409)
    assert active_jobs().count() == 1
    found, metrics = themes(desk), desk.metrics()
    sizes = [each["expected_bugs"] for each in found["items"]]
    assert sizes == sorted(sizes, reverse=True)
    total = metrics["bugs"] + metrics["stopping"]["bugs_left"]["estimate"]
    assert sum(sizes) + found["other"]["expected_bugs"] == pytest.approx(total, abs=0.6)
    night, rain = sorted(found["items"], key=lambda each: -each["bugs"])[:2]
    assert (night["bugs"], rain["bugs"], found["other"]["bugs"]) == (12, 8, 0)
    confusion = f"{desk.truth['night/0.png']} taken for {desk.predicted['night/0.png']}"
    assert night["name"] == f"{confusion}; mostly folder night"
    assert all(name.startswith("night/") for name in names(images_of(desk, night))[:12])
    assert desk.get(f"/bugs?theme={rain['id']}")["count"] == 8

    shown = visit(desk, f"themes/{night['id']}/").context
    assert [tile.file_name for tile in shown["tiles"]] == names(images_of(desk, night))
    assert not any(tile.is_bug for tile in shown["card"].right)
    report = desk.caller.http.get(f"/api/v1/queues/{desk.id}/report.html").text
    for text in (visit(desk, "themes/").text, visit(desk, "dashboard/").text, report):
        assert night["name"] in text
    assert "/images/" not in report


def test_names_and_merges_outlast_new_labels_and_counts_follow_them_at_once(site, desk):
    night, rain = sorted(themes(desk)["items"], key=lambda each: -each["bugs"])[:2]
    assert rename(desk, night, "\u200b").status_code == 400
    assert rename(desk, night, "Weather").json() == {"id": night["id"], "name": "Weather"}
    desk.caller.post(f"/themes/{rain['id']}/merge", into=rain["id"], expect=400)
    desk.caller.post(f"/themes/{rain['id']}/merge", into=night["id"])
    desk.caller.post(f"/themes/{night['id']}/merge", into=rain["id"], expect=409)
    site.import_labels(desk.pool, desk.truth)
    assert [(x["name"], x["bugs"]) for x in desk.get("/themes")["items"]] == [("Weather", 22)]

    find_again(desk)
    [merged] = desk.get("/themes")["items"]
    assert [merged[key] for key in ("id", "name", "expected_bugs")] == [night["id"], "Weather", 22]
    assert visit(desk, f"themes/{rain['id']}/", 302).url.endswith(f"/{night['id']}/")
    desk.caller.post(f"/themes/{night['id']}/separate")
    assert [x["id"] for x in desk.get("/themes")["items"]] == [night["id"], rain["id"]]


def test_an_unnamed_theme_keeps_its_id_and_old_files_go(desk):
    first = themes(desk)
    find_again(desk)
    files = stored_files()
    find_again(desk)
    assert (desk.get("/themes"), len(stored_files())) == (first, len(files))
    assert visit(desk, "themes/999/", 302).url.endswith("/themes/")


def test_a_name_that_is_given_during_the_job_is_not_lost(desk, monkeypatch):
    theme, real = themes(desk)["items"][0], finding.find_themes

    def without_any(signals, labels, chances, *, kept):
        rename(desk, theme, "Mine")
        right = np.where(labels == -1, labels, signals["predicted"])
        return real(signals, right, 0 * chances, kept=kept)

    monkeypatch.setattr(finding, "find_themes", without_any)
    find_again(desk)
    assert [(each.pk, each.name) for each in Theme.objects.all()] == [(theme["id"], "Mine")]


def test_a_failure_is_told_and_not_repeated_at_once(desk, monkeypatch):
    fail_calls(monkeypatch, finding, "find_themes", Conflict("No luck."), numbers=[1])
    desk.get("/themes", expect=409)
    drain()
    assert "No luck." in desk.get("/themes", expect=400)["detail"]
    assert not active_jobs()


def test_nobody_waits_for_a_queue_whose_scoring_was_cancelled(site):
    desk = site.send_queue(3)
    routes = ("/themes", "/suspect-labels", "/leaks", "/slices?by=predicted", "/batches")
    for route in routes:
        desk.get(route, expect=409)
    site.admin.post(f"/jobs/{desk.started['job']}/cancel")
    drain()
    for route in routes:
        assert "could not be scored" in desk.get(route, expect=400)["detail"]


def test_they_follow_a_retrain_that_keeps_the_ranker(site, desk):
    themes(desk)
    ranker = Queue.objects.get().ranker_id
    site.import_labels(desk.pool, {"rain/9.png": desk.truth["rain/9.png"]})
    desk.retrain()
    assert Queue.objects.get().ranker_id == ranker
    themes(desk)
    assert Grouping.objects.get().bugs == 21


def test_a_theme_is_tagged_like_any_selection(desk):
    theme = themes(desk)["items"][0]
    submit(desk, f"themes/{theme['id']}/", all_of=theme["images"], entry=0, add_tags="fog")
    assert desk.get("/bugs?tag=fog")["count"] == theme["bugs"]


def test_a_queue_serves_more_of_a_theme(desk):
    rain = next(each for each in themes(desk)["items"] if "rain" in each["name"])
    desk.caller.browser.post(f"/themes/{rain['id']}/label/")
    unlabelled = {each["file_name"] for each in images_of(desk, rain) if not each["label"]}
    assert set(names(desk.claim(len(unlabelled)))) == unlabelled >= {"rain/8.png", "rain/9.png"}


def test_a_name_takes_in_metadata_that_comes_later(desk):
    themes(desk)
    rows = "".join(f"{name},{3 if 'night' in name else 1}\n" for name in desk.truth)
    desk.caller.upload(
        f"/pools/{desk.pool}/metadata", f"file_name,camera\n{rows}".encode(), "a.csv"
    )
    assert "mostly camera 3" in themes(desk)["items"][0]["name"]


def test_a_pool_that_has_outgrown_its_predictions_still_has_themes(desk):
    grown = desk.caller.upload(f"/pools/{desk.pool}/images", npz(random_images(3, seed=5)), "a.npz")
    while desk.caller.job(grown)["state"] != "done":
        run_next("inference")
    desk.get("/themes", expect=409)
    while run_next("ranking"):
        pass
    assert desk.metrics()["images"] == 90
    assert [each["bugs"] for each in desk.get("/themes")["items"]][:2] == [12, 8]


def test_a_table_of_classes_alone_has_themes(site, desk):
    said = dict(list(desk.predicted.items())[10:])
    model = site.add_model(classes(said))["id"]
    table = queue_on(site, model, desk.pool)
    found = themes(table)["items"]
    assert sum(each["bugs"] for each in found) == 20
    assert {name for each in found for name in names(images_of(table, each))} <= set(said)
    assert found[0]["name"] in visit(table, "themes/").text


def test_a_comparison_never_counts_memorised_bugs_as_fixed(site, tmp_path):
    work = Retraining(site, tmp_path, count=60)
    work.label(work.truth)

    def changes(model):
        path = f"/comparisons/{work.compare(model)['id']}/"
        return [row.change for row in work.admin.browser.get(path).context["themes"]]

    in_themes = sum(each["bugs"] for each in themes(work.desk)["items"])
    assert sum(each.fixed for each in changes(work.upload(right_on=work.bugs))) == in_themes > 0
    memorised = changes(work.upload(right_on=work.export("labels")))
    assert {(each.fixed, each.verdict) for each in memorised} == {(0, "Too few to tell")}
    assert sum(each.exposed for each in memorised) == in_themes
    assert Grouping.objects.count() == 1
