import numpy as np
import pytest

from labelapp.core.pools.copies import group_numbers
from labelapp.core.pools.models import Pool, Side
from tests.labelapp.features.classifiers.calls import page
from tests.labelapp.helpers import archive, drain
from tests.models import random_images
from tests.prioritization.duplicates.test_search import recompressed, scenes


def pairs(found):
    return [(each["file_name"], each["other"], each["exact"]) for each in found["items"]]


def test_copies_are_listed_within_a_pool_and_against_another(site):
    one, two, three, four, five = scenes(5)
    training = {"a.png": one, "b.png": two, "c.png": three}
    testing = {"1.png": one, "2.png": four, "3.png": two.crop((4, 1, 93, 77))}
    testing |= {"4.png": four.resize((48, 40)), "5.png": recompressed(three), "6.png": five}
    train, test = (
        site.add_pool(archive({name: np.asarray(x) for name, x in each.items()}))["id"]
        for each in (training, testing)
    )
    route, leaks = f"/pools/{test}/duplicates", [("3.png", "b.png", 0), ("5.png", "c.png", 0)]
    assert pairs(site.admin.get(route)) == [("4.png", "2.png", False)]
    found = site.admin.get(f"{route}?against={train}")
    assert pairs(found) == [("1.png", "a.png", True), *leaks]
    assert (found["count"], found["images"], found["share"]) == (3, 3, 0.5)
    assert pairs(site.admin.get(f"{route}?against={train}&offset=1&limit=1")) == leaks[:1]
    assert site.admin.get(f"/pools/{train}/duplicates?against={test}")["share"] == 1
    assert site.admin.get(f"/pools/{train}/duplicates")["items"] == []

    assert group_numbers(Pool.objects.get(pk=test)).tolist() == [0, 1, 2, 1, 3, 4]

    text = page(site.admin, f"{route}/?against={train}")
    assert all(each in text for each in ("50.0%", "b.png", "The same file"))
    assert "No duplicates found" in page(site.admin, f"/pools/{train}/duplicates/")
    for name, wanted in (("copy_in", "135"), ("no_copy_in", "246")):
        text = page(site.admin, f"/pools/{test}/images/?{name}={train}")
        assert "".join(n for n in "123456" if f"{n}.png" in text) == wanted


def test_accuracy_leaves_out_the_leaked_images(site):
    desk, images = site.add_queue(12), random_images(12)
    train = site.add_pool(archive({f"{n}.png": images[n] for n in (1, 2, 4, 5)}))["id"]
    site.import_labels(desk.pool, {"0001.png": desk.truth["0001.png"]})
    assert desk.get(f"/leaks?against={train}")["accuracy_without"] is None
    site.import_labels(desk.pool, desk.truth)
    found = desk.get(f"/leaks?against={train}")
    assert (found["images"], found["accuracy"]) == (4, desk.metrics()["accuracy"])
    assert found["accuracy_without"] == pytest.approx({"estimate": 0.5, "low": 0.5, "high": 0.5})
    text = page(site.admin, f"/pools/{desk.pool}/duplicates/?against={train}&queue={desk.id}")
    assert 'id="accuracy-without">50.0%<' in text


def test_it_waits_for_an_import_and_for_the_sides_that_an_upgrade_lacks(site):
    [image] = random_images(1)
    pool = site.send_pool(archive({"a.png": image, "b.png": image}))["id"]
    site.admin.get(route := f"/pools/{pool}/duplicates", expect=409)
    drain()
    Side.objects.all().delete()
    assert group_numbers(Pool.objects.get()).tolist() == [0, 0]
    site.admin.get(route, expect=409)
    assert "being compared" in page(site.admin, f"{route}/")
    drain()
    assert pairs(site.admin.get(route)) == [("b.png", "a.png", True)]


def test_a_pool_of_another_project_is_refused(site):
    content = archive({"a.png": random_images(1)[0]})
    pool, other = site.add_pool(content)["id"], site.admin.post("/projects", name="Other")["id"]
    foreign = site.admin.upload(f"/projects/{other}/pools", content, "pool.zip")["id"]
    route = f"/pools/{pool}/duplicates?against={foreign}"
    assert "another project" in site.admin.get(route, expect=400)["detail"]
    site.member("lea", role=2).get(route, expect=404)
