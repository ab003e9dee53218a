import io
import re
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from labelapp.core.pools import rendition_cache, renditions
from labelapp.core.pools.models import Image
from labelapp.web.gateway.application import THREADS
from tests.labelapp.helpers import archive, fail_calls, stored_files
from tests.labelapp.web.gateway.running import web_server
from tests.live import wait_for
from tests.prioritization.images.files import encoded, noise


@pytest.fixture
def cached(site, settings, tmp_path):
    """Gives the id of each cached file's image."""
    settings.RENDITION_DIR = tmp_path / "renditions"
    return lambda: sorted(int(x.name.split("-")[0]) for x in settings.RENDITION_DIR.glob("*/*"))


def photograph(seed):
    return noise(10, 17, 3, seed=seed).repeat(100, 0).repeat(100, 1)


def add_photographs(site, seeds, format="JPEG"):
    files = {f"{seed}.{format}": encoded(photograph(seed), format) for seed in seeds}
    pool = site.add_pool(archive(files), name="Photos")["id"]
    return pool, list(Image.objects.filter(entries__pool=pool).order_by("entries__index"))


def shown(site, url):
    response = site.admin.http.get(url)
    picture = PIL.Image.open(io.BytesIO(response.content))
    assert response["Content-Type"] == picture.get_format_mimetype()
    assert response["Cache-Control"] == "private, max-age=86400, immutable"
    return picture


def test_each_size_is_made_once(site, cached, monkeypatch):
    _, [image] = add_photographs(site, [0], "PPM")
    stored = stored_files()
    reads = fail_calls(monkeypatch, renditions, "image_bytes", None, numbers=())
    for _ in range(2):
        assert [shown(site, url).size for url in image.urls] == [
            (1700, 1000),
            (1600, 941),
            (400, 235),
        ]
        np.testing.assert_array_equal(shown(site, image.url), photograph(0))
    assert len(reads) == 3
    assert stored_files() == stored


def test_a_small_image_has_one_address_and_takes_no_room(desk, site, cached):
    [item] = desk.claim()
    assert item["image_url"] == item["preview_url"] == item["thumbnail_url"]
    assert shown(site, item["image_url"]).size == (item["width"], item["height"])
    assert cached() == []


def test_no_page_shows_a_full_size_picture():
    pages = [path.read_text() for path in Path("templates").rglob("*.html")]
    assert len(pages) > 100
    assert not re.findall(r'<img src="{{ [\w.]*image[._]url', "".join(pages))


def test_renditions_go_with_their_image(site, cached):
    pool, [gone, shared] = add_photographs(site, [0, 1])
    add_photographs(site, [1])
    for image in (gone, shared):
        shown(site, image.thumbnail_url)
    assert cached() == [gone.pk, shared.pk]
    site.admin.post(f"/pools/{pool}/delete", confirm="Photos")
    assert cached() == [shared.pk]
    rendition_cache.store(gone, "preview", b"from a request that was under way")
    assert cached() == [shared.pk]
    site.admin.post(f"/projects/{site.project}/delete", confirm="Pets")
    assert cached() == []


def test_a_sweep_removes_the_longest_unused_and_orphans(site, cached, settings, monkeypatch):
    _, images = add_photographs(site, range(3))
    settings.RENDITION_CACHE_BYTES = 250
    monkeypatch.setattr(rendition_cache, "_bytes_until_sweep", 0)
    for image in images:
        rendition_cache.store(image, "preview", bytes(100))
        time.sleep(0.02)  # A file's clock is coarse.
        rendition_cache.read(images[0], "preview")
    assert cached() == [images[0].pk, images[2].pk]
    (next(settings.RENDITION_DIR.iterdir()) / "999999-of-a-deleted-image").touch()
    rendition_cache.sweep()
    assert cached() == [images[0].pk, images[2].pk]


def test_a_cache_that_cannot_be_written_costs_only_time(site, cached, settings, monkeypatch):
    _, [image] = add_photographs(site, [0])
    settings.RENDITION_DIR.touch()
    assert shown(site, image.thumbnail_url).width == 400
    settings.RENDITION_DIR.unlink()
    nearly_full = shutil.disk_usage("/")._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    assert shown(site, image.thumbnail_url).width == 400
    assert cached() == []


def test_a_cold_gallery_holds_up_neither_claims_nor_cached_images(desk, site, cached, monkeypatch):
    _, [cold, warm] = add_photographs(site, [0, 1])
    shown(site, warm.thumbnail_url)
    may_go_on, reads, read = threading.Event(), [], renditions.image_bytes
    monkeypatch.setattr(
        renditions, "image_bytes", lambda x: reads.append(x) or (may_go_on.wait(60) and read(x))
    )
    token = site.admin.http.defaults["HTTP_AUTHORIZATION"]
    with web_server() as connect:

        def send(method, url, body=None):
            link = connect()
            link.request(method, url, body, {"Authorization": token})
            return link

        waiting = [send("GET", cold.thumbnail_url) for _ in range(2 * THREADS)]
        wait_for(lambda: reads)
        claim = send("POST", f"/api/v1/queues/{desk.id}/claim", '{"count": 1}')
        assert claim.getresponse().status == 200
        assert send("GET", warm.thumbnail_url).getresponse().status == 200
        may_go_on.set()
        [content] = {link.getresponse().read() for link in waiting}
    assert PIL.Image.open(io.BytesIO(content)).width == 400
    assert reads == [cold]
