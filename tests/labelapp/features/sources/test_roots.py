import os
from pathlib import Path

import boto3
import pytest

from labelapp.base.places.protocol import NoFile
from labelapp.base.places.roots import place_at
from labelapp.settings import backends
from tests import servers
from tests.labelapp.features.sources.folders import InPlace, picture, pictures, write
from tests.prioritization.images.files import encoded


@pytest.fixture
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    write(folder, pictures(0, 9))
    return folder


def refusal(site, location):
    return site.admin.post(f"/projects/{site.project}/sources", 400, location=str(location))[
        "detail"
    ]


def test_only_what_lies_within_a_root_is_allowed(site, root, outside, settings):
    (root / "link").symlink_to(outside)
    settings.MEDIA_ROOT = root / "data"
    write(root, {"data/inner/1.png": picture(1), "2.png": picture(2)})
    for location in (outside, root / "link", f"{root}/../{outside.name}", f"{root}x", root.name):
        assert "is not allowed" in refusal(site, location)
    assert "is not allowed" in refusal(site, root / "data" / "inner")
    assert "no such file" in refusal(site, root / "nothing")
    pool = InPlace.at(site, root)
    assert (list(pool.entries), pool.problems) == (
        ["2.png"],
        {"data/": "skipped", "link": "skipped"},
    )

    settings.SOURCE_ROOTS = []
    assert "LABELAPP_SOURCE_ROOTS" in refusal(site, root)
    assert pool.show("2.png").status_code == 503


def test_links_work_within_a_root_and_never_lead_out(site, root, folder, outside):
    write(root, {"store/1": picture(1), "camera/day/0.png": picture(0)})
    (folder / "in.png").symlink_to(root / "store" / "1")
    (folder / "out.png").symlink_to(outside / "9.png")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.png")
    (folder / os.fsdecode(b"caf\xe9.png")).write_bytes(encoded(picture(3)))
    pool = InPlace.at(site, folder)
    assert list(pool.entries) == ["day/0.png", "in.png"]
    assert set(pool.problems) == {"out.png", "loop", "pipe.png", "caf?.png"}

    (folder / "day").rename(root / "day")
    (folder / "day").symlink_to(outside)  # which has the very same bytes
    assert pool.show("day/0.png").status_code == 404


@pytest.mark.parametrize("swapped", ["day", "day/0.png"])
def test_a_link_that_comes_while_a_file_is_opened_is_not_followed(
    folder, root, outside, monkeypatch, swapped
):
    write(folder, {"day/0.png": picture(0)})
    place, resolve = place_at(str(folder)), os.path.realpath

    def swap_afterwards(path):
        real = resolve(path)
        (folder / swapped).rename(root / "away")
        (folder / swapped).symlink_to(outside / Path(swapped).relative_to("day"))
        return real

    with monkeypatch.context() as patch, pytest.raises(NoFile):  # noqa: PT012
        patch.setattr(os.path, "realpath", swap_afterwards)
        place.read("day/0.png", 10_000)


def test_a_prefix_is_read_in_place_beside_the_apps_own_storage(site, settings, monkeypatch):
    with servers.s3() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        settings.STORAGES = settings.STORAGES | {"default": backends.storage()}
        settings.SOURCE_S3_ENDPOINT_URL = endpoint = environment["LABELAPP_S3_ENDPOINT_URL"]
        bucket = boto3.resource("s3", endpoint_url=endpoint).Bucket("labels")

        def put(key, seed):
            bucket.put_object(Key=key, Body=encoded(picture(seed)))

        for seed, key in enumerate(["in/0.png", "in/a b+é/1.png", "in/2.png", "inner/3.png"]):
            put(key, seed)
        put("team/own.png", 4)
        settings.SOURCE_ROOTS = ["s3://labels/in"]
        for prefix in ("inner", "in/../inner", ""):
            assert "is not allowed" in refusal(site, f"s3://labels/{prefix}")
        assert "empty" in refusal(site, "s3://labels/in/nothing")
        pool = InPlace.at(site, "s3://labels/in/")
        desk = site.add_queue(pictures(0), pool=pool.id)
        assert pool.show("a b+é/1.png").content == encoded(picture(1))

        put("in/0.png", 5)
        bucket.Object("in/2.png").delete()
        assert [pool.show(name).status_code for name in ("0.png", "2.png")] == [404, 404]
        pool.sync()
        assert (pool.batches, pool.problems) == ([3, 1], {"0.png": "changed", "2.png": "missing"})
        assert {each["file_name"] for each in desk.claim(10)} == {"0~2.png", "a b+é/1.png"}

        settings.SOURCE_ROOTS = ["s3://labels"]
        assert "is not allowed" in refusal(site, "s3://labels/team")
        whole = InPlace.at(site, "s3://labels")
        assert (len(whole.entries), whole.problems) == (3, {})
        site.admin.post(f"/projects/{site.project}/delete", confirm="Pets")
        left = {"in/0.png", "in/a b+é/1.png", "inner/3.png", "team/own.png"}
        assert {each.key for each in bucket.objects.all()} == left
