from datetime import timedelta
from urllib.parse import urlencode

import numpy as np
import pytest

from labelapp.core.jobs import failures
from labelapp.core.jobs.models import Job, Lane, Task
from labelapp.core.pools.models import Pool, Side
from labelapp.core.ranking.models import Embedding
from labelapp.core.search import phrases
from labelapp.core.search.models import Phrase, SearchIndex
from labelapp.core.search.words import words_for
from prioritization.signals import encoder_options
from tests.encoders import COLOURS, write_encoder, write_text_encoder
from tests.labelapp.helpers import archive, drain, names, stored_files
from tests.labelapp.workflows.importing.uploading import add_images
from tests.models import random_images
from tests.steps import next_step, run_next

IMAGES = {f"{n}.png": each for n, each in enumerate(random_images(12))}
IMAGES["caf\u00e9 & co.png"] = IMAGES["3.png"] ^ 1  # nearly the same
COPY = "cafe\u0301 & co.png"  # as macOS would write it
PAINTED = {
    f"{name}-{n}.png": np.full((8, 8, 3), colour, np.uint8) + n
    for n in range(3)
    for name, colour in COLOURS.items()
}


@pytest.fixture(scope="module")
def text_encoder(tmp_path_factory):
    return write_text_encoder(tmp_path_factory.mktemp("words"))


@pytest.fixture
def pool(site, once):
    return once(lambda: site.add_pool(archive(IMAGES))["id"])


def ask(site, pool, expect=200, **query):
    return site.admin.get(f"/pools/{pool}/search?{urlencode(query)}", expect)


def search(site, pool, expect=200, **query):
    """As a program would: it asks until the answer is not 409."""
    for _ in range(3):
        if site.admin.http.get(f"/api/v1/pools/{pool}/search", query).status_code == 409:
            drain()
    return ask(site, pool, expect, **query)


def test_a_pool_with_no_queue_and_no_encoder_is_searched_by_its_pixels(site, pool):
    Side.objects.filter(pk=Side.objects.last().pk).delete()  # as just after an upgrade
    jobs = Job.objects.count()
    assert "no image named 'x.png'" in ask(site, pool, 400, like="x.png")["detail"]
    for _ in range(2):
        ask(site, pool, 409, like=COPY)
    assert Job.objects.count() == jobs + 1
    found = search(site, pool, like=COPY)
    assert (found["count"], found["compared_by"]) == (13, "pixels")
    assert names(found["items"][:2]) == ["caf\u00e9 & co.png", "3.png"]
    assert 1 == found["items"][0]["score"] > found["items"][1]["score"] > 0.9
    assert ask(site, pool, like=COPY, offset=1, limit=2)["items"] == found["items"][1:3]
    assert site.admin.http.get(found["items"][0]["image_url"]).status_code == 200
    for query in ({}, {"like": COPY, "text": "cat"}):
        assert "either" in ask(site, pool, 400, **query)["detail"]
    assert "LABELAPP_TEXT_ENCODER" in ask(site, pool, 400, text="cat")["detail"]


def test_the_index_follows_the_pool_and_goes_with_it(site, pool):
    search(site, pool, like="5.png")
    old = SearchIndex.objects.get().file
    add_images(site, pool, archive({"new.png": IMAGES["5.png"] ^ 1}))
    ask(site, pool, 409, like="5.png")
    assert names(search(site, pool, like="5.png")["items"][:2]) == ["5.png", "new.png"]
    new = SearchIndex.objects.get().file
    assert {old, new} & set(stored_files()) == {new}
    site.admin.post(f"/pools/{pool}/delete", confirm=Pool.objects.get().name)
    assert new not in stored_files()


def test_the_best_vectors_that_cover_the_whole_pool_are_used(
    site, pool, settings, tmp_path, monkeypatch
):
    def source():
        found = search(site, pool, like="3.png")
        assert (found["count"], found["items"][1]["entry"]) == (13, 12)
        return found["compared_by"]

    settings.ENCODER, settings.DEVICE = str(tmp_path), "cpu"  # which holds no encoder
    assert source() == "pixels"
    assert "could not be loaded" in SearchIndex.objects.get().job.warnings[0]
    monkeypatch.setattr(encoder_options, "DEFAULT_CPU_IMAGES", 4)
    settings.ENCODER = write_encoder(tmp_path / "encoder")
    site.add_queue(IMAGES, pool=pool, method="auto")
    assert (source(), Embedding.objects.count()) == ("model", 4)
    monkeypatch.setattr(encoder_options, "DEFAULT_CPU_IMAGES", 9)
    site.add_queue(IMAGES, pool=pool)
    assert (source(), Embedding.objects.count()) == ("encoder", 13)


def test_words_find_images_and_describe_them(site, settings, text_encoder, monkeypatch):
    settings.TEXT_ENCODER = text_encoder
    pool = site.add_pool(archive(PAINTED))["id"]
    for text in ("green", " Red "):
        found = names(search(site, pool, text=text)["items"])
        assert sorted(found[:3]) == [f"{text.strip().lower()}-{n}.png" for n in range(3)]
    page = site.admin.browser.get(f"/pools/{pool}/images/?text=red")
    assert [tile.file_name for tile in page.context["tiles"]] == found
    assert "longer than 200" in ask(site, pool, 400, text="x" * 201)["detail"]

    blue = Pool.objects.get().entries.filter(file_name__startswith="blue")
    groups = [np.array(blue.values_list("index", flat=True)), np.array([], int)]
    assert words_for(Pool.objects.get(), groups) == [[], []]
    drain()
    assert words_for(Pool.objects.get(), groups) == [["blue"], []]
    monkeypatch.setattr(phrases, "KEPT", 2)
    search(site, pool, text="something new")
    assert Phrase.objects.count() == 2


def test_a_failure_is_told_and_then_tried_again(site, pool, settings, tmp_path, monkeypatch):
    settings.TEXT_ENCODER = str(tmp_path)
    assert "could not be loaded" in search(site, pool, 400, text="red")["detail"]
    assert words_for(Pool.objects.get(), [np.arange(3)]) == [[]]
    monkeypatch.setattr(failures, "FAILURE_STANDS", timedelta(0))
    ask(site, pool, 409, text="red")


def test_the_browser_waits_for_a_search_and_joins_it_with_filters(site, pool):
    desk = site.add_queue(IMAGES, pool=pool)
    site.import_labels(pool, {"1.png": "cat", "3.png": "dog"})
    path = f"/queues/{desk.id}/images/"
    assert "data-job" in site.admin.browser.get(path, {"like": COPY}).text
    drain()
    page = site.admin.browser.get(path, {"like": COPY, "show": "labelled"})
    assert [tile.file_name for tile in page.context["tiles"]] == ["3.png", "1.png"]
    assert f"{path}?like=1.png" in page.text
    assert "needs an image-text encoder" in site.admin.browser.get(path, {"text": "cat"}).text


def test_images_that_could_not_be_embedded_are_counted(site, settings, text_encoder):
    settings.TEXT_ENCODER = text_encoder
    pool = site.add_pool(archive(PAINTED))["id"]
    ask(site, pool, 409, text="red")
    while next_step(Lane.INFERENCE).task != Task.BUILD_SEARCH_INDEX:
        run_next(Lane.INFERENCE)
    Embedding.objects.filter(image__entries__file_name="red-0.png").delete()
    found = search(site, pool, text="red")
    assert (found["left_out"], set(names(found["items"][:2]))) == (1, {"red-1.png", "red-2.png"})
    assert (
        "could not look at 1 image,"
        in site.admin.browser.get(f"/pools/{pool}/images/?text=red").text
    )
